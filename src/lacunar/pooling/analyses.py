"""What one analysis of one completed table gives, from whatever the user's function returned."""

import math
from typing import Any

import attrs
import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.errors import DataError


@attrs.frozen(eq=False)
class Estimates:
    """One analysis of one completed table.

    Parameters
    ----------
    terms : sequence of str
        The names of what was estimated.
    values : array
        The estimates.
    covariance : array
        Terms by terms.
    df : float
        The degrees of freedom that the analysis would have without holes.
    """

    terms: tuple[str, ...]
    values: Floats
    covariance: Floats
    df: float = math.inf

    @classmethod
    def of(cls, result: Any) -> "Estimates":
        """What an analysis returned, in one form.

        Parameters
        ----------
        result : object
            A statsmodels result, or a tuple `(estimates, covariance[, df])`.
        """
        if isinstance(result, Estimates):
            return result
        if hasattr(result, "cov_params"):
            result = result.params, result.cov_params(), getattr(result, "df_resid", math.inf)
        if not (isinstance(result, tuple) and len(result) in (2, 3)):
            raise DataError(
                "The analysis must return a statsmodels result, or a tuple of estimates, their "
                f"covariance and optionally its df, not a {type(result).__name__}."
            )
        labelled = pd.Series(result[0], dtype=np.float64)
        spread, df = result[1], result[2] if len(result) == 3 and result[2] else math.inf
        if isinstance(result[0], pd.Series | dict):
            spread = _aligned(spread, labelled.index)
        covariance = np.asarray(spread, dtype=np.float64)
        k = len(labelled)
        if covariance.ndim < 2:  # Variances alone leave the joint test unknown, not independent.
            covariance = np.where(np.eye(covariance.size, dtype=bool), covariance, np.nan)
        if covariance.shape != (k, k):
            raise DataError(f"{k} estimates do not fit a covariance of shape {covariance.shape}.")
        values = np.asarray(labelled, dtype=np.float64)
        return cls(tuple(map(str, labelled.index)), values, covariance, float(df))


def _aligned(spread: Any, terms: pd.Index) -> Any:
    if isinstance(spread, pd.DataFrame) and set(spread.index) == set(spread.columns) == set(terms):
        return spread.loc[terms, terms]
    return pd.Series(spread).reindex(terms) if isinstance(spread, pd.Series | dict) else spread
