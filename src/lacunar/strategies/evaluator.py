"""The contract of an evaluator.

The harness makes the holes and folds, derives the seeds, keeps the time, records failures and
works out the uncertainty. An evaluator only scores one strategy on one `Trial`:

    @attrs.frozen
    class Spread(Evaluator):
        "How much of each column's standard deviation survives imputation."

        name: ClassVar[str] = "spread"
        takes = (Imputer,)

        def metrics(self, data):
            return [Metric("sd_ratio", best=1.0)]

        def evaluate(self, choice, trial):
            from lacunar.imputation import impute_table

            completed = impute_table(trial.data.table, choice, trial.own("impute"))[0]
            ratios = completed.values.std(axis=0) / np.nanstd(trial.data.before.values, axis=0)
            for name, ratio in zip(completed.names, ratios):
                yield Score("sd_ratio", ratio, term=name)
"""

from __future__ import annotations

import abc
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, Protocol, Self

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.seeding import generator
from lacunar.strategies.base import Strategy
from lacunar.strategies.choice import Choice
from lacunar.strategies.imputer import Note
from lacunar.strategies.scorer import Scorer
from lacunar.tables import Table, Target


@attrs.frozen
class Metric:
    """Something measured in each trial. Its mean over the trials is what gets reported.

    Parameters
    ----------
    name : str
        What its `Score`s call it.
    best : "lower", "higher" or float
        Which way is better, or the value that the mean should be nearest: 0 for a bias.
    binary : bool
        Each score is 0 or 1, as for coverage, so the mean has a binomial error.
    along : str, optional
        For a curve: what `Score.at` counts, such as "features kept". The report plots it.
    against : str, optional
        For a curve: another curve to put on the x axis, as recall is for precision.
    stresses : str, optional
        Another metric, which this one repeats under more holes. It decides among tied strategies.
    skill : bool
        It is above zero only for a strategy that beats the base rate.
    """

    name: str
    best: Literal["lower", "higher"] | float = "lower"
    binary: bool = attrs.field(default=False, kw_only=True)
    along: str | None = attrs.field(default=None, kw_only=True)
    against: str | None = attrs.field(default=None, kw_only=True)
    stresses: str | None = attrs.field(default=None, kw_only=True)
    skill: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen(eq=False)
class Score:
    """One measurement. NaN means that it is undefined in this trial, which is then left out.

    Parameters
    ----------
    metric : str
        The name of one of the evaluator's metrics.
    value : float
        What was measured.
    term : str
        The part that was measured, such as a coefficient or a column. Each is reported apart.
    at : float, optional
        The position on a curve.
    rows : array or array of bool, optional
        Each held-out row's part, with `value` as their mean. With these, intervals allow for the
        size of a fixed test set, and booleans allow the exact binomial test.
    """

    metric: str
    value: float
    term: str = attrs.field(default="", kw_only=True)
    at: float | None = attrs.field(default=None, kw_only=True)
    rows: Floats | Bools | None = attrs.field(default=None, kw_only=True)


@attrs.frozen(eq=False)
class Sample:
    """Some rows: their predictors, with and without the study's holes, and any target.

    Parameters
    ----------
    table : Table
        The predictors, with the study's holes.
    before : Table
        `table` before amputation. It keeps any holes that the data came with.
    target : Target, optional
        Never amputed, but NaN where the data did not have it.
    weights : array, optional
        One for each row. Only an evaluator that declares the role "weight" gets any.
    """

    table: Table
    before: Table
    target: Target | None = None
    weights: Floats | None = None

    def take(self, rows: Ints | Bools) -> Sample:
        """Some of the rows.

        Parameters
        ----------
        rows : array
            Their positions, or a mask.
        """
        table = self.table.take(rows)
        before = table if self.before is self.table else self.before.take(rows)
        weights = None if self.weights is None else self.weights[rows]
        return Sample(table, before, self.target.take(rows) if self.target else None, weights)


class MakesHoles(Protocol):
    """A `lacunar.amputation.Amputation`."""

    def apply(
        self, table: Table, rng: np.random.Generator, target: Target | None = None
    ) -> Table: ...


