"""The grower: several trees at once, a level at a time.

Python is entered a fixed number of times a level, however many nodes the level has. That is
what lets a handler be plain NumPy, and it needs no recursion.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints
from lacunar.strategies.splits import Holes, Level, Positions, Sides, Stored
from lacunar.trees.grow import partitioning
from lacunar.trees.grow.divided_rows import keep_within_room, most_cases
from lacunar.trees.grow.growth_log import GrowthLog
from lacunar.trees.grow.search import Found, Searcher
from lacunar.trees.nodes import Nodes
from lacunar.trees.predict.routing import Router
from lacunar.trees.training_rows import TrainingRows
from lacunar.trees.workspace import COUNT, MASS, Cases, NodeTotals, Sorted, Splits

_NONE = np.empty(0)


class _Generation(NamedTuple):
    """The nodes of one level, before they are described."""

    rows: Positions
    fraction: Floats
    bounds: Ints
    tree: Ints
    budget: Floats
    """The most that splitting each node could save and still pay for the splits above it."""
    parents: Sorted
    entries: Positions


Drawing = Callable[[Ints], Bools]
"""From each node's tree, to the columns that each node may try."""


def grow_trees(
    sample: TrainingRows,
    router: Router,
    max_depth: int | None,
    members: Bools,
    prices: Floats,
    draw_columns: Drawing | None = None,
) -> tuple[Nodes, Ints]:
    """Grow a tree on each row of `members`, a (trees, rows) mask, as far as a split could be
    worth that tree's price of a leaf. Return the nodes, and the tree of each split."""
    return _Grower(sample, router, max_depth, prices, draw_columns).grow(members)


