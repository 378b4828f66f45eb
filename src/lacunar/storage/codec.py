"""Objects to JSON and back. Anything but a JSON scalar is a `[tag, content]` pair."""

import datetime as dt
import decimal
import functools
import hashlib
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from lacunar.errors import LacunarError
from lacunar.storage.classes import builder, stored_as

_COLLECTIONS: dict[str, type] = {"tuple": tuple, "list": list, "frozenset": frozenset}
# Exact type -> tag, the parts to store, and how to build it from them.
_SCALARS: dict[type, tuple[str, Callable[[Any], tuple[Any, ...]], Callable[..., Any]]] = {
    bytes: ("bytes", lambda x: (x.hex(),), bytes.fromhex),
    dt.datetime: ("datetime", lambda x: (x.isoformat(),), dt.datetime.fromisoformat),
    dt.date: ("date", lambda x: (x.isoformat(),), dt.date.fromisoformat),
    dt.time: ("time", lambda x: (x.isoformat(),), dt.time.fromisoformat),
    dt.timedelta: ("timedelta", lambda x: (x.days, x.seconds, x.microseconds), dt.timedelta),
    decimal.Decimal: ("decimal", lambda x: (str(x),), decimal.Decimal),
    uuid.UUID: ("uuid", lambda x: (x.hex,), uuid.UUID),
}
_BUILDERS = {tag: build for tag, _, build in _SCALARS.values()}


class Encoder:
    """Stores an object once, however many others hold it, and likewise equal arrays."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._names: dict[tuple[Any, ...], str] = {}
        # By `id`, with the item itself, whose `id` could otherwise be used again.
        self._done: dict[int, tuple[Any, Any]] = {}
        self._n_objects = 0

    def encode(self, item: Any) -> Any:
        if isinstance(item, np.bool_ | np.number | np.str_):
            item = item.item()
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if id(item) in self._done:
            return self._done[id(item)][0]
        if isinstance(item, np.ndarray) and not item.dtype.hasobject:
            self._done[id(item)] = ["array", self._name_of(item)], item
            return self._done[id(item)][0]
        if type(item) in _COLLECTIONS.values():
            return [type(item).__name__, [self.encode(each) for each in item]]
        if known := stored_as(type(item)):
            return self._object(item, *known)
        if isinstance(item, Mapping):
            return ["dict", [self.encode(pair) for pair in item.items()]]
        if isinstance(item, Sequence) and not isinstance(item, bytes):
            return ["list", [self.encode(each) for each in item]]
        tag, parts = _take_apart(item)
        return [tag, [self.encode(part) for part in parts]]

    def _object(self, item: Any, name: str, version: int) -> Any:
        """Objects are numbered as they are finished, which is the order of decoding too."""
        fields = [f for f in attrs.fields(type(item)) if f.init and f.metadata.get("stored", True)]
        state = {field.alias: self.encode(getattr(item, field.name)) for field in fields}
        self._done[id(item)] = ["again", self._n_objects], item
        self._n_objects += 1
        return ["object", {"class": name, "version": version, "fields": state}]

    def _name_of(self, array: np.ndarray) -> str:
        digest = hashlib.sha256(array.ravel("K").view(np.uint8).data).digest()
        key = array.dtype.str, array.shape, array.strides, digest
        name = self._names.setdefault(key, f"{len(self._names)}.npy")
        self.arrays.setdefault(name, array)
        return name


class Decoder:
    def __init__(self, fetch: Callable[[str], np.ndarray]) -> None:
        self._fetch = functools.cache(fetch)
        self._objects: list[Any] = []

    def decode(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        tag, content = node
        if tag == "array":
            return self._fetch(content)
        if tag == "again":
            return self._objects[content]
        if tag == "object":
            fields = {name: self.decode(value) for name, value in content["fields"].items()}
            self._objects.append(builder(content["class"], content.get("version", 1))(**fields))
            return self._objects[-1]
        parts = [self.decode(each) for each in content]
        if tag == "dict":
            return dict(parts)
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](parts)
        if tag in _BUILDERS:
            return _BUILDERS[tag](*parts)
        from lacunar.storage import pandas_objects

        return pandas_objects.BUILDERS[tag](*parts)


def _take_apart(item: Any) -> tuple[str, tuple[Any, ...]]:
    if type(item) in _SCALARS:
        tag, parts_of, _ = _SCALARS[type(item)]
        return tag, parts_of(item)
    from lacunar.storage import pandas_objects

    if (tagged := pandas_objects.take_apart(item)) is None:
        raise LacunarError(
            f"A {type(item).__qualname__} cannot be saved without pickle. If it is a plugin's "
            "fitted model, make it an attrs class marked with lacunar.storage.storable."
        )
    return tagged
