"""Saving another library's estimator without pickle: as its name, its rows and its seed."""

import functools
from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import LacunarError
from lacunar.prediction.learners import fit_learner
from lacunar.registry import Choice, choose
from lacunar.seeding import draw_seed
from lacunar.storage import migration, storable
from lacunar.strategies import EstimatorLearner, FittedLearner, Learner
from lacunar.tables import Table, Target


@storable("refitted-learner")
@attrs.frozen(eq=False, slots=False)
class _Refitted:
    name: str
    table: Table
    target: Target
    seed: int

    @functools.cached_property
    def fitted(self) -> FittedLearner:
        return fit_learner(self.name, self.table, self.target, np.random.default_rng(self.seed))

    def predict(self, table: Table) -> Floats:
        return self.fitted.predict(table)


@migration("refitted-learner")
def _if_it_can_be_named(name: str, **fields: Any) -> _Refitted:
    try:
        choose(name, Learner)
    except LacunarError as error:
        raise LacunarError(
            f"The learner {name} cannot be saved or opened without pickle, since no installed "
            "learner goes by that text. Make it a plugin: see EstimatorLearner."
        ) from error
    return _Refitted(name, **fields)


def fit_for_saving(
    learner: Choice[Learner], table: Table, target: Target, rng: np.random.Generator, handler: Any
) -> FittedLearner:
    if not isinstance(learner.strategy, EstimatorLearner):
        return fit_learner(learner, table, target, rng, handler)
    kept = _Refitted(learner.label, table, target, seed := draw_seed(rng))
    vars(kept)["fitted"] = fit_learner(learner, table, target, np.random.default_rng(seed))
    return kept
