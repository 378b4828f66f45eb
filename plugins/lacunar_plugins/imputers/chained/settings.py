"""The settings that name columns: their checks, and their meaning for one table."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from lacunar.arrays import Ints
from lacunar.errors import SettingsError, unknown
from lacunar.tables import Column, Table

METHODS = ("matching", "normal", "logistic", "multinomial", "ordinal", "leaves")
_NEEDS = {
    "matching": "numbers, ordered levels or two levels",
    "normal": "numbers with more than two values",
    "logistic": "two levels",
    "multinomial": "levels",
    "ordinal": "ordered levels or two levels",
}


def check_method(instance: Any, field: Any, value: Any) -> None:
    named = value.values() if isinstance(value, Mapping) else [] if value is None else [value]
    for name in named:
        if name not in METHODS:
            raise unknown("method", name, METHODS)


def check_predictors(instance: Any, field: Any, value: Any) -> None:
    if value is not None and not (
        isinstance(value, Mapping) and all(isinstance(v, list | tuple) for v in value.values())
    ):
        raise SettingsError(
            f"predictors must give a list for each column, as in {{'y': ['a']}}, not {value!r}."
        )


def check_bounds(instance: Any, field: Any, value: Any) -> None:
    if value is not None and not (
        isinstance(value, Mapping)
        and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in value.values())
    ):
        raise SettingsError(
            f"bounds must give a pair for each column, as in {{'age': (0, None)}}, not {value!r}."
        )


def methods_for(table: Table, method: str | Mapping[Any, str] | None) -> dict[int, str]:
    """The chosen methods by position. A lone name goes to every column that it suits."""
    if isinstance(method, str):
        return {j: method for j, column in enumerate(table.columns) if _suits(method, column)}
    chosen = {_position(table, name): each for name, each in (method or {}).items()}
    for j, each in chosen.items():
        if not _suits(each, table.columns[j]):
            suitable = ", ".join(name for name in METHODS if _suits(name, table.columns[j]))
            raise SettingsError(
                f"The method {each!r} needs {_NEEDS[each]}, which column {table.names[j]!r} "
                f"does not hold. Choose from: {suitable}."
            )
    return chosen


def predictors_for(table: Table, predictors: Mapping[Any, Any] | None) -> dict[int, Ints]:
    return {
        _position(table, name): np.array([_position(table, each) for each in names], dtype=np.int64)
        for name, names in (predictors or {}).items()
    }


def bounds_for(table: Table, bounds: Mapping[Any, Any] | None) -> dict[int, tuple[float, float]]:
    found = {}
    for name, pair in (bounds or {}).items():
        column = table.columns[j := _position(table, name)]
        low, high = _limit(column, pair[0], -math.inf), _limit(column, pair[1], math.inf)
        if not low < high:
            raise SettingsError(f"The bounds of {column.name!r} must rise, but they are {pair!r}.")
        if not column.categorical:
            found[j] = low, high
        elif not all(
            isinstance(v, numbers.Real) and low <= float(v) <= high for v in column.levels
        ):
            raise SettingsError(
                f"Column {column.name!r} is filled only with its own levels, so bounds cannot "
                "narrow it. Remove its bounds."
            )
    return {j: pair for j, pair in found.items() if pair != (-math.inf, math.inf)}


def _limit(column: Column, value: Any, default: float) -> float:
    import pandas as pd

    if value is None:
        return default
    try:
        if column.unit == "date":
            return float(pd.Timestamp(value).timestamp())
        if column.unit == "time":
            day = pd.Timedelta(days=1).total_seconds()
            seconds = pd.Timestamp(f"1970-01-01 {value}").timestamp()
            return seconds + day * (seconds < column.day_starts)
        return pd.Timedelta(value).total_seconds() if column.unit == "duration" else float(value)
    except (TypeError, ValueError) as error:
        raise SettingsError(
            f"A bound of {column.name!r} must be a {column.unit} or None, not {value!r}."
        ) from error


def _suits(method: str, column: Column) -> bool:
    ranked = column.kind == "ordered" or len(column.levels) == 2
    return {
        "matching": ranked or not column.categorical,
        "normal": not column.categorical,
        "logistic": len(column.levels) == 2,
        "multinomial": column.categorical,
        "ordinal": ranked,
        "leaves": True,
    }[method]


def _position(table: Table, name: Any) -> int:
    try:
        return table.position(name)
    except SettingsError as error:
        raise SettingsError(
            f"{error} Identifiers and empty or constant columns are not modelled."
        ) from None
