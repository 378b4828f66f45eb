"""Objects to JSON and back. Anything but a JSON scalar is a `[tag, content]` pair."""

import datetime as dt
import decimal
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from lacunar.errors import LacunarError
from lacunar.storage.classes import class_named, name_of

Store = Callable[[np.ndarray], str]
Fetch = Callable[[str], np.ndarray]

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


def encode(item: Any, store: Store) -> Any:
    if isinstance(item, np.bool_ | np.number | np.str_):
        item = item.item()
    if item is None or isinstance(item, bool | int | float | str):
        return item
    if isinstance(item, np.ndarray) and not item.dtype.hasobject:
        return ["array", store(item)]
    if type(item) in _COLLECTIONS.values():
        return [type(item).__name__, [encode(each, store) for each in item]]
    if name := name_of(type(item)):
        fields = [f for f in attrs.fields(type(item)) if f.init and f.metadata.get("stored", True)]
        state = {field.alias: encode(getattr(item, field.name), store) for field in fields}
        return ["object", {"class": name, "fields": state}]
    if isinstance(item, Mapping):
        return ["dict", [encode(pair, store) for pair in item.items()]]
    if isinstance(item, Sequence) and not isinstance(item, bytes):
        return ["list", [encode(each, store) for each in item]]
    tag, parts = _take_apart(item)
    return [tag, [encode(part, store) for part in parts]]


def decode(node: Any, fetch: Fetch) -> Any:
    if not isinstance(node, list):
        return node
    tag, content = node
    if tag == "array":
        return fetch(content)
    if tag == "object":
        fields = {name: decode(value, fetch) for name, value in content["fields"].items()}
        return class_named(content["class"])(**fields)
    parts = [decode(each, fetch) for each in content]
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
