"""Second opinions for where Welch's test rejects too often: few values, ties and skew.

Each guard can only raise a p-value. Between two classes of one size they leave the statistic of
a continuous feature as it is.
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
    Residuals,
    Summary,
    blocks,
    row_dots,
    weighted_mean,
)

# The chance that a class's variance exceeds the bound that its share of the df is taken from.
_BOUND = 0.1
_STEPS = 4


@attrs.frozen(eq=False)
class Shape:
    """How each feature's residuals depart from a normal sample."""

    variance: Floats
    skewness: Floats
    kurtosis: Floats
    """In excess of the normal's."""
    ties: Floats
    """The chance that two observed values are equal."""
    two_valued: Bools

    @classmethod
    def of(cls, values: Floats, summary: Summary, residuals: Residuals) -> "Shape":
        """`values` is (features, rows), with NaN in the holes."""
        count = summary.count.sum(axis=1)
        third, fourth, pairs, distinct = np.empty((4, len(values)))
        for block in blocks(*values.shape):
            squares = residuals.values[block] ** 2
            third[block] = row_dots(squares, residuals.values[block])
            fourth[block] = row_dots(squares, squares)
            pairs[block], distinct[block] = _ties(values[block], count[block])
        variance = (summary.scatter.sum(axis=1) / count).clip(min=NO_VARIANCE)
        return cls(
            variance,
            third / count / variance**1.5,
            fourth / count / variance**2 - 3,
            pairs / (count * (count - 1) / 2).clip(min=1),
            distinct <= 2,
        )


def guarded(summary: Summary, contrast: Contrast, shape: Shape, where: Bools) -> Verdict:
    """Welch's test, and in the given places the most cautious of it and its guards."""
    verdict = welch(summary, contrast)
    if where.any():
        for opinion in (summary, _under_the_null(summary, shape)):
            verdict = verdict.unless_weaker(_with_few_values(opinion, contrast), where)
    return verdict


def upper_bound(variance: Floats, df: Floats) -> Floats:
    from scipy import special

    return np.asarray(variance * df / special.chdtri(df, 1 - _BOUND))


def _under_the_null(summary: Summary, shape: Shape) -> Summary:
    """The variances that the groups would have shown, had their means come out alike.

    In a skewed feature a small class that misses the long tail has both a low mean and a low
    variance, which moves by the third moment over the second for each unit of the mean. And in a
    feature with ties, a few values can all be equal by chance.
    """
    total = summary.count.sum(axis=1, keepdims=True)
    within = shape.variance[:, None]
    variance = summary.variance
    if summary.design.target.is_classes:
        gaps = -summary.departure
        skewness = shape.skewness[:, None]
        # A normal sample shows some skewness too, so only what exceeds its error counts.
        skewness = skewness * (1 - 6 / total / (skewness**2).clip(min=NO_VARIANCE)).clip(min=0)
        moved = variance + skewness * np.sqrt(within) * gaps / summary.information
        variance = np.maximum(moved, variance / 4)
        explained = (summary.count * gaps**2).sum(axis=1, keepdims=True)
    else:
        explained = summary.information * summary.estimate**2
    chance = (2 * shape.ties[:, None] / summary.df.clip(min=1)).clip(max=1)
    floor = chance * (within + explained / total) / summary.information
    return attrs.evolve(summary, variance=np.maximum(variance, floor))


def _with_few_values(summary: Summary, contrast: Contrast) -> Verdict:
    """A small class whose variance is low by chance shrinks Welch's standard error and raises
    his df at once. So the df take each class's share from an upper bound on its variance.
    """
    df = summary.df.clip(min=1)
    bound = upper_bound(summary.variance, df)
    verdict = t_test(
        contrast.effect(summary.estimate),
        contrast.parts(summary.variance).sum(axis=1),
        satterthwaite(contrast.parts(bound), contrast.parts(df)),
        n_contrasts(summary),
    )
    if df.shape[1] <= 2:
        return verdict
    statistic, p_value = _several(summary, bound)
    two_left = summary.usable.sum(axis=1) == 2
    return Verdict(statistic, np.where(two_left, verdict.p_value, p_value), verdict.margin)


def _several(summary: Summary, bound: Floats) -> tuple[Floats, Floats]:
    """After Alexander and Govern (1994): each class's t against a common mean becomes a normal
    deviate. The common mean is the likeliest under the t laws, so no class can seize it.
    """
    from scipy import special

    df, weights = summary.df.clip(min=1), summary.usable / bound
    for _ in range(_STEPS):
        gaps = summary.estimate - weighted_mean(summary.estimate, weights)
        weights = summary.usable * df / (df * summary.variance + gaps**2)
    # Wallace's (1959) approximation to the squared deviate, which cannot underflow.
    squares = ((8 * df + 1) / (8 * df + 3)) ** 2 * df * np.log1p(gaps**2 / summary.variance / df)
    total = (summary.usable * squares).sum(axis=1)
    return np.sqrt(total), special.chdtrc(summary.usable.sum(axis=1).clip(min=2) - 1, total)


def _ties(values: Floats, count: Floats) -> tuple[Floats, Floats]:
    """In each row, the number of equal pairs and of distinct values."""
    ordered = np.sort(np.fmin(values, np.inf), axis=1)  # NaN would slow the sort.
    equal = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] < np.inf)
    if not equal.any():
        return np.zeros(len(values)), count
    position = np.arange(1, values.shape[1])
    earlier_equals = position - np.maximum.accumulate(position * ~equal, axis=1)
    return earlier_equals.sum(axis=1), count - equal.sum(axis=1)
