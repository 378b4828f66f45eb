"""The one loop of the EM algorithm (Dempster, Laird and Rubin 1977). Each model brings its step."""

import math
from collections.abc import Callable
from typing import Generic, TypeVar

import attrs
import numpy as np

from lacunar.arrays import Floats

__all__ = ["EmResult", "run_em"]

Model = TypeVar("Model")


@attrs.frozen(eq=False)
class EmResult(Generic[Model]):
    """Where EM stopped.

    Attributes
    ----------
    model : object
        What the last step returned.
    iterations : int
        How many steps were taken.
    change : float
        The largest move of a parameter in the last step.
    converged : bool
        Whether that was within the tolerance.
    rate : float
        By how much the steps shrank at the end: the largest fraction of missing information.
    """

    model: Model
    iterations: int
    change: float
    converged: bool
    rate: float


def run_em(
    step: Callable[[Model], Model],
    start: Model,
    parameters: Callable[[Model], Floats],
    tolerance: float,
    max_iterations: int,
) -> EmResult[Model]:
    """Repeat a step until no parameter moves by more than the tolerance.

    Parameters
    ----------
    step : callable
        One E-step and M-step, from a model to the next.
    start : object
        The first model.
    parameters : callable
        A model's parameters as one vector, on comparable scales.
    tolerance : float
        The largest move that counts as standing still.
    max_iterations : int
        When to stop regardless.
    """
    model, before = start, parameters(start)
    iteration, change, length, rate = 0, math.inf, math.inf, 0.0
    while iteration < max_iterations and change > tolerance:
        model, iteration = step(model), iteration + 1
        move = (after := parameters(model)) - before
        before, last, length = after, length, math.sqrt(move @ move)
        change, rate = float(np.abs(move).max()), length / last
    return EmResult(model, iteration, change, change <= tolerance, rate)
