"""Distances from rows to donors, and each hole's nearest donors.

Distances are in single precision, and each is summed in column order whatever the batch.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints
from lacunar.compiling import kernel

Singles = NDArray[np.float32]

# Distances that differ by rounding alone are ties.
_TIE = 1 + 1e-5
_DONORS_IN_TILE = 1024
# A donor's hole counts as an expected difference, with this weight. Left out altogether, it
# would let donors that share only a column or two be nearest by luck.
_WEIGHT_OF_A_HOLE = 0.125


@kernel
def measure(
    rows: Singles, donors: Singles, caps: Singles, distances: Singles, shared: Singles
) -> None:
    """The mean squared difference of `rows` (rows, columns) from `donors` (columns, donors).

    It is infinite where no column is shared. `shared` is scratch.
    """
    zero, one, doubt = np.float32(0), np.float32(1), np.float32(_WEIGHT_OF_A_HOLE)
    for first in range(0, donors.shape[1], _DONORS_IN_TILE):
        for r in range(len(rows)):
            sums, known = distances[r, first : first + _DONORS_IN_TILE], zero
            for d in range(len(sums)):
                sums[d] = shared[d] = zero
            for j in range(len(donors)):
                value, cap, column = rows[r, j], caps[j], donors[j, first:]
                if math.isnan(value):
                    continue
                known += one
                expected = doubt * (one + (one if cap < np.inf else value * value))
                for d in range(len(sums)):
                    square = (value - column[d]) * (value - column[d])
                    seen = square == square
                    sums[d] += (square if square < cap else cap) if seen else expected
                    shared[d] += one if seen else zero
            for d in range(len(sums)):
                weight = shared[d] + doubt * (known - shared[d])
                sums[d] = sums[d] / weight if shared[d] > zero else np.float32(np.inf)


@kernel
def fill_rows(
    rows: Floats, distances: Singles, donors: Floats, n_levels: Ints, ordered: Bools,
    by_distance: bool, nearest: Singles, holes: Ints, shortlist: Ints, votes: Floats,
) -> None:  # fmt: skip
    """Fill `rows` in place from `donors` (donors, columns). A hole with no donor stays NaN.

    The last four are scratch. `nearest` is (columns, k).
    """
    k = nearest.shape[1]
    for r in range(len(rows)):
        n_holes = 0
        for j in range(rows.shape[1]):
            if math.isnan(rows[r, j]):
                for i in range(k):
                    nearest[n_holes, i] = np.inf
                holes[n_holes], n_holes = j, n_holes + 1
        count = _shortlist(distances[r], donors, holes[:n_holes], nearest, shortlist)
        for h in range(n_holes):
            j, reach = holes[h], nearest[h, k - 1] * _TIE
            exact = by_distance and nearest[h, 0] == 0
            total = weighted = 0.0
            for level in range(n_levels[j]):
                votes[level] = 0.0
            for s in range(count):
                distance, value = distances[r, shortlist[s]], donors[shortlist[s], j]
                if distance <= (0.0 if exact else reach) and not math.isnan(value):
                    weight = 1.0
                    if by_distance and not exact:
                        weight = math.sqrt(np.float64(nearest[h, 0]) / distance)
                    total, weighted = total + weight, weighted + weight * value
                    if n_levels[j]:
                        votes[int(value)] += weight
            if total and n_levels[j]:
                rows[r, j] = _elect(votes[: n_levels[j]], total, ordered[j])
            elif total:
                rows[r, j] = weighted / total


@kernel
def _shortlist(
    distances: Singles, donors: Floats, holes: Ints, nearest: Singles, shortlist: Ints
) -> int:
    """Sort each hole's k least distances into `nearest`, and list the donors within reach."""
    k, count, reach = nearest.shape[1], 0, np.float32(np.inf)
    for d in range(len(distances)):
        distance = distances[d]
        if distance <= reach and distance < np.inf:
            shortlist[count], count, farthest = d, count + 1, np.float32(0)
            for h in range(len(holes)):
                if distance < nearest[h, k - 1] and not math.isnan(donors[d, holes[h]]):
                    i = k - 1
                    while i and nearest[h, i - 1] > distance:
                        nearest[h, i], i = nearest[h, i - 1], i - 1
                    nearest[h, i] = distance
                farthest = nearest[h, k - 1] if nearest[h, k - 1] > farthest else farthest
            reach = np.float32(farthest * _TIE)
    kept = 0
    for s in range(count):
        shortlist[kept] = shortlist[s]
        kept += distances[shortlist[s]] <= reach
    return kept


@kernel
def _elect(votes: Floats, total: float, ordered: bool) -> float:
    """The weighted median of ordered levels, otherwise the mode. The first wins a tie."""
    best, below = 0, 0.0
    for level in range(len(votes)):
        if 2 * below * _TIE < total if ordered else votes[level] > votes[best] * _TIE:
            best = level
        below += votes[level]
    return float(best)
