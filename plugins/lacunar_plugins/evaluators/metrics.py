"""An evaluator whose metrics are plugins."""

import abc
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import attrs

from lacunar.registry import choose
from lacunar.strategies import Evaluator, Metric, Sample, Scorer


def _as_tuple(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, list | tuple) else (given,)


@attrs.frozen
class ScoredByPlugins(Evaluator):
    usual: ClassVar[tuple[str, ...]]
    """The metrics that it always reports, where they suit the data."""

    also: tuple[Any, ...] = attrs.field(default=(), converter=_as_tuple, kw_only=True)

    def with_metrics(self, scorers: Sequence[Scorer]) -> Self:
        new = [scorer for scorer in scorers if scorer.describe() not in self.usual]
        return attrs.evolve(self, also=(*self.also, *new))

    def metrics(self, data: Sample) -> list[Metric]:
        return [Metric(name, scorer.best) for name, scorer in self.scorers(data).items()]

    def scorers(self, data: Sample) -> dict[str, Scorer]:
        chosen = (choose(each, Scorer).strategy for each in (*self.usual, *self.also))
        return {scorer.describe(): scorer for scorer in chosen if self.suits(scorer, data)}

    @abc.abstractmethod
    def suits(self, scorer: Scorer, data: Sample) -> bool: ...