class _Grower:
    def __init__(
        self,
        sample: TrainingRows,
        router: Router,
        max_depth: int | None,
        prices: Floats,
        draw_columns: Drawing | None,
    ) -> None:
        self._sample, self._router, self._max_depth = sample, router, max_depth
        self._prices, self._draw_columns = prices, draw_columns
        self._searcher = Searcher(sample, router)
        self._order = np.empty((sample.table.n_columns, 0), np.int32)
        self._record = GrowthLog()

    def grow(self, members: Bools) -> tuple[Nodes, Ints]:
        generation: _Generation | None = self._roots(members)
        depth = 0
        while generation is not None:
            generation = self._next(generation, depth)
            depth += 1
        return self._record.assemble(self._sample.table, self._router)

    def _roots(self, members: Bools) -> _Generation:
        n, entries = len(members), np.empty(members.shape, np.int32)
        rows, bounds = np.empty(members.size + 1, np.int32), np.empty(n + 1, np.int64)
        partitioning.plant(members, rows, bounds, entries)
        rows = rows[: bounds[-1]]
        return _Generation(
            rows,
            np.ones(len(rows)) if len(self._sample.mass) else _NONE,
            bounds,
            np.arange(n),
            np.full(n, np.inf),
            self._sample.lists,
            entries,
        )

    def _next(self, nodes: _Generation, depth: int) -> _Generation | None:
        """Describe the nodes, split those that deserve it, and return their children."""
        weights = self._case_weights(nodes)
        cases, at_nodes, n_open = self._describe(nodes, weights)
        if not n_open or depth == self._max_depth or not len(self._order):
            return None
        lists = self._inherit(nodes, at_nodes.is_open)
        found = self._searcher.search(self._tried(lists, nodes.tree), cases, at_nodes)
        if not len(parents := found.parents):
            return None
        splits, sides = self._apply(found, lists, nodes, weights)
        lists, tree = Sorted(lists.order, lists.spans.take(parents, 0)), nodes.tree[parents]
        stored = self._learn(splits, lists, nodes.rows, sides, weights)
        self._record.add_splits(parents, tree, splits, found.run_sides, stored)
        routed, n_divided = self._route(splits, stored, nodes, sides, tree)
        room = len(sides) + n_divided + 1
        rows, bounds = np.empty(room, np.int32), np.empty(2 * len(parents) + 1, np.int64)
        fraction = np.empty(room) if n_divided or len(nodes.fraction) else _NONE
        entries = np.empty((2, len(sides)), np.int32)
        partitioning.send(
            splits.ranges,
            nodes.rows,
            nodes.fraction,
            sides,
            routed,
            rows,
            fraction,
            bounds,
            entries,
        )
        n, budget = bounds[-1], nodes.budget[parents].repeat(2)
        return _Generation(rows[:n], fraction[:n], bounds, tree.repeat(2), budget, lists, entries)

    def _case_weights(self, nodes: _Generation) -> Floats:
        if (weights := self._sample.weights) is None:
            return nodes.fraction
        trees = nodes.tree.repeat(np.diff(nodes.bounds)) if len(weights) > 1 else 0
        return np.asarray(nodes.fraction * weights[trees, nodes.rows])

    def _tried(self, lists: Sorted, tree: Ints) -> Sorted:
        """The search passes over an empty list. The handler still sees them all."""
        if self._draw_columns is None:
            return lists
        return Sorted(lists.order, lists.spans * self._draw_columns(tree)[:, :, None])

    def _describe(self, nodes: _Generation, weights: Floats) -> tuple[Cases, NodeTotals, int]:
        sample, n, n_cases = self._sample, len(nodes.tree), len(nodes.rows)
        n_classes, n_axes = sample.corners.shape
        cases = Cases(
            nodes.rows,
            nodes.fraction,
            np.empty(len(nodes.fraction)) if len(sample.mass) else nodes.fraction,
            np.empty(0 if n_axes else n_cases, np.uint16),
            np.empty((n_axes, n_cases)),
        )
        totals, value = np.zeros((n, self._searcher.width)), np.zeros((n, n_classes or 1))
        at_nodes = NodeTotals(totals, value, np.empty(n), np.empty(n), np.empty(n, bool))
        n_open = partitioning.summarise(
            nodes.bounds, nodes.tree, cases, sample.outcomes, sample.mass, sample.corners,
            sample.criteria, self._prices[nodes.tree], nodes.budget, at_nodes,
        )  # fmt: skip
        if len(sample.mass):
            weight = np.add.reduceat(weights, nodes.bounds[:-1])
        else:
            weight = totals[:, MASS]
        self._record.add_nodes(totals[:, COUNT], weight, at_nodes.risk, value)
        return cases, at_nodes, n_open

    def _inherit(self, nodes: _Generation, is_open: Bools) -> Sorted:
        """The nodes' sorted lists, written over their parents' wherever there is room."""
        n_columns, needed = len(self._order), len(nodes.rows) + 1
        if needed > self._order.shape[1]:
            most = len(self._prices) * most_cases(len(self._sample.used)) + 1
            room = max(needed, min(4 * needed, most)) if self._order.size else needed
            self._order = np.empty((n_columns, room), np.int32)
        lists = Sorted(self._order, np.empty((len(is_open), n_columns, 2), np.int64))
        copy = np.empty(nodes.parents.order.shape[1], np.int32)
        partitioning.inherit(nodes.parents, nodes.entries, is_open, lists, copy)
        return lists

    def _apply(
        self, found: Found, lists: Sorted, nodes: _Generation, weights: Floats
    ) -> tuple[Splits, Sides]:
        n, sides = len(found.parents), np.zeros(len(nodes.rows), np.int8)
        splits = Splits(
            np.empty(n, np.int64), np.empty(n), np.empty(n), np.empty(n, np.int8),
            np.empty(n, np.int8), np.empty((n, 2)), np.empty((n, 2), np.int64),
            np.empty(n + 1, np.int64),
        )  # fmt: skip
        partitioning.apply_splits(
            self._sample.table.values.T, self._sample.unordered, lists, nodes.bounds, nodes.rows,
            weights, found.best, found.chosen, found.run_sides, sides, splits,
        )  # fmt: skip
        return splits, sides

    def _learn(
        self, splits: Splits, lists: Sorted, rows: Positions, sides: Sides, weights: Floats
    ) -> Stored:
        if not self._router.learns:
            return {}
        sample = self._sample
        shown = (
            sample.unordered, splits.column, splits.placed, splits.sent, splits.ranges,
            rows, sides, weights, *lists,
        )  # fmt: skip
        return self._router.learn(Level(sample.table, sample.target, *map(_locked, shown)))

    def _route(
        self, splits: Splits, stored: Stored, nodes: _Generation, sides: Sides, tree: Ints
    ) -> tuple[Floats, int]:
        """The handler's weights for the cases without a side, and how many it divides."""
        waiting = np.empty((3, len(sides) - np.count_nonzero(sides) + 1), np.int64)
        n = partitioning.find_holes(splits.ranges, splits.forced, nodes.rows, sides, waiting)
        holes = Holes(self._sample.table, waiting[1, :n], waiting[2, :n], _locked(splits.sent))
        routed, n_divided = self._router.route(stored, holes)
        if n_divided and len(sides) + n_divided > (most := most_cases(len(self._sample.used))):
            fraction = nodes.fraction[waiting[0, :n]] if len(nodes.fraction) else np.ones(n)
            held = np.bincount(tree, splits.ranges[:, 1] - splits.ranges[:, 0]).astype(np.int64)
            n_divided -= keep_within_room(routed[:-1], fraction, tree[holes.splits], most - held)
        return routed, n_divided


def _locked(array: NDArray[Any]) -> NDArray[Any]:
    """A view that a handler cannot write to, since the kernels trust these arrays."""
    view = array.view()
    view.setflags(write=False)
    return view
