"""Digests of whatever decides a score, so that a stored one is reused only if nothing changed.

Code in a package stands for that package's whole source, and a library for its version. Code in
a script or notebook stands for itself, so that other edits there cost no results. Either comes
with the values that it closes over.
"""

import functools
import hashlib
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs
import cloudpickle
import numpy as np
import pandas as pd

from lacunar.amputation import Amputation
from lacunar.registry import plugins
from lacunar.strategies import Strategy

_PLAIN = (str, bytes, int, float, complex, type(None), np.generic)
_LIBRARIES = ("lacunar", "numpy", "scipy", "pandas", "numba", "scikit-learn")


@functools.cache
def library_versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {n: metadata.version(n) for n in _LIBRARIES}


class Digester:
    """Makes digests that are the same in every process. It reads each package's source once."""

    def __init__(self) -> None:
        self._source_of = functools.cache(_source_digest)

    def __call__(self, *things: Any) -> str:
        outline = _Outline(self._source_of).of(things)
        return hashlib.sha256(repr(outline).encode()).hexdigest()[:32]


def _source_digest(package: str) -> str | None:
    """`None` for a script or a notebook."""
    if package == "__main__" or (module := sys.modules.get(package)) is None:
        return None
    if package in sys.stdlib_module_names or package == "lacunar":
        return package  # Its version is part of every key.
    roots = dict.fromkeys(Path(root).resolve() for root in getattr(module, "__path__", ()))
    files = [file for root in roots for file in sorted(root.rglob("*.py"))]
    files = files or list(map(Path, filter(None, [getattr(module, "__file__", None)])))
    if not (files and files[0].is_file()):
        return None
    if "site-packages" in files[0].parts and hasattr(module, "__version__"):
        return str(module.__version__)
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


class _Outline:
    """Reduces an object to nested lists of plain values."""

    def __init__(self, source_of: Callable[[str], str | None]) -> None:
        self._source_of = source_of
        self._seen: dict[int, Any] = {}

    def of(self, thing: Any) -> Any:
        if isinstance(thing, _PLAIN):
            return thing.item() if isinstance(thing, np.generic) else thing
        if isinstance(thing, np.ndarray):
            return self._array(thing)
        if isinstance(thing, pd.DataFrame | pd.Series):
            return self.of([thing.to_numpy(), *(axis.to_numpy() for axis in thing.axes)])
        if isinstance(thing, list | tuple):
            return [self.of(each) for each in thing]
        if isinstance(thing, set | frozenset):
            return sorted(repr(self.of(each)) for each in thing)
        if isinstance(thing, Mapping):
            return [(self.of(key), self.of(value)) for key, value in thing.items()]
        if isinstance(thing, types.CodeType):
            return thing.co_code, thing.co_names, self.of(thing.co_consts)
        if isinstance(thing, types.ModuleType):
            return thing.__name__, self._source_of(thing.__name__.partition(".")[0])
        if id(thing) in self._seen:
            return "again", list(self._seen).index(id(thing))
        if isinstance(thing, type | types.FunctionType):
            self._seen[id(thing)] = thing
            return self._code(thing)
        return self._instance(thing)

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.kind == "O":
            return self.of(array.tolist())
        if array.dtype.kind == "f":  # NaN has many bit patterns.
            array = np.where(np.isnan(array), np.nan, array)
        return array.shape, array.dtype.str, hashlib.sha256(array.tobytes("F")).hexdigest()

    def _instance(self, thing: Any) -> Any:
        cls = type(thing)
        if isinstance(thing, functools.partial):
            return self.of((thing.func, thing.args, thing.keywords))
        if attrs.has(cls):
            fields = attrs.asdict(thing, recurse=False)
            named = list(_plugins_named(fields)) if isinstance(thing, Strategy | Amputation) else []
            return self.of((cls, fields, named))
        if hasattr(thing, "get_params"):
            return self.of((cls, thing.get_params(deep=False)))
        if isinstance(thing, types.MethodType):
            return self.of((thing.__func__, thing.__self__))
        if hasattr(thing, "__wrapped__"):
            return self.of(thing.__wrapped__)
        # A pickle of these would miss edits to their class, or differ in every process.
        if isinstance(thing, Strategy) or self._source(cls) is None or _is_made_at_run_time(cls):
            self._seen[id(thing)] = thing
            return self.of((cls, thing.__getstate__()))
        try:
            return hashlib.sha256(cloudpickle.dumps(thing)).hexdigest()
        except Exception:  # A lock or an open file: it has no value to compare.
            return cls.__qualname__

    def _code(self, thing: Any) -> Any:
        name = thing.__qualname__, (source := self._source(thing))
        if isinstance(thing, type):
            written_out = source and not _is_made_at_run_time(thing)
            return name if written_out else (name, self.of((thing.__bases__, _members(thing))))
        cells = [cell.cell_contents for cell in thing.__closure__ or () if cell != types.CellType()]
        used = {} if source else _globals_of(thing)
        return name, self.of(
            (thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, used)
        )

    def _source(self, code: Any) -> str | None:
        return self._source_of((code.__module__ or "").partition(".")[0])


def _is_made_at_run_time(cls: type) -> bool:
    """Such a class may close over values, which no source shows."""
    return getattr(sys.modules.get(cls.__module__), cls.__qualname__, None) is not cls


def _members(cls: type) -> dict[str, Any]:
    """A class's own methods and constants, without what Python and attrs add."""
    members = {}
    for name, member in sorted(vars(cls).items()):
        member = getattr(member, "fget", None) or getattr(member, "__func__", member)
        own = name == "__call__" or not name.startswith("__")
        if own and name != "_abc_impl" and not isinstance(member, types.MemberDescriptorType):
            members[name] = member
    return members


def _globals_of(function: types.FunctionType) -> dict[str, Any]:
    codes = [function.__code__]
    for code in codes:
        codes.extend(each for each in code.co_consts if isinstance(each, types.CodeType))
    names = (name for code in codes for name in code.co_names)
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def _plugins_named(setting: Any) -> Iterator[type]:
    """A setting may name another plugin, as `chained` names its column models."""
    if isinstance(setting, str):
        yield from (entry.cls for entry in plugins().named(setting.partition("(")[0].strip()))
    elif isinstance(setting, Mapping | list | tuple):
        for each in setting.values() if isinstance(setting, Mapping) else setting:
            yield from _plugins_named(each)