@attrs.frozen(eq=False)
class Trial:
    """One repeat and fold of a study. Every strategy gets the same rows and holes.

    Parameters
    ----------
    data : Sample
        The rows to fit on: all of them, unless the evaluator `holds_out` some.
    held_out : Sample, optional
        The rows to score on. Each has a target, which no strategy or learner may be shown.
    amputation : Amputation, optional
        The holes that the study makes.
    seed : int
        The study's.
    repeat : int
        From 0. It is -1 in a warm-up, whose scores are thrown away.
    fold : int
        From 0.
    owner : str
        The strategy being scored, which names its own generators.
    """

    data: Sample
    held_out: Sample | None = None
    amputation: MakesHoles | None = None
    seed: int = 0
    repeat: int = 0
    fold: int = 0
    owner: str = ""

    def shared(self, purpose: str) -> np.random.Generator:
        """A fresh generator that is the same for every strategy: for hiding cells, say.

        Parameters
        ----------
        purpose : str
            Names the generator, so that each use has its own.
        """
        return generator(self.seed, "shared", self.repeat, self.fold, purpose)

    def own(self, purpose: str) -> np.random.Generator:
        """A fresh generator for the strategy's own draws.

        Parameters
        ----------
        purpose : str
            Names the generator, so that each use has its own.
        """
        return generator(self.seed, "own", self.owner, self.repeat, self.fold, purpose)

    def ampute(self, table: Table, target: Target | None = None, purpose: str = "holes") -> Table:
        """Make the study's kind of holes in a table that the evaluator built from `before`.

        Parameters
        ----------
        table : Table
            The columns that may get holes.
        target : Target, optional
            It may drive them.
        purpose : str
            Names the generator, so that each use has its own.
        """
        if self.amputation is None:
            return table
        return self.amputation.apply(table, self.shared(purpose), target)


class Evaluator(Strategy, abc.ABC):
    """Scores strategies for one goal.

    Override a declaration with a class attribute, or a property if it depends on the settings.
    """

    __slots__ = ()
    kind: ClassVar[str] = "evaluator"
    takes: ClassVar[tuple[type[Strategy], ...]] = ()
    """The kinds that it scores: `Imputer`, `SplitHandler`, `Ranker`, and any `Baseline`s."""
    repeats: ClassVar[int] = 10
    """How many repeats are run when the user does not say."""
    uses_learner: ClassVar[bool] = False
    """A study's learners are crossed with the strategies, and come as `choice.host.learner`."""
    default_learners: ClassVar[tuple[str, ...]] = ("boosting",)
    """A strategy without a learner gets the first of these that suits it."""
    roles: ClassVar[frozenset[str]] = frozenset()
    """With "weight" among them, it is given data that have `weights`, and must use those."""

    @property
    def needs_target(self) -> bool:
        """Whether data without a target are refused. By default, if it holds out rows."""
        return self.holds_out

    @property
    def holds_out(self) -> bool:
        """Each trial has `held_out` rows, from cross-validation or the study's test set."""
        return False

    @abc.abstractmethod
    def metrics(self, data: Sample) -> Sequence[Metric]:
        """What it measures. Called before any work: raise a `LacunarError` to refuse the data.

        Strategies are ranked by the first, averaged over its terms and points.

        Parameters
        ----------
        data : Sample
            The whole data set.
        """

    @abc.abstractmethod
    def evaluate(self, choice: Choice[Any], trial: Trial) -> Iterable[Score | Note]:
        """Yield scores for `choice.strategy`. An exception is recorded as that strategy's failure.

        Take all randomness from the trial. Notes are kept, and those that `warn` are shown.

        Parameters
        ----------
        choice : Choice
            The strategy, with its label and the host's settings.
        trial : Trial
            The rows and holes that every strategy gets.
        """

    def line_up(self, data: Sample) -> Sequence[str] | None:
        """The strategies to compare when the user names none. `None`: every plugin it takes.

        Parameters
        ----------
        data : Sample
            The whole data set.
        """
        return None

    def search(self, data: Sample) -> Sequence[tuple[str, str]]:
        """Strategies with their learners, in place of `line_up` if no learner is named either.

        All run one repeat, on a sample if the table is large, and only the best few go on. The
        first is the favourite, which a sample alone cannot put out. By default there is none.

        Parameters
        ----------
        data : Sample
            The whole data set.
        """
        return ()

    def in_format(self, version: int) -> Evaluator:
        """The evaluator that a study file means by this one, if defaults have changed since.

        Parameters
        ----------
        version : int
            The file's format.
        """
        return self

    def with_metrics(self, scorers: Sequence[Scorer]) -> Self:
        """The same evaluator, which also reports those of these metrics that suit the data.

        By default it takes none.

        Parameters
        ----------
        scorers : sequence of Scorer
            The metric plugins that a study names.
        """
        return self

    def caveat(self, choice: Choice[Any]) -> str:
        """A word or two to show beside a strategy's name, such as "improper".

        Parameters
        ----------
        choice : Choice
            The strategy, with its label and the host's settings.
        """
        return ""
