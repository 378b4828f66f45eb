"""The contract of a metric plugin."""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal

import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.errors import PluginError
from lacunar.strategies.base import Strategy
from lacunar.tables import Table

JUDGED = ("classes", "numbers", "fills")


class Scorer(Strategy):
    """A metric: it scores predictions, or fills, against the truth.

    Attributes
    ----------
    best : "lower", "higher" or float
        Which way is better, or the value to be nearest.
    judges : tuple of str
        Any of "classes", "numbers" and "fills". One that judges numbers also scores numeric
        fills, measured in their columns' standard deviations.
    """

    __slots__ = ()
    kind: ClassVar[str] = "metric"
    namespace: ClassVar[str] = "metric"
    best: ClassVar[Literal["lower", "higher"] | float] = "lower"
    judges: ClassVar[tuple[str, ...]] = ("classes", "numbers")

    def score(self, truth: Floats, predicted: Floats) -> Any:
        """One number, or NaN if it is undefined; or each row's part, whose mean is the score.

        With the rows' parts, intervals allow for the size of a fixed test set.

        Parameters
        ----------
        truth : array
            Each row's number, or its class's code. For "fills": the true table's values.
        predicted : array
            Each row's number, or its probability of each class. For "fills": the values of one
            completed table.
        """
        raise PluginError(f"The metric {self.name!r} defines neither `score` nor `score_fills`.")

    def suits_fills(self, truth: Table) -> bool:
        """Whether it can score the fills of such a table.

        Parameters
        ----------
        truth : Table
            The table before any cell is hidden.
        """
        return "fills" in self.judges or ("numbers" in self.judges and not truth.n_levels.all())

    def score_fills(
        self, truth: Table, completions: Iterable[Table], hidden: Bools, rng: np.random.Generator
    ) -> float:
        """The mean `score` of the completed tables. Override it to use all the draws at once.

        Parameters
        ----------
        truth : Table
            The table before any cell was hidden. It may have holes of its own.
        completions : iterable of Table
            The same, with each imputation's fills in the hidden cells.
        hidden : array of bool
            Those cells.
        rng : numpy.random.Generator
            The same for every strategy.
        """
        if "fills" in self.judges:
            return float(
                np.mean([np.mean(self.score(truth.values, t.values)) for t in completions])
            )
        centre, variance = truth.moments
        rows, columns = np.nonzero(hidden & (truth.n_levels == 0) & (variance > 0))
        if not len(rows):
            return np.nan

        def standardised(table: Table) -> Floats:
            cells: Floats = table.values[rows, columns] - centre[columns]
            return cells / np.sqrt(variance[columns])

        true = standardised(truth)
        return float(np.mean([np.mean(self.score(true, standardised(t))) for t in completions]))
