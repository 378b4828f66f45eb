"""`y` as a `Target`. A hole in `y` is a row without a target."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from lacunar.errors import DataError
from lacunar.tables import Column, Table, Target
from lacunar.tables.targets import to_target


def class_target(y: Any, table: Table) -> tuple[Target, NDArray[Any]]:
    """The target, and its labels in sorted order."""
    labels = _series(y, table)
    known = labels.notna().to_numpy()
    seen = np.array(labels[known].infer_objects())
    check_classification_targets(seen)
    classes, inverse = np.unique(seen, return_inverse=True)
    codes = np.full(len(labels), np.nan)
    codes[known] = inverse
    return Target(codes, Column(str(labels.name), "unordered", tuple(classes.tolist()))), classes


def number_target(y: Any, table: Table) -> Target:
    numbers = _series(y, table)
    if numbers.nunique() == 1:  # A fold may have a constant target, and its model predicts that.
        return Target(numbers.to_numpy(np.float64, na_value=np.nan), Column(str(numbers.name)))
    return to_target(numbers, "regression")


def any_target(y: Any, table: Table, task: str | None = None) -> Target:
    return to_target(_series(y, table), task)


def _series(y: Any, table: Table) -> pd.Series:
    if y is None:
        raise DataError("This estimator requires y to be passed, but the target y is None.")
    if not isinstance(y, pd.Series):
        y = pd.Series(column_or_1d(y, warn=True))
    if len(y) != table.n_rows:
        raise DataError(f"X has {table.n_rows:,} rows and y has {len(y):,}. They must match.")
    if y.isna().all() or (y.dtype.kind == "f" and np.isinf(y).any()):
        raise DataError("y has no known value, or an infinite one. Give it labels or numbers.")
    name = "target" if y.name is None else str(y.name)
    while name in table.names:
        name += "_"
    series: pd.Series = y.rename(name)
    return series
