"""The `pooled-t` ranker."""

from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import SettingsError, hookimpl
from lacunar.arrays import Bools, Floats
from lacunar.strategies import Ranker, RankerTraits, Scores, whole
from lacunar.tables import Encoding, Table, Target
from lacunar_plugins.rankers.columns import Encoded, chosen_imputer
from lacunar_plugins.rankers.comparisons import (
    Contrast,
    Verdict,
    as_scores,
    by_evidence,
    n_contrasts,
    satterthwaite,
    t_test,
)
from lacunar_plugins.rankers.summaries import GroupMoments, RowGroups, summarise, weighted_mean


def _proper(instance: Any, field: Any, imputer: Any) -> None:
    choice = chosen_imputer(imputer)
    if not choice.strategy.traits.proper:
        raise SettingsError(
            f"{choice.label!r} does not make proper draws, so Rubin's rules would understate the "
            "variance. Use an imputer that does, such as chained."
        )


@attrs.frozen
class PooledT(Ranker):
    """Multiple imputation with the target in the model, and a t-test pooled by Rubin's rules.

    Several classes get the D1 Wald test. It assumes that values are missing at random and that
    the imputer's model is right. An `m` written with the imputer overrides this one's.

    Rubin (1987), Multiple Imputation for Nonresponse in Surveys; Barnard and Rubin (1999),
    Biometrika 86, 948-955; Li, Raghunathan and Rubin (1991), JASA 86, 1065-1073.
    """

    name: ClassVar[str] = "pooled-t"
    traits = RankerTraits(
        valid_p_values=True, categories=True, several_classes=True, numeric_target=True, draws=True
    )
    imputer: Any = attrs.field(default="chained", validator=_proper)
    m: int = attrs.field(default=20, validator=whole(2, 10_000))

    def score(self, features: Table, target: Target, rng: np.random.Generator) -> Scores:
        from lacunar.imputation import impute_table

        m = chosen_imputer(self.imputer).host.m or self.m
        imputed = impute_table(features, chosen_imputer(self.imputer, m=m), rng, target)
        encoding, design = Encoding.fit(features), RowGroups.of(target)
        encoded = Encoded.of(features, encoding)
        observed = summarise(encoded.table, design)
        fits = [
            _in_units(summarise(encoding.encode(table), design), observed.span, encoded.categorical)
            for table in imputed
        ]
        estimates, variances = np.stack(fits, axis=1)
        # A class with too few observed values is left out: its fills are the model's alone.
        df = np.where(observed.usable, np.diff(design.bounds) - design.n_terms, 0.0)
        mean = attrs.evolve(
            observed, estimate=estimates.mean(axis=0), variance=variances.mean(axis=0), df=df
        )
        contrast = Contrast.of(mean)
        verdict = _pooled_contrast(estimates, mean, contrast)
        if len(target.classes) > 2:
            verdict = Verdict(*_pooled_classes(estimates, mean), verdict.margin)
        scores = by_evidence(encoded.by_feature(as_scores(mean, contrast, verdict)))
        return attrs.evolve(scores, notes=imputed.notes)


def _in_units(summary: GroupMoments, span: Floats, categorical: Bools) -> Floats:
    """The estimates and variances of one completed table, in the units of the observed one."""
    variance = summary.variance
    if summary.design.target.is_classes:
        # A level that a class lacks has no variance there, so the common variance is a floor.
        common = weighted_mean(summary.variance * summary.count, summary.count) / summary.count
        variance = np.where(categorical[:, None], np.maximum(variance, common), variance)
    ratio = (summary.span / span)[:, None]
    # Means are measured from each table's own minimum, a shift that every contrast cancels.
    return np.stack([summary.estimate * ratio, variance * ratio**2])


def _pooled_contrast(estimates: Floats, mean: GroupMoments, contrast: Contrast) -> Verdict:
    from lacunar.pooling import rubin

    effects = np.array([contrast.effect(each) for each in estimates])
    within = contrast.parts(mean.variance)
    df = satterthwaite(within, contrast.parts(mean.df.clip(min=1)))
    pooled = rubin(effects, np.broadcast_to(within.sum(axis=1), effects.shape), df)
    return t_test(pooled.estimate, pooled.variance, pooled.df.clip(min=1), n_contrasts(mean))


def _pooled_classes(estimates: Floats, mean: GroupMoments) -> tuple[Floats, Floats]:
    from lacunar.pooling import wald

    statistic, p_value = np.zeros(len(mean.span)), np.ones(len(mean.span))
    for j in np.flatnonzero(~mean.untested):
        usable = np.flatnonzero(mean.usable[j])
        base, *others = usable[np.argsort(mean.variance[j, usable], kind="stable")]
        covariance = np.diag(mean.variance[j, others]) + mean.variance[j, base]
        gaps = estimates[:, j, others] - estimates[:, j, [base]]
        df = satterthwaite(mean.variance[j, None, usable], mean.df[j, None, usable])
        test = wald(gaps, covariance[None], float(df[0]))
        statistic[j], p_value[j] = np.sqrt(test.statistic * len(others)), test.p_value
    return statistic, p_value


@hookimpl
def lacunar_rankers() -> list[type[Ranker]]:
    return [PooledT]
