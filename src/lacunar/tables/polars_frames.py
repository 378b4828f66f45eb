"""Polars frames to pandas and back. Polars is never imported here: its user has done that."""

import sys
from typing import Any

import pandas as pd

from lacunar.tables.files.numbers import nullable


def is_polars(data: Any) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(data, polars.DataFrame)


def to_pandas(data: Any) -> pd.DataFrame:
    """Integers and booleans stay so beside holes, and an Enum is an ordered category."""
    frame: pd.DataFrame = data.to_pandas()
    polars = sys.modules["polars"]
    for column in data.iter_columns():
        if column.dtype.is_integer() or column.dtype == polars.Boolean:
            if column.has_nulls():
                frame[column.name] = nullable(column.to_arrow())
        elif column.dtype == polars.Date:
            frame[column.name] = column.to_pandas(date_as_object=True)
        elif column.dtype == polars.Categorical:
            # Polars' own order is that of first sight, which would make results depend on it.
            frame[column.name] = column.cast(polars.String).to_pandas().astype("category")
    return frame


def from_pandas(frame: pd.DataFrame, original: Any) -> Any:
    """Each column in the original's type, unless it now holds what that type cannot."""
    polars, schema = sys.modules["polars"], original.schema
    columns = []
    for name, series in frame.items():
        dtype = schema.get(str(name), polars.Null)
        if dtype.is_decimal():
            series = series.astype("str")
        column = polars.from_pandas(series).alias(str(name))
        if dtype == polars.Null and name in schema and series.isna().all():
            column = original[name]
        fractions = column.dtype.is_float() and (column != column.floor()).any()
        widened = dtype == polars.Null or (dtype.is_integer() and fractions)
        cast = column if widened else column.cast(dtype, strict=False)
        columns.append(cast if cast.null_count() == column.null_count() else column)
    return polars.DataFrame(columns)
