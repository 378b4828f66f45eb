"""Trees with exact cuts, whose split handler is asked about every hole."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar.strategies import SplitHandler
from lacunar.tables import Table, Target
from lacunar.trees.ensembles.growth import Growth
from lacunar.trees.grow.growth import grow_trees
from lacunar.trees.nodes import Nodes
from lacunar.trees.predict.descent import descend, with_forced_sides
from lacunar.trees.predict.fitted import NamedHandler
from lacunar.trees.predict.kernels import add_values
from lacunar.trees.predict.routing import Router
from lacunar.trees.settings import TreeSettings
from lacunar.trees.training_rows import TrainingRows


@storable("routed-trees")
@attrs.frozen(eq=False)
class RoutedTrees:
    handler: NamedHandler
    nodes: Nodes

    def __len__(self) -> int:
        return self.nodes.n_roots

    def predict(self, table: Table) -> Floats:
        nodes, router, n = self.nodes, Router(self.handler.instance), table.n_rows
        roots, rows = np.divmod(np.arange(len(self) * n), n)
        out, tree_of = np.zeros((len(rows), nodes.value.shape[1])), nodes.tree_of_node
        for _, pieces in descend(nodes, router, table, rows, roots):
            places = tree_of[pieces.nodes] * n + pieces.rows
            add_values(places, pieces.nodes, pieces.weight, nodes.value, out)
        return out.reshape(len(self), n, -1)

    def joined(self, others: Sequence["RoutedTrees"]) -> "RoutedTrees":
        parts = [each.nodes for each in (self, *others)]
        stored = Router(self.handler.instance).joined([p.stored for p in parts if len(p.column)])
        return attrs.evolve(self, nodes=Nodes.joined(parts, stored))


class SortedRows:
    def __init__(self, table: Table, target: Target, handler: SplitHandler) -> None:
        self._router = Router(handler)
        self._sample = TrainingRows.prepare(table, target, None, handler, TreeSettings())

    def grow(
        self, targets: NDArray[Any], weights: NDArray[Any], growth: Growth, rng: np.random.Generator
    ) -> RoutedTrees:
        members, n_columns = weights > 0, self._sample.table.n_columns
        min_rows = max(growth.min_leaf / float(weights[members].mean()), 1.0)
        sample = self._sample.by_tree(targets, weights, growth.n_classes, min_rows)

        def drawn(n: int) -> NDArray[np.bool_]:
            return rng.permuted(np.tile(np.arange(n_columns) < growth.tried, (n, 1)), axis=1)

        of_trees = drawn(len(weights))
        nodes, _ = grow_trees(
            sample, self._router, growth.max_depth, members, np.zeros(len(weights)),
            lambda trees: of_trees[trees] if growth.by_tree else drawn(len(trees)),
        )  # fmt: skip
        shrunk = nodes.value * (nodes.weight / (nodes.weight + growth.ridge))[:, None]
        nodes = with_forced_sides(attrs.evolve(nodes, value=shrunk), self._router, sample.table)
        return RoutedTrees(NamedHandler.of(self._router.handler), nodes)

    def fitted(self, trees: RoutedTrees) -> Floats:
        return trees.predict(self._sample.table)
