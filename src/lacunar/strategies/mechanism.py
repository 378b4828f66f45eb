"""The contract of a mechanism."""

import abc
from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.strategies.base import Strategy
from lacunar.strategies.validators import one_of
from lacunar.tables import Table


@attrs.frozen(kw_only=True)
class MechanismTraits:
    """What a mechanism declares. The host acts on it.

    Parameters
    ----------
    drivers : {"none", "optional", "required"}
        Whether other columns drive its holes. If they must and the user names none, the host
        chooses: the target, or else columns that get no holes.
    """

    drivers: str = attrs.field(default="none", validator=one_of("none", "optional", "required"))


@attrs.frozen(eq=False)
class HoleRequest:
    """The holes that the user asked for.

    Parameters
    ----------
    rate : float
        The share of the observed cells to hide.
    drive : array
        Each row's standardised sum of the drivers, or zeros if there are none.
    strength : float
        How strongly the risk of a hole should follow its cause.
    tail : {"high", "low", "both"}
        Which values of that cause are risky.
    """

    rate: float
    drive: Floats
    strength: float = 1.5
    tail: str = "high"


class Mechanism(Strategy, abc.ABC):
    """Decides which cells become holes. The host spares the target and the drivers."""

    __slots__ = ()
    kind: ClassVar[str] = "mechanism"
    namespace: ClassVar[str] = "mechanism"

    @property
    def traits(self) -> MechanismTraits:
        """Override with a class attribute, or a property if it depends on the settings."""
        return MechanismTraits()

    def default_columns(self, free: Sequence[int]) -> Sequence[int]:
        """Which columns get holes if the user names none: by default, all that may.

        Parameters
        ----------
        free : sequence of int
            The positions of the columns that may.
        """
        return free

    @abc.abstractmethod
    def hide(self, table: Table, request: HoleRequest, rng: np.random.Generator) -> Bools:
        """Booleans in the table's shape, true for each cell to hide.

        Parameters
        ----------
        table : Table
            The columns that get holes. They may have some already.
        request : HoleRequest
            The rate, and what drives the holes.
        rng : numpy.random.Generator
            The source of all randomness.
        """
