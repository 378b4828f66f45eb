"""Polars frames to pandas and back. Polars is never imported here: its user has done that."""

import sys
from typing import Any

import pandas as pd

from lacunar.tables.arrow import nullable
from lacunar.tables.pandas_versions import TEXT


def is_polars(data: Any) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(data, polars.DataFrame)


def to_pandas(data: Any) -> pd.DataFrame:
    """Integers and booleans stay so beside holes, and an Enum is an ordered category."""
    return pd.DataFrame(
        {column.name: _series(column) for column in data.iter_columns()}, copy=False
    )


def from_pandas(frame: pd.DataFrame, original: Any) -> Any:
    """The original with its holes filled or made, so that no other cell passes through pandas."""
    polars = sys.modules["polars"]
    return polars.DataFrame([_column(series, original) for _, series in frame.items()])


def _is_128_bits(dtype: Any) -> bool:
    """Arrow has no integers so wide."""
    return bool(dtype.is_integer() and str(dtype).endswith("128"))


def _series(column: Any) -> Any:
    polars = sys.modules["polars"]
    if _is_128_bits(column.dtype):
        return pd.Series(column.to_list(), dtype=object)
    if (column.dtype.is_integer() or column.dtype == polars.Boolean) and column.has_nulls():
        return nullable(column.to_arrow())
    if column.dtype == polars.Date:
        return column.to_pandas(date_as_object=True)
    if column.dtype == polars.Time:
        return pd.Series(column.to_list(), dtype=object)
    if column.dtype == polars.Categorical:
        # Polars' own order is that of first sight, which would make results depend on it.
        return column.cast(polars.String).to_pandas().astype("category")
    return column.to_pandas()


def _column(series: pd.Series, original: Any) -> Any:
    """In the original's type, unless it now holds what that type cannot."""
    polars, name = sys.modules["polars"], str(series.name)
    if name not in original.schema:
        return polars.from_pandas(series).alias(name)
    stored = original[name]
    holes = stored.is_null() | stored.is_nan() if stored.dtype.is_float() else stored.is_null()
    changed = series.isna().to_numpy() != holes.to_numpy()
    if not changed.any():
        return stored
    new = series.where(changed) if series.dtype == object else series
    if stored.dtype.is_decimal() or _is_128_bits(stored.dtype):
        new = new.astype(TEXT)
    new = polars.from_pandas(new).alias(name)
    fractions = new.dtype.is_float() and (new != new.floor()).any()
    widened = stored.dtype == polars.Null or (stored.dtype.is_integer() and fractions)
    cast = new if widened else new.cast(stored.dtype, strict=False)
    if widened or cast.null_count() != new.null_count():
        cast, stored = new, stored.cast(new.dtype)
    return cast.zip_with(polars.Series(changed), stored)
