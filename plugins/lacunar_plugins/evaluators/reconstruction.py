"""The `reconstruction` evaluator."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import DataError, hookimpl
from lacunar.amputation import Amputation
from lacunar.registry import Choice
from lacunar.strategies import (
    Evaluator,
    Imputer,
    Note,
    Sample,
    Score,
    Scorer,
    Trial,
    blaming,
    number,
)
from lacunar_plugins.evaluators.metrics import ScoredByPlugins


@attrs.frozen
class Reconstruction(ScoredByPlugins):
    """Hide known cells, impute, and compare the fills with what was hidden.

    It scores the study's own holes, or else hides the share `rate` of the observed cells at
    random. `rmse` is in column SDs. It and `category_error` favour fills that shrink to the
    centre, so strategies are ranked by the energy distance (Szekely and Rizzo, 2013) between
    completed and true rows, which is zero only if their joint distributions agree. Each measure
    is taken on each of the m tables, and averaged.
    """

    name: ClassVar[str] = "reconstruction"
    takes = (Imputer,)
    usual = ("energy", "rmse", "category_error")

    rate: float = attrs.field(default=0.2, validator=number(0.001, 0.95))

    def suits(self, scorer: Scorer, data: Sample) -> bool:
        return scorer.suits_fills(data.before)

    def line_up(self, data: Sample) -> Sequence[str]:
        return ["median", "regression", "svd", "general-location(m=5)", "chained"]

    def evaluate(self, choice: Choice[Any], trial: Trial) -> Iterator[Score | Note]:
        from lacunar.imputation import impute_table

        truth, holed = trial.data.before, trial.data.table
        if trial.amputation is None:
            holed = Amputation("mcar", self.rate).apply(truth, trial.shared("hide"))
        # No imputer can fill a column that lost all its values.
        hidden = holed.holes & ~truth.holes & ~holed.holes.all(axis=0)
        if not hidden.any():
            raise DataError("No cell was hidden, so there is nothing to score. Raise the rate.")
        imputed = impute_table(holed, choice, trial.own("impute"), trial.data.target)
        for name, scorer in self.scorers(trial.data).items():
            filled = (truth.with_values(np.where(hidden, t.values, truth.values)) for t in imputed)
            with blaming(scorer):
                value = scorer.score_fills(truth, filled, hidden, trial.shared("rows"))
            yield Score(name, value)
        yield from imputed.notes


@hookimpl
def lacunar_evaluators() -> list[type[Evaluator]]:
    return [Reconstruction]
