"""Mechanisms that treat each column on its own: Rubin's (1976) three, and censoring."""

from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Bools, Floats
from lacunar.strategies import HoleRequest, Mechanism, MechanismTraits
from lacunar.tables import Table
from lacunar_plugins.mechanisms.risks import logistic_risk, riskiest, towards_tail


@attrs.frozen
class Mcar(Mechanism):
    """Missing completely at random: a cell's risk depends on nothing."""

    name: ClassVar[str] = "mcar"

    def hide(self, table: Table, request: HoleRequest, rng: np.random.Generator) -> Bools:
        # The draws for a row's risk are passed over, so that a seed's holes never change.
        rng.logistic(size=table.n_rows), rng.random()
        hidden = np.zeros_like(table.holes)
        for j in range(table.n_columns):
            risk, rows = self._risk(table, j, request, rng), np.flatnonzero(~table.holes[:, j])
            hidden[rows, j] = riskiest(risk[rows], request.rate, rng.random())
        return hidden

    def _risk(self, table: Table, j: int, request: HoleRequest, rng: np.random.Generator) -> Floats:
        return logistic_risk(request.drive, request, rng)


@attrs.frozen
class Mar(Mcar):
    """Missing at random: a cell's risk depends on the drivers, which get no holes."""

    name: ClassVar[str] = "mar"
    traits = MechanismTraits(drivers="required")


@attrs.frozen
class Mnar(Mcar):
    """Missing not at random: a cell's risk depends on its own value."""

    name: ClassVar[str] = "mnar"

    def _risk(self, table: Table, j: int, request: HoleRequest, rng: np.random.Generator) -> Floats:
        return logistic_risk(table.select([j]).z_scores()[:, 0], request, rng)


@attrs.frozen
class Censor(Mcar):
    """The most extreme values go, with no noise except to break ties."""

    name: ClassVar[str] = "censor"

    def _risk(self, table: Table, j: int, request: HoleRequest, rng: np.random.Generator) -> Floats:
        score = towards_tail(table.select([j]).z_scores()[:, 0], request)
        return np.argsort(np.lexsort((rng.logistic(size=len(score)), score))).astype(np.float64)


@hookimpl
def lacunar_mechanisms() -> list[type[Mechanism]]:
    return [Mcar, Mar, Mnar, Censor]
