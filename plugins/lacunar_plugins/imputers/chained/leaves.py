"""The method `leaves`: draws from the leaves of a tree."""

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar_plugins.imputers.chained.donors import donor_rows
from lacunar_plugins.imputers.equations.equation import Conditional
from lacunar_plugins.imputers.equations.terms import Singles
from lacunar_plugins.imputers.equations.trees import Grower, Trees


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
        self, x: Singles, y: Floats, rng: np.random.Generator, previous: Conditional | None
    ) -> "FittedLeaves":
        rows = donor_rows(y, self.bounds, self.proper, rng)
        grower = Grower.of(x, y, self.n_classes, self.centre, self.scale)
        tree = grower.grow([rows], len(x), self.min_leaf, rng)
        leaves = tree.leaves(x)[0, rows]
        starts = np.cumsum(np.bincount(leaves + 1, minlength=len(tree.terms) + 1), dtype=np.int32)
        donors = y[rows[np.argsort(leaves, kind="stable")]]
        return FittedLeaves(tree, starts, donors.clip(*self.bounds) if self.bounds else donors)


@storable("chained-fitted-leaves")
@attrs.frozen(eq=False)
class FittedLeaves:
    tree: Trees
    starts: NDArray[np.int32]
    """Where each node's donors begin."""
    donors: Floats

    def fill(self, x: Singles, rng: np.random.Generator) -> Floats:
        leaves = self.tree.leaves(x)[0]
        fills: Floats = self.donors[rng.integers(self.starts[leaves], self.starts[leaves + 1])]
        return fills

    def reduced(self, max_donors: int) -> "FittedLeaves | None":
        return self if len(self.donors) <= max_donors else None
