"""Metrics for predicted numbers, which also score numeric fills."""

from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.strategies import Scorer


@attrs.frozen
class Rmse(Scorer):
    """The root of the mean squared error. On fills, it rewards shrinking to the centre."""

    name: ClassVar[str] = "rmse"
    judges = ("numbers",)

    def score(self, truth: Floats, predicted: Floats) -> Any:
        squares = (predicted - truth) ** 2
        rmse = np.sqrt(squares.mean())
        # The root's tangent at the mean square gives each row's part in it.
        return (squares / rmse + rmse) / 2 if rmse else squares


@attrs.frozen
class Mae(Scorer):
    """The mean absolute error."""

    name: ClassVar[str] = "mae"
    judges = ("numbers",)

    def score(self, truth: Floats, predicted: Floats) -> Any:
        return np.abs(predicted - truth)


@hookimpl
def lacunar_metrics() -> list[type[Scorer]]:
    return [Rmse, Mae]
