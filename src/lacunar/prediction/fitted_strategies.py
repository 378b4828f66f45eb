"""A strategy with its learner, fitted: what a comparison scores, and what a model serves."""

from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.imputation import TableModel, impute_table
from lacunar.prediction.extra_holes import Copies, with_copies
from lacunar.prediction.learners import Constant, fit_learner
from lacunar.registry import Choice, choose
from lacunar.storage import storable
from lacunar.strategies import (
    Baseline,
    BaseRate,
    FittedLearner,
    Imputer,
    Learner,
    Native,
    Note,
    Sample,
    SplitHandler,
)
from lacunar.tables import Column, Table


@storable("fitted-strategy")
@attrs.frozen(eq=False)
class FittedStrategy:
    """One learner on the rows as they are, or one for each imputation (Feelders 1999).

    Attributes
    ----------
    learners : sequence of FittedLearner
        Their predictions are averaged.
    filler : TableModel or None
        Fills new rows, once for each learner.
    draws : bool
        Whether those fills are random.
    added : sequence of Column
        The weights and groups that the learners were shown beside the predictors.
    notes : sequence of Note
        The imputer's.
    """

    learners: tuple[FittedLearner, ...]
    filler: TableModel | None = None
    draws: bool = False
    added: tuple[Column, ...] = ()
    notes: tuple[Note, ...] = ()

    def predict(self, table: Table, seed: int | np.random.Generator) -> Floats:
        """A number for each row, or its probability of each class.

        Parameters
        ----------
        table : Table
            The new rows, with their holes.
        seed : int or numpy.random.Generator
            With a number, a row's draws depend on that row alone, and so does its prediction. A
            generator draws for all the rows at once, which is quicker and as accurate.
        """
        total, ones = np.zeros(1), Table(np.ones((table.n_rows, len(self.added))), self.added)
        for learner, shown in zip(self.learners, self._shown(table, seed), strict=True):
            total = total + learner.predict(shown.join(ones) if self.added else shown)
        return total / len(self.learners)

    def _shown(self, table: Table, seed: int | np.random.Generator) -> Iterator[Table]:
        if not self.filler:
            return iter([table])
        by_row = self.draws and not isinstance(seed, np.random.Generator)
        completions = self.filler.fill(table, np.random.default_rng(seed), by_row)
        return (self.filler.for_learning(filled, table) for filled in completions)


def fit_strategy(
    choice: Choice[Any],
    data: Sample,
    rng: np.random.Generator,
    learner_rng: np.random.Generator,
    fit: Callable[..., FittedLearner] = fit_learner,
) -> FittedStrategy:
    """Fit an imputer, a split handler or a baseline, with the learner that it names.

    Parameters
    ----------
    choice : Choice
        The strategy. Its `host` gives the learner, and says whether to train with extra holes.
    data : Sample
        The training rows, with a target. Any weights go to the learner, and not to an imputer.
    rng : numpy.random.Generator
        For the imputer.
    learner_rng : numpy.random.Generator
        For the learner. The same one for every strategy makes their differences less noisy.
    fit : callable
        In place of `fit_learner`.
    """
    strategy: Any = choice.strategy
    data = strategy.rows(data) if isinstance(strategy, Baseline) else data
    table, target = data.table, data.target
    assert target
    if isinstance(strategy, BaseRate):
        return FittedStrategy((Constant.of(target, data.weights),))
    learner = choose(choice.host.learner, Learner)
    copies = Copies.of(table, learner_rng) if choice.host.extra_holes else None
    tables: Any = [(table, copies)]
    notes: tuple[Note, ...] = ()
    filler, draws = None, False
    if not isinstance(strategy, SplitHandler | Native):
        # Any holes that a baseline's rows still have, as new rows may, get the median.
        imputer = choice if isinstance(strategy, Imputer) else choose("median", Imputer)
        imputed = impute_table(table, imputer, rng, target)
        filler, draws, notes = imputed.model, imputer.strategy.traits.draws, imputed.notes
        tables = zip(
            (filler.for_learning(completed, table) for completed in imputed),
            _filled(copies, filler, rng),
            strict=False,
        )
    handler, learners = strategy if isinstance(strategy, SplitHandler) else None, []
    for rows, their_copies in tables:
        roles = learner.strategy.traits.roles
        shown, outcome = with_copies(rows, target, data.weights, their_copies, roles)
        learners.append(fit(learner, shown, outcome, learner_rng.spawn(1)[0], handler))
    return FittedStrategy(tuple(learners), filler, draws, shown.columns[rows.n_columns :], notes)


def _filled(
    copies: Copies | None, filler: TableModel, rng: np.random.Generator
) -> Iterator[Copies | None]:
    """Copies are filled as new rows will be: without their target."""
    if not copies:
        return iter([None] * len(filler.fitted))
    return (
        Copies(filler.for_learning(filled, copies.table), copies.originals)
        for filled in filler.fill(copies.table, rng)
    )
