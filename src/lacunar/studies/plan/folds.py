"""Which rows are trained on and which are held out: at random, by group, by time or as told."""

import heapq
import itertools
from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.errors import DataError, SettingsError
from lacunar.tables import Target

_MOST_SPLITS = 1000


@attrs.frozen(eq=False)
class FixedSplits:
    """The training rows and the held-out rows of each fold, the same in every repeat."""

    pairs: tuple[tuple[Ints, Ints], ...]
    by: str

    @classmethod
    def by_time(cls, times: Floats, target: Target, n_folds: int) -> "FixedSplits":
        """Each fold is a later period, predicted from all that came before it."""
        known = np.sort(times[target.known])
        starts = np.unique(known[len(known) * np.arange(1, n_folds + 1) // (n_folds + 1)])
        starts = starts[starts > known[0]]
        if len(starts) < n_folds:  # A few times hold most of the rows.
            starts = np.unique(known)[1:][-n_folds:]
        if not len(starts):
            raise DataError("Folds by time need two or more different times.")
        pairs = (
            (np.flatnonzero(times < a), np.flatnonzero((times >= a) & (times < b) & target.known))
            for a, b in itertools.pairwise([*starts, np.inf])
        )
        return cls(tuple(pairs), "by time")

    @classmethod
    def of_splitter(cls, splitter: Any, target: Target, groups: Ints | None) -> "FixedSplits":
        """It is asked once, so every worker gets the same folds even if it has no seed."""
        rows, name = np.flatnonzero(target.known), type(splitter).__name__
        shown = rows[:, None], target.values[rows], None if groups is None else groups[rows]
        try:
            found = itertools.islice(splitter.split(*shown), _MOST_SPLITS + 1)
            pairs = tuple((rows[train], rows[test]) for train, test in found)
        except (ValueError, TypeError, IndexError) as error:
            raise SettingsError(f"{name} cannot split this table: {error}") from error
        if not 0 < len(pairs) <= _MOST_SPLITS:
            raise SettingsError(f"{name} must give from 1 to {_MOST_SPLITS:,} splits.")
        units = np.arange(len(target.values)) if groups is None else groups
        for train, test in pairs:
            if not (len(train) and len(test)) or np.isin(units[test], units[train]).any():
                what = "row" if groups is None else "group"
                raise SettingsError(f"{name} leaves a side empty, or puts a {what} on both sides.")
        return cls(pairs, f"by {name}")


def deal(
    target: Target, groups: Ints | None, n_folds: int, stratify: bool, rng: np.random.Generator
) -> Ints:
    """Each row's fold. A row without a target is only ever trained on, unless it is in a group."""
    known = target.known
    if groups is not None:
        return _deal_groups(np.bincount(groups, weights=known), n_folds, rng)[groups]
    order = rng.permutation(np.flatnonzero(known))
    _require(len(order), "rows with a target", n_folds)
    if stratify and target.is_classes:
        order = order[np.argsort(target.values[order], kind="stable")]
    folds = np.full(len(known), -1)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


def thinned(rows: Ints, target: Target, size: int, rng: np.random.Generator) -> Ints:
    """About `size` of the rows, in their order, with the target spread as in all of them."""
    if len(rows) <= size:
        return rows
    order = rng.permutation(rows)
    order = order[np.argsort(target.values[order], kind="stable")]
    return np.sort(order[((np.arange(size) + rng.random()) * len(rows) / size).astype(np.int64)])


def _deal_groups(sizes: np.ndarray, n_folds: int, rng: np.random.Generator) -> Ints:
    """In random order, each group joins the fold that is smallest so far."""
    order = rng.permutation(np.flatnonzero(sizes))
    _require(len(order), "groups with a target", n_folds)
    folds, loads = np.full(len(sizes), -1), [(0.0, fold) for fold in range(n_folds)]
    for group in order:
        load, folds[group] = loads[0]
        heapq.heapreplace(loads, (load + sizes[group], loads[0][1]))
    return folds


def _require(count: int, what: str, n_folds: int) -> None:
    if count < n_folds:
        raise DataError(f"There are {count} {what}, too few for {n_folds} folds. Use fewer folds.")
