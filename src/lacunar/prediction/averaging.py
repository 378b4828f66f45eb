"""One learner for each completed table, with their predictions averaged (Feelders, 1999)."""

from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.imputation import ImputedTable, TableModel
from lacunar.prediction.learners import fit_learner
from lacunar.tables import Table, Target


@attrs.frozen(eq=False)
class Averaged:
    """One learner for each imputation, whose predictions are averaged.

    Attributes
    ----------
    model : TableModel
        Fills new rows.
    learners : sequence of FittedLearner
        In the order of the imputations.
    """

    model: TableModel
    learners: tuple[Any, ...]

    @classmethod
    def fit(
        cls,
        imputed: ImputedTable,
        original: Table,
        target: Target,
        learner: Any,
        rng: np.random.Generator,
    ) -> "Averaged":
        """Fit a learner to each completed table.

        Parameters
        ----------
        imputed : ImputedTable
            The completions.
        original : Table
            The same rows, with their holes.
        target : Target
            What to predict.
        learner : str, Learner, Choice or estimator
            In any form that `choose` takes.
        rng : numpy.random.Generator
            The source of all randomness.
        """
        model = imputed.model
        learners = [
            fit_learner(learner, model.for_learning(completed, original), target, stream)
            for completed, stream in zip(imputed, rng.spawn(len(imputed)), strict=True)
        ]
        return cls(model, tuple(learners))

    def predict(self, table: Table, rng: np.random.Generator) -> Floats:
        """Each learner predicts its own completion of the new rows.

        Parameters
        ----------
        table : Table
            The new rows, with their holes.
        rng : numpy.random.Generator
            The source of all randomness.
        """
        total = np.zeros(1)
        for learner, filled in zip(self.learners, self.model.fill(table, rng), strict=True):
            total = total + learner.predict(self.model.for_learning(filled, table))
        return total / len(self.learners)
