"""`Data` to a `Source`: reading, generating, and setting a test set apart."""

import functools
import numbers
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from lacunar.datasets import DATASETS
from lacunar.errors import DataError, SettingsError, listing, warn
from lacunar.files import read
from lacunar.studies.plan.study import Data, build
from lacunar.studies.plan.trials import Rows, Source
from lacunar.tables import Table, Target
from lacunar.tables.conventions import Conventions
from lacunar.tables.frames import as_frame, column_names, find_column, match_rows
from lacunar.tables.identifiers import is_numeric_identifier
from lacunar.tables.series import in_role
from lacunar.tables.targets import (
    checked_weights,
    split_target,
    to_predictors,
    with_presence,
    without_weights,
)

COMPLETE_ROWS = "complete-rows"


def load(described: Any, folder: Path) -> Source:
    """Load one entry of a study's `data`. File names are relative to `folder`."""
    data = described
    if not isinstance(data, Data):
        data = build(Data, data) if isinstance(data, Mapping) else Data(data)
    source, name = data.source, "data"
    if isinstance(source, Rows):
        return Source(name, source)
    if isinstance(source, str) and source in DATASETS and not (folder / source).is_file():
        bundled, name = DATASETS[source], source
        data = data if data.target is not None else attrs.evolve(data, target=bundled.target)
        source = bundled.make if bundled.generated else bundled.make()
    elif isinstance(source, str | os.PathLike):
        name = Path(source).stem
    elif callable(source):
        name = getattr(source, "__name__", name)

    if callable(source):
        if data.test is not None:
            raise SettingsError("A generator makes its own test set: give test_rows, not test.")
        generate = functools.partial(_generate, source, data)
        return Source(data.name or name, generate(0), generate)
    if data.rows or data.test_rows:
        generators = listing(key for key, each in DATASETS.items() if each.generated)
        raise SettingsError(f"rows and test_rows are for generators, such as {generators}.")
    frame, test = _frame(source, data, folder), None
    if isinstance(data.test, str) and data.test == COMPLETE_ROWS:
        complete = frame.notna().all(axis=1).to_numpy()
        if complete.all() or not complete.any():
            raise DataError(f"test = {COMPLETE_ROWS!r} needs rows with holes and rows without.")
        frame, test = frame[~complete], frame[complete]
    elif data.test is not None:
        test = _frame(data.test, data, folder, like=frame)
    files = [folder / each for each in (source, data.test) if isinstance(each, str | os.PathLike)]
    return Source(data.name or name, _rows(frame, test, data), files=tuple(files))


def _frame(source: Any, data: Data, folder: Path, like: Any = None) -> pd.DataFrame:
    if not isinstance(source, str | os.PathLike):
        return as_frame(source)
    return read(folder / Path(source).expanduser(), **{"like": like, **data.read})


def _generate(make: Callable[..., Any], data: Data, seed: int) -> Rows:
    frame = as_frame(make(seed=seed, **({"rows": data.rows} if data.rows else {})))
    # Training seeds are below 2**31, so a test set never repeats a training set.
    test = make(rows=data.test_rows, seed=seed + 2**31) if data.test_rows else None
    return _rows(frame, None if test is None else as_frame(test), data)


