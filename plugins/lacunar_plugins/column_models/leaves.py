"""The column model `leaves`: draws from the leaves of a tree."""

from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar.strategies import ColumnModel, ColumnModelTraits, ColumnTask, FittedColumn
from lacunar.tables import Column
from lacunar.trees import BinnedRows, BinnedTrees, Growth
from lacunar_plugins.column_models.donors import donor_rows
from lacunar_plugins.numerics.bagging import weight_of
from lacunar_plugins.numerics.terms import Singles


@storable("chained-leaves")
@attrs.frozen
class Leaves:
    """A hole borrows the value of a row in its own leaf (Burgette and Reiter 2010)."""

    centre: float
    scale: float
    n_classes: int
    min_leaf: int
    bounds: tuple[float, float] | None
    proper: bool
    max_rows = 200_000

    def fit(
        self, x: Singles, y: Floats, rng: np.random.Generator, previous: FittedColumn | None
    ) -> "FittedLeaves":
        rows = donor_rows(y, self.bounds, self.proper, rng)
        least = weight_of(self.min_leaf) if self.proper else self.min_leaf
        growth = Growth(tried=len(x), min_leaf=least, n_classes=self.n_classes)
        targets, binned = y if self.n_classes else (y - self.centre) / self.scale, BinnedRows(x)
        tree = binned.grow(targets, np.bincount(rows, minlength=len(y))[None], growth, rng)
        leaves = binned.leaves(tree)[0, rows]
        starts = np.cumsum(np.bincount(leaves + 1, minlength=len(tree.value) + 1), dtype=np.int32)
        donors = y[rows[np.argsort(leaves, kind="stable")]]
        return FittedLeaves(tree, starts, donors.clip(*self.bounds) if self.bounds else donors)


@storable("chained-fitted-leaves")
@attrs.frozen(eq=False)
class FittedLeaves:
    tree: BinnedTrees
    starts: NDArray[np.int32]
    """Where each node's donors begin."""
    donors: Floats

    def fill(self, x: Singles, rng: np.random.Generator) -> Floats:
        leaves = self.tree.leaves(x)[0]
        fills: Floats = self.donors[rng.integers(self.starts[leaves], self.starts[leaves + 1])]
        return fills

    def reduced(self, max_donors: int) -> "FittedLeaves | None":
        return self if len(self.donors) <= max_donors else None


@attrs.frozen
class LeavesModel(ColumnModel):
    """A donor from the row's leaf in a tree, for any column."""

    name: ClassVar[str] = "leaves"
    traits = ColumnModelTraits(proper=True, resamples=True, trees=True)

    def suits(self, column: Column) -> bool:
        return True

    def prepare(self, task: ColumnTask) -> Leaves:
        n_levels = len(task.column.levels)
        return Leaves(task.centre, task.scale, n_levels, task.donors, task.bounds, task.proper)


@hookimpl
def lacunar_column_models() -> list[type[ColumnModel]]:
    return [LeavesModel]
