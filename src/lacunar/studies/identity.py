"""Digests of whatever decides a score, so that a stored one is reused only if nothing changed."""

import functools
import hashlib
import sys
import types
from collections.abc import Mapping
from importlib import metadata
from typing import Any

import attrs
import cloudpickle
import numpy as np

_PLAIN = (str, bytes, int, float, complex, type(None), np.generic)
_LIBRARIES = ("lacunar", "numpy", "scipy", "pandas", "numba", "scikit-learn")


def digest(*things: Any) -> str:
    """A digest that is the same in every process. It covers settings, arrays and code."""
    return hashlib.sha256(repr(_Outline().of(things)).encode()).hexdigest()[:32]


@functools.cache
def library_versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {n: metadata.version(n) for n in _LIBRARIES}


class _Outline:
    """Reduces an object to nested lists of plain values.

    Code is followed within its own module, so editing a strategy, or a helper or a constant that
    it uses, is a change; adding another strategy beside it is not.
    """

    def __init__(self) -> None:
        self.seen: dict[int, Any] = {}

    def of(self, thing: Any) -> Any:
        if isinstance(thing, _PLAIN):
            return thing.item() if isinstance(thing, np.generic) else thing
        if isinstance(thing, np.ndarray):
            return self._array(thing)
        if isinstance(thing, list | tuple):
            return [self.of(each) for each in thing]
        if isinstance(thing, set | frozenset):
            return sorted(repr(self.of(each)) for each in thing)
        if isinstance(thing, Mapping):
            return [(self.of(key), self.of(value)) for key, value in thing.items()]
        if isinstance(thing, type | types.FunctionType | types.CodeType):
            return self._code(thing)
        return self._instance(thing)

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.kind == "O":
            return self.of(array.tolist())
        if array.dtype.kind == "f":  # NaN has many bit patterns.
            array = np.where(np.isnan(array), np.nan, array)
        return array.shape, array.dtype.str, hashlib.sha256(array.tobytes("F")).hexdigest()

    def _instance(self, thing: Any) -> Any:
        if isinstance(thing, functools.partial):
            return self.of((thing.func, thing.args, thing.keywords))
        if attrs.has(type(thing)):
            return self.of((type(thing), attrs.asdict(thing, recurse=False)))
        if hasattr(thing, "get_params"):
            return self.of((type(thing), thing.get_params(deep=False)))
        if isinstance(thing, types.MethodType):
            return self.of((thing.__func__, thing.__self__))
        if hasattr(thing, "__wrapped__"):
            return self.of(thing.__wrapped__)
        try:
            return hashlib.sha256(cloudpickle.dumps(thing)).hexdigest()
        except Exception:  # A lock or an open file: it has no value to compare.
            return type(thing).__qualname__

    def _code(self, thing: Any) -> Any:
        if isinstance(thing, types.CodeType):
            return thing.co_code, thing.co_names, self.of(thing.co_consts)
        package = (thing.__module__ or "").partition(".")[0]
        name = package, thing.__qualname__, getattr(sys.modules.get(package), "__version__", None)
        if id(thing) in self.seen or package in sys.stdlib_module_names - {"__main__"}:
            return name
        self.seen[id(thing)] = thing
        if isinstance(thing, type):
            return name, self.of(thing.__bases__), self.of(_members(thing))
        cells = [cell.cell_contents for cell in thing.__closure__ or () if cell != types.CellType()]
        parts = thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, _globals(thing)
        return name, self.of(parts)


def _members(cls: type) -> dict[str, Any]:
    """A class's own methods and constants, without what Python and attrs add."""
    members = {}
    for name, member in sorted(vars(cls).items()):
        member = getattr(member, "fget", None) or getattr(member, "__func__", member)
        constant = isinstance(member, (*_PLAIN, tuple)) or attrs.has(type(member))
        if not name.startswith("__") and (constant or isinstance(member, types.FunctionType)):
            members[name] = member
    return members


def _globals(function: types.FunctionType) -> dict[str, Any]:
    """The constants, and the functions and classes of its own module, that a function names."""
    codes, used = [function.__code__], {}
    for code in codes:
        codes.extend(each for each in code.co_consts if isinstance(each, types.CodeType))
        for name in filter(function.__globals__.__contains__, code.co_names):
            value = function.__globals__[name]
            local = callable(value) and getattr(value, "__module__", "") == function.__module__
            if local or isinstance(value, (*_PLAIN, tuple, np.ndarray)):
                used[name] = value
    return used
