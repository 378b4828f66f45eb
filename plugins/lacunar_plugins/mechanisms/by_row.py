"""Mechanisms in which a row loses several columns together, at random or by its drivers."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Bools, Floats
from lacunar.strategies import HoleRequest, Mechanism, MechanismTraits
from lacunar.tables import Table
from lacunar_plugins.mechanisms.risks import logistic_risk, riskiest


def _nested(rates: Floats, request: HoleRequest, rng: np.random.Generator) -> Bools:
    """One risk a row and one rounding, so that a higher rate only adds rows."""
    risk, rounding = logistic_risk(request.drive, request, rng), rng.random()
    return np.array([riskiest(risk, rate, rounding) for rate in rates]).T


@attrs.frozen
class Monotone(Mechanism):
    """Drop-out: a row that loses a column loses all later ones."""

    name: ClassVar[str] = "monotone"
    traits = MechanismTraits(drivers="optional")

    def hide(self, table: Table, request: HoleRequest, rng: np.random.Generator) -> Bools:
        rise = min(request.rate, 1 - request.rate) * np.linspace(-1, 1, table.n_columns + 2)[1:-1]
        return _nested(request.rate + rise, request, rng)


@attrs.frozen
class WholeBlock(Mechanism):
    """A row loses all the columns or none. By default, they are the later half."""

    name: ClassVar[str] = "block"
    traits = MechanismTraits(drivers="optional")

    def default_columns(self, free: Sequence[int]) -> Sequence[int]:
        return free[len(free) // 2 :]

    def hide(self, table: Table, request: HoleRequest, rng: np.random.Generator) -> Bools:
        return _nested(np.full(table.n_columns, request.rate), request, rng)


@hookimpl
def lacunar_mechanisms() -> list[type[Mechanism]]:
    return [Monotone, WholeBlock]
