"""The `prediction` evaluator."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.strategies import (
    Baseline,
    Evaluator,
    Imputer,
    Metric,
    Native,
    Note,
    Sample,
    Score,
    SplitHandler,
    Trial,
)
from lacunar.tables import Target

if TYPE_CHECKING:
    from lacunar.registry import Choice

_LINE_UP = ("surrogate", "fractional", "mia", "median", "svd", "general-location(m=5)", "chained")
_FEWEST_COMPLETE_CASES = 20


@attrs.frozen
class Prediction(Evaluator):
    """How well held-out rows are predicted: error, AUC and Brier score, or RMSE and MAE.

    A split handler is scored as a tree on the incomplete rows. An imputer is scored as one
    learner for each completed table, with their predictions averaged, as in Feelders (1999).
    Everything is fitted on the training rows, and held-out rows are filled without their target.
    """

    name: ClassVar[str] = "prediction"
    takes = (Imputer, SplitHandler, Baseline)
    repeats = 5
    uses_learner = True
    holds_out = True

    def metrics(self, data: Sample) -> list[Metric]:
        if data.target and data.target.is_classes:
            return [Metric("error"), Metric("auc", "higher"), Metric("brier")]
        return [Metric("rmse"), Metric("mae")]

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
        if not np.isfinite(predicted).all():
            raise ValueError("the learner's predictions are not all finite")
        yield from (_class_scores if truth.is_classes else _number_scores)(predicted, truth)


def _predict(choice: Choice[Any], trial: Trial, held_out: Sample) -> tuple[Floats, Sequence[Note]]:
    from lacunar.imputation import impute_table
    from lacunar.studies import Averaged, choose_learner

    strategy, data, new = choice.strategy, trial.data, held_out.table
    learner: Any = choose_learner(choice.host.learner)
    rng = trial.shared("learner")  # The same pruning folds for all make differences less noisy.
    if isinstance(strategy, SplitHandler):
        return learner.fit(data.table, data.target, rng.spawn(1)[0], strategy).predict(new), ()
    if isinstance(strategy, Native):
        return learner.fit(data.table, data.target, rng.spawn(1)[0]).predict(new), ()
    imputer: Any = choice
    if isinstance(strategy, Baseline):
        # Any holes that a baseline's rows still have, as held-out rows may, get the median.
        data, imputer = strategy.rows(data), "median"
        new = new if strategy.attainable else strategy.rows(held_out).table
    assert data.target
    imputed = impute_table(data.table, imputer, trial.own("impute"), data.target)
    fitted = Averaged.fit(imputed, data.table, data.target, learner, rng)
    return fitted.predict(new, trial.own("fill")), imputed.notes


def _class_scores(probabilities: Floats, truth: Target) -> Iterator[Score]:
    from lacunar.studies import auc_rows

    actual = truth.values[:, None] == np.arange(len(truth.classes))
    yield _mean("error", probabilities.argmax(axis=1) != truth.values)
    present = np.flatnonzero(actual.any(axis=0))
    against_the_rest = [1] if len(truth.classes) == 2 else present
    areas = [auc_rows(actual[:, k], probabilities[:, k]) for k in against_the_rest]
    yield _mean("auc", np.mean(areas, axis=0))
    squares = ((probabilities - actual) ** 2).sum(axis=1)
    yield _mean("brier", squares / 2 if len(truth.classes) == 2 else squares)


def _number_scores(predicted: Floats, truth: Target) -> Iterator[Score]:
    errors = np.abs(predicted - truth.values)
    rmse = float(np.sqrt(np.mean(errors**2)))
    # The root's tangent at the mean square gives each row's part in it.
    yield Score("rmse", rmse, rows=(errors**2 / rmse + rmse) / 2 if rmse else errors)
    yield _mean("mae", errors)


def _mean(metric: str, rows: Any) -> Score:
    return Score(metric, rows.mean(), rows=rows)


@hookimpl
def lacunar_evaluators() -> list[type[Evaluator]]:
    return [Prediction]
