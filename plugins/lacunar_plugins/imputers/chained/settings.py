"""The settings that name columns: their checks, and their meaning for one table."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from lacunar.arrays import Ints
from lacunar.errors import SettingsError
from lacunar.registry import choose, plugins
from lacunar.strategies import ColumnModel
from lacunar.tables import Column, Table


def models_of(method: Any) -> list[ColumnModel]:
    """Every column model that the setting names."""
    named = method.values() if isinstance(method, Mapping) else [] if method is None else [method]
    return [choose(each, ColumnModel).strategy for each in named]


def check_method(instance: Any, field: Any, value: Any) -> None:
    models_of(value)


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


def methods_for(table: Table, method: Any) -> dict[int, ColumnModel]:
    """The chosen models by position. A lone one goes to every column that it suits."""
    models = models_of(method)
    if not isinstance(method, Mapping):
        return {j: m for m in models for j, column in enumerate(table.columns) if m.suits(column)}
    chosen = {_position(table, name): model for name, model in zip(method, models, strict=True)}
    for j, model in chosen.items():
        if not model.suits(column := table.columns[j]):
            classes = (entry.cls for entry in plugins().entries.values())
            suitable = [c.name for c in classes if issubclass(c, ColumnModel) and _suits(c, column)]
            held = f"{len(column.levels)} {column.kind} levels" if column.categorical else "numbers"
            raise SettingsError(
                f"The method {model.describe()!r} does not suit column {column.name!r}, which "
                f"holds {held}. Choose from: {', '.join(suitable)}."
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


def _suits(cls: type[ColumnModel], column: Column) -> bool:
    try:
        return cls().suits(column)
    except TypeError:  # It has a setting without a default.
        return False


def _position(table: Table, name: Any) -> int:
    try:
        return table.position(name)
    except SettingsError as error:
        raise SettingsError(
            f"{error} Identifiers and empty or constant columns are not modelled."
        ) from None
