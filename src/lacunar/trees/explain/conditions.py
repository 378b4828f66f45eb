"""Conditions on a column, in words."""

import datetime as dt
from collections.abc import Iterable

from lacunar.tables import Column

_LEVELS_SHOWN = 12


def cut_text(column: Column, threshold: float, below: bool) -> str:
    """The condition that a numeric or ordered column is below a threshold, or is not.

    Parameters
    ----------
    column : Column
        The column that is split.
    threshold : float
        In its units, or the code of the last level below.
    below : bool
        Which side.
    """
    if column.kind == "ordered":
        return f"{column.name} {'<=' if below else '>'} {column.levels[int(threshold)]}"
    return f"{column.name} {'<' if below else '>='} {value_text(column, threshold, digits=10)}"


def subset_text(column: Column, codes: Iterable[int]) -> str:
    """The condition that an unordered column has one of these levels.

    Parameters
    ----------
    column : Column
        The column that is split.
    codes : sequence of int
        The levels' codes.
    """
    labels = [str(column.levels[code]) for code in codes]
    if len(labels) == 1:
        return f"{column.name} = {labels[0]}"
    if len(labels) > _LEVELS_SHOWN + 1:
        labels[_LEVELS_SHOWN:] = [f"and {len(labels) - _LEVELS_SHOWN:,} more"]
    return f"{column.name} in {{{', '.join(labels)}}}"


def value_text(column: Column, value: float, digits: int = 6) -> str:
    if column.categorical:
        return str(column.levels[int(value)])
    if column.unit == "number":
        return f"{value:.{digits}g}"
    elapsed = dt.timedelta(seconds=value)
    if column.unit == "duration":
        return str(elapsed)
    if column.unit == "time":
        return str((dt.datetime(1970, 1, 1) + elapsed).time())
    return str(dt.datetime(1970, 1, 1) + elapsed).removesuffix(" 00:00:00")
