"""Which observed columns predict each column's holes.

A predictor's observed rows are put in groups: its levels, or narrow ranges of its numbers. Each
contrast between the groups gives a permutation test against each column's holes. Bonferroni's rule
joins a pair's contrasts, and Benjamini and Hochberg's controls false discoveries over all pairs.
"""

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr

from lacunar.arrays import Bools, Floats, Ints
from lacunar.fdr import q_values
from lacunar.tables.table import Column, Table

_RANGES, _MAX_LEVELS, _QUANTILE_ROWS = 20, 50, 10_000
_FIELDS = ("column", "predictor", "when", "share_then", "share_otherwise", "correlation", "p_value")


@attrs.frozen(eq=False)
class _Contrasts:
    scores: Floats
    """By contrast and group."""
    weights: Floats
    """Each contrast's share of the pair's level."""
    words: list[tuple[str, str]]
    """What a low score and a high score say of the predictor."""


def find_predictors(table: Table, incomplete: Ints, predictors: Ints) -> pd.DataFrame:
    """One row for each pair that can be tested, the clearest first."""
    holes = np.ascontiguousarray(table.holes[:, incomplete], dtype=np.int32)
    names = np.array(table.names, dtype=object)
    parts = []
    for k in predictors[table.holes[:, predictors].sum(axis=0) < table.n_rows]:
        groups = _groups(table.values[:, k], table.holes[:, k], table.columns[k])
        present, sizes, counts = _tally(groups, holes)
        tested = (counts.sum(axis=0) > 0) & (counts.sum(axis=0) < sizes.sum())
        if len(sizes) > 1 and tested.any():
            contrasts = _contrasts(table.columns[k], present, sizes)
            pairs = names[incomplete[tested]], np.repeat(names[[k]], tested.sum())
            parts.append((*pairs, *_clearest(contrasts, sizes, counts[:, tested])))
    fields = map(np.concatenate, zip(*parts, strict=True)) if parts else np.empty((len(_FIELDS), 0))
    found = pd.DataFrame(dict(zip(_FIELDS, fields, strict=True)))
    found["q_value"] = q_values(found["p_value"].to_numpy())
    order = np.lexsort((-found["correlation"], found["p_value"]))
    return found.iloc[order].reset_index(drop=True)


def _groups(values: Floats, holes: Bools, column: Column) -> Ints:
    """Each row's group, from 1; 0 where the predictor is not observed."""
    if column.kind == "unordered":
        return np.where(holes, 0, values + 1).astype(np.int64)
    observed = values[~holes]
    sample = np.sort(observed[:: 1 + len(observed) // _QUANTILE_ROWS])
    # Each edge gets a group of its own, so a much repeated value is parted from its neighbours.
    edges = np.unique(sample[np.arange(1, _RANGES) * len(sample) // _RANGES])
    groups = (~holes).astype(np.uint8)
    for edge in edges:
        groups += values >= edge
        groups += values > edge
    return groups.astype(np.int64)


def _tally(groups: Ints, holes: NDArray[np.int32]) -> tuple[Ints, Floats, Floats]:
    """The groups that have rows, their sizes, and their holes by column."""
    sizes, n_rows = np.bincount(groups), len(groups)
    members = (np.ones(n_rows, dtype=np.int32), groups, np.arange(n_rows + 1))
    counts = np.asarray(sparse.csc_array(members, shape=(len(sizes), n_rows)) @ holes)
    present = np.flatnonzero(sizes[1:])
    return present, sizes[1 + present].astype(float), counts[1 + present].astype(float)


def _contrasts(column: Column, present: Ints, sizes: Floats) -> _Contrasts:
    if column.kind == "unordered":
        labels = [repr(str(column.levels[code])) for code in present]
        if len(sizes) == 2:
            return _Contrasts(np.array([[0.0, 1.0]]), np.ones(1), [(labels[0], labels[1])])
        common = np.argsort(-sizes, kind="stable")[:_MAX_LEVELS]
        scores = (common[:, None] == np.arange(len(sizes))).astype(float)
        words = [(f"not {labels[i]}", labels[i]) for i in common]
        return _Contrasts(scores, np.full(len(common), 1 / len(common)), words)
    ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum() - 0.5
    words = [("early", "late") if column.unit in ("date", "time") else ("low", "high")]
    if len(sizes) == 2:
        return _Contrasts(ranks[None], np.ones(1), words)
    # The second contrast finds holes at both ends, of which a trend shows nothing.
    words.append(("middling", "extreme"))
    return _Contrasts(np.array([ranks, ranks**2]), np.array([0.75, 0.25]), words)


def _clearest(contrasts: _Contrasts, sizes: Floats, counts: Floats) -> tuple[Floats, ...]:
    """For each column of holes, the last five `_FIELDS` from its most significant contrast."""
    n_rows, n_holes = sizes.sum(), counts.sum(axis=0)
    scores = contrasts.scores - (contrasts.scores @ sizes / n_rows)[:, None]
    scores /= np.sqrt(scores**2 @ sizes / n_rows)[:, None]
    sums = scores @ counts
    p_values = _p_values(scores, sums, sizes, n_holes) / contrasts.weights[:, None]
    best = np.lexsort((-np.abs(sums), p_values), axis=0)[0]
    chosen = best, np.arange(len(best))
    rising = sums[chosen] > 0
    then = (scores[best] > 0) == rising[:, None]
    holes_then, rows_then = (then * counts.T).sum(axis=1), then @ sizes
    return (
        np.array(contrasts.words, dtype=object)[best, rising.astype(int)],
        holes_then / rows_then,
        (n_holes - holes_then) / (n_rows - rows_then),
        np.abs(sums[chosen]) / np.sqrt(n_holes * (n_rows - n_holes)),
        np.minimum(p_values[chosen], 1),
    )


def _p_values(scores: Floats, sums: Floats, sizes: Floats, n_holes: Floats) -> Floats:
    """Two-sided, for standardised scores summed over the holes.

    Where one rare value meets one rare hole, the normal tail is far too light. So the sum is
    corrected for continuity, and given the tail of a Poisson count that is as skewed as it is.
    """
    n_rows, shares = sizes.sum(), n_holes / sizes.sum()
    spread = np.sqrt(n_holes * (n_rows - n_holes) / (n_rows - 1))
    steps = np.ptp(scores, axis=1) / np.maximum([len(set(row)) - 1 for row in scores], 1)
    z = np.maximum(np.abs(sums) - steps[:, None] / 2, 0) / spread
    third, fourth = ((scores**power @ sizes / n_rows)[:, None] for power in (3, 4))
    skew = np.sign(sums) * third * (1 - 2 * shares)
    rare_at_both_ends = np.sqrt(np.maximum(fourth - 3 - third**2, 0)) * np.abs(1 - 2 * shares)
    jump = np.maximum(np.maximum(skew, rare_at_both_ends) / spread, 1e-4)
    deviance = 2 * ((1 + jump * z) * np.log1p(jump * z) - jump * z) / jump**2
    p_values: Floats = 2 * ndtr(-np.sqrt(np.maximum(deviance, 0)))
    return p_values
