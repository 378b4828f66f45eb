"""EM and data augmentation on a training table."""

import math

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.tables import Table
from lacunar_plugins.imputers.general_location.kernels import complete
from lacunar_plugins.imputers.general_location.model import LocationModel
from lacunar_plugins.imputers.general_location.posterior import Posterior
from lacunar_plugins.imputers.general_location.records import DRAW, EXPECT, Totals


@attrs.frozen(eq=False)
class Estimate:
    model: LocationModel
    iterations: int
    converged: bool
    rate: float
    """By how much EM's steps shrank at the end: the largest fraction of missing information."""


class Chain:
    """Holds the rows that have holes. The others are summed once."""

    def __init__(self, table: Table, posterior: Posterior, rng: np.random.Generator) -> None:
        self.posterior, self.rng = posterior, rng
        layout, holed = posterior.layout, table.holes.any(axis=1)
        self.settled = layout.no_totals()
        for rows in layout.pieces(np.flatnonzero(~holed)):
            block = layout.block(table, rows)[1]
            complete(block, layout.shape, posterior.start().law, EXPECT, rng, self.settled)
        self.blocks = [
            layout.block(table, rows)[1] for rows in layout.pieces(np.flatnonzero(holed))
        ]

    def estimate(self, tolerance: float, max_iterations: int) -> Estimate:
        """Run EM until no probability, standardised mean or covariance moves by `tolerance`."""
        model = self.posterior.start()
        before, last_move, rate = np.zeros(1), math.inf, 0.0
        for iteration in range(1, max_iterations + 1):
            self.posterior = self.posterior.tuned_to(model)
            model, covariance = self.posterior.maximise(self._totals(model, EXPECT), model)
            after = np.concatenate([model.probabilities, model.means.ravel(), covariance.ravel()])
            change, before = after - before, after
            move = math.sqrt(change @ change)
            rate, last_move = move / last_move, move
            if np.abs(change).max() <= tolerance:
                return Estimate(model, iteration, True, rate)
        return Estimate(model, max_iterations, False, rate)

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
            complete(block, model.layout.shape, model.law, mode, self.rng, totals)
        return totals
