"""pandas' frames, indexes and scalars as parts that the codec can store.

Parquet would be shorter, but it loses labels that are not text and columns of mixed objects.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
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
            return "timestamp", (item.isoformat(), item.tz and str(item.tz), item.unit)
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
    arrow = isinstance(dtype, pd.ArrowDtype)
    # This one name means pandas' own string dtype, not Arrow's.
    name = "utf8[pyarrow]" if arrow and dtype.name == "string[pyarrow]" else str(dtype)
    return "column", (column.tolist(), name)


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
    "timestamp": _timestamp,
    "duration": lambda text, unit: pd.Timedelta(text).as_unit(unit),
    "interval": pd.Interval,
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "na": lambda: pd.NA,
    "nat": lambda: pd.NaT,
}
