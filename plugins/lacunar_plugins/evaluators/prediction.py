"""The `prediction` evaluator."""

from collections.abc import Iterator
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats, Ints
from lacunar.registry import Choice
from lacunar.strategies import (
    Baseline,
    Evaluator,
    Imputer,
    Metric,
    Note,
    Sample,
    Score,
    Scorer,
    SplitHandler,
    Trial,
    blaming,
    number,
)
from lacunar.tables import Encoding
from lacunar_plugins.evaluators.metrics import ScoredByPlugins

_LINE_UP = ("surrogate", "fractional", "mia", "median", "svd", "general-location(m=5)", "chained")
# The strategies that share the forest show how much the handling of holes matters.
_SEARCH = (
    ("native(extra_holes=True)", "blend"),
    ("native", "blend"),
    ("native", "boosting"),
    ("native", "forest"),
    ("native", "linear"),
    ("median", "forest"),
    ("svd", "forest"),
    ("general-location(m=5)", "forest"),
    ("chained", "forest"),
    ("surrogate", "tree"),
    ("fractional", "tree"),
    ("mia", "tree"),
)
# Past this it would take longer than all the others together.
_MOST_TERMS_FOR_CHAINED = 100
_FEWEST_COMPLETE_CASES = 20
_COPIES_FOR_WEIGHTS = 20


@attrs.frozen
class Prediction(ScoredByPlugins):
    """How well held-out rows are predicted, as they are and with more holes.

    A split handler is scored through a learner that grows trees. An imputer is scored as one
    learner for each completed table, with their predictions averaged, as in Feelders (1999).
    Everything is fitted on the training rows, and held-out rows are filled without their target.
    """

    name: ClassVar[str] = "prediction"
    takes = (Imputer, SplitHandler, Baseline)
    usual: ClassVar[tuple[str, ...]] = ("brier", "auc", "error", "rmse", "mae")
    repeats = 5
    uses_learner = True
    holds_out = True
    roles = frozenset(["weight"])

    more_holes: float = attrs.field(default=0.4, validator=number(0, 1))

    def in_format(self, version: int) -> Evaluator:
        return _PredictionOfFormat1(also=self.also) if version == 1 else self

    def suits(self, scorer: Scorer, data: Sample) -> bool:
        return ("classes" if data.target and data.target.is_classes else "numbers") in scorer.judges

    def metrics(self, data: Sample) -> list[Metric]:
        plain = super().metrics(data)
        if not self.more_holes:
            return plain
        stressed = (Metric(f"{m.name}_more_holes", m.best, stresses=m.name) for m in plain)
        return [*plain, *stressed, Metric("skill", "higher", skill=True)]

    def line_up(self, data: Sample) -> list[str]:
        return [*_LINE_UP, *_baselines(data)]

    def search(self, data: Sample) -> list[tuple[str, str]]:
        wide = Encoding.fit(data.table).widths.sum() > _MOST_TERMS_FOR_CHAINED
        pairs = [pair for pair in _SEARCH if not (wide and pair[0] == "chained")]
        return [*pairs, *((name, "forest") for name in _baselines(data)), ("base-rate", "")]

    def evaluate(self, choice: Choice[Any], trial: Trial) -> Iterator[Score | Note]:
        from lacunar.prediction import fit_strategy, with_more_holes

        assert trial.held_out
        held_out, strategy = trial.held_out, choice.strategy
        host = attrs.evolve(choice.host, learner=choice.host.learner or self.default_learners[0])
        streams = trial.own("impute"), trial.shared("learner")
        fitted = fit_strategy(attrs.evolve(choice, host=host), trial.data, *streams)
        yield from fitted.notes
        rows = held_out.table if getattr(strategy, "attainable", True) else held_out.before
        predicted = fitted.predict(rows, trial.own("fill"))
        scorers = self.scorers(trial.data)
        for name, scorer in scorers.items():
            yield _score(name, scorer, held_out, predicted)
        if self.more_holes:
            yield Score("skill", _skill(trial.data, held_out, predicted))
            rows = with_more_holes(rows, self.more_holes, trial.shared("more holes"))
            predicted = fitted.predict(rows, trial.own("fill"))
            for name, scorer in scorers.items():
                yield _score(f"{name}_more_holes", scorer, held_out, predicted)


@attrs.frozen
class _PredictionOfFormat1(Prediction):
    """A study file of format 1 means one tree, ranked by error, on the rows as they are."""

    usual = ("error", "auc", "brier", "rmse", "mae")
    default_learners = ("tree", "HistGradientBoosting")
    more_holes: float = 0.0

    def search(self, data: Sample) -> list[tuple[str, str]]:
        return []


def _baselines(data: Sample) -> list[str]:
    complete = np.count_nonzero(~data.table.holes.any(axis=1))
    names = ["complete-cases"] * bool(_FEWEST_COMPLETE_CASES <= complete < data.table.n_rows)
    return names + ["before-amputation"] * (data.before is not data.table)


def _score(name: str, scorer: Scorer, held_out: Sample, predicted: Floats) -> Score:
    assert held_out.target
    rows: Any = slice(None) if held_out.weights is None else _repeated_by(held_out.weights)
    with blaming(scorer):
        found = np.asarray(scorer.score(held_out.target.values[rows], predicted[rows]))
    value = float(found.mean())
    if found.ndim and held_out.weights is not None:
        found = value + np.bincount(rows, found - value, len(predicted)) * len(predicted) / len(
            rows
        )
    return Score(name, value, rows=found if found.ndim else None)


def _repeated_by(weights: Floats) -> Ints:
    """Each row about as often as its weight, so that any metric is weighted without knowing it."""
    total = _COPIES_FOR_WEIGHTS * len(weights)
    if not (weights % 1).any() and weights.sum() <= total:
        return np.arange(len(weights)).repeat(weights.astype(np.int64))
    marks = (np.arange(total) + 0.5) * weights.sum() / total
    return np.asarray(np.cumsum(weights).searchsorted(marks))


def _skill(training: Sample, held_out: Sample, predicted: Floats) -> float:
    """The share of the base rate's squared error that the predictions remove."""

    def outcomes(sample: Sample) -> tuple[Floats, Floats | None]:
        assert sample.target
        known, values = sample.target.known, sample.target.values[:, None]
        cells = values == np.arange(predicted.shape[1]) if sample.target.is_classes else values
        return cells[known].astype(float), None if sample.weights is None else sample.weights[known]

    (seen, seen_weights), (truth, weights) = outcomes(training), outcomes(held_out)
    ours, theirs = (
        np.average(((each - truth) ** 2).sum(axis=1), weights=weights)
        for each in (predicted.reshape(truth.shape), np.average(seen, 0, seen_weights))
    )
    return float(np.round(1 - ours / theirs, 12)) if theirs else np.nan


@hookimpl
def lacunar_evaluators() -> list[type[Evaluator]]:
    return [Prediction]
