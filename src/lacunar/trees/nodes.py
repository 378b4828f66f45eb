"""Grown trees as flat arrays."""

import functools

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.storage import storable
from lacunar.strategies.splits import LEFT, Ragged, Sides, Stored


@storable("tree-nodes")
@attrs.frozen(eq=False)
class Nodes:
    """One or more trees, level by level. The roots come first, and the children of split `s`
    are the nodes `n_roots + 2 * s` and the next."""

    # For each node:
    split: Ints
    """Its split, or -1 for a leaf."""
    count: Floats
    """Its training rows, with fractions of rows as fractions."""
    weight: Floats
    risk: Floats
    """The mass that it misclassifies, or its sum of squares."""
    value: Floats
    """Its class shares, or its mean in one column."""
    # For each split:
    column: Ints
    threshold: Floats
    """Values below it go left. NaN for a subset; infinite for observed against missing."""
    subsets: Ragged
    """Twice each level seen at the node, plus one if it goes right, in rising order."""
    forced: Sides
    """The side that holes take without asking the handler, or 0."""
    gain: Floats
    saved: Floats
    """The risk of its node, less that of the two children."""
    complexity: Floats
    """The price of a leaf, in units of risk, from which pruning removes the split."""
    stored: Stored

    @property
    def n_roots(self) -> int:
        return len(self.split) - 2 * len(self.column)

    @property
    def sent(self) -> Floats:
        """(splits, 2) The weight of the two children."""
        sent = self.weight[self.n_roots :].reshape(-1, 2)
        sent.flags.writeable = False
        return sent

    @functools.cached_property
    def onward(self) -> Ints:
        """(splits, 3) The next split for a row that goes left, goes right or has no side. A row
        that has reached a leaf, or must wait for the handler, has `~node` instead."""
        onward = np.empty((len(self.column), 3), np.int64)
        nodes = np.arange(len(self.split))
        onward[:, :2] = np.where(self.split < 0, ~nodes, self.split)[self.n_roots :].reshape(-1, 2)
        forced = np.where(self.forced == LEFT, onward[:, 0], onward[:, 1])
        onward[:, 2] = np.where(self.forced, forced, ~nodes[self.split >= 0])
        return onward

    def children(self, split: int) -> tuple[int, int]:
        return self.n_roots + 2 * split, self.n_roots + 2 * split + 1

    def first_tree(self, kept: Bools) -> "Nodes":
        """The first tree with only the `kept` splits, which must include their own ancestors."""
        splits = kept.nonzero()[0]
        nodes = np.zeros(2 * len(splits) + 1, np.int64)
        nodes[1::2] = self.n_roots + 2 * splits
        nodes[2::2] = nodes[1::2] + 1
        renumbered = np.full(len(kept) + 1, -1)
        renumbered[splits] = np.arange(len(splits))
        return Nodes(
            renumbered[self.split[nodes]],
            self.count[nodes],
            self.weight[nodes],
            self.risk[nodes],
            self.value[nodes],
            self.column[splits],
            self.threshold[splits],
            self.subsets.take(splits),
            self.forced[splits],
            self.gain[splits],
            self.saved[splits],
            self.complexity[splits],
            {name: kept.take(splits, axis=0) for name, kept in self.stored.items()},
        )
