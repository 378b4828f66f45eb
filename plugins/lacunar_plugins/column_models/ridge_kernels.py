"""Ridge regression from cross-products. A chain runs thousands, too small for NumPy's overhead."""

from typing import Any

import numpy as np

from lacunar.arrays import Floats
from lacunar.compiling import summing_kernel
from lacunar_plugins.numerics.terms import Singles

# A prior standard deviation of 2 for standardised coefficients.
_WEAK_PRECISION = 0.25


@summing_kernel
def solve_ridge(
    gram: Floats, xy: Singles, yy: float, n: int, trust: float, least: float, noise: Floats
) -> tuple[Floats, float, float]:
    """Coefficients, residual variance and degrees of freedom.

    The first term is the unpenalised intercept. The penalty is a weak prior, plus `trust` times
    MacKay's evidence estimate, plus the share `least` of each term's sum of squares. Standard
    normal `noise` is overwritten with a draw of the coefficients' error at unit residual variance.
    """
    q = len(xy)
    matrix, beta, column = gram.copy(), np.empty(q), np.empty(q)
    penalty, variance, df = _WEAK_PRECISION + trust * q, 1.0, 1.0
    for _ in range(3 if trust > 0.01 else 2):
        for i in range(q):
            matrix[i, i] = gram[i, i] + (penalty + least * gram[i, i] if i else 0.0)
            beta[i] = xy[i]
        factor: Any = np.linalg.cholesky(matrix)
        _forward(factor, beta, 0 * q)  # No literal, or numba would compile it twice.
        _backward(factor, beta)
        used, length, rss = q - 1.0, 1e-12, yy
        for i in range(q):
            for j in range(q):
                rss += beta[i] * gram[i, j] * beta[j]
                column[j] = i == j
            rss -= 2 * beta[i] * xy[i]
            length += beta[i] ** 2 if i else 0.0
            if i and trust > 0.01:
                _forward(factor, column, i)
                for j in range(q):
                    used -= penalty * column[j] ** 2
        df = max(n - 1 - used, 1.0)
        variance = max(rss, 1e-8 * yy, 1e-30) / df
        penalty = variance * (_WEAK_PRECISION + trust * max(used, 0.0) / length)
    _backward(factor, noise)
    return beta, variance, df


@summing_kernel
def _forward(factor: Floats, b: Floats, start: int) -> None:
    """Overwrite `b`, which is zero before `start`, with the solution of L x = b."""
    for i in range(start, len(b)):
        row, solved, rest = factor[i, start:i], b[start:i], b[i]
        for k in range(len(row)):
            rest -= row[k] * solved[k]
        b[i] = rest / factor[i, i]


@summing_kernel
def _backward(factor: Floats, b: Floats) -> None:
    """Overwrite `b` with the solution of L' x = b."""
    for i in range(len(b) - 1, -1, -1):
        solved = b[i] = b[i] / factor[i, i]
        for k in range(i):
            b[k] -= factor[i, k] * solved
