"""Any scikit-learn imputer as a strategy."""

from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.seeding import draw_seed
from lacunar.strategies.imputer import Imputer, ImputerTraits
from lacunar.tables import Table


def seeded_clone(estimator: Any, rng: np.random.Generator, *, force: bool = False) -> Any:
    """An unfitted copy whose unset random states (with `force`, all of them) come from `rng`."""
    from sklearn.base import clone

    states = {
        name: draw_seed(rng)
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and (force or value is None)
    }
    return clone(estimator).set_params(**states)


@attrs.frozen
class _FittedEstimator:
    estimator: Any

    def fill(self, table: Table, rng: np.random.Generator) -> Floats:
        filled = np.asarray(self.estimator.transform(table.values.copy()), dtype=np.float64)
        # With `add_indicator=True`, more columns follow the table's own.
        return filled[:, : table.n_columns]


@attrs.frozen
class EstimatorImputer(Imputer):
    """A transformer with `fit` and `transform` that takes NaN for holes."""

    name: ClassVar[str] = "scikit-learn"
    estimator: Any

    @property
    def traits(self) -> ImputerTraits:
        samples = bool(getattr(self.estimator, "sample_posterior", False))
        return ImputerTraits(draws=samples, proper=samples)

    def describe(self) -> str:
        return " ".join(repr(self.estimator).split())

    def fit(self, table: Table, rng: np.random.Generator) -> _FittedEstimator:
        # A fixed state would make the m draws of a sampler identical.
        estimator = seeded_clone(self.estimator, rng, force=self.traits.draws)
        estimator.fit(table.values.copy())
        return _FittedEstimator(estimator)
