"""Second opinions for where Welch's test rejects too often: few values, ties and skew.

Each guard can only raise a p-value. They fade as the classes fill up.
"""

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar_plugins.rankers.comparisons import (
    Contrast,
    Verdict,
    n_contrasts,
    satterthwaite,
    t_test,
    welch,
)
from lacunar_plugins.rankers.summaries import (
    NO_VARIANCE,
    GroupMoments,
    Residuals,
    blocks,
    row_dots,
    weighted_mean,
)

# In squared standard errors: how much skew, and uneven spread, is put down to chance.
_SKEW_BY_CHANCE, _UNEVEN_BY_CHANCE = 3.0, 1.0
_MOSTLY_TIED, _FAR_OFF = 0.5, 2 / 3
_STEPS = 4


@attrs.frozen(eq=False)
class Departures:
    """How each feature's residuals depart from a normal sample of even spread."""

    variance: Floats
    skewness: Floats
    unevenness: Floats
    """The share by which uneven spread along a numeric target adds to the slope's variance."""
    slope_skewness: Floats
    """Of the slope on a numeric target, were the feature's values dealt to its rows at random."""
    ties: Floats
    """The chance that two observed values are equal."""

    @classmethod
    def of(cls, values: Floats, summary: GroupMoments, residuals: Residuals) -> "Departures":
        """`values` is (features, rows), with NaN in the holes."""
        count = summary.count.sum(axis=1)
        third, pairs, unevenness, target_third = np.zeros((4, len(values)))
        for block in blocks(*values.shape):
            squares = residuals.values[block] ** 2
            third[block] = row_dots(squares, residuals.values[block])
            pairs[block] = _equal_pairs(values[block])
            if not summary.design.target.is_classes:
                regressors = summary.regressors(block, residuals.seen[block])
                leverage = regressors**2
                target_third[block] = row_dots(leverage, regressors)
                unevenness[block] = _unevenness(squares, leverage, count[block].clip(min=1))
        variance = (summary.scatter.sum(axis=1) / count).clip(min=NO_VARIANCE)
        skewness = _beyond_chance(third / count / variance**1.5, _SKEW_BY_CHANCE * 6 / count)
        slope_skewness = skewness * target_third / summary.information[:, 0] ** 1.5
        ties = pairs / (count * (count - 1) / 2).clip(min=1)
        return cls(variance, skewness, unevenness, slope_skewness, ties)


def guarded(summary: GroupMoments, contrast: Contrast, shape: Departures, where: Bools) -> Verdict:
    """Welch's test, and in the given places the most cautious of it and its guards.

    Elsewhere it is overruled only where it is far off for a feature that is mostly one value:
    a small class that lacks a rare value by chance would seem to differ beyond all doubt.
    """
    plain = cautious = welch(summary, contrast)
    for opinion in (summary, _under_the_null(summary, shape)):
        cautious = cautious.unless_weaker(_with_few_values(opinion, contrast))
    far_off = (shape.ties > _MOSTLY_TIED) & (cautious.statistic < _FAR_OFF * plain.statistic)
    return plain.unless_weaker(cautious, where | far_off)


def _under_the_null(summary: GroupMoments, shape: Departures) -> GroupMoments:
    """The variances that the groups would have shown, had their means come out alike.

    In a skewed feature a small class that misses the long tail has both a low mean and a low
    variance, which moves by the third moment over the second for each unit of the mean. And in a
    feature with ties, a few values can all be equal by chance.
    """
    within, departure = shape.variance[:, None], summary.departure
    if summary.design.target.is_classes:
        movement = shape.skewness[:, None] * np.sqrt(within) * departure / summary.information
        variance = np.maximum(summary.variance - movement, summary.variance / 4)
    else:
        stretch = _tail_stretch(
            departure / np.sqrt(summary.variance), shape.slope_skewness[:, None]
        )
        variance = summary.variance * np.maximum(1 + shape.unevenness[:, None], stretch**2)
    explained = (summary.information * departure**2).sum(axis=1, keepdims=True)
    total = within + explained / summary.count.sum(axis=1, keepdims=True)
    chance = (2 * shape.ties[:, None] / summary.df.clip(min=1)).clip(max=1)
    return attrs.evolve(
        summary, variance=np.maximum(variance, chance * total / summary.information)
    )


