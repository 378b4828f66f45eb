"""What the grower keeps of each level, until it is joined into `Nodes`."""

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.strategies.splits import Positions, Ragged, Stored
from lacunar.tables import Table
from lacunar.trees.nodes import Nodes
from lacunar.trees.predict.routing import Router
from lacunar.trees.prune.cost_complexity import complexities
from lacunar.trees.workspace import Splits

_NO_INTS, _NO_FLOATS = np.empty(0, np.int64), np.empty(0)
_NO_SPLITS = (_NO_INTS, _NO_INTS, _NO_INTS, _NO_FLOATS, np.empty(0, np.int8), _NO_FLOATS)
_NO_SUBSETS = Ragged(np.zeros(1, np.int64), np.empty(0, np.int32))


class GrowthLog:
    def __init__(self) -> None:
        self._nodes: list[tuple[Floats, ...]] = []
        self._splits, self._subsets = [_NO_SPLITS], [_NO_SUBSETS]
        self._stored: list[Stored] = []
        self._level_start = self._n_nodes = 0

    def add_nodes(self, count: Floats, weight: Floats, risk: Floats, value: Floats) -> None:
        self._nodes.append((count, weight, risk, value))
        self._level_start, self._n_nodes = self._n_nodes, self._n_nodes + len(risk)

    def add_splits(
        self, parents: Ints, tree: Ints, splits: Splits, items: Positions, stored: Stored
    ) -> None:
        """`parents` are positions among the nodes added last."""
        node = self._level_start + parents
        self._splits.append(
            (node, tree, splits.column, splits.threshold, splits.forced, splits.gain)
        )
        self._subsets.append(Ragged(splits.starts, items[: splits.starts[-1]].copy()))
        self._stored.append(stored)

    def assemble(self, table: Table, router: Router) -> tuple[Nodes, Ints]:
        """The nodes, and the tree of each split."""
        count, weight, risk, value = map(np.concatenate, zip(*self._nodes, strict=True))
        node, tree, column, threshold, forced, gain = map(
            np.concatenate, zip(*self._splits, strict=True)
        )
        split = np.full(len(risk), -1)
        split[node] = np.arange(len(node))
        # An ordered level that was absent from the node, and lies midway, goes with the lower.
        threshold = np.where(table.n_levels[column], np.floor(threshold) + 0.5, threshold)
        subsets, stored = Ragged.joined(self._subsets), router.joined(self._stored)
        saved, complexity = complexities(split, node, risk)
        nodes = Nodes(
            split, count, weight, risk, value,
            column, threshold, subsets, forced, gain, saved, complexity, stored,
        )  # fmt: skip
        return nodes, tree
