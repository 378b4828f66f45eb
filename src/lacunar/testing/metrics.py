"""The contract of a metric."""

from collections.abc import Iterator

import numpy as np

from lacunar.arrays import Floats
from lacunar.strategies import Scorer
from lacunar.tables import Column, Table, Target
from lacunar.testing.generators import TARGETS
from lacunar.testing.properties import (
    Case,
    NothingToTest,
    Property,
    cases,
    common_properties,
    require,
    same,
)

_ROWS = 300
_CLASSES = Column("y", "unordered", ("a", "b"))


def properties(metric: Scorer) -> Iterator[Property]:
    judged = zip(TARGETS, ("classes", "classes", "numbers"), strict=True)
    targets = [target for target, what in judged if what in metric.judges]
    generated = cases(targets=targets or TARGETS)
    yield from common_properties(_scores, generated)
    yield Property(never_infinite, generated)
    if targets:
        yield Property(row_order_changes_nothing, generated)
    yield Property(better_scores_better, None, refusals_allowed=0)


def never_infinite(metric: Scorer, case: Case) -> None:
    require(not np.isinf(_scores(metric, case)).any(), "It is infinite. Give NaN if undefined.")


def row_order_changes_nothing(metric: Scorer, case: Case) -> None:
    truth, predicted = case.target.values, _predictions(case.target, 1.0, case.rng())
    forward, backward = (
        _score(metric, truth, predicted),
        _score(metric, truth[::-1], predicted[::-1]),
    )
    tolerance = 1e-9 * np.nan_to_num(abs(forward)) + 1e-12
    require(same(backward, forward, tolerance), f"Reversed rows turned {forward} into {backward}.")


def better_scores_better(metric: Scorer) -> None:
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(_ROWS, 1)) + rng.normal(size=(_ROWS, 3))
    targets = {
        "classes": Target(numbers[:, 0] > 0, _CLASSES),
        "numbers": Target(np.exp(numbers[:, 0] / 4) + 5, Column("y")),
    }
    table = Table.of_numbers(numbers[:, 1:]).join(Table(numbers[:, :1] > 0, (_CLASSES,)))
    for what in metric.judges:
        good, bad = (
            _fill_score(metric, table, error, rng)
            if what == "fills"
            else _score(metric, targets[what].values, _predictions(targets[what], error, rng))
            for error in (0.1, 2.0)
        )
        require(
            _loss(metric, good) < _loss(metric, bad),
            f"Nearly right {what} score {good:.4g} and poor ones {bad:.4g}, but it declares "
            f"best={metric.best!r}.",
        )


def _loss(metric: Scorer, score: float) -> float:
    if isinstance(metric.best, str):
        return score if metric.best == "lower" else -score
    return abs(score - metric.best)


def _scores(metric: Scorer, case: Case) -> list[float]:
    scores, rng = [], case.rng()
    if ("classes" if case.target.is_classes else "numbers") in metric.judges:
        scores.append(_score(metric, case.target.values, _predictions(case.target, 1.0, rng)))
    if metric.suits_fills(case.table):
        scores.append(_fill_score(metric, case.table, 1.0, rng))
    if not scores:
        raise NothingToTest
    return scores


def _score(metric: Scorer, truth: Floats, predicted: Floats) -> float:
    predicted.flags.writeable = False
    score = np.asarray(metric.score(truth, predicted), dtype=np.float64)
    require(
        score.shape in ((), truth.shape),
        f"It must give one number, or one for each row, not the shape {score.shape}.",
    )
    return float(score.mean())


def _predictions(target: Target, error: float, rng: np.random.Generator) -> Floats:
    """Off in location and in spread alike, so that any measure of error can tell."""
    truth = target.values
    if not target.is_classes:
        return np.asarray(truth + error * truth.std() * rng.normal(1, 1, len(truth)))
    right = truth[:, None] == np.arange(len(target.classes))
    noise = rng.normal(np.arange(right.shape[1]), 2, right.shape)
    odds = np.exp(4 * right + error * noise)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _fill_score(metric: Scorer, truth: Table, error: float, rng: np.random.Generator) -> float:
    hidden = (rng.random(truth.values.shape) < 0.3) & ~truth.holes

    def completion() -> Table:
        noise = error * np.sqrt(truth.moments[1]) * rng.normal(1, 1, hidden.shape)
        codes = (truth.values + (rng.random(hidden.shape) < error / 3)) % truth.n_levels.clip(1)
        fills = np.where(truth.n_levels, codes, truth.values + noise)
        return truth.with_values(np.where(hidden, fills, truth.values))

    return float(metric.score_fills(truth, [completion() for _ in range(5)], hidden, rng))
