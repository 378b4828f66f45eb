"""The `t-test` ranker."""

from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.strategies import Ranker, RankerTraits, Scores
from lacunar.tables import Table, Target
from lacunar_plugins.rankers.columns import Encoded, completed, moves_by_chance, single_imputer
from lacunar_plugins.rankers.comparisons import Contrast, as_scores, by_evidence, welch
from lacunar_plugins.rankers.guards import Departures, guarded
from lacunar_plugins.rankers.summaries import RowGroups, summarise, with_residuals


@attrs.frozen
class TTest(Ranker):
    """Welch's t-test on each feature's observed rows, or after an imputer.

    Several classes get Welch's analysis of variance, and a numeric target the t-test of
    Pearson's correlation. On observed rows it assumes that holes depend on the target at most.
    After an imputer it counts fills as data, so its p-values are not valid.

    Welch (1947), Biometrika 34, 28-35; Welch (1951), Biometrika 38, 330-336.
    """

    name: ClassVar[str] = "t-test"
    imputer: Any = attrs.field(default=None, validator=single_imputer)

    @property
    def traits(self) -> RankerTraits:
        return RankerTraits(
            valid_p_values=self.imputer is None,
            categories=True,
            several_classes=True,
            numeric_target=True,
            draws=moves_by_chance(self.imputer),
        )

    def score(self, features: Table, target: Target, rng: np.random.Generator) -> Scores:
        table, notes = completed(features, target, self.imputer, rng)
        encoded, design = Encoded.of(table), RowGroups.of(target)
        if encoded.categorical.any():
            summary, residuals = with_residuals(encoded.table, design)
            shape = Departures.of(encoded.table.values.T, summary, residuals)
            contrast = Contrast.of(summary)
            verdict = guarded(summary, contrast, shape, encoded.categorical)
        else:
            summary = summarise(encoded.table, design)
            contrast = Contrast.of(summary)
            verdict = welch(summary, contrast)
        scores = encoded.by_feature(as_scores(summary, contrast, verdict))
        no_single_t = (features.n_levels > 2) | (len(target.classes) > 2)
        return attrs.evolve(by_evidence(scores, no_single_t), notes=notes)


@hookimpl
def lacunar_rankers() -> list[type[Ranker]]:
    return [TTest]
