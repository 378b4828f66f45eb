"""The `prediction` evaluator."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.registry import Choice
from lacunar.strategies import (
    Baseline,
    Evaluator,
    Imputer,
    Native,
    Note,
    Sample,
    Score,
    Scorer,
    SplitHandler,
    Trial,
    blaming,
)
from lacunar_plugins.evaluators.metrics import ScoredByPlugins

_LINE_UP = ("surrogate", "fractional", "mia", "median", "svd", "general-location(m=5)", "chained")
_FEWEST_COMPLETE_CASES = 20


@attrs.frozen
class Prediction(ScoredByPlugins):
    """How well held-out rows are predicted: error, AUC and Brier score, or RMSE and MAE.

    A split handler is scored as a tree on the incomplete rows. An imputer is scored as one
    learner for each completed table, with their predictions averaged, as in Feelders (1999).
    Everything is fitted on the training rows, and held-out rows are filled without their target.
    """

    name: ClassVar[str] = "prediction"
    takes = (Imputer, SplitHandler, Baseline)
    usual = ("error", "auc", "brier", "rmse", "mae")
    repeats = 5
    uses_learner = True
    holds_out = True

    def suits(self, scorer: Scorer, data: Sample) -> bool:
        return ("classes" if data.target and data.target.is_classes else "numbers") in scorer.judges

    def line_up(self, data: Sample) -> list[str]:
        names, holes = list(_LINE_UP), data.table.holes
        if _FEWEST_COMPLETE_CASES <= np.count_nonzero(~holes.any(axis=1)) < len(holes):
            names.append("complete-cases")
        if data.before is not data.table:
            names.append("before-amputation")
        return names

    def evaluate(self, choice: Choice[Any], trial: Trial) -> Iterator[Score | Note]:
        assert trial.held_out and trial.held_out.target
        truth = trial.held_out.target
        predicted, notes = _predict(choice, trial, trial.held_out)
        yield from notes
        for name, scorer in self.scorers(trial.data).items():
            with blaming(scorer):
                found = np.asarray(scorer.score(truth.values, predicted))
            yield Score(name, float(found.mean()), rows=found if found.ndim else None)


def _predict(choice: Choice[Any], trial: Trial, held_out: Sample) -> tuple[Floats, Sequence[Note]]:
    from lacunar.imputation import impute_table
    from lacunar.prediction import Averaged, fit_learner

    strategy, data, new = choice.strategy, trial.data, held_out.table
    learner = choice.host.learner or Prediction.default_learners[0]
    rng = trial.shared("learner")  # The same pruning folds for all make differences less noisy.
    assert data.target
    if isinstance(strategy, SplitHandler | Native):
        handler = strategy if isinstance(strategy, SplitHandler) else None
        return fit_learner(learner, data.table, data.target, rng.spawn(1)[0], handler).predict(
            new
        ), ()
    imputer: Any = choice
    if isinstance(strategy, Baseline):
        # Any holes that a baseline's rows still have, as held-out rows may, get the median.
        data, imputer = strategy.rows(data), "median"
        new = new if strategy.attainable else strategy.rows(held_out).table
    assert data.target
    imputed = impute_table(data.table, imputer, trial.own("impute"), data.target)
    fitted = Averaged.fit(imputed, data.table, data.target, learner, rng)
    return fitted.predict(new, trial.own("fill")), imputed.notes


@hookimpl
def lacunar_evaluators() -> list[type[Evaluator]]:
    return [Prediction]
