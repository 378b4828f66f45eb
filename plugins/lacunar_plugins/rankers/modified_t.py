"""The `modified-t` ranker."""

from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats, Ints
from lacunar.strategies import Ranker, RankerTraits, Scores, number
from lacunar.tables import Table, Target
from lacunar_plugins.rankers.columns import canonical_order
from lacunar_plugins.rankers.comparisons import Contrast, as_scores, t_test
from lacunar_plugins.rankers.summaries import RowGroups, blocks, row_dots, summarise

_BLOCK_CELLS = 1 << 22
_ROUNDING = 1e-9


@attrs.frozen
class ModifiedT(Ranker):
    """A t-test after regression imputation, with the variance that the fills lack put back.

    Each feature is filled by regression on the column that it correlates with most, and

        t = (mean1 - mean2) / sqrt((1/n1 + 1/n2) * (sp^2 + fm * sr^2 * (1 + alpha / no)))

    where sp^2 is the mean of the two class variances after filling, fm the share of holes, sr^2
    the regression's residual variance and no the number of observed values. That mends the
    variance but not the shift that the helper puts into the means, so its p-values are not valid.

    Seijo-Pardo et al. (2018), ESANN, Equation 2.
    """

    name: ClassVar[str] = "modified-t"
    traits = RankerTraits()
    alpha: float = attrs.field(default=1.0, validator=number(0))

    def score(self, features: Table, target: Target, rng: np.random.Generator) -> Scores:
        seen = ~features.holes.T
        n_observed = seen.sum(axis=1)
        standard, units = _standardised(features)
        helpers = _most_correlated(standard, seen.astype(np.float64))
        filled, residual_variance = _filled(standard, seen.astype(np.float64), helpers)

        summary = summarise(features.with_values(filled.T), RowGroups.of(target))
        contrast = Contrast.of(summary)
        pooled = (summary.variance * summary.count).mean(axis=1)
        share_missing = 1 - n_observed / features.n_rows
        lacking = share_missing * residual_variance * (1 + self.alpha / n_observed)
        variance = (1 / summary.count).sum(axis=1) * (pooled + lacking / summary.span**2)
        df = summary.df.sum(axis=1).clip(min=1)
        verdict = t_test(contrast.effect(summary.estimate), variance, df, np.ones(1))
        scores = as_scores(attrs.evolve(summary, span=summary.span * units), contrast, verdict)
        return attrs.evolve(scores, helpers=[(h,) if h >= 0 else () for h in helpers.tolist()])


def _standardised(features: Table) -> tuple[Floats, Floats]:
    """(features, rows) about their means and 0 in the holes, with the range that is their unit."""
    span = np.fmax.reduce(features.values) - np.fmin.reduce(features.values)
    values = features.values / span
    return np.nan_to_num(values - np.nanmean(values, axis=0), copy=False).T, span


def _most_correlated(standard: Floats, seen: Floats) -> Ints:
    """Each incomplete feature's helper, or -1. A hole in a helper stands at its mean."""
    order = canonical_order(standard)
    candidates, helpers = standard[order], np.full(len(standard), -1)
    squares, places = candidates**2, np.argsort(order)
    incomplete = np.flatnonzero(~seen.all(axis=1))
    for block in blocks(len(incomplete), len(standard), _BLOCK_CELLS):
        own = incomplete[block]
        scatter = seen[own] @ squares.T
        scatter -= (seen[own] @ candidates.T) ** 2 / seen[own].sum(axis=1, keepdims=True)
        explained = (standard[own] @ candidates.T) ** 2 / scatter.clip(min=_ROUNDING)
        explained[np.arange(len(own)), places[own]] = 0
        most = explained.max(axis=1, keepdims=True)
        first = (explained >= most * (1 - _ROUNDING)).argmax(axis=1)
        helpers[own] = np.where(most[:, 0] > _ROUNDING, order[first], -1)
    return helpers


def _filled(standard: Floats, seen: Floats, helpers: Ints) -> tuple[Floats, Floats]:
    """The features with their holes predicted, and each regression's residual variance."""
    count = seen.sum(axis=1)
    helper = standard[helpers] * (helpers >= 0)[:, None]
    helper -= (row_dots(helper, seen) / count)[:, None]
    slope = row_dots(standard, helper) / row_dots(helper * seen, helper).clip(min=_ROUNDING)
    predicted = slope[:, None] * helper
    residuals = (standard - predicted) * seen
    return predicted + residuals, row_dots(residuals, residuals) / (count - 1 - (helpers >= 0))


@hookimpl
def lacunar_rankers() -> list[type[Ranker]]:
    return [ModifiedT]
