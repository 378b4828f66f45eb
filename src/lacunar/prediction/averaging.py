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
        model = imputed.model
        learners = [
            fit_learner(learner, model.for_learning(completed, original), target, stream)
            for completed, stream in zip(imputed, rng.spawn(len(imputed)), strict=True)
        ]
        return cls(model, tuple(learners))

    def predict(self, table: Table, rng: np.random.Generator) -> Floats:
        """Each learner predicts its own completion of the new rows."""
        total = np.zeros(1)
        for learner, filled in zip(self.learners, self.model.fill(table, rng), strict=True):
            total = total + learner.predict(self.model.for_learning(filled, table))
        return total / len(self.learners)
