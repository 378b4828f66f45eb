"""The classes that a saved file may name. Loading builds these and nothing else."""

import contextlib
import importlib
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import TypeVar

from lacunar.errors import DataError

Class = TypeVar("Class", bound=type)

_classes: dict[str, type] = {}
_names: dict[type, str] = {}


def storable(name: str) -> Callable[[Class], Class]:
    """Let an attrs class be saved under a name, which must never change once files exist.

    Its fields may hold arrays, numbers, text, labels, tuples, lists, dicts and other storable
    objects; one with `metadata={"stored": False}` is left out.
    Define it in a module that the plugin's entry point imports.
    """

    def declare(cls: Class) -> Class:
        _classes[name], _names[cls] = cls, name
        return cls

    return declare


def name_of(cls: type) -> str | None:
    return _names.get(cls)


def class_named(name: str) -> type:
    if name not in _classes:
        _import_owners(name)
    if name not in _classes:
        raise DataError(f"The file holds a {name!r}. Install the plugin that saved it.")
    return _classes[name]


def _import_owners(name: str) -> None:
    """Import installed code only: a file never chooses a module."""
    for point in (*entry_points(group="lacunar.storable"), *entry_points(group="lacunar")):
        # The registry reports broken plugins; here one must not hide the others.
        with contextlib.suppress(Exception, SystemExit):
            importlib.import_module(point.module)
        if name in _classes:
            return