def _rows(frame: pd.DataFrame, test: pd.DataFrame | None, data: Data) -> Rows:
    frame = _thresholded(frame, data.thresholds)
    apart: dict[str, Any] = {"spellings": Conventions.of(frame).spellings}
    names = column_names(frame)
    if test is not None and (data.group is not None or data.time is not None):
        raise SettingsError("group and time are for cross-validation. Drop them, or the test set.")
    for role, field in (("group", "groups"), ("time", "times")):
        if (name := getattr(data, role)) is not None:
            frame, apart[field] = _without(frame, name, role)
            data = attrs.evolve(data, ignore=[each for each in data.ignore if each != name])
    if data.target is None:
        if test is not None or data.task or data.weights is not None:
            raise SettingsError("A test set, a task or weights need a target. Name that column.")
        return Rows(to_predictors(frame, data.ignore), **apart)
    frame, weights = without_weights(frame, data.weights, data.target)
    table, target = split_target(frame, data.target, data.task, data.ignore)
    keep = [str(frame.columns[find_column(frame, name)]) for name in data.keep]
    rows = rows_of(with_presence(_without_identifiers(table, keep)), target, weights)
    table, used = rows.table, {*rows.table.names, target.column.name}
    rows = attrs.evolve(rows, unused=tuple(name for name in names if name not in used), **apart)
    if test is None:
        return rows

    test = _thresholded(test, data.thresholds)
    held_out = match_rows(test, table.columns)
    values = np.concatenate([table.values, held_out.values])
    if target.column.name not in (names := [str(label) for label in test.columns]):
        raise DataError(f"The test set lacks the target {target.column.name!r}. Add that column.")
    target = _extended(target, test.iloc[:, names.index(target.column.name)])
    if (weights := rows.weights) is not None:
        theirs = test.get(data.weights) if isinstance(data.weights, str) else None
        weights = checked_weights(
            [*weights, *([1] * len(test) if theirs is None else theirs)], target
        )
    table = table.with_values(values)
    return attrs.evolve(rows, table=table, target=target, n_test=len(test), weights=weights)


def rows_of(table: Table, target: Target, weights: Any) -> Rows:
    if table.holes.all():
        raise DataError("No predictor has a value, so there is nothing to learn from.")
    if (checked := checked_weights(weights, target)) is not None and not checked.any():
        raise DataError("Every weight is zero, so there is nothing to learn from.")
    return Rows(table, target, weights=checked)


def _without_identifiers(table: Table, keep: list[str]) -> Table:
    found = [
        j
        for j, column in enumerate(table.columns)
        if column.name not in keep and is_numeric_identifier(column, table.observed(j))
    ]
    if not found:
        return table
    names = listing(table.names[j] for j in found)
    remedy = "To use one, give --keep COLUMN (keep=)."
    if len(found) == table.n_columns:
        raise DataError(f"Every predictor looks like a row number or identifier: {names}. {remedy}")
    warn(f"Left out as row numbers or identifiers, which can leak the target: {names}. {remedy}")
    return table.select(np.delete(np.arange(table.n_columns), found))


def _extended(target: Target, more: pd.Series) -> Target:
    """The target with the test set's after it. A class that training lacks is still a class."""
    column = target.column
    if more.isna().all():
        raise DataError(f"The test set has no value of the target {column.name!r}.")
    if target.is_classes:
        labels = more.dropna().unique().tolist()
        new = [label for label in labels if label not in column.levels]
        if len(new) == len(labels):
            raise DataError(
                f"The test set's classes ({listing(new)}) are not those of training "
                f"({listing(column.levels)}), or not of the same type. Write them alike."
            )
        column = attrs.evolve(column, levels=(*column.levels, *new))
    values = match_rows(more.to_frame(column.name), [column]).values[:, 0]
    return Target(np.concatenate([target.values, values]), column)


def _without(frame: pd.DataFrame, name: Any, role: Any) -> tuple[pd.DataFrame, Any]:
    label = frame.columns[find_column(frame, name)]
    if role == "time":
        return frame.drop(columns=[label]), in_role(str(label), frame[label], role)[1]
    groups = pd.factorize(frame[label])[0]
    if (groups < 0).any():
        raise DataError(f"The group column {str(label)!r} has holes. Give every row a group.")
    return frame.drop(columns=[label]), groups


def _thresholded(frame: pd.DataFrame, thresholds: Mapping[str, float]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name, threshold in thresholds.items():
        position = find_column(frame, name)
        column = frame.iloc[:, position]
        if not isinstance(threshold, numbers.Real) or column.dtype.kind not in "iuf":
            raise SettingsError(f"thresholds: {name!r} needs a numeric column and a number.")
        frame.isetitem(position, (column > threshold).astype("boolean").mask(column.isna()).array)
    return frame
