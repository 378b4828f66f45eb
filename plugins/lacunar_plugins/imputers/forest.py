"""The `forest` imputer."""

import math
from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats, chunks
from lacunar.storage import storable
from lacunar.strategies import (
    Draw,
    FittedColumn,
    FittedImputer,
    Imputer,
    ImputerTraits,
    number,
    whole,
)
from lacunar.tables import Table
from lacunar.trees import BinnedRows, BinnedTrees, Growth
from lacunar_plugins.imputers.equations.chain import run_chains
from lacunar_plugins.imputers.equations.plan import Planner
from lacunar_plugins.numerics.bagging import bootstrap, weight_of
from lacunar_plugins.numerics.joint_normal import JointNormal
from lacunar_plugins.numerics.terms import CELLS_AT_ONCE, Singles


@storable("forest-method")
@attrs.frozen
class ColumnForest:
    """How to grow one column's forest. `n_classes` is zero for numbers."""

    centre: float
    scale: float
    n_classes: int
    trees: int
    share: float | None
    min_leaf: int
    tree_rows: int
    max_rows = 200_000

    def fit(
        self, x: Singles, y: Floats, rng: np.random.Generator, previous: FittedColumn | None
    ) -> "FittedForest":
        n_terms = len(x) - 1
        tried = math.sqrt(n_terms) if self.share is None else self.share * n_terms
        growth = Growth(
            tried=max(int(tried), 1), min_leaf=weight_of(self.min_leaf), n_classes=self.n_classes
        )
        targets = y if self.n_classes else (y - self.centre) / self.scale
        rows, size = BinnedRows(x), min(len(y), self.tree_rows)
        first, *others = (
            rows.grow(targets, bootstrap(len(y), size, some.stop - some.start, rng), growth, rng)
            for some in chunks(self.trees, len(y), CELLS_AT_ONCE)
        )
        trees = first.joined(others) if others else first
        return FittedForest(self, trees, float(y.min()), float(y.max()))


@storable("forest-fitted")
@attrs.frozen(eq=False)
class FittedForest:
    method: ColumnForest
    trees: BinnedTrees
    low: float
    high: float

    def fill(self, x: Singles, rng: np.random.Generator) -> Floats:
        pieces = chunks(x.shape[1], self.method.trees, CELLS_AT_ONCE)
        return np.concatenate([self._predict(x[:, rows]) for rows in pieces])

    def _predict(self, x: Singles) -> Floats:
        from lacunar_plugins.numerics.kernels import commonest

        votes = self.trees.value.take(self.trees.leaves(x))
        if self.method.n_classes:
            return commonest(votes, self.method.n_classes)
        means: Floats = self.method.centre + self.method.scale * votes.mean(0, dtype=np.float64)
        return means.clip(self.low, self.high)  # Rounding could take a zero just below zero.

    def reduced(self, max_donors: int) -> "FittedForest":
        return self


@attrs.frozen
class Forest(Imputer):
    """missForest: each column is predicted in turn by a random forest of the others.

    It finds curves and interactions without being told of them. Numbers get the mean of the
    trees and categories their vote, so the fills are best guesses that must not be pooled. See
    Stekhoven and Buehlmann (2012), Bioinformatics 28, 112-118.
    """

    name: ClassVar[str] = "forest"
    traits = ImputerTraits(categories=True)

    trees: int = attrs.field(default=100, validator=whole(1, 10_000))
    sweeps: int = attrs.field(default=3, validator=whole(1, 1000))
    share: float | None = attrs.field(default=None, validator=number(0, 1, optional=True))
    min_leaf: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    tree_rows: int = attrs.field(default=10_000, validator=whole(2))

    def fit(self, table: Table, rng: np.random.Generator) -> FittedImputer:
        return next(self.draws(table, 1, rng)).model

    def draws(self, table: Table, m: int, rng: np.random.Generator) -> Iterator[Draw]:
        def method(j: int, n_terms: int, start: JointNormal) -> ColumnForest:
            n_classes = int(table.n_levels[j])
            return ColumnForest(
                centre=float(start.scaling.centre[j]),
                scale=float(start.scaling.scale[j]),
                n_classes=n_classes,
                trees=self.trees,
                share=self.share,
                min_leaf=int(self.min_leaf or (1 if n_classes else 5)),
                tree_rows=self.tree_rows,
            )

        planner = Planner(method=method, uses_trees=lambda j: True, sweeps=self.sweeps, draws=False)
        return run_chains(planner, table, m, rng)


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [Forest]
