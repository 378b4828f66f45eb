"""The columns that the built-in rankers test: imputed if asked, and encoded as numbers."""

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from lacunar import SettingsError
from lacunar.arrays import Bools, Floats, Ints
from lacunar.strategies import Imputer, Note, Scores
from lacunar.tables import Encoding, Table, Target

if TYPE_CHECKING:
    from lacunar.registry import Choice


@attrs.frozen(eq=False)
class Encoded:
    """Features as numbers, with an indicator for each level of an unordered one."""

    table: Table
    sources: Ints
    categorical: Bools
    """The columns that stand for a categorical feature."""

    @classmethod
    def of(cls, features: Table, encoding: Encoding | None = None) -> "Encoded":
        if not features.n_levels.any():
            sources = np.arange(features.n_columns)
            return cls(features, sources, features.n_levels > 0)
        encoding = encoding or Encoding.fit(features)
        sources = encoding.sources
        return cls(encoding.encode(features), sources, features.n_levels[sources] > 0)

    def by_feature(self, scores: Scores) -> Scores:
        from lacunar.ranking import best_level

        untested = np.array(scores.untested)
        levels = self.table.values[:, self.categorical]
        untested[self.categorical] |= np.fmin.reduce(levels) == np.fmax.reduce(levels)
        return best_level(attrs.evolve(scores, untested=untested), self.table, self.sources)


def canonical_order(standardised: Floats, *keys: Any) -> Ints:
    """Sort the rows by `keys`, then by their contents, so that position never breaks a tie."""
    fingerprint = np.vecdot(standardised, np.sin(np.arange(standardised.shape[1]) ** 1.5))
    return np.lexsort((np.abs(fingerprint), *keys))


def chosen_imputer(imputer: Any, **settings: Any) -> "Choice[Imputer]":
    from lacunar.registry import choose

    return choose(imputer, Imputer, **settings)


def single_imputer(instance: Any, field: Any, imputer: Any) -> None:
    """Validates a setting that is `None` or an imputer to run once."""
    if imputer is not None and (chosen_imputer(imputer).host.m or 1) > 1:
        raise SettingsError(
            "one imputation is tested, so leave m out. To pool several, use pooled-t."
        )


def moves_by_chance(imputer: Any) -> bool:
    """Whether reordering the columns or classes can change the imputer's fills."""
    if imputer is None:
        return False
    traits = chosen_imputer(imputer).strategy.traits
    return traits.draws or not traits.order_equivariant


def completed(
    features: Table, target: Target, imputer: Any, rng: np.random.Generator
) -> tuple[Table, tuple[Note, ...]]:
    """The features after one imputation, or as they are if `imputer` is `None`."""
    if imputer is None:
        return features, ()
    from lacunar.imputation import impute_table

    imputed = impute_table(features, chosen_imputer(imputer, m=1), rng, target)
    return imputed[0], imputed.notes
