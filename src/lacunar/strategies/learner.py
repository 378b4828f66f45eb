"""The contract of a learner."""

import abc
from typing import ClassVar, Protocol

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.strategies.base import Strategy, as_roles
from lacunar.tables import Table, Target


@attrs.frozen(kw_only=True)
class LearnerTraits:
    """What a learner declares. The host acts on it, and `lacunar check` tests it.

    Parameters
    ----------
    categories : bool
        It takes categorical columns as codes. Otherwise the host encodes them as numbers.
    holes : bool
        It takes holes as they are, and so serves the strategy `native`.
    split_handlers : bool
        It grows trees with any split handler, which `fit` gets as the keyword `handler`.
    roles : collection of str
        The `Table.roles` that it honours. A table with any other is refused.
    effort : float
        Roughly how long it takes, beside a linear model's 1. Among equally good strategies, the
        one of least effort is recommended.
    """

    categories: bool = False
    holes: bool = False
    split_handlers: bool = False
    roles: frozenset[str] = attrs.field(default=frozenset(), converter=as_roles)
    effort: float = 5


class FittedLearner(Protocol):
    """What `Learner.fit` returns.

    It may have an attribute `held_out`: each training row's prediction from a fit that did not
    see the row, or NaN. `blend` weights its learners by those.
    """

    def predict(self, table: Table) -> Floats:
        """A number for each row, or its probability of each of the target's classes.

        Parameters
        ----------
        table : Table
            New rows, in the columns of the fit.
        """


class Learner(Strategy, abc.ABC):
    """Predicts a target.

    The host guarantees that the target is known in every row and varies, and that every column
    has a value. A class may have no rows, and a column may be constant.
    """

    __slots__ = ()
    kind: ClassVar[str] = "learner"
    namespace: ClassVar[str] = "learner"

    @property
    def traits(self) -> LearnerTraits:
        """Override with a class attribute, or a property if it depends on the settings."""
        return LearnerTraits()

    def check(self, target: Target) -> None:
        """Raise a `LacunarError`, before any work, if it cannot learn this target.

        Parameters
        ----------
        target : Target
            The whole column, before any folds are cut.
        """
        return

    @abc.abstractmethod
    def fit(self, table: Table, target: Target, rng: np.random.Generator) -> FittedLearner:
        """Learn to predict.

        Parameters
        ----------
        table : Table
            The training rows.
        target : Target
            Their class codes or numbers.
        rng : numpy.random.Generator
            The source of all randomness.
        """
