"""Digests of whatever decides a score, so that a stored one is reused only if nothing changed."""

import dis
import functools
import hashlib
import itertools
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from importlib import metadata
from pathlib import PurePath
from typing import Any

import attrs
import cloudpickle
import numpy as np
import pandas as pd

from lacunar.strategies import Strategy

_PLAIN = (str, bytes, int, float, complex, type(None), np.generic)
_VALUES = (
    *_PLAIN,
    tuple,
    list,
    dict,
    set,
    frozenset,
    np.ndarray,
    PurePath,
    pd.DataFrame,
    pd.Series,
)
_MUTATORS = ("append", "extend", "add", "update", "setdefault")
_LIBRARIES = ("lacunar", "numpy", "scipy", "pandas", "numba", "scikit-learn")


@functools.cache
def library_versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {n: metadata.version(n) for n in _LIBRARIES}


class Digester:
    """Makes digests that are the same in every process, and cover settings, arrays and code.

    Code is followed within its own module, so editing a strategy, or a helper or a constant that
    it uses, is a change; adding another strategy beside it is not. Code is read once, so a
    digester serves one plan.
    """

    def __init__(self) -> None:
        self._of_code = functools.cache(lambda code: _hashed(_Outline().of(code)))

    def __call__(self, *things: Any) -> str:
        return _hashed(_Outline(self._of_code).of(things))


def _hashed(outline: Any) -> str:
    return hashlib.sha256(repr(outline).encode()).hexdigest()[:32]


class _Outline:
    """Reduces an object to nested lists of plain values."""

    def __init__(self, of_code: Callable[[Any], str] | None = None) -> None:
        self.seen: dict[int, Any] = {}
        self._of_code = of_code or self._code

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
        if isinstance(thing, type | types.FunctionType | types.CodeType):
            return self._of_code(thing)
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
        if _is_users(thing):
            met = id(thing) in self.seen
            self.seen[id(thing)] = thing
            return self.of((type(thing), None if met else thing.__getstate__()))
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
        return name, self.of(
            (thing.__code__, thing.__defaults__, thing.__kwdefaults__, _read(thing))
        )


def _is_users(thing: Any) -> bool:
    """A pickle of such an object would miss edits to its class, or differ in every process."""
    cls = type(thing)
    in_a_script = cls.__module__ == "__main__" or "<locals>" in cls.__qualname__
    return in_a_script or isinstance(thing, Strategy)


def _members(cls: type) -> dict[str, Any]:
    """A class's own methods and constants, without what Python and attrs add."""
    members = {}
    for name, member in sorted(vars(cls).items()):
        member = getattr(member, "fget", None) or getattr(member, "__func__", member)
        constant = isinstance(member, (*_PLAIN, tuple)) or attrs.has(type(member))
        own = name == "__call__" or not name.startswith("__")
        if own and (constant or isinstance(member, types.FunctionType)):
            members[name] = member
    return members


def _read(function: types.FunctionType) -> dict[str, Any]:
    """What a function takes from around it: values, and the code of its own module."""
    codes = [function.__code__]
    for code in codes:
        codes.extend(each for each in code.co_consts if isinstance(each, types.CodeType))
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    used = {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}
    for name in (name for code in codes for name in code.co_names if name in function.__globals__):
        value = function.__globals__[name]
        local = callable(value) and getattr(value, "__module__", "") == function.__module__
        if local or isinstance(value, _VALUES) or _is_configured(value):
            used[name] = value
    written = {name for code in codes for name in _written(code)}
    return {name: value for name, value in used.items() if name not in written}


def _is_configured(value: Any) -> bool:
    return not isinstance(value, type) and (attrs.has(type(value)) or hasattr(value, "get_params"))


def _written(code: types.CodeType) -> Iterator[str]:
    """The names that code stores into, as in `log.append(x)` or `cache[k] = x`: not settings."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for step, following in itertools.pairwise(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and following.argval in _MUTATORS:
            yield step.argval
    stored_at = {_start(step) for step in steps if step.opname == "STORE_SUBSCR"}
    for step in steps:
        loaded = step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and _start(step) in stored_at
        if loaded or step.opname == "STORE_GLOBAL":
            yield step.argval


def _start(step: dis.Instruction) -> Any:
    where = step.positions
    return (where.lineno, where.col_offset) if where and where.col_offset is not None else step
