"""Choosing one split for each open node of a level."""

from typing import NamedTuple

import numpy as np

from lacunar.arrays import Ints
from lacunar.trees import moves
from lacunar.trees.contract import Positions
from lacunar.trees.cuts import RUNNING, SCORES, search_cuts
from lacunar.trees.layout import SUMS, Candidates, Cases, Sorted, Tally
from lacunar.trees.routing import Router
from lacunar.trees.sample import Sample
from lacunar.trees.subsets import search_subsets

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

    def __init__(self, sample: Sample, router: Router) -> None:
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

    def search(self, lists: Sorted, cases: Cases, tally: Tally) -> Found:
        sample, n, shape = self._sample, len(tally.risk), lists.spans.shape[:2]
        best = Candidates(
            np.zeros(shape), np.zeros(shape), np.empty(shape, np.int64), np.empty(shape, np.int8)
        )
        run_sides = np.empty(min(n * self._levels, len(cases.rows)), np.int32)
        if len(self._ranked):
            search_cuts(
                lists, cases, tally, self._ranked, sample.criteria, best,
                self._trail, self._labels, self._work, sample.logs,
            )  # fmt: skip
        self._search_subsets(lists, cases, tally, best, _UNCHOSEN, run_sides)
        score = self._router.score(best.gain, best.observed)
        chosen, parents = np.empty(n, np.int64), np.empty(n, np.int64)
        n_splits = moves.choose_columns(score, best.gain, tally.tolerance, chosen, parents)
        self._search_subsets(lists, cases, tally, best, chosen, run_sides)
        return Found(best, chosen, parents[:n_splits], run_sides)

    def _search_subsets(
        self,
        lists: Sorted,
        cases: Cases,
        tally: Tally,
        best: Candidates,
        chosen: Ints,
        run_sides: Positions,
    ) -> None:
        if len(self._unordered):
            search_subsets(
                lists, cases, tally, self._unordered, self._sample.criteria, best, chosen,
                self._groups, self._work, self._keys, self._marks, run_sides,
            )  # fmt: skip
