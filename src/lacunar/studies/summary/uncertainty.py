"""A mean over trials, with an error that suits how the trials were made."""

import math
from typing import NamedTuple

import attrs
import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from lacunar.arrays import Floats
from lacunar.studies.plan.contents import Setting

LEVEL = 0.95
ROUNDING = 1e-11


@attrs.frozen(eq=False)
class Measured:
    """Values by repeat and fold, and each test row's part in their mean where that is known."""

    values: Floats
    rows: Floats | None = None

    def __sub__(self, other: "Measured") -> "Measured":
        """Differences that are only rounding count as none, or they could pass a test."""
        rows = None if self.rows is None or other.rows is None else self.rows - other.rows
        same = np.isclose(self.values, other.values, rtol=ROUNDING, atol=0)
        return Measured(np.where(same, 0.0, self.values - other.values), rows)

    def scaled(self, factor: float) -> "Measured":
        return Measured(factor * self.values, None if self.rows is None else factor * self.rows)


class Estimate(NamedTuple):
    mean: float = math.nan
    se: float = math.nan
    """All the uncertainty that the design can show."""
    mc_error: float = math.nan
    """The part of it that more repeats would remove."""
    ci_low: float = math.nan
    ci_high: float = math.nan
    df: float = math.nan

    @property
    def p_value(self) -> float:
        """Two-sided, against a mean of zero."""
        if self.se == 0:
            return float(self.mean == 0)
        return float(2 * stdtr(self.df, -abs(self.mean / self.se)))


def estimate(measured: Measured, setting: Setting, binary: bool = False) -> Estimate:
    """Repeats on fresh data, or of fresh holes alone, are independent. Folds of one table are
    not, and get the corrected resampled t (Nadeau and Bengio, 2003; Bouckaert and Frank, 2004).
    A fixed test set adds the error of its own size.
    """
    known = ~np.isnan(measured.values)
    if not known.any():
        return Estimate()
    values, counts = measured.values[known], known.sum(axis=1)
    repeats = np.nansum(measured.values, axis=1)[counts > 0] / counts[counts > 0]
    mean, mc_variance = float(values.mean()), _variance(repeats) / len(repeats)
    variance, df = mc_variance, len(repeats) - 1.0
    if setting.scheme == "folds" and not (setting.generated and df):
        variance = _variance(values) * (1 / len(values) + 1 / max(setting.folds - 1, 1))
        df = len(values) - 1
    elif measured.rows is not None:
        variance, df = _with_test_set(mc_variance, df, measured.rows)
    elif binary and setting.folds == 1:
        return _proportion(mean, len(values))
    se = math.sqrt(variance)
    half = se * float(stdtrit(df, (1 + LEVEL) / 2))
    return Estimate(mean, se, math.sqrt(mc_variance), mean - half, mean + half, df)


def _variance(values: Floats) -> float:
    return float(values.var(ddof=1)) if len(values) > 1 else math.nan


def _with_test_set(mc_variance: float, df: float, rows: Floats) -> tuple[float, float]:
    """The sum of the two variances, with Satterthwaite's degrees of freedom."""
    of_rows, rows_df = _variance(rows) / len(rows), len(rows) - 1
    if not (df and mc_variance and rows_df):
        return of_rows, rows_df
    share = mc_variance / (mc_variance + of_rows)
    return mc_variance + of_rows, 1 / (share**2 / df + (1 - share) ** 2 / rows_df)


def _proportion(share: float, n: int) -> Estimate:
    """A binomial error, and Wilson's interval, which has width even at 0 and 1."""
    se, z = math.sqrt(max(share * (1 - share), 0) / n), float(ndtri((1 + LEVEL) / 2))
    centre, shrink = share + z**2 / (2 * n), 1 + z**2 / n
    half = z * math.hypot(se, z / (2 * n))
    return Estimate(share, se, se, (centre - half) / shrink, (centre + half) / shrink, math.inf)
