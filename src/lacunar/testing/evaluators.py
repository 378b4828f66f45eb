"""The contract of an evaluator, tested by handing it strategies that record what they see."""

from collections.abc import Iterator
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar.amputation import Amputation
from lacunar.arrays import Floats
from lacunar.registry import choose, plugins
from lacunar.strategies import (
    Evaluator,
    Imputer,
    ImputerTraits,
    Ranker,
    RankerTraits,
    Sample,
    Score,
    Scores,
    Trial,
)
from lacunar.tables import Table, Target
from lacunar.testing.properties import (
    Case,
    NothingToTest,
    Property,
    cases,
    common_properties,
    require,
    same,
    untouched,
)

_HOLES = Amputation("mcar", 0.2)


@attrs.frozen(eq=False)
class _SpyImputer(Imputer):
    """It declares draws, so it is shown as much as any imputer is."""

    name: ClassVar[str] = "spy"
    traits = ImputerTraits(categories=True, draws=True)
    seen: list[Floats] = attrs.Factory(list)

    def fit(self, table: Table, rng: np.random.Generator) -> "_SpyModel":
        self.seen.append(table.values.copy())
        return _SpyModel(table, self.seen)


@attrs.frozen(eq=False)
class _SpyModel:
    training: Table
    seen: list[Floats]

    def fill(self, table: Table, rng: np.random.Generator) -> Floats:
        self.seen.append(table.values.copy())
        donors = [
            rng.choice(self.training.observed(j), table.n_rows) for j in range(table.n_columns)
        ]
        return np.where(table.holes, np.transpose(donors), table.values)


@attrs.frozen(eq=False)
class _SpyRanker(Ranker):
    name: ClassVar[str] = "spy"
    traits = RankerTraits(categories=True, several_classes=True, numeric_target=True, draws=True)
    seen: list[Floats] = attrs.Factory(list)

    def score(self, features: Table, target: Target, rng: np.random.Generator) -> Scores:
        self.seen.append(features.join(target.as_table()).values)
        return Scores(rng.random(features.n_columns), rng.random(features.n_columns))


def properties(evaluator: Evaluator) -> Iterator[Property]:
    generated = cases(
        min_rows=30,
        max_rows=60,
        min_columns=2,
        max_columns=4,
        shapes=("plain", "count", "skewed", "unordered", "rare levels"),
        mechanisms=("mcar",),
        rates=(0.0, 0.1),
        targets=("two classes", "number"),
    )
    yield from common_properties(_run, generated)
    yield Property(scores_are_declared, generated)
    if evaluator.holds_out:
        yield Property(held_out_targets_never_reach_the_strategy, generated)


def scores_are_declared(evaluator: Evaluator, case: Case) -> None:
    declared = {metric.name for metric in evaluator.metrics(_sample(case))}
    given = {score.metric for score in _scores(evaluator, _strategy(evaluator), case)}
    require(given, "It yielded no score.")
    require(given <= declared, f"It yielded metrics that it does not declare: {given - declared}.")


def held_out_targets_never_reach_the_strategy(evaluator: Evaluator, case: Case) -> None:
    values = case.target.values.copy()
    values[_held_out(case)] = np.roll(values[_held_out(case)], 1)
    shuffled = attrs.evolve(case, target=Target(values, case.target.column))
    for spy in _spies(evaluator):
        first, second = spy(), spy()
        _scores(evaluator, first, case)
        _scores(evaluator, second, shuffled)
        require(
            len(first.seen) == len(second.seen) and all(map(same, first.seen, second.seen)),
            f"Shuffling the held-out rows' targets changed what the {first.kind} was shown.",
        )


def _spies(evaluator: Evaluator) -> list[Any]:
    return [spy for spy in (_SpyImputer, _SpyRanker) if issubclass(spy, evaluator.takes)]


def _strategy(evaluator: Evaluator) -> Any:
    """A spy or, for an evaluator that takes neither imputers nor rankers, any plugin."""
    candidates = [*_spies(evaluator), *plugins().names(*evaluator.takes)]
    if not candidates:
        raise NothingToTest
    return candidates[0]


def _held_out(case: Case) -> Any:
    return np.arange(case.table.n_rows) % 3 == 0


def _sample(case: Case) -> Sample:
    before = Sample(case.table, case.table, case.target)
    return attrs.evolve(
        before, table=Trial(before, amputation=_HOLES, seed=case.seed).ampute(case.table)
    )


def _scores(evaluator: Evaluator, strategy: Any, case: Case) -> list[Score]:
    def evaluate(table: Table) -> list[Score]:
        data, held_out = _sample(attrs.evolve(case, table=table)), None
        evaluator.metrics(data)
        if evaluator.holds_out:
            data, held_out = data.take(~_held_out(case)), data.take(_held_out(case))
        results = evaluator.evaluate(choose(strategy), Trial(data, held_out, _HOLES, case.seed))
        return [each for each in results if isinstance(each, Score)]

    scores: list[Score] = untouched(case.table, evaluate)
    return scores


def _run(evaluator: Evaluator, case: Case) -> list[float]:
    return [score.value for score in _scores(evaluator, _strategy(evaluator), case)]
