"""The contract of a learner."""

from collections.abc import Iterator

import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import LacunarError
from lacunar.prediction import fit_learner
from lacunar.registry import choose, plugins
from lacunar.strategies import FittedLearner, Learner, SplitHandler
from lacunar.tables import Column, Table, Target
from lacunar.testing.generators import TARGETS
from lacunar.testing.properties import (
    Case,
    Property,
    Violation,
    cases,
    common_properties,
    require,
    same,
    untouched,
)

_ROWS = 400
_OUTCOMES = (
    Column("y", "unordered", ("a", "b")),
    Column("y", "unordered", ("a", "b", "c")),
    Column("y"),
)


def properties(learner: Learner) -> Iterator[Property]:
    traits = learner.traits
    targets = [TARGETS[_OUTCOMES.index(column)] for column in _outcomes(learner)]
    if targets:
        rates = {} if traits.holes or traits.split_handlers else {"rates": [0.0]}
        generated = cases(targets=targets, **rates)
        yield from common_properties(
            lambda one, case: _fit(one, case).predict(case.table), generated
        )
        yield Property(rows_predicted_alone, generated)
    yield Property(beats_the_base_rate, None, refusals_allowed=0)
    if traits.split_handlers:
        yield Property(follows_its_split_handler, None, refusals_allowed=0)
    if "weight" in traits.roles:
        yield Property(uses_weights, None, refusals_allowed=0)


def rows_predicted_alone(learner: Learner, case: Case) -> None:
    fitted = _fit(learner, case)
    together = untouched(case.table, fitted.predict)
    rows = np.arange(case.table.n_rows)[::-2]
    require(
        same(fitted.predict(case.table.take(rows)), together[rows], 1e-5 * np.abs(together).max()),
        "A row's prediction depends on the other rows, or predicting changed the model.",
    )


def beats_the_base_rate(learner: Learner) -> None:
    if not (outcomes := _outcomes(learner)):
        raise Violation("Its `check` refuses numbers and classes alike.")
    for column in outcomes:
        (table, target), (rows, truth) = _plain_signal(column, 0), _plain_signal(column, 1)
        predicted = fit_learner(learner, table, target, np.random.default_rng(2)).predict(rows)
        wanted = _as_predictions(truth)
        explained = 1 - ((predicted - wanted) ** 2).sum() / ((wanted - wanted.mean(0)) ** 2).sum()
        require(
            explained > 0.1,
            f"It explains {explained:.0%} of a target that one column all but decides. Are the "
            "probabilities in the order of the classes' codes?",
        )


def follows_its_split_handler(learner: Learner) -> None:
    table, target = _plain_signal(_outcomes(learner)[0], 0)
    table = table.with_values(np.where(table.values > 0.5, np.nan, table.values))
    first, *others = (
        fit_learner(
            learner, table, target, np.random.default_rng(2), choose(name, SplitHandler).strategy
        ).predict(table)
        for name in plugins().names(SplitHandler)
    )
    require(not all(same(first, each) for each in others), "All split handlers predict the same.")


def uses_weights(learner: Learner) -> None:
    table, target = _plain_signal(_outcomes(learner)[0], 0)
    favoured = target.values > 0

    def level(weights: Floats) -> float:
        noise = table.select([0, 2]).join(Table(weights[:, None], (Column("w", role="weight"),)))
        predicted = fit_learner(learner, noise, target, np.random.default_rng(2)).predict(noise)
        return float(np.mean(1 - predicted[:, 0] if target.is_classes else predicted))

    heavy, light = np.where(favoured, 20.0, 1.0), np.where(favoured, 1.0, 20.0)
    require(level(heavy) > level(light) + 0.05, "Its predictions do not lean to the heavy rows.")


def _outcomes(learner: Learner) -> list[Column]:
    accepted = []
    for column in _OUTCOMES:
        try:
            learner.check(_plain_signal(column, 0)[1])
        except LacunarError:
            continue
        accepted.append(column)
    return accepted


def _plain_signal(column: Column, seed: int) -> tuple[Table, Target]:
    values = np.random.default_rng(seed).normal(size=(_ROWS, 4))
    outcome = values[:, 1] + 0.2 * values[:, 3]
    if column.categorical:
        outcome = np.digitize(outcome, [-0.3, 0.5][: len(column.levels) - 1]).astype(np.float64)
    return Table.of_numbers(values[:, :3]), Target(outcome, column)


def _as_predictions(target: Target) -> Floats:
    if not target.is_classes:
        return target.values
    return np.eye(len(target.classes))[target.values.astype(np.int64)]


def _fit(learner: Learner, case: Case) -> FittedLearner:
    """The host checks every prediction's shape, and that probabilities sum to one."""
    handlers = [] if learner.traits.holes else plugins().names(SplitHandler)
    handler = None
    if learner.traits.split_handlers and handlers:
        handler = choose(handlers[case.seed % len(handlers)], SplitHandler).strategy
    fitted: FittedLearner = untouched(
        case.table, lambda table: fit_learner(learner, table, case.target, case.rng(), handler)
    )
    return fitted
