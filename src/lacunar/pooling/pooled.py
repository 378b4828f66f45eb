"""One analysis on each completed table, pooled."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.errors import DataError, SettingsError, listing, unknown
from lacunar.pooling.analyses import Estimates
from lacunar.pooling.rules import WaldTest, rubin, wald
from lacunar.tables.frames import as_frame


@attrs.frozen(eq=False, repr=False)
class Pooled:
    """The m analyses. Print it to read their pooled summary.

    Attributes
    ----------
    terms : sequence of str
        The names of what was estimated.
    estimates : array
        Imputations by terms.
    covariances : array
        Imputations by terms by terms.
    df_complete : float
        The degrees of freedom that the analysis would have without holes.
    """

    terms: tuple[str, ...]
    estimates: Floats
    covariances: Floats
    df_complete: float

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each term, by Rubin's rules with Barnard-Rubin degrees of freedom.

        Parameters
        ----------
        level : float
            The share of such intervals that should hold the truth.
        """
        variances = np.diagonal(self.covariances, axis1=1, axis2=2)
        pooled = rubin(self.estimates, variances, self.df_complete)
        low, high = pooled.interval(level)
        columns = {
            "estimate": pooled.estimate,
            "se": pooled.se,
            "df": pooled.df,
            "p_value": pooled.p_value,
            "ci_low": low,
            "ci_high": high,
            "fmi": pooled.fmi,
        }
        return pd.DataFrame(columns, index=pd.Index(self.terms, name="term"))

    def test(self, terms: str | Iterable[str], df_complete: float | None = None) -> WaldTest:
        """Test that some terms are all zero (D1).

        Parameters
        ----------
        terms : str or list of str
            A categorical's name stands for all its levels.
        df_complete : float, optional
            In place of the analysis's own degrees of freedom.
        """
        names = [terms] if isinstance(terms, str) else terms
        chosen = sorted({position for name in names for position in self._positions(name)})
        covariances = self.covariances[:, chosen][:, :, chosen]
        if not chosen or np.isnan(covariances).any():
            raise SettingsError("A joint test needs one or more terms, and their full covariance.")
        return wald(self.estimates[:, chosen], covariances, df_complete or self.df_complete)

    def _positions(self, name: str) -> list[int]:
        found = [j for j, term in enumerate(self.terms) if name in (term, _without_levels(term))]
        if not found:
            raise unknown("term", name, self.terms)
        return found

    def __repr__(self) -> str:
        return self.summary().to_string(float_format="{:.4g}".format)


def pool(
    tables: Iterable[Any], analysis: str | Callable[[Any], Any], family: str | None = None
) -> Pooled:
    """Run a formula or a function on completed tables, and combine by Rubin's rules.

    Parameters
    ----------
    tables : iterable of DataFrame
        They must be proper imputations of one table.
    analysis : str or callable
        A formula such as "y ~ x + z", or a function of one table. That returns a statsmodels
        result, or a tuple of estimates, their covariance and optionally its degrees of freedom.
    family : {"linear", "logistic", "poisson"}, optional
        By default logistic for a response of two labels, and otherwise linear.
    """
    if isinstance(analysis, str):
        from lacunar.pooling.formulas import FormulaModel

        fits = FormulaModel(analysis, family).fit_each(map(as_frame, tables))
    elif family is None:
        fits = [Estimates.of(analysis(table)) for table in tables]
    else:
        raise SettingsError("family applies to a formula, not to a function.")
    if len(fits) < 2:
        raise SettingsError("Pooling needs two or more imputations. Impute with m=5 or more.")
    terms = fits[0].terms
    estimates, covariances = zip(*(_in_order(fit, terms) for fit in fits), strict=True)
    return Pooled(terms, np.array(estimates), np.array(covariances), min(fit.df for fit in fits))


def _in_order(fit: Estimates, terms: tuple[str, ...]) -> tuple[Floats, Floats]:
    if differing := set(fit.terms) ^ set(terms):
        raise DataError(
            f"The analysis gives different terms on different tables: {listing(sorted(differing))}."
        )
    order = list(range(len(terms))) if fit.terms == terms else list(map(fit.terms.index, terms))
    values, covariance = fit.values[order], fit.covariance[np.ix_(order, order)]
    usable = np.isfinite(values + np.diag(covariance)) & (np.diag(covariance) >= 0)
    if not usable.all():
        lost = listing(np.array(terms)[~usable])
        raise DataError(f"The analysis gives no finite estimate and variance for {lost}.")
    return values, covariance


def _without_levels(term: str) -> str:
    return re.sub(r"\[.*?\](?=:|$)", "", term)
