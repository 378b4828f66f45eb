"""What every comparison needs beside its strategies: doing nothing, and knowing everything."""

import abc
from typing import ClassVar

import attrs
import numpy as np

from lacunar.errors import DataError
from lacunar.strategies.base import Strategy
from lacunar.strategies.evaluator import Sample


class Baseline(Strategy, abc.ABC):
    """A yardstick that is named like a strategy. An evaluator lists those that it `takes`."""

    __slots__ = ()
    kind: ClassVar[str] = "baseline"
    attainable: ClassVar[bool] = True
    """A user could do the same, so it may win."""

    @abc.abstractmethod
    def rows(self, data: Sample) -> Sample:
        """What to fit on, with no imputation.

        Parameters
        ----------
        data : Sample
            The training rows.
        """


@attrs.frozen
class CompleteCases(Baseline):
    """Only the rows that have no hole. A column with no value at all is not counted."""

    name: ClassVar[str] = "complete-cases"

    def rows(self, data: Sample) -> Sample:
        holes = data.table.holes
        complete = ~holes[:, ~holes.all(axis=0)].any(axis=1)
        if data.target:
            complete &= data.target.known
        if not complete.any():
            raise DataError("No row is complete, so there is nothing to fit on.")
        return data.take(np.flatnonzero(complete))


@attrs.frozen
class Native(Baseline):
    """The table as it is, for a learner that takes holes itself: by default, boosting."""

    name: ClassVar[str] = "native"

    def rows(self, data: Sample) -> Sample:
        return data


@attrs.frozen
class BeforeAmputation(Baseline):
    """The table before the study made its holes: what a perfect imputer would restore."""

    name: ClassVar[str] = "before-amputation"
    attainable: ClassVar[bool] = False

    def rows(self, data: Sample) -> Sample:
        return attrs.evolve(data, table=data.before)


@attrs.frozen
class BaseRate(Baseline):
    """No predictor at all: the classes' shares, or the mean."""

    name: ClassVar[str] = "base-rate"

    def rows(self, data: Sample) -> Sample:
        return data


BASELINES = {cls.name: cls for cls in (CompleteCases, Native, BeforeAmputation, BaseRate)}
