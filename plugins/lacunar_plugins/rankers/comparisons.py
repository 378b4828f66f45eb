"""Welch's tests on a `GroupMoments`, and their results as `Scores`."""

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.strategies import Scores
from lacunar_plugins.rankers.summaries import GroupMoments, RowGroups, weighted_mean

_SMALLEST_P = 1e-300


@attrs.frozen(eq=False)
class Contrast:
    """Each feature's effect: group `upper` less group `lower`, or a lone group's slope."""

    design: RowGroups
    upper: Ints
    lower: Ints

    @classmethod
    def of(cls, summary: GroupMoments) -> "Contrast":
        """The second class less the first; with more classes, the highest less the lowest."""
        codes = summary.design.codes
        if len(codes) <= 2:
            every = np.ones(len(summary.span), dtype=np.int64)
            return cls(summary.design, every * codes.argmax(), every * codes.argmin())
        upper = np.where(summary.usable, summary.estimate, -np.inf).argmax(axis=1)
        lower = np.where(summary.usable, summary.estimate, np.inf)
        lower[np.arange(len(upper)), upper] = np.inf
        return cls(summary.design, upper, lower.argmin(axis=1))

    def parts(self, values: Floats) -> Floats:
        """The columns of a (features, groups) array that the effect involves."""
        if values.shape[1] == 1:
            return values
        return np.take_along_axis(values, np.stack([self.upper, self.lower], axis=1), axis=1)

    def effect(self, estimate: Floats) -> Floats:
        return np.asarray(np.subtract.reduce(self.parts(estimate), axis=1))

    def words(self) -> list[str]:
        target = self.design.target
        if not target.is_classes:
            return [f"per unit of {target.column.name}"] * len(self.upper)
        labels = [str(target.classes[code]) for code in self.design.codes]
        pairs = zip(self.upper.tolist(), self.lower.tolist(), strict=True)
        return [f"{labels[upper]} vs {labels[lower]}" for upper, lower in pairs]


@attrs.frozen(eq=False)
class Verdict:
    """Each feature's test, and the half-width of its effect's interval."""

    statistic: Floats
    """|t|, or the root of the sum of squares between several classes."""
    p_value: Floats
    margin: Floats

    def unless_weaker(self, other: "Verdict", where: Bools | bool = True) -> "Verdict":
        """In the given places, the more cautious of the two."""
        return Verdict(
            np.where(where, np.minimum(self.statistic, other.statistic), self.statistic),
            np.where(where, np.maximum(self.p_value, other.p_value), self.p_value),
            np.where(where, np.maximum(self.margin, other.margin), self.margin),
        )


def welch(summary: GroupMoments, contrast: Contrast) -> Verdict:
    """Welch's (1947) t-test, his (1951) analysis of variance, or the t-test of a slope."""
    df = summary.df.clip(min=1)
    variance = contrast.parts(summary.variance)
    verdict = t_test(
        contrast.effect(summary.estimate),
        variance.sum(axis=1),
        satterthwaite(variance, contrast.parts(df)),
        n_contrasts(summary),
    )
    return verdict if df.shape[1] <= 2 else Verdict(*_several(summary), verdict.margin)


def t_test(effect: Floats, variance: Floats, df: Floats, contrasts: Floats) -> Verdict:
    """The interval is Bonferroni's, for an effect that was picked from several `contrasts`."""
    from scipy import special

    se = np.sqrt(variance)
    t = np.abs(effect) / se
    return Verdict(t, 2 * special.stdtr(df, -t), -special.stdtrit(df, 0.025 / contrasts) * se)


def satterthwaite(variance: Floats, df: Floats) -> Floats:
    shares = variance / variance.sum(axis=1, keepdims=True)
    return np.asarray(1 / (shares**2 / df).sum(axis=1))


def n_contrasts(summary: GroupMoments) -> Floats:
    classes = summary.usable.sum(axis=1).clip(min=2)
    return np.asarray(classes * (classes - 1) / 2)


def as_scores(summary: GroupMoments, contrast: Contrast, verdict: Verdict) -> Scores:
    """In the features' own units, with the test statistic as the score."""
    units = summary.span / summary.design.span
    effect, margin = contrast.effect(summary.estimate) * units, verdict.margin * units
    return Scores(
        verdict.statistic,
        verdict.p_value,
        effect,
        effect - margin,
        effect + margin,
        contrast.words(),
        untested=summary.untested,
    )


def by_evidence(scores: Scores, where: Bools | bool = True) -> Scores:
    """Score by the normal deviate with the same p-value, which puts unlike tests on one scale."""
    from scipy import special

    p_value = np.asarray(scores.p_value)
    deviate = np.abs(special.ndtri(p_value.clip(min=_SMALLEST_P) / 2))
    # Where p-values underflow, the statistic keeps the order.
    deviate += np.where(p_value < _SMALLEST_P, np.log1p(scores.score), 0.0)
    return attrs.evolve(scores, score=np.where(where, deviate, scores.score))


def _several(summary: GroupMoments) -> tuple[Floats, Floats]:
    from scipy import special

    k = summary.usable.sum(axis=1).clip(min=2)
    weights = summary.usable / summary.variance
    gaps = summary.estimate - weighted_mean(summary.estimate, weights)
    between = (weights * gaps**2).sum(axis=1)
    shares = weights / weights.sum(axis=1, keepdims=True).clip(min=1e-300)
    doubt = (summary.usable * (1 - shares) ** 2 / summary.df.clip(min=1)).sum(axis=1)
    doubt = doubt.clip(min=1e-12) / (k**2 - 1)
    f = between / ((k - 1) * (1 + 2 * (k - 2) * doubt))
    return np.sqrt(between), special.fdtrc(k - 1, 1 / (3 * doubt), f)
