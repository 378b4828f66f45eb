"""EM and data augmentation on a training table."""

import numpy as np

from lacunar.arrays import Floats
from lacunar.em import EmResult, run_em
from lacunar.tables import Table
from lacunar_plugins.imputers.general_location.model import LocationModel
from lacunar_plugins.imputers.general_location.posterior import Posterior
from lacunar_plugins.numerics.conditional_normal import complete, randomness
from lacunar_plugins.numerics.normal_arrays import DRAW, EXPECT, Totals

Estimate = EmResult[tuple[LocationModel, Floats]]
"""With the model, its covariance."""


class Chain:
    """Holds the rows that have holes. The others are summed once."""

    def __init__(self, table: Table, posterior: Posterior, rng: np.random.Generator) -> None:
        self.posterior, self.rng = posterior, rng
        layout, holed = posterior.layout, table.holes.any(axis=1)
        self.settled = layout.no_totals()
        for rows in layout.pieces(np.flatnonzero(~holed)):
            block = layout.block(table, rows)[1]
            complete(block, layout.shape, posterior.start().law, EXPECT, self.settled)
        self.blocks = [
            layout.block(table, rows)[1] for rows in layout.pieces(np.flatnonzero(holed))
        ]

    def estimate(self, tolerance: float, max_iterations: int) -> Estimate:
        """Run EM until no probability, standardised mean or covariance moves by `tolerance`."""
        start = self.posterior.start(), np.diag(self.posterior.layout.variances)
        return run_em(self._step, start, _parameters, tolerance, max_iterations)

    def _step(self, last: tuple[LocationModel, Floats]) -> tuple[LocationModel, Floats]:
        self.posterior = self.posterior.tuned_to(model := last[0])
        return self.posterior.maximise(self._totals(model, EXPECT), model)

    def augment(self, model: LocationModel, steps: int) -> tuple[LocationModel, Floats]:
        """The parameters after some steps, and each step's `Totals.fills`."""
        fills = np.empty((steps, *self.settled.fills.shape))
        for step in range(steps):
            totals = self._totals(model, DRAW)
            model, fills[step] = self.posterior.draw(totals, model, self.rng), totals.fills
        return model, fills

    def _totals(self, model: LocationModel, mode: int) -> Totals:
        totals = Totals(*map(np.ndarray.copy, self.settled))
        for block in self.blocks:
            draws = () if mode == EXPECT else randomness(block, self.rng)
            complete(block, model.layout.shape, model.law, mode, totals, *draws)
        return totals


def _parameters(estimate: tuple[LocationModel, Floats]) -> Floats:
    model, covariance = estimate
    return np.concatenate([model.probabilities, model.means.ravel(), covariance.ravel()])
