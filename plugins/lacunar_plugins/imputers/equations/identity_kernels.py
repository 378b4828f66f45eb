"""Compiled loops that make a row satisfy linear identities. `Identity` describes the arrays."""

import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.compiling import kernel

# The share of a variance below which it counts as spent.
_SPENT = 1e-11
# In standard deviations: a result this near a whole number is that number.
_ROUNDING = 1e-10


@kernel
def _variance(direction: Floats, covariance: Floats, variances: Floats, open_: Bools) -> float:
    """The variance left in a weighted sum of the free columns, or zero if it is determined."""
    left, initial = 0.0, 0.0
    for j in range(len(variances)):
        if open_[j] and direction[j] != 0:
            initial += direction[j] ** 2 * variances[j]
            for k in range(len(variances)):
                left += direction[j] * covariance[j, k] * direction[k]
    return left if left > _SPENT * initial else 0.0


@kernel
def _weighted(direction: Floats, z: Floats) -> float:
    total = 0.0
    for j in range(len(direction)):
        total += direction[j] * z[j]
    return total


@kernel
def _impose(
    direction: Floats, target: float, variance: float, z: Floats, covariance: Floats, gain: Floats
) -> None:
    """Condition `z` and its covariance on a weighted sum reaching its target."""
    miss = target - _weighted(direction, z)
    for j in range(len(gain)):
        gain[j] = _weighted(direction, covariance[j])
    for j in range(len(gain)):
        if gain[j] != 0:
            z[j] += gain[j] * miss / variance
            for k in range(len(gain)):
                covariance[j, k] -= gain[j] * gain[k] / variance


@kernel
def _feasible(
    j: int, z: Floats, open_: Bools, weights: Floats, offsets: Floats, limits: Floats
) -> tuple[float, float]:
    """The range of free column `j` that lets the other open columns stay within limits."""
    n_free = weights.shape[1]
    low, high = limits[j, 0], limits[j, 1]
    for r in range(len(weights)):
        if weights[r, j] != 0:
            d = n_free + r
            least = (limits[d, 0] if open_[d] else z[d]) - offsets[r]
            most = (limits[d, 1] if open_[d] else z[d]) - offsets[r]
            for k in range(n_free):
                if k != j and weights[r, k] != 0:
                    a = weights[r, k] * (limits[k, 0] if open_[k] else z[k])
                    b = weights[r, k] * (limits[k, 1] if open_[k] else z[k])
                    least, most = least - max(a, b), most - min(a, b)
            a, b = least / weights[r, j], most / weights[r, j]
            low, high = max(low, min(a, b)), min(high, max(a, b))
    return low, high


@kernel
def _tidy(z: float, centre: float, scale: float) -> float:
    value = centre + scale * z
    nearest = float(np.rint(value)) + 0.0
    return nearest if abs(value - nearest) <= _ROUNDING * scale else value


@kernel
def solve(
    cells: Floats,
    holes: Bools,
    weights: Floats,
    offsets: Floats,
    centre: Floats,
    scale: Floats,
    variances: Floats,
    limits: Floats,
    whole: Bools,
    deducing: bool,
) -> None:
    """Rewrite the holes of `cells` (rows, columns), or if `deducing` only the determined ones.

    The fills are conditioned on each observed derived column as if they were normal. Then they
    are fixed one by one at a valid value, and those still open take up the change.
    """
    n_free, n_columns = len(variances), len(centre)
    z, open_, gain = np.empty(n_columns), np.empty(n_columns, np.bool_), np.empty(n_free)
    covariance, unit = np.empty((n_free, n_free)), np.empty((n_free, n_free))
    ranges = np.empty((2, n_columns, 2))
    for j in range(n_columns):
        for k in range(4):
            ranges[k // 2, j, k % 2] = (limits[k // 2, j, k % 2] - centre[j]) / scale[j]
    for i in range(len(cells)):
        for j in range(n_columns):
            open_[j] = holes[i, j]
            z[j] = 0.0 if deducing and open_[j] else (cells[i, j] - centre[j]) / scale[j]
        for j in range(n_free):
            for k in range(n_free):
                unit[j, k] = 1.0 if j == k else 0.0
                covariance[j, k] = variances[j] if j == k and open_[j] else 0.0
        for r in range(len(weights)):
            left = _variance(weights[r], covariance, variances, open_)
            if left and not open_[n_free + r]:
                _impose(weights[r], z[n_free + r] - offsets[r], left, z, covariance, gain)
        for j in range(n_free):
            if not open_[j]:
                continue
            if covariance[j, j] <= _SPENT * variances[j]:
                cells[i, j] = _tidy(z[j], centre[j], scale[j])
            elif not deducing:
                low, high = _feasible(j, z, open_, weights, offsets, ranges[0])
                if low > high + _ROUNDING:
                    low, high = _feasible(j, z, open_, weights, offsets, ranges[1])
                if low > high + _ROUNDING:
                    low, high = ranges[1, j, 0], ranges[1, j, 1]
                valid = min(max(z[j], low), high)
                if abs(valid - (cells[i, j] - centre[j]) / scale[j]) > _ROUNDING:
                    cells[i, j] = _tidy(valid, centre[j], scale[j])
                if whole[j]:
                    cells[i, j] = np.rint(cells[i, j]) + 0.0
                target = (cells[i, j] - centre[j]) / scale[j]
                _impose(unit[j], target, covariance[j, j], z, covariance, gain)
            open_[j] = deducing
        for r in range(len(weights)):
            d = n_free + r
            if open_[d] and not _variance(weights[r], covariance, variances, open_):
                cells[i, d] = _tidy(offsets[r] + _weighted(weights[r], z), centre[d], scale[d])
