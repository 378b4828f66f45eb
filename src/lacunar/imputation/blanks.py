"""Columns in which the user has said what a blank means, as "no" beside a tick box's "yes"."""

import datetime as dt
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from lacunar.errors import SettingsError
from lacunar.tables.frames import find_column
from lacunar.tables.series import unit_of

_BOOLEANS = {"true": True, "false": False}


def checked_blanks(frame: pd.DataFrame, blank: Mapping[Hashable, Any]) -> dict[str, Any]:
    """By the frame's own names, each value of its column's type. The command gives only text."""
    if not isinstance(blank, Mapping):
        raise SettingsError("blank gives a value for each column, such as blank={'died': 'no'}.")
    columns = (frame.iloc[:, find_column(frame, name)] for name in blank)
    return {str(c.name): _typed(value, c) for c, value in zip(columns, blank.values(), strict=True)}


def with_blanks(frame: pd.DataFrame, blank: Mapping[str, Any]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for j, label in enumerate(frame.columns if blank else ()):
        if (value := blank.get(str(label))) is not None:
            series = frame.iloc[:, j]
            if isinstance(series.dtype, pd.CategoricalDtype) and value not in series.cat.categories:
                series = series.cat.add_categories([value])
            try:
                series = series.fillna(value)
            except (TypeError, ValueError):  # The dtype of an empty column, or of integers.
                series = series.astype(object).fillna(value)
            frame.isetitem(j, series.infer_objects().array)
    return frame


def _typed(value: Any, series: pd.Series) -> Any:
    if not pd.api.types.is_scalar(value) or pd.isna(value) or value == "":
        raise SettingsError(f"A blank in {series.name!r} must mean one value, not {value!r}.")
    observed = series.dropna().astype(object).infer_objects()
    if not (isinstance(value, str) and len(observed)) or isinstance(observed.iloc[0], str):
        return value
    try:
        if observed.dtype == bool:
            return _BOOLEANS[value.lower()]
        if (unit := unit_of(observed)) == "date":
            stamp = pd.Timestamp(value, tz=getattr(observed.dtype, "tz", None))
            return stamp.date() if type(observed.iloc[0]) is dt.date else stamp
        readers: dict[Any, Any] = {"time": dt.time.fromisoformat, "duration": pd.Timedelta}
        return readers.get(unit, pd.to_numeric)(value)
    except (KeyError, ValueError) as error:
        raise SettingsError(
            f"Column {series.name!r} holds values such as {observed.iloc[0]}, so a blank there "
            f"cannot mean {value!r}. Give a value of the same kind."
        ) from error
