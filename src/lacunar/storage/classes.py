"""The classes that a saved file may name, and their migrations. Loading builds nothing else."""

import contextlib
import importlib
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any, TypeVar

from lacunar.errors import DataError

Class = TypeVar("Class", bound=type)
Builder = TypeVar("Builder", bound=Callable[..., Any])
StoredAs = tuple[str, int]
"""A name and a version."""

_builders: dict[StoredAs, Callable[..., Any]] = {}
_stored_as: dict[type, StoredAs] = {}


def storable(name: str, version: int = 1) -> Callable[[Class], Class]:
    """Let an attrs class be saved, without pickle.

    Its fields may hold arrays, numbers, text, labels, tuples, lists, dicts and other storable
    objects; one with `metadata={"stored": False}` is left out. Define it in a module that the
    plugin's entry point imports.

    Parameters
    ----------
    name : str
        What files call it. The class itself may be renamed and moved freely.
    version : int
        A new field with a default needs no new version. For any other change to the fields,
        raise it, and give the earlier version a `migration`.
    """

    def declare(cls: Class) -> Class:
        _builders[name, version], _stored_as[cls] = cls, (name, version)
        return cls

    return declare


def migration(name: str, version: int = 1) -> Callable[[Builder], Builder]:
    """Mark a function that builds today's object from the fields of an earlier class.

    It gets them as keywords, with the objects among them migrated already.

    Parameters
    ----------
    name : str
        The name under which that class was `storable`.
    version : int
        Its version.
    """

    def declare(build: Builder) -> Builder:
        _builders[name, version] = build
        return build

    return declare


def stored_as(cls: type) -> StoredAs | None:
    return _stored_as.get(cls)


def builder(name: str, version: int) -> Callable[..., Any]:
    if (name, version) not in _builders:
        _import_owners((name, version))
    if (name, version) in _builders:
        return _builders[name, version]
    if versions := [each for known, each in _builders if known == name]:
        remedy = "Upgrade" if version > max(versions) else "Ask for a migration from the makers of"
        raise DataError(
            f"The file holds version {version} of a {name!r}, and version {max(versions)} is "
            f"installed. {remedy} the package that saved it."
        )
    raise DataError(f"The file holds a {name!r}. Install the plugin that saved it.")


def _import_owners(wanted: StoredAs) -> None:
    """Import installed code only: a file never chooses a module."""
    for point in (*entry_points(group="lacunar.storable"), *entry_points(group="lacunar")):
        # The registry reports broken plugins; here one must not hide the others.
        with contextlib.suppress(Exception, SystemExit):
            importlib.import_module(point.module)
        if wanted in _builders:
            return
