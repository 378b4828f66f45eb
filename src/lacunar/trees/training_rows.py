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
from lacunar.tables.targets import checked_weights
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
    outcomes: Floats
    """This and the next two have a row for each tree, or one for all."""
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
        weights = checked_weights(weights, target)
        used = _rows_to_use(table, target, weights, traits.skips_empty_rows)
        entropy = target.is_classes and settings.criterion == "entropy"
        counts = np.arange(len(used) + 1.0 if entropy else 0.0)
        return cls(
            table,
            target,
            used,
            np.array([target.values]),
            None if weights is None else weights[None],
            _mass(target, used, weights, settings.prior_shares(target)).reshape(-1, table.n_rows),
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

    def by_tree(
        self, outcomes: Floats, weights: Floats, n_classes: int, min_leaf: float
    ) -> "TrainingRows":
        """The same sorted rows, for trees that each have their own outcomes and weights."""
        n_rows, weights = self.table.n_rows, np.array(weights, np.float64)
        criteria = self.criteria._replace(
            min_split=2 * min_leaf - SLACK, min_leaf=min_leaf - SLACK, is_classes=n_classes > 0
        )
        return attrs.evolve(
            self,
            used=np.arange(n_rows),
            outcomes=np.array(outcomes, np.float64).reshape(-1, n_rows),
            weights=weights,
            mass=weights,
            criteria=criteria,
            corners=_corners(n_classes, False),
        )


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
