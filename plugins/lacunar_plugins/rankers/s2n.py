"""The `s2n` ranker."""

from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.strategies import Ranker, RankerTraits, Scores
from lacunar.tables import Table, Target
from lacunar_plugins.rankers.columns import Encoded, completed, moves_by_chance, single_imputer
from lacunar_plugins.rankers.comparisons import Contrast
from lacunar_plugins.rankers.summaries import RowGroups, summarise


@attrs.frozen
class SignalToNoise(Ranker):
    """The gap between two class means over the sum of their standard deviations.

    It works on observed rows, or after an imputer. With several classes it takes the two whose
    means are furthest apart. It has no p-values: distractors give it empirical ones.

    Golub et al. (1999), Science 286, 531-537.
    """

    name: ClassVar[str] = "s2n"
    imputer: Any = attrs.field(default=None, validator=single_imputer)

    @property
    def traits(self) -> RankerTraits:
        draws = moves_by_chance(self.imputer)
        return RankerTraits(categories=True, several_classes=True, draws=draws)

    def score(self, features: Table, target: Target, rng: np.random.Generator) -> Scores:
        table, notes = completed(features, target, self.imputer, rng)
        encoded = Encoded.of(table)
        summary = summarise(encoded.table, RowGroups.of(target))
        contrast = Contrast.of(summary)
        gap = contrast.effect(summary.estimate)
        noise = contrast.parts(np.sqrt(summary.variance * summary.information)).sum(axis=1)
        scores = Scores(
            np.abs(gap) / noise,
            effect=gap * summary.span,
            contrast=contrast.words(),
            untested=summary.untested,
            notes=notes,
        )
        return encoded.by_feature(scores)


@hookimpl
def lacunar_rankers() -> list[type[Ranker]]:
    return [SignalToNoise]
