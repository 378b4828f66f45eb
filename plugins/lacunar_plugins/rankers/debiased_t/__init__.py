"""The `debiased-t` ranker."""

from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.strategies import Ranker, RankerTraits, Scores, whole
from lacunar.tables import Table, Target
from lacunar_plugins.rankers.columns import Encoded
from lacunar_plugins.rankers.comparisons import Contrast, as_scores, by_evidence
from lacunar_plugins.rankers.debiased_t.adjustment import adjusted
from lacunar_plugins.rankers.debiased_t.search import SHORTLIST, find_helpers
from lacunar_plugins.rankers.guards import Departures, guarded
from lacunar_plugins.rankers.summaries import RowGroups, with_residuals

_CLASSES_WELCH_HOLDS = 10


@attrs.frozen
class DebiasedT(Ranker):
    """Welch's test, with power borrowed from other columns and no link invented by them.

    On its observed rows a feature is regressed on the target and on up to `helpers` columns.
    Its class gap is then corrected by how far the helpers' gaps in those rows are from their gaps
    in all rows. That distance is noise whatever ties a helper to the target, so nothing leaks.
    It assumes that a feature's holes depend only on the target and on complete helpers.

    After Seijo-Pardo et al. (2018), ESANN; the estimator is the regression estimator of double
    sampling in Cochran (1977), Sampling Techniques, chapter 12.
    """

    name: ClassVar[str] = "debiased-t"
    traits = RankerTraits(
        valid_p_values=True, categories=True, several_classes=True, numeric_target=True
    )
    helpers: int = attrs.field(default=4, validator=whole(0, SHORTLIST))

    def score(self, features: Table, target: Target, rng: np.random.Generator) -> Scores:
        encoded = Encoded.of(features)
        observed, residuals = with_residuals(encoded.table, RowGroups.of(target))
        helpers = find_helpers(observed, residuals, self.helpers)
        summary = adjusted(observed, residuals, helpers)
        contrast = Contrast.of(summary)
        shape = Departures.of(encoded.table.values.T, observed, residuals)
        doubtful = encoded.categorical | ~residuals.seen.all(axis=1)
        doubtful |= len(target.classes) > _CLASSES_WELCH_HOLDS
        scores = as_scores(summary, contrast, guarded(summary, contrast, shape, doubtful))
        used = [tuple(h for h in row if h >= 0) for row in helpers.tolist()]
        return by_evidence(encoded.by_feature(attrs.evolve(scores, helpers=used)))


@hookimpl
def lacunar_rankers() -> list[type[Ranker]]:
    return [DebiasedT]
