"""Compiled loops for terms, ridge regression and conditional normal distributions.

`0 * q` is a zero that is no literal: numba would compile the callee again for a literal.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats, Ints
from lacunar.compiling import kernel, summing_kernel

Singles = NDArray[np.float32]

# Keeps a wild value in a new row from overflowing single precision.
_FARTHEST = 1e15
# Cross-products in single precision cannot resolve less than this share of a sum of squares.
_LEAST_RIDGE = 1e-5
# A prior standard deviation of 2 for standardised coefficients.
_WEAK_PRECISION = 0.25
# Rows taken at a time, so that many terms, or just one, stay in the cache.
_RUN = 512
_LONG_RUN = 4096


@kernel
def gather(
    values: Floats,
    rows: NDArray[np.uint64],
    columns: Ints,
    levels: Ints,
    centre: Floats,
    scale: Floats,
    x: Singles,
) -> None:
    """Fill `x` (1 + terms, rows) from `values` (columns, all rows)."""
    for i in range(len(rows)):
        x[0, i] = 1.0
    for start in range(0, len(rows), _LONG_RUN):
        run = rows[start : start + _LONG_RUN]
        for t in range(len(columns)):
            source, out = values[columns[t]], x[t + 1, start : start + _LONG_RUN]
            if levels[t] < 0:
                shift, factor = centre[columns[t]], 1 / scale[columns[t]]
                for i in range(len(run)):
                    out[i] = (source[run[i]] - shift) * factor
                for i in range(len(run)):
                    z = np.float32(_FARTHEST) if out[i] > np.float32(_FARTHEST) else out[i]
                    out[i] = np.float32(-_FARTHEST) if z < np.float32(-_FARTHEST) else z
            else:
                level = np.float32(levels[t])
                for i in range(len(run)):
                    out[i] = source[run[i]]
                for i in range(len(run)):  # Zero times a hole is a hole, and needs no branch.
                    out[i] = np.float32(out[i] == level) + np.float32(0) * out[i]


@summing_kernel
def cross_products(x: Singles) -> Floats:
    """`x @ x.T` for few terms by many rows, a shape at which BLAS is several times slower.

    Three terms meet three at a time, on runs of rows that stay in the cache. The runs are added
    in double precision, so rounding does not grow with the rows.
    """
    q, last = len(x), len(x) - 1
    gram = np.zeros((q, q))
    for start in range(0, x.shape[1], _RUN):
        run = slice(start, start + _RUN)
        for a in range(0, q, 3):
            a0, a1, a2 = x[a, run], x[min(a + 1, last), run], x[min(a + 2, last), run]
            for b in range(0, a + 1, 3):
                b0, b1, b2 = x[b, run], x[min(b + 1, last), run], x[min(b + 2, last), run]
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = np.float32(0)
                for i in range(len(a0)):
                    s0, s1, s2 = s0 + a0[i] * b0[i], s1 + a0[i] * b1[i], s2 + a0[i] * b2[i]
                    s3, s4, s5 = s3 + a1[i] * b0[i], s4 + a1[i] * b1[i], s5 + a1[i] * b2[i]
                    s6, s7, s8 = s6 + a2[i] * b0[i], s7 + a2[i] * b1[i], s8 + a2[i] * b2[i]
                sums = s0, s1, s2, s3, s4, s5, s6, s7, s8
                for i in range(min(3, q - a)):
                    for j in range(min(3, q - b)):
                        gram[a + i, b + j] += sums[3 * i + j]
    for a in range(q):
        for b in range(a):
            gram[b, a] = gram[a, b]
    return gram


@summing_kernel
def _factor(a: Floats, size: int) -> None:
    """Overwrite the lower triangle of `a[:size, :size]` with its Cholesky factor L.

    The diagonal holds reciprocals, which spares every later division.
    """
    for i in range(size):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest -= a[i, k] * a[j, k]
            a[i, j] = rest * a[j, j] if j < i else 1 / math.sqrt(max(rest, 1e-14 * a[i, i]))


@summing_kernel
def _forward(factor: Floats, b: Floats, start: int, size: int) -> None:
    """Overwrite `b`, taken as zero before `start`, with the solution of L x = b."""
    for i in range(start, size):
        row, solved, rest = factor[i, start:i], b[start:i], b[i]
        for k in range(len(row)):
            rest -= row[k] * solved[k]
        b[i] = rest * factor[i, i]


@summing_kernel
def _backward(factor: Floats, b: Floats, size: int) -> None:
    """Overwrite `b` with the solution of L' x = b."""
    for i in range(size - 1, -1, -1):
        solved = b[i] = b[i] * factor[i, i]
        for k in range(i):
            b[k] -= factor[i, k] * solved


