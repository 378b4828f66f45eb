"""Grown trees as flat arrays."""

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.storage import storable
from lacunar.strategies.splits import LEFT, Ragged, Sides, Stored

_OF_NODES = ("count", "weight", "risk", "value")
_OF_SPLITS = ("column", "threshold", "forced", "gain", "saved", "complexity")


@storable("tree-nodes")
@attrs.frozen(eq=False)
class Nodes:
    """One or more trees. The roots come first, and the children of split `s`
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
        onward[:, 2] = np.where(self.forced, forced, ~self._node_of_split)
        return onward

    @functools.cached_property
    def _node_of_split(self) -> Ints:
        nodes, inner = np.empty(len(self.column), np.int64), np.flatnonzero(self.split >= 0)
        nodes[self.split[inner]] = inner
        return nodes

    @functools.cached_property
    def tree_of_node(self) -> Ints:
        above = np.concatenate([np.arange(self.n_roots), self._node_of_split.repeat(2)])
        while above.max() >= self.n_roots:
            above = above[above]
        return above

    @classmethod
    def joined(cls, parts: Sequence["Nodes"], stored: Stored) -> "Nodes":
        """All their trees, in order."""
        starts = np.cumsum([0, *(len(part.column) for part in parts[:-1])])
        split = [np.where(p.split < 0, -1, p.split + n) for p, n in zip(parts, starts, strict=True)]

        def roots_first(arrays: list[Any]) -> Any:
            pairs = list(zip(arrays, parts, strict=True))
            roots = [array[: part.n_roots] for array, part in pairs]
            return np.concatenate(roots + [array[part.n_roots :] for array, part in pairs])

        fields = {name: roots_first([getattr(p, name) for p in parts]) for name in _OF_NODES}
        fields |= {name: np.concatenate([getattr(p, name) for p in parts]) for name in _OF_SPLITS}
        subsets = Ragged.joined([part.subsets for part in parts])
        return cls(split=roots_first(split), subsets=subsets, stored=stored, **fields)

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
