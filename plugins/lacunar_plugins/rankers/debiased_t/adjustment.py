"""Each feature's estimates, corrected by its helpers, with their variances.

A helper enters as its residuals from the target over all its rows, and as 0 in its holes. So its
class means are 0 by construction, and those that it shows in a feature's observed rows are
sampling error, which the feature shares in proportion to its slope on the helper.
"""

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar_plugins.rankers.summaries import (
    NO_VARIANCE,
    GroupMoments,
    Residuals,
    blocks,
    weighted_mean,
)

_RIDGE = 1e-10


def adjusted(summary: GroupMoments, residuals: Residuals, helpers: Ints) -> GroupMoments:
    """The summary, with the entries of the features that have helpers replaced."""
    n_helpers = (helpers >= 0).sum(axis=1)
    entries = np.stack([summary.estimate, summary.variance, summary.df])
    for k in np.unique(n_helpers[n_helpers > 0]).tolist():
        features = np.flatnonzero(n_helpers == k)
        for block in blocks(len(features), k * residuals.values.shape[1]):
            own = features[block]
            entries[:, own] = _adjust(own, helpers[own, :k], summary, residuals)
    estimate, variance, df = entries
    # The guards reckon in rows, and a helper is worth the rows that would gain as much.
    gain = weighted_mean(summary.variance / variance, summary.usable * variance)
    information = summary.information * gain.clip(min=1)
    return attrs.evolve(
        summary, estimate=estimate, variance=variance, df=df, information=information
    )


@attrs.frozen(eq=False)
class _Regression:
    """Features on the target and their k helpers, in their observed rows."""

    slopes: Floats
    """(features, k), common to the groups."""
    covariance: Floats
    """(features, k, k), of the slopes."""
    offsets: Floats
    """(features, k, groups): the helpers' own estimates in these rows."""
    errors: Floats
    """(features, rows)."""
    variance: Floats
    """(features, groups), of the errors."""
    df: Floats

    @classmethod
    def of(
        cls, own: Ints, helpers: Ints, summary: GroupMoments, residuals: Residuals
    ) -> "_Regression":
        design, seen = summary.design, residuals.seen[own, None]
        columns, errors = residuals.values[helpers] * seen, residuals.values[own]
        offsets = design.fit(columns, seen)[1]
        ridge = _RIDGE * summary.scatter[helpers].sum(axis=2)[:, None] * np.eye(helpers.shape[1])
        weights = np.linalg.inv(columns @ columns.mT + ridge) @ columns
        slopes = np.vecdot(weights, errors[:, None])
        errors -= (slopes[:, None] @ columns)[:, 0]
        leverage = design.sums(np.einsum("fkr,fkr->fr", weights, columns))
        df = (summary.df[own] - leverage).clip(min=0.1)
        variance = (design.sums(errors**2) / df).clip(min=NO_VARIANCE)
        covariance = (weights * design.spread(variance)[:, None]) @ weights.mT
        return cls(slopes, covariance, offsets, errors, variance, df)


def _adjust(own: Ints, helpers: Ints, summary: GroupMoments, residuals: Residuals) -> Floats:
    """The estimates, variances and df, stacked."""
    design, information = summary.design, summary.information[own]
    fit = _Regression.of(own, helpers, summary, residuals)
    estimate = summary.estimate[own] - (fit.slopes[:, None] @ fit.offsets)[:, 0]

    weights = summary.regressors(own, residuals.seen[own]) / design.spread(information)
    borrowed = _borrowed(weights, helpers, fit.slopes, summary, residuals)
    from_errors, from_helpers = fit.variance / information, design.sums(borrowed**2)
    # Not zero where the classes differ in their slopes.
    shared = 2 * design.sums(weights * fit.errors * borrowed)
    variance = from_errors + from_helpers
    variance = np.maximum(variance + shared, variance / 2)
    variance *= 1 + _slope_doubt(fit, summary.usable[own] / variance)[:, None]

    # For normal terms this is their number; heavy tails make it fewer.
    helper_df = 3 * from_helpers**2 / design.sums(np.square(borrowed**2)).clip(min=1e-300)
    helper_df = np.minimum(helper_df, summary.df[helpers].max(axis=1)).clip(min=1)
    df = (from_errors + from_helpers) ** 2 / (from_errors**2 / fit.df + from_helpers**2 / helper_df)
    # A few errors that are small by chance must not pass the df on to the helpers.
    df = np.minimum(df, fit.df * (1 + fit.df / 2))
    return np.stack([estimate, variance, df * summary.usable[own]])


def _borrowed(
    weights: Floats, helpers: Ints, slopes: Floats, summary: GroupMoments, residuals: Residuals
) -> Floats:
    """(features, rows): what each row adds to an estimate through the helpers' own fits.

    `weights` make the estimate from the observed rows. A helper's fit passes on their
    projection onto the target, within the rows where that helper is observed.
    """
    design, seen = summary.design, residuals.seen[helpers]
    reach = weights[:, None] * seen
    left = reach.copy()
    design.fit(left, seen)
    reach -= left
    reach *= residuals.values[helpers]
    unbiased = np.sqrt(summary.count[helpers] / summary.df[helpers].clip(min=1))
    return np.asarray(np.einsum("fkr,fkr->fr", reach, design.spread(unbiased * slopes[..., None])))


def _slope_doubt(fit: _Regression, precision: Floats) -> Floats:
    """The variance that estimating the slopes adds to a contrast, as a share of the rest."""
    offsets, contrasts = fit.offsets, ((precision > 0).sum(axis=1) - 1).clip(min=1)
    if precision.shape[1] > 1:
        shares = precision / precision.sum(axis=1, keepdims=True)
        offsets = offsets - offsets @ shares[..., None]
    added = (offsets * (fit.covariance @ offsets)).sum(axis=1)
    return np.asarray((added * precision).sum(axis=1) / contrasts)
