"""Bayesian linear regression, and the method `normal`."""

import math
import sys

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar_plugins.imputers.equations.equation import Conditional
from lacunar_plugins.imputers.equations.terms import Singles, crowding

# With fewer degrees of freedom, a drawn variance has no mean.
_LEAST_DF = 3


@storable("chained-line")
@attrs.frozen(eq=False)
class Line:
    """Coefficients and residual SD, in units of the standardised column."""

    weights: Singles
    deviation: float

    def predict(self, x: Singles) -> Singles:
        from lacunar_plugins.imputers.equations.kernels import combine

        return combine(x, self.weights)


@storable("chained-regression")
@attrs.frozen
class Regression:
    """Ridge regression of one column. If `proper`, its parameters are posterior draws."""

    centre: float
    scale: float
    proper: bool

    def fit(self, x: Singles, y: Floats, rng: np.random.Generator) -> tuple[Line, Line]:
        """The line on which to place donors, and the drawn line. They meet at the rows' mean.

        Bootstrapped donors already carry most of the uncertainty, so their slopes lie halfway
        from the estimate to the draw. At either end, some intervals are too wide or too narrow.
        """
        from lacunar_plugins.imputers.equations.kernels import cross_products, ridge

        q, n = x.shape
        z = ((y - self.centre) * (1 / self.scale)).astype(np.float32)
        error = rng.standard_normal(len(x))
        gram = cross_products(x)
        weights, variance, df = ridge(gram, x @ z, float(z @ z), n, crowding(q - 1, n), error)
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


@storable("chained-normal")
@attrs.frozen
class Normal:
    """The prediction plus normal noise, truncated to the bounds (Rubin 1987, section 5.3)."""

    regression: Regression
    bounds: tuple[float, float] | None
    max_rows = sys.maxsize

    def fit(
        self, x: Singles, y: Floats, rng: np.random.Generator, previous: Conditional | None
    ) -> "FittedNormal":
        return FittedNormal(self, self.regression.fit(x, y, rng)[1])


@storable("chained-fitted-normal")
@attrs.frozen(eq=False)
class FittedNormal:
    method: Normal
    line: Line

    def fill(self, x: Singles, rng: np.random.Generator) -> Floats:
        centre, scale = self.method.regression.centre, self.method.regression.scale
        mean = centre + scale * self.line.predict(x).astype(np.float64)
        deviation = scale * self.line.deviation
        if self.method.bounds is None:
            return mean + deviation * rng.standard_normal(len(mean))
        low, high = self.method.bounds
        noise = _truncated((low - mean) / deviation, (high - mean) / deviation, rng)
        return (mean + deviation * noise).clip(low, high)

    def reduced(self, max_donors: int) -> "FittedNormal":
        return self


def _truncated(low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
    """Standard normal draws between limits. Logs of the lower tail stay accurate far out."""
    from scipy.special import log_ndtr, ndtri_exp

    sign = np.where(low > -high, -1.0, 1.0)
    ends = log_ndtr(np.sort([sign * low, sign * high], axis=0))
    share = rng.uniform(np.finfo(float).tiny, 1, len(sign))
    draws: Floats = sign * ndtri_exp(
        np.logaddexp(ends[0] + np.log1p(-share), ends[1] + np.log(share))
    )
    return draws
