"""A frame as predictors and a target."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.errors import DataError, SettingsError, listing, unknown, warn
from lacunar.tables import series
from lacunar.tables.frames import find_column, to_table
from lacunar.tables.table import Column, Table, Target

TASKS = ("classification", "regression")
MAX_CLASSES = 1000


def split_target(
    frame: pd.DataFrame, target: Hashable, task: str | None = None, ignore: Iterable[Hashable] = ()
) -> tuple[Table, Target]:
    """The predictors and the target. Rows without a target are kept."""
    position = find_column(frame, target)
    label = frame.columns[position]
    if frame.shape[1] == 1:
        raise DataError(f"The table has no column but the target {str(label)!r}.")
    others = frame.copy(deep=False)
    del others[label]
    return to_predictors(others, ignore), to_target(frame.iloc[:, position], task)


def to_predictors(frame: pd.DataFrame, ignore: Iterable[Hashable] = ()) -> Table:
    """The columns that a model may use: all but identifiers, which are reported."""
    table = to_table(frame, ignore)
    usable = [j for j, column in enumerate(table.columns) if column.kind != "identifier"]
    if not usable:
        raise DataError("Every column is ignored or an identifier, so no predictor is left.")
    if unused := [column.name for column in table.columns if column.kind == "identifier"]:
        warn(f"Left out as ignored, identifiers or free text: {listing(unused)}.")
    return table.select(usable)


def without_weights(
    frame: pd.DataFrame, weights: Any, target: Hashable
) -> tuple[pd.DataFrame, Any]:
    """A column of weights is no predictor, whether it is named or handed over."""
    if isinstance(weights, str | int):
        position = find_column(frame, weights)
        if position == find_column(frame, target):
            raise SettingsError(f"{weights!r} is the target. Name another column as the weights.")
        return frame, frame.pop(frame.columns[position])
    if isinstance(weights, pd.Series):
        if not weights.index.equals(frame.index):
            raise DataError("weights has another index than the table. Align it, or give an array.")
        if weights.name != target and weights.name in frame and weights.equals(frame[weights.name]):
            del frame[weights.name]
    return frame, weights


def checked_weights(given: object, target: Target) -> Floats | None:
    if given is None:
        return None
    try:
        weights = np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"weights must be numbers ({error}).") from error
    if weights.shape != target.values.shape:
        raise DataError(
            f"weights has shape {weights.shape}. Give one for each of {len(target.values)} rows."
        )
    weights[~target.known] = 0
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise DataError(
            f"The weight of data row {bad[0] + 1} is {weights[bad[0]]}. "
            "Make every weight a finite number, 0 or more."
        )
    return weights


def with_presence(table: Table) -> Table:
    """For a learner: a column with holes and one observed value, as present or absent.

    It is often a tick box, and all that it can tell is whether it was ticked.
    """
    if not (ticked := np.flatnonzero(table.single_valued & (table.n_holes > 0)).tolist()):
        return table
    values, columns = table.values.copy(order="F"), list(table.columns)
    for j in ticked:
        values[:, j] = ~table.holes[:, j]
        columns[j] = Column(columns[j].name, "unordered", ("absent", "present"), "presence")
    names = listing(columns[j].name for j in ticked)
    warn(f"Only one value is observed, so these are used as present or absent: {names}.")
    return table.with_values(values, tuple(columns))


def to_target(values: pd.Series, task: str | None = None) -> Target:
    """Text, boolean, categorical and two-valued targets are classes unless `task` says not."""
    name = "target" if values.name is None else str(values.name)
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)
    n_distinct = values.nunique()
    if n_distinct < 2:
        found = f"only one class or value, {values.dropna().iloc[0]}" if n_distinct else "no value"
        raise DataError(f"The target {name!r} has {found}. Choose a column that varies.")
    numeric = series.unit_of(values) is not None
    if numeric:
        numbers = to_table(values.to_frame(name))
        if task == "regression" or (task is None and n_distinct > 2):
            return Target(numbers.values[:, 0], numbers.columns[0])
    elif task == "regression":
        if set(values.dropna()) != {False, True}:
            raise DataError(f"The target {name!r} holds labels, so it cannot be a regression.")
        return Target(values.to_numpy(dtype=np.float64, na_value=np.nan), Column(name))
    if n_distinct > MAX_CLASSES:
        raise DataError(
            f"The target {name!r} has {n_distinct:,} classes; the limit is {MAX_CLASSES:,}. "
            "Choose another column or, for numbers, the task 'regression'."
        )
    column, codes = series.describe_levels(name, values)
    return Target(codes, column)
