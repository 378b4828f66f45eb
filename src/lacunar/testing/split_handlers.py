"""The contract of a split handler. Its weights are read before the host checks them."""

from collections.abc import Iterator

import numpy as np

from lacunar.arrays import Floats
from lacunar.strategies import SplitHandler
from lacunar.tables import Table
from lacunar.testing.properties import (
    Case,
    Property,
    cases,
    common_properties,
    require,
    same,
    untouched,
)
from lacunar.trees import FittedTree, TreeSettings, fit_tree
from lacunar.trees.training import raw_weights

_FULL_TREE = TreeSettings(min_split=2, min_leaf=1, cp=0, folds=0)
_TOLERANCE = 1e-9


def properties(handler: SplitHandler) -> Iterator[Property]:
    generated = cases(min_rows=2)
    yield from common_properties(_routed, generated)
    yield Property(weights_are_non_negative, generated)
    yield Property(weights_sum_to_one, generated)
    yield Property(plain_tree_without_holes, cases(min_rows=2, rates=[0.0]))
    yield Property(every_row_predicted, generated)
    yield Property(rows_predicted_alone, generated)


def weights_are_non_negative(handler: SplitHandler, case: Case) -> None:
    for weights in _weights(handler, case):
        require(not (weights < 0).any(), f"It sent rows with the weights\n{weights}")


def weights_sum_to_one(handler: SplitHandler, case: Case) -> None:
    for weights in _weights(handler, case):
        require(
            weights.ndim == 2 and weights.shape[1] in (2, 3),
            f"It returned the shape {weights.shape}, not a left and a right weight for each row.",
        )
        require(
            same(weights.sum(axis=1), np.ones(len(weights)), 1e-6),
            f"It sent rows with the weights\n{weights}",
        )


def plain_tree_without_holes(handler: SplitHandler, case: Case) -> None:
    own, plain = _grow(handler, case), _grow(None, case)
    require(
        np.array_equal(own.nodes.column, plain.nodes.column)
        and same(own.nodes.threshold, plain.nodes.threshold)
        and same(own.predict(case.table), plain.predict(case.table), _TOLERANCE),
        "Without holes its tree differs from the plain tree. Leave a complete column's gain as is.",
    )


def every_row_predicted(handler: SplitHandler, case: Case) -> None:
    rows, y = _new_rows(case.table), case.target.values
    predicted = _grow(handler, case).predict(rows)
    if case.target.is_classes:
        sound = np.isclose(predicted.sum(axis=1), 1)
    else:
        sound = (predicted >= y.min() - _TOLERANCE) & (predicted <= y.max() + _TOLERANCE)
    require(len(sound) == rows.n_rows and sound.all(), f"For\n{rows.values}\nit gave\n{predicted}")


def rows_predicted_alone(handler: SplitHandler, case: Case) -> None:
    rows, tree = _new_rows(case.table), _grow(handler, case)
    last = np.arange(rows.n_rows)[-4:]
    alone = np.concatenate([tree.predict(rows.take(last[i : i + 1])) for i in range(len(last))])
    require(
        same(alone, tree.predict(rows)[last], _TOLERANCE),
        "A row's prediction depends on the other new rows. Keep what `route` needs in `learn`.",
    )


def _grow(handler: SplitHandler | None, case: Case) -> FittedTree:
    return fit_tree(case.table, case.target, handler, _FULL_TREE, case.rng())


def _weights(handler: SplitHandler, case: Case) -> list[Floats]:
    def run(table: Table) -> list[Floats]:
        return raw_weights(table, case.target, handler, _FULL_TREE, case.rng(), _new_rows(table))

    weights: list[Floats] = untouched(case.table, run)
    return weights


def _routed(handler: SplitHandler, case: Case) -> Floats:
    return np.concatenate([np.empty(0), *(each.ravel() for each in _weights(handler, case))])


def _new_rows(table: Table) -> Table:
    """The training rows, then three with holes in columns that may have had none."""
    more = np.resize(table.values, (3, table.n_columns))
    more[0, ::2] = more[1, 1::2] = more[2] = np.nan
    return table.with_values(np.vstack([table.values, more]))
