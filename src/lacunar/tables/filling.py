"""`Table` back to a data frame: only holes are written, so observed cells stay exact."""

import datetime as dt
from decimal import Decimal
from typing import Any, cast

import numpy as np
import pandas as pd

from lacunar.arrays import Bools, Floats, Ints
from lacunar.tables.conventions import is_wide
from lacunar.tables.frames import match_columns
from lacunar.tables.pandas_versions import detached
from lacunar.tables.series import times_of_day
from lacunar.tables.table import Column, Table


def with_fills(frame: pd.DataFrame, completed: Table, holes: Bools) -> pd.DataFrame:
    """The frame with the like-named columns of `completed` written into their `holes`.

    Index, column order and dtypes are kept. A dtype that cannot hold a fill is widened.
    The result may take over the values of `completed`.
    """
    positions = match_columns(frame, completed.columns)
    in_order = positions == list(range(frame.shape[1]))
    dtypes = frame.dtypes.tolist()
    floats = [
        column.kind == "numeric" and column.unit == "number" and dtypes[j] == np.float64
        for j, column in zip(positions, completed.columns, strict=True)
    ]
    if in_order and all(floats):
        result = pd.DataFrame(completed.released(), frame.index, frame.columns, copy=False)
        result.attrs = dict(frame.attrs)
        return result
    result = detached(frame)
    fillable = holes & ~completed.holes
    for k in np.flatnonzero(fillable.any(axis=0)).tolist():
        j, where, values = positions[k], fillable[:, k], completed.values[:, k]
        if floats[k]:
            result.isetitem(j, values)
            continue
        series, column = frame.iloc[:, j], completed.columns[k]
        if column.categorical:  # A level never seen is a hole to the model, and must stay.
            where = where & np.asarray(series.array.isna())
        if where.any():
            result.isetitem(j, _filled(series, where, values[where], column))
    return result


def _filled(series: pd.Series, where: Bools, numbers: Floats, column: Column) -> Any:
    if isinstance(series.dtype, pd.SparseDtype):
        dense = _filled(series.astype(object).infer_objects(), where, numbers, column)
        return dense.astype(pd.SparseDtype(dense.dtype, series.dtype.fill_value))
    if column.categorical:
        return _with_levels(series, where, numbers.astype(np.int64), column)
    if column.unit != "number":
        return _with_labels(series, where, _times(series, numbers, column))
    if series.dtype.kind == "O" and isinstance(series.iloc[where.argmin()], Decimal):
        return _with_labels(series, where, _decimals(series, numbers))
    if is_wide(series):  # As floats, its observed cells would change.
        numbers = np.rint(numbers)
    if series.dtype.kind in "iu" and (numbers != np.rint(numbers)).any():
        arrow = isinstance(series.dtype, pd.ArrowDtype)
        series = series.astype("float64[pyarrow]" if arrow else "Float64")
    elif _holds_python_integers(series) and (numbers == np.rint(numbers)).all():
        return _with_labels(series, where, np.array(list(map(int, numbers)), dtype=object))
    elif series.dtype.kind not in "iuf":
        series = series.astype(np.float64 if where.all() else object)
    if isinstance(series.dtype, np.dtype):
        cells = series.to_numpy(copy=True)
        cells[where] = numbers
        return pd.Series(cells, index=series.index, dtype=series.dtype, copy=False)
    return _with_labels(series, where, numbers)


def _holds_python_integers(series: pd.Series) -> bool:
    return series.dtype == object and pd.api.types.infer_dtype(series) == "integer"


def _with_levels(series: pd.Series, where: Bools, codes: Ints, column: Column) -> Any:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype) and tuple(dtype.categories.tolist()) == column.levels:
        filled = cast(pd.Categorical, series.array).codes.copy()
        filled[where] = codes
        return pd.Categorical.from_codes(filled, dtype=dtype, validate=False)
    if isinstance(dtype, pd.StringDtype) and all(type(level) is str for level in column.levels):
        text = series.array.copy()
        text[where] = pd.array(column.levels, dtype).take(codes)
        return text
    return _with_labels(series, where, np.fromiter(column.levels, dtype=object)[codes])


def _with_labels(series: pd.Series, where: Bools, labels: Any) -> pd.Series:
    if isinstance(series.dtype, pd.CategoricalDtype):
        new = [label for label in pd.unique(labels) if label not in series.dtype.categories]
        series = series.cat.add_categories(new) if new else series
    elif where.all() and (isinstance(series.dtype, np.dtype) or series.dtype.kind in "fO"):
        # New rows with nothing observed: such a dtype is an accident of how they were built.
        return pd.Series(list(labels), index=series.index)
    try:
        filled = series.copy()
        filled.array[where] = pd.array(labels, dtype=series.dtype)
    except (TypeError, ValueError, OverflowError):
        filled = series.astype(object)
        filled.array[where] = labels
        return filled.infer_objects()
    return filled


def _decimals(series: pd.Series, numbers: Floats) -> Any:
    """Numbers as decimals, to as many places as an Arrow type holds."""
    form = (
        f".{series.dtype.pyarrow_dtype.scale}f" if isinstance(series.dtype, pd.ArrowDtype) else ""
    )
    return np.array([Decimal(format(x, form)) for x in numbers.tolist()], dtype=object)


def _times(series: pd.Series, seconds: Floats, column: Column) -> Any:
    """Seconds as the column's own kind of date, time of day or duration."""
    if column.unit == "time":
        return times_of_day(np.rint(seconds))
    spans = pd.to_timedelta(np.rint(seconds * 1e6).astype(np.int64), unit="us")
    if column.unit == "duration":
        return spans.as_unit(series.dt.unit) if series.dtype.kind == "m" else spans
    stamps = pd.Timestamp(0, unit="s") + spans
    example = next(iter(series.dropna()), None)
    if isinstance(example, str):
        days_only = len(example) == len("2000-01-31")
        form = "%Y-%m-%d" if days_only else f"%Y-%m-%d{example[10]}%H:%M:%S"
        return (stamps.round("D") if days_only else stamps).strftime(form)
    if type(example) is dt.date:
        return stamps.round("D").date
    stored: Any = getattr(series.dtype, "pyarrow_dtype", series.dtype)
    if zone := getattr(stored, "tz", None) or getattr(example, "tzinfo", None):
        stamps = stamps.tz_localize("UTC").tz_convert(zone)
    unit: Any = getattr(stored, "unit", None) or getattr(example, "unit", "us")
    return stamps.as_unit(unit)
