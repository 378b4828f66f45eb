"""Choosing one split for each open node of a level."""

from typing import NamedTuple

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.trees import moves
from lacunar.trees.contract import Positions
from lacunar.trees.cuts import search_cuts
from lacunar.trees.layout import ANY, MASS, SUMS, Cases, Choices, Sorted
from lacunar.trees.routing import Router
from lacunar.trees.sample import Sample
from lacunar.trees.subsets import search_subsets

# Gains closer than this share of the node's impurity are tied, and the first is taken.
_TOLERANCE = 1e-11


class Found(NamedTuple):
    """The nodes that have a split, by position among those searched, and their splits."""

    nodes: Ints
    lists: Sorted
    choices: Choices
    run_sides: Positions


class Searcher:
    """Holds the scratch space of the searches, so one serves one thread."""

    def __init__(self, sample: Sample, router: Router) -> None:
        self._sample, self._router = sample, router
        self._ranked = (~sample.unordered).nonzero()[0]
        self._unordered = sample.unordered.nonzero()[0]
        self.width = SUMS + max(1, sample.n_labels)
        self._work = np.empty((4, self.width))
        self._levels = 0
        if len(self._unordered):
            self._levels = int(sample.table.n_levels[self._unordered].max()) + 1
        self._groups = np.empty((self._levels, self.width))
        self._keys, self._marks = np.empty(self._levels), np.empty((2, self._levels), np.int64)

    def search(self, lists: Sorted, cases: Cases, totals: Floats, risk: Floats) -> Found:
        n, shape = len(totals), lists.spans.shape[:2]
        cut, placed = np.empty(n, np.int64), np.zeros(n, np.int8)
        first = Choices(
            np.full(n, ANY), np.full(n, np.inf), np.empty(shape), np.empty(shape), cut, placed
        )
        run_sides = np.empty(min(n * self._levels, len(cases.rows)), np.int32)
        self._pass(lists, cases, totals, first, run_sides)
        scale = totals[:, MASS] if self._sample.target.is_classes else risk
        score = self._router.score(first.gain, first.observed)
        moves.choose_columns(score, _TOLERANCE * scale, first)
        nodes = (first.column != ANY).nonzero()[0]
        second = first
        if len(nodes) < n:
            lists, totals = Sorted(lists.order, lists.spans.take(nodes, 0)), totals.take(nodes, 0)
            second = Choices(*[each.take(nodes, 0) for each in first])
        self._pass(lists, cases, totals, second, run_sides)
        return Found(nodes, lists, second, run_sides)

    def _pass(
        self, lists: Sorted, cases: Cases, totals: Floats, choices: Choices, run_sides: Positions
    ) -> None:
        criteria, work = self._sample.criteria, self._work
        if len(self._ranked):
            search_cuts(
                lists, cases, totals, self._ranked, criteria, choices, work, self._sample.logs
            )
        if len(self._unordered):
            search_subsets(
                lists, cases, totals, self._unordered, criteria, choices,
                self._groups, work, self._keys, self._marks, run_sides,
            )  # fmt: skip
