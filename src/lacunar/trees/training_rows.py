"""The training data as every tree of one fit shares it: weighted, and sorted once."""

import functools

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints, chunks
from lacunar.compiling import kernel
from lacunar.errors import DataError
from lacunar.strategies import SplitHandler
from lacunar.strategies.splits import Positions
from lacunar.tables import Table, Target
from lacunar.trees.settings import TreeSettings
from lacunar.trees.workspace import SLACK, Criteria, Sorted, index

_CELLS_SORTED_AT_ONCE = 1 << 18
_MOST_CORNERS = 5


@attrs.frozen(eq=False)
class TrainingRows:
    table: Table
    target: Target
    used: Ints
    """The rows to learn from."""
    weights: Floats | None
    mass: Floats
    """Each row's case weight times its class's prior weight. Empty if all are one."""
    lists: Sorted
    unordered: Bools
    criteria: Criteria
    corners: Floats
    """(classes, axes) as in `_corners`; one axis for numbers; none where classes are counted."""
    logs: Floats

    @classmethod
    def prepare(
        cls,
        table: Table,
        target: Target,
        weights: Floats | None,
        handler: SplitHandler,
        settings: TreeSettings,
    ) -> "TrainingRows":
        if len(target.values) != table.n_rows:
            raise DataError(f"There are {table.n_rows} rows but {len(target.values)} targets.")
        traits = handler.traits
        weights = _checked_weights(weights, target)
        used = _rows_to_use(table, target, weights, traits.skips_empty_rows)
        entropy = target.is_classes and settings.criterion == "entropy"
        counts = np.arange(len(used) + 1.0 if entropy else 0.0)
        return cls(
            table,
            target,
            used,
            weights,
            _mass(target, used, weights, settings.prior_shares(target)),
            _sort(table),
            np.array([column.kind == "unordered" for column in table.columns], dtype=bool),
            Criteria(
                settings.min_split - SLACK,
                settings.min_leaf - SLACK,
                target.is_classes,
                entropy,
                bool(traits.places_holes),
            ),
            _corners(len(target.classes), entropy),
            counts * np.log(np.maximum(counts, 1)),
        )


def _checked_weights(given: object, target: Target) -> Floats | None:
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


def _rows_to_use(table: Table, target: Target, weights: Floats | None, skip_empty: bool) -> Ints:
    usable = target.known if weights is None else weights > 0
    if not usable.any():
        raise DataError("No row has both a target and a weight above zero, so no tree can grow.")
    if skip_empty:
        informed = usable & ~np.isnan(table.values).all(axis=1)
        usable = informed if informed.any() else usable
    return np.flatnonzero(usable)


def _mass(target: Target, used: Ints, weights: Floats | None, priors: Floats | None) -> Floats:
    if priors is None:
        return np.empty(0) if weights is None else weights
    mass = np.ones(len(target.values)) if weights is None else weights.copy()
    labels = target.values[used].astype(np.int64)
    held = np.bincount(labels, mass[used], len(priors))
    mass[used] *= priors[labels] / priors[held > 0].sum() * held.sum() / held[labels]
    return mass


@functools.cache
def _corners(n_classes: int, entropy: bool) -> Floats:
    """Classes as the corners of a simplex, among which squared error is the Gini impurity.
    That is the quicker way for a few classes. The axes are Helmert's contrasts."""
    if entropy or n_classes > _MOST_CORNERS:
        return np.empty((n_classes, 0))
    axes, classes = np.arange(1, max(n_classes, 2)), np.arange(n_classes)[:, None]
    corners: Floats = ((classes < axes) - axes * (classes == axes)) / np.sqrt(axes * (axes + 1))
    return corners


def _sort(table: Table) -> Sorted:
    order = np.empty((table.n_columns, table.n_rows), np.int32)
    spans = np.empty((1, table.n_columns, 2), np.int64)
    for some in chunks(table.n_columns, table.n_rows, _CELLS_SORTED_AT_ONCE):
        # NumPy's vectorised sort is several times slower once it meets a NaN.
        block = np.fmin(table.values.T[some], np.inf, order="C")
        _list_rows(block, block.argsort(axis=1), order[some], spans[0, some])
    return Sorted(order, spans)


@kernel
def _list_rows(values: Floats, ranked: Ints, order: Positions, spans: Ints) -> None:
    """Write the entries of `order` from an argsort of (columns, rows) values with holes last."""
    for j in range(len(values)):
        last, n = np.nan, 0
        for row in ranked[j]:
            value = values[j, index(row)]
            if value == np.inf:
                break
            order[j, n] = 2 * row + (value != last)
            last, n = value, n + 1
        spans[j, 0], spans[j, 1] = 0, n
