"""pandas' frames, indexes and scalars as parts that the codec can store.

Parquet would be shorter, but it loses labels that are not text and columns of mixed objects.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray


def take_apart(item: Any) -> tuple[str, tuple[Any, ...]] | None:
    """The tag and parts of a pandas object, or `None` for any other."""
    match item:
        case pd.DataFrame():
            columns = [series.array for _, series in item.items()]
            return "frame", (columns, item.index, item.columns, item.attrs)
        case pd.RangeIndex():
            return "range", (item.start, item.stop, item.step, item.name)
        case pd.MultiIndex():
            return "levels", (list(item.levels), list(item.codes), list(item.names))
        case pd.Index():
            return "index", (item.array, item.name, getattr(item, "freqstr", None))
        case pd.Categorical():
            return "categorical", (item.codes, item.categories, item.ordered)
        case ExtensionArray():
            return _take_column_apart(item)
        case pd.Timestamp():
            return "timestamp", (item.isoformat(), _zone(item.tz), item.unit)
        case pd.Timedelta():
            return "duration", (item.isoformat(), item.unit)
        case pd.Interval():
            return "interval", (item.left, item.right, item.closed)
        case pd.Period():
            return "period", (item.ordinal, item.freqstr)
    if item is pd.NA or item is pd.NaT:
        return ("na" if item is pd.NA else "nat"), ()
    return None


def _take_column_apart(column: ExtensionArray) -> tuple[str, tuple[Any, ...]]:
    dtype: Any = pd.Series(column, dtype=column.dtype, copy=False).dtype
    if isinstance(dtype, np.dtype) and not dtype.hasobject:
        return "numpy-column", (np.asarray(column),)
    series = pd.Series(column, dtype=dtype, copy=False)
    if isinstance(dtype, pd.ArrowDtype):
        sink, table = pa.BufferOutputStream(), pa.table([pa.array(column)], [""])
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)
        return "arrow-column", (np.frombuffer(sink.getvalue(), np.uint8),)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return "zoned-column", (series.dt.tz_convert(None).to_numpy(), _zone(dtype.tz))
    if isinstance(dtype, pd.SparseDtype):
        return "sparse-column", (series.astype(dtype.subtype).array, dtype.fill_value)
    return "column", (column.tolist(), str(dtype))


def _zone(zone: Any) -> str | None:
    """The name of a time zone from any library."""
    name: str | None = pa.timestamp("s", zone).tz
    return name and name.rpartition("zoneinfo/")[2]


def _arrow_column(stream: np.ndarray) -> Any:
    table = pa.ipc.open_stream(pa.py_buffer(stream)).read_all()
    table.validate(full=True)
    return pd.Series(pd.arrays.ArrowExtensionArray(table.column(0)))


def _zoned_column(moments: np.ndarray, zone: str) -> Any:
    return pd.Series(moments).dt.tz_localize("UTC").dt.tz_convert(zone)


def _sparse_column(dense: Any, fill: Any) -> pd.Series:
    return pd.Series(pd.arrays.SparseArray(np.asarray(dense), fill_value=fill))


def _series(column: Any) -> pd.Series:
    return column if isinstance(column, pd.Series) else pd.Series(column)


def _frame(columns: list[Any], index: pd.Index, labels: pd.Index, notes: Any) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(map(_series, columns))), index=pd.RangeIndex(len(index)))
    frame.index, frame.columns, frame.attrs = index, labels, notes
    return frame


def _index(column: Any, name: Any, frequency: str | None) -> pd.Index:
    index: pd.Index = pd.Index(column, dtype=column.dtype, tupleize_cols=False).rename(name)
    if frequency and isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return type(index)(index, freq=frequency)
    return index


def _timestamp(text: str, zone: str | None, unit: Any) -> pd.Timestamp:
    stamp = pd.Timestamp(text).as_unit(unit)
    return stamp.tz_convert(zone) if zone else stamp


BUILDERS: dict[str, Callable[..., Any]] = {
    "frame": _frame,
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": _index,
    "categorical": pd.Categorical.from_codes,
    "numpy-column": lambda array: array,
    "column": lambda cells, dtype: pd.Series(cells, dtype=dtype),
    "arrow-column": _arrow_column,
    "zoned-column": _zoned_column,
    "sparse-column": _sparse_column,
    "timestamp": _timestamp,
    "duration": lambda text, unit: pd.Timedelta(text).as_unit(unit),
    "interval": pd.Interval,
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "na": lambda: pd.NA,
    "nat": lambda: pd.NaT,
}