def _with_few_values(summary: GroupMoments, contrast: Contrast) -> Verdict:
    """A small class whose variance is low by chance shrinks Welch's standard error and raises
    his df at once. So the df may not go far above those that equal variances would give, and
    less far for a large t, where such accidents are most of what happens.
    """
    df, variance = contrast.parts(summary.df.clip(min=1)), contrast.parts(summary.variance)
    effect, total = contrast.effect(summary.estimate), variance.sum(axis=1)
    # Set by simulation: more gains power, but classes of 1 to 4 begin to lose their level.
    allowance = df.min(axis=1) ** 2 / (effect**2 / total).clip(min=1)
    df = np.minimum(satterthwaite(variance, df), satterthwaite(1 / (df + 1), df) + allowance)
    verdict = t_test(effect, total, df, n_contrasts(summary))
    if len(summary.design.codes) <= 2:
        return verdict
    n_classes, several = summary.usable.sum(axis=1), welch(summary, contrast)
    small = np.where(summary.usable, summary.df, np.inf).min(axis=1) < n_classes + 2
    several = several.unless_weaker(Verdict(*_several(summary), verdict.margin), small)
    return several.unless_weaker(verdict, n_classes == 2)


def _several(summary: GroupMoments) -> tuple[Floats, Floats]:
    """After Alexander and Govern (1994): each class's t against a common mean becomes a normal
    deviate. The common mean is the likeliest under the t laws, so no class can seize it.
    """
    from scipy import special

    df, weights = summary.df.clip(min=1), summary.usable * summary.information
    for _ in range(_STEPS):
        gaps = summary.estimate - weighted_mean(summary.estimate, weights)
        weights = summary.usable * df / (df * summary.variance + gaps**2)
    # Wallace's (1959) approximation to the squared deviate, which cannot underflow.
    squares = ((8 * df + 1) / (8 * df + 3)) ** 2 * df * np.log1p(gaps**2 / summary.variance / df)
    total = (summary.usable * squares).sum(axis=1)
    return np.sqrt(total), special.chdtrc(summary.usable.sum(axis=1).clip(min=2) - 1, total)


def _tail_stretch(t: Floats, skewness: Floats) -> Floats:
    """How much further out t lies than a normal deviate with its tail area, in a gamma law of
    this skewness, by Wilson and Hilferty's (1931) cube root.
    """
    skewness, t = (skewness * np.sign(t)).clip(min=1e-6), np.abs(t)
    return np.asarray(t / (6 / skewness * (np.cbrt(1 + skewness * t / 2) - 1) + skewness / 6))


def _unevenness(squares: Floats, leverage: Floats, count: Floats) -> Floats:
    """White's (1980) variance of a slope over the classical one, less 1."""
    squares, leverage = (
        each / (each.sum(axis=1) / count).clip(min=NO_VARIANCE)[:, None]
        for each in (squares, leverage)
    )
    noise = (row_dots(squares, squares) / count - 1) * (row_dots(leverage, leverage) / count - 1)
    excess = (row_dots(squares, leverage) / count - 1).clip(min=0)
    return _beyond_chance(excess, _UNEVEN_BY_CHANCE * abs(noise) / count)


def _beyond_chance(estimate: Floats, chance: Floats) -> Floats:
    """0 where the estimate's square is under `chance`, and nearly all of it well above."""
    kept = 1 - (chance / (estimate**2).clip(min=NO_VARIANCE)) ** 2
    return np.asarray(estimate * kept.clip(min=0))


def _equal_pairs(values: Floats) -> Floats:
    ordered = np.sort(np.fmin(values, np.inf), axis=1)  # NaN would slow the sort.
    equal = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] < np.inf)
    if not equal.any():
        return np.zeros(len(values))
    position = np.arange(1, values.shape[1])
    return np.asarray((position - np.maximum.accumulate(position * ~equal, axis=1)).sum(axis=1))
