"""Bayesian ridge regression of one column, on which `normal` and `matching` rest."""

import math

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar.strategies import ColumnTask
from lacunar_plugins.numerics.terms import Singles, crowding

# With fewer degrees of freedom, a drawn variance has no mean.
_LEAST_DF = 3
# Cross-products in single precision cannot resolve less than this share of a sum of squares.
_LEAST_RIDGE = 1e-5
# A prior standard deviation of 2 for standardised coefficients.
_WEAK_PRECISION = 0.25


@storable("chained-line")
@attrs.frozen(eq=False)
class Line:
    """Coefficients and residual SD, in units of the standardised column."""

    weights: Singles
    deviation: float

    def predict(self, x: Singles) -> Singles:
        from lacunar_plugins.numerics.kernels import combine

        return combine(x, self.weights)


@storable("chained-regression")
@attrs.frozen
class Ridge:
    """Ridge regression of one column. If `proper`, its parameters are posterior draws."""

    centre: float
    scale: float
    proper: bool

    @classmethod
    def of(cls, task: ColumnTask) -> "Ridge":
        return cls(task.centre, task.scale, task.proper)

    def fit(self, x: Singles, y: Floats, rng: np.random.Generator) -> tuple[Line, Line]:
        """The line on which to place donors, and the drawn line. They meet at the rows' mean.

        Bootstrapped donors already carry most of the uncertainty, so their slopes lie halfway
        from the estimate to the draw. At either end, some intervals are too wide or too narrow.
        """
        from lacunar_plugins.numerics.kernels import cross_products

        q, n = x.shape
        z = ((y - self.centre) * (1 / self.scale)).astype(np.float32)
        gram, noise = cross_products(x), rng.standard_normal(len(x))
        trust = crowding(q - 1, n)
        weights, variance, df, error = solve_ridge(gram, x @ z, float(z @ z), n, trust, noise)
        drawn = weights
        if self.proper:
            df = max(df, _LEAST_DF)
            variance *= df / rng.chisquare(df)
            drawn = weights + math.sqrt(variance) * error
            weights = (weights + drawn) / 2
            weights[0] += gram[0] @ (drawn - weights) / n
        deviation = math.sqrt(variance)
        return Line(weights.astype(np.float32), deviation), Line(
            drawn.astype(np.float32), deviation
        )


def solve_ridge(
    gram: Floats, xy: Singles, yy: float, n: int, trust: float, noise: Floats
) -> tuple[Floats, float, float, Floats]:
    """Coefficients, residual variance, degrees of freedom and an error, from cross-products.

    The first term is the unpenalised intercept. The penalty is a weak prior plus `trust` times
    MacKay's evidence estimate. Standard normal `noise` becomes a draw of the coefficients' error
    at unit residual variance.
    """
    from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri, dtrtrs

    q, right, matrix = len(xy), xy.astype(np.float64), gram.copy()
    squares, diagonal = gram.diagonal()[1:] * (1 + _LEAST_RIDGE), matrix.ravel()[q + 1 :: q + 1]
    penalty = _WEAK_PRECISION + trust * q
    for _ in range(3 if trust > 0.01 else 2):
        np.add(squares, penalty, out=diagonal)
        factor, failed = dpotrf(matrix.T, lower=True)
        while failed:  # Rounding took collinear terms just past singular.
            diagonal += _LEAST_RIDGE * (diagonal + 1)
            factor, failed = dpotrf(matrix.T, lower=True)
        beta, used = dpotrs(factor, right, lower=True)[0], q - 1.0
        if trust > 0.01:
            inverse = dtrtri(factor, lower=True)[0][:, 1:].ravel("K")
            used -= penalty * float(inverse @ inverse)
        rss, length = yy + float(beta @ (gram @ beta - 2 * right)), float(beta[1:] @ beta[1:])
        df = max(n - 1 - used, 1.0)
        variance = max(rss, 1e-8 * yy, 1e-30) / df
        penalty = variance * (_WEAK_PRECISION + trust * max(used, 0.0) / (length + 1e-12))
    return beta, variance, df, dtrtrs(factor, noise, lower=True, trans=1)[0]
