"""The grower: several trees at once, a level at a time.

Python is entered a fixed number of times a level, however many nodes the level has. That is
what lets a handler be plain NumPy, and it needs no recursion.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints
from lacunar.trees import moves
from lacunar.trees.contract import Holes, Level, Positions, Ragged, Sides, Stored
from lacunar.trees.layout import COUNT, MASS, SLACK, Cases, Sorted
from lacunar.trees.nodes import Nodes
from lacunar.trees.pruning import complexities
from lacunar.trees.rationing import most_cases, ration
from lacunar.trees.routing import Router
from lacunar.trees.sample import Sample
from lacunar.trees.search import Found, Searcher
from lacunar.trees.settings import TreeSettings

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


def grow_trees(
    sample: Sample, router: Router, settings: TreeSettings, members: Bools, prices: Floats
) -> tuple[Nodes, Ints]:
    """Grow a tree on each row of `members`, a (trees, rows) mask, as far as a split could be
    worth that tree's price of a leaf. Return the nodes, and the tree of each split."""
    return _Grower(sample, router, settings, prices).grow(members)


class _Grower:
    def __init__(
        self, sample: Sample, router: Router, settings: TreeSettings, prices: Floats
    ) -> None:
        self._sample, self._router, self._settings, self._prices = sample, router, settings, prices
        self._searcher = Searcher(sample, router)
        self._kept: defaultdict[str, list[Any]] = defaultdict(list)
        self._order = np.empty((sample.table.n_columns, 0), np.int32)
        self._n_nodes = 0

    def grow(self, members: Bools) -> tuple[Nodes, Ints]:
        generation: _Generation | None = self._roots(members)
        depth = 0
        while generation is not None:
            generation = self._next(generation, depth)
            depth += 1
        return self._assemble()

    def _roots(self, members: Bools) -> _Generation:
        trees, rows = members.nonzero()
        entries = np.full(members.shape, -2, np.int32)
        entries[members] = np.arange(0, 2 * len(rows), 2, dtype=np.int32)
        n = len(members)
        return _Generation(
            rows.astype(np.int32),
            np.ones(len(rows)) if len(self._sample.mass) else _NONE,
            trees.searchsorted(np.arange(n + 1)),
            np.arange(n),
            np.full(n, np.inf),
            self._sample.lists,
            entries,
        )

    def _next(self, nodes: _Generation, depth: int) -> _Generation | None:
        """Describe the nodes, split those that deserve it, and return their children."""
        first, weights = self._n_nodes, self._case_weights(nodes)
        cases, totals, risk = self._describe(nodes, weights)
        price = self._prices[nodes.tree]
        budget = np.minimum(nodes.budget, risk) - price
        large = totals[:, COUNT] > self._settings.min_split - SLACK
        opened = (large & (np.minimum(budget, risk) > 0)).nonzero()[0]
        if not len(opened) or depth == self._settings.max_depth or not len(self._order):
            return None
        lists = self._inherit(nodes, opened)
        found = self._searcher.search(lists, cases, totals.take(opened, 0), risk[opened])
        parents = opened[found.nodes]
        if not len(parents):
            return None
        tree = nodes.tree[parents]
        self._keep(node=first + parents, tree=tree)
        ranges = np.empty((len(parents), 2), np.int64)
        ranges[:, 0], ranges[:, 1] = nodes.bounds[parents], nodes.bounds[1:][parents]
        sides, routed, n_divided = self._split(found, cases, weights, ranges, tree)
        room = len(cases.rows) + n_divided + 1
        rows = np.empty(room, np.int32)
        fraction = np.empty(room) if n_divided or len(cases.fraction) else _NONE
        bounds = np.zeros(2 * len(parents) + 1, np.int64)
        entries = np.empty((2, len(sides)), np.int32)
        moves.send(ranges, cases, sides, routed, rows, fraction, bounds, entries)
        n, budget = bounds[-1], budget[parents].repeat(2)
        return _Generation(
            rows[:n], fraction[:n], bounds, tree.repeat(2), budget, found.lists, entries
        )

    def _case_weights(self, nodes: _Generation) -> Floats:
        weights = self._sample.weights
        return nodes.fraction if weights is None else nodes.fraction * weights[nodes.rows]

    def _describe(self, nodes: _Generation, weights: Floats) -> tuple[Cases, Floats, Floats]:
        sample, n, n_cases = self._sample, len(nodes.tree), len(nodes.rows)
        target = sample.target
        cases = Cases(
            nodes.rows,
            nodes.fraction,
            np.empty(len(nodes.fraction)) if len(sample.mass) else nodes.fraction,
            np.empty(n_cases if sample.n_labels else 0, np.uint16),
            _NONE if sample.n_labels else np.empty(n_cases),
        )
        totals, risk = np.zeros((n, self._searcher.width)), np.empty(n)
        value = np.zeros((n, len(target.classes) or 1))
        moves.summarise(
            nodes.bounds, cases, target.values, sample.mass, target.is_classes, totals, value, risk
        )
        weight = np.add.reduceat(weights, nodes.bounds[:-1]) if len(weights) else totals[:, MASS]
        self._keep(count=totals[:, COUNT], weight=weight, risk=risk, value=value)
        self._n_nodes += n
        return cases, totals, risk

    def _inherit(self, nodes: _Generation, opened: Ints) -> Sorted:
        """The open nodes' sorted lists, written over their parents' wherever there is room."""
        n_columns, needed = len(self._order), len(nodes.rows) + 1
        if needed > self._order.shape[1]:
            most = len(self._prices) * most_cases(len(self._sample.used)) + 1
            room = max(needed, min(4 * needed, most)) if self._order.size else needed
            self._order = np.empty((n_columns, room), np.int32)
        lists = Sorted(self._order, np.empty((len(opened), n_columns, 2), np.int64))
        copy = np.empty(nodes.parents.order.shape[1], np.int32)
        moves.inherit(nodes.parents, nodes.entries, opened, lists, copy)
        return lists

    def _split(
        self, found: Found, cases: Cases, weights: Floats, ranges: Ints, tree: Ints
    ) -> tuple[Sides, Floats, int]:
        """Record the splits. Return the cases' sides, and the handler's weights for the holes."""
        table, choices, n = self._sample.table, found.choices, len(ranges)
        sides, forced = np.zeros(len(cases.rows), np.int8), np.empty(n, np.int8)
        sent, threshold, starts = np.empty((n, 2)), np.empty(n), np.zeros(n + 1, np.int64)
        moves.apply_splits(
            table.values.T, self._sample.unordered, found.lists, cases.rows, weights,
            choices, found.run_sides, sides, sent, threshold, starts,
        )  # fmt: skip
        stored: Stored = {}
        if self._router.learns:
            level = Level(
                table, self._sample.target, _locked(choices.column), _locked(choices.placed),
                _locked(sent), _locked(ranges), _locked(cases.rows), _locked(sides),
                _locked(weights) if len(weights) else None,
                _locked(found.lists.order), _locked(found.lists.spans),
            )  # fmt: skip
            stored = self._router.learn(level)
        waiting = np.empty((2, len(sides) + 1), np.int32)
        n_holes = moves.find_holes(ranges, sent, choices.placed, sides, forced, waiting)
        at, splits = waiting[0, :n_holes], waiting[1, :n_holes].astype(np.int64)
        holes = Holes(table, cases.rows.take(at).astype(np.int64), splits, _locked(sent))
        routed, n_divided = self._router.route(stored, holes)
        if n_divided and len(sides) + n_divided > (most := most_cases(len(self._sample.used))):
            fraction = cases.fraction[at] if len(cases.fraction) else np.ones(n_holes)
            room = most - np.bincount(tree, ranges[:, 1] - ranges[:, 0]).astype(np.int64)
            n_divided -= ration(routed[:-1], fraction, tree[splits], room)
        self._keep(
            column=choices.column,
            threshold=threshold,
            forced=forced,
            gain=choices.gain[np.arange(n), choices.column],
            subsets=Ragged(starts, found.run_sides[: starts[-1]].copy()),
            stored=stored,
        )
        return sides, routed, n_divided

    def _keep(self, **arrays: object) -> None:
        for name, array in arrays.items():
            self._kept[name].append(array)

    def _joined(self, name: str, dtype: type = np.float64) -> NDArray[Any]:
        return np.concatenate(self._kept[name]) if self._kept[name] else np.empty(0, dtype)

    def _assemble(self) -> tuple[Nodes, Ints]:
        sample, joined = self._sample, self._joined
        node, column, risk = joined("node", np.int64), joined("column", np.int64), joined("risk")
        split = np.full(self._n_nodes, -1)
        split[node] = np.arange(len(node))
        threshold = joined("threshold")
        if any(each.kind == "ordered" for each in sample.table.columns):
            # A level that was absent from the node, and lies just midway, goes with the lower.
            ordered = sample.table.n_levels[column] > 0
            threshold[ordered] = np.floor(threshold[ordered]) + 0.5
        no_subsets = Ragged(np.zeros(1, np.int64), np.empty(0, np.int32))
        # The Gini impurity of two classes is twice the squared error of their codes.
        scale = 2 if sample.target.is_classes and not sample.n_labels else 1
        nodes = Nodes(
            split,
            joined("count"),
            joined("weight"),
            risk,
            joined("value"),
            column,
            threshold,
            Ragged.joined([no_subsets, *self._kept["subsets"]]),
            joined("forced", np.int8),
            scale * joined("gain"),
            *complexities(split, node, risk),
            self._router.joined(self._kept["stored"]),
        )
        return nodes, joined("tree", np.int64)


def _locked(array: NDArray[Any]) -> NDArray[Any]:
    """A view that a handler cannot write to, since the kernels trust these arrays."""
    view = array.view()
    view.setflags(write=False)
    return view
