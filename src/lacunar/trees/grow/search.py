"""Choosing one split for each open node of a level."""

from typing import NamedTuple

import numpy as np

from lacunar.arrays import Ints
from lacunar.strategies.splits import Positions
from lacunar.trees.grow import partitioning
from lacunar.trees.grow.cuts import RUNNING, SCORES, search_cuts
from lacunar.trees.grow.subsets import search_subsets
from lacunar.trees.predict.routing import Router
from lacunar.trees.training_rows import TrainingRows
from lacunar.trees.workspace import SUMS, Candidates, Cases, NodeTotals, Sorted

_UNCHOSEN = np.empty(0, np.int64)


class Found(NamedTuple):
    best: Candidates
    chosen: Ints
    """Each node's column, or -1."""
    parents: Ints
    """The nodes that have one."""
    run_sides: Positions


class Searcher:
    """Holds the scratch space of the searches, so one serves one thread."""

    def __init__(self, sample: TrainingRows, router: Router) -> None:
        self._sample, self._router = sample, router
        self._ranked = (~sample.unordered).nonzero()[0]
        self._unordered = sample.unordered.nonzero()[0]
        n_classes, n_axes = sample.corners.shape
        room = max(sample.lists.spans[0, self._ranked, 1].tolist(), default=0) + 1
        self.width = SUMS + (n_axes or n_classes)
        self._work = np.empty((4, self.width))
        self._trail = np.empty((RUNNING + max(n_axes, 1), room))
        self._trail[:SCORES] = np.arange(room)
        self._labels = np.empty(room, np.uint16)
        self._levels = max(sample.table.n_levels[self._unordered].tolist(), default=-1) + 1
        self._groups = np.empty((self._levels, self.width))
        self._keys, self._marks = np.empty(self._levels), np.empty((3, self._levels), np.int64)

    def search(self, lists: Sorted, cases: Cases, at_nodes: NodeTotals) -> Found:
        sample, n, shape = self._sample, len(at_nodes.risk), lists.spans.shape[:2]
        best = Candidates(
            np.zeros(shape), np.zeros(shape), np.empty(shape, np.int64), np.empty(shape, np.int8)
        )
        run_sides = np.empty(min(n * self._levels, len(cases.rows)), np.int32)
        if len(self._ranked):
            search_cuts(
                lists, cases, at_nodes, self._ranked, sample.criteria, best,
                self._trail, self._labels, self._work, sample.logs,
            )  # fmt: skip
        self._search_subsets(lists, cases, at_nodes, best, _UNCHOSEN, run_sides)
        score = self._router.score(best.gain, best.observed)
        chosen, parents = np.empty(n, np.int64), np.empty(n, np.int64)
        n_splits = partitioning.choose_columns(
            score, best.gain, at_nodes.tolerance, chosen, parents
        )
        self._search_subsets(lists, cases, at_nodes, best, chosen, run_sides)
        return Found(best, chosen, parents[:n_splits], run_sides)

    def _search_subsets(
        self,
        lists: Sorted,
        cases: Cases,
        at_nodes: NodeTotals,
        best: Candidates,
        chosen: Ints,
        run_sides: Positions,
    ) -> None:
        if len(self._unordered):
            search_subsets(
                lists, cases, at_nodes, self._unordered, self._sample.criteria, best, chosen,
                self._groups, self._work, self._keys, self._marks, run_sides,
            )  # fmt: skip