@summing_kernel
def _invert(factor: Floats, inverse: Floats, size: int) -> None:
    """Put the transpose of the inverse of L in `inverse`."""
    for j in range(size):
        for k in range(size):
            inverse[j, k] = 1.0 if k == j else 0.0
        _forward(factor, inverse[j], j, size)


@summing_kernel
def ridge(
    gram: Floats, xy: Singles, yy: float, n: int, trust: float, noise: Floats
) -> tuple[Floats, float, float]:
    """Coefficients, residual variance and degrees of freedom, from cross-products.

    The first term is the unpenalised intercept. The penalty is a weak prior plus `trust` times
    MacKay's evidence estimate. Standard normal `noise` is overwritten with a draw of the
    coefficients' error at unit residual variance.
    """
    q = len(xy)
    factor, inverse, beta = np.empty((q, q)), np.empty((q, q)), np.empty(q)
    penalty, variance, df = _WEAK_PRECISION + trust * q, 1.0, 1.0
    for _ in range(3 if trust > 0.01 else 2):
        for i in range(q):
            for j in range(i + 1):
                factor[i, j] = gram[i, j]
            factor[i, i] += penalty + _LEAST_RIDGE * gram[i, i] if i else 0.0
            beta[i] = xy[i]
        _factor(factor, q)
        _forward(factor, beta, 0 * q, q)
        _backward(factor, beta, q)
        used, length, rss = q - 1.0, 1e-12, yy
        if trust > 0.01:
            _invert(factor, inverse, q)
            for i in range(1, q):
                for j in range(q):
                    used -= penalty * inverse[i, j] ** 2
        for i in range(q):
            length += beta[i] ** 2 if i else 0.0
            fitted = 0.0
            for j in range(q):
                fitted += gram[i, j] * beta[j]
            rss += beta[i] * (fitted - 2 * xy[i])
        df = max(n - 1 - used, 1.0)
        variance = max(rss, 1e-8 * yy, 1e-30) / df
        penalty = variance * (_WEAK_PRECISION + trust * max(used, 0.0) / length)
    _backward(factor, noise, q)
    return beta, variance, df


@kernel
def combine(x: Singles, weights: Singles) -> Singles:
    """`weights @ x`. Unlike BLAS it rounds alike in every row, so that equal rows tie."""
    out = np.empty(x.shape[1], np.float32)
    for i in range(len(out)):
        out[i] = 0.0
    for start in range(0, len(out), _LONG_RUN):
        run = out[start : start + _LONG_RUN]
        for t in range(len(weights)):
            weight, term = weights[t], x[t, start : start + _LONG_RUN]
            for i in range(len(run)):
                run[i] += weight * term[i]
    return out


@summing_kernel
def condition(x: Floats, precision: Floats, noise: Floats, spread: Floats) -> None:
    """Fill the holes of centred `x` (rows, terms) with their conditional means.

    Standard normal `noise`, one for each hole, makes them draws. The conditional covariances are
    added to the lower triangle of `spread`. Either may be empty.
    """
    q = x.shape[1]
    holes, b = np.empty(q, np.uint64), np.empty(q)
    factor, inverse = np.empty((q, q)), np.empty((q, q))
    used = 0
    for i in range(len(x)):
        size = 0 * q
        for t in range(q):
            absent = x[i, t] != x[i, t]
            holes[size] = t
            size += absent
            x[i, t] = 0.0 if absent else x[i, t]
        for a in range(size):
            hole, pull = holes[a], 0.0
            for t in range(q):
                pull -= precision[hole, t] * x[i, t]
            b[a] = pull
            for c in range(a + 1):
                factor[a, c] = precision[hole, holes[c]]
        _factor(factor, size)
        _forward(factor, b, 0 * q, size)
        if len(noise):
            for a in range(size):
                b[a] += noise[used + a]
            used += size
        _backward(factor, b, size)
        for a in range(size):
            x[i, holes[a]] = b[a]
        if len(spread):
            _invert(factor, inverse, size)
            for a in range(size):
                for c in range(a + 1):
                    covariance = 0.0
                    for k in range(size):
                        covariance += inverse[a, k] * inverse[c, k]
                    spread[holes[a], holes[c]] += covariance
