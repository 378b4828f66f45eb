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
from lacunar.errors import DataError, SettingsError, listing
from lacunar.files import read
from lacunar.studies.plan.study import Data, build
from lacunar.studies.plan.trials import Rows, Source
from lacunar.tables import Target
from lacunar.tables.frames import as_frame, find_column, match_rows
from lacunar.tables.targets import split_target, to_predictors, with_presence

COMPLETE_ROWS = "complete-rows"


def load(described: Any, folder: Path) -> Source:
    """Load one entry of a study's `data`. File names are relative to `folder`."""
    data = described
    if not isinstance(data, Data):
        data = build(Data, data) if isinstance(data, Mapping) else Data(data)
    source, name = data.source, "data"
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
    groups = None
    if data.group is not None:
        if test is not None:
            raise SettingsError("group is for cross-validation. Drop it, or drop the test set.")
        frame, groups = _without_groups(frame, data)
        data = attrs.evolve(data, ignore=[name for name in data.ignore if name != data.group])
    if data.target is None:
        if test is not None or data.task:
            raise SettingsError("A test set or a task needs a target. Name the column to predict.")
        return Rows(to_predictors(frame, data.ignore), groups=groups)
    table, target = split_target(frame, data.target, data.task, data.ignore)
    if table.holes.all():
        raise DataError("No predictor has a value, so there is nothing to learn from.")
    table = with_presence(table)
    if test is None:
        return Rows(table, target, groups=groups)

    test = _thresholded(test, data.thresholds)
    held_out = match_rows(test, table.columns)
    values = np.concatenate([table.values, held_out.values])
    if target.column.name not in (names := [str(label) for label in test.columns]):
        raise DataError(f"The test set lacks the target {target.column.name!r}. Add that column.")
    target = _extended(target, test.iloc[:, names.index(target.column.name)])
    return Rows(table.with_values(values), target, len(test))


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


def _without_groups(frame: pd.DataFrame, data: Data) -> tuple[pd.DataFrame, Any]:
    label = frame.columns[find_column(frame, data.group)]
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
