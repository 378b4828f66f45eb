"""From scores to risks, and from risks to holes."""

import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.strategies import HoleRequest


def towards_tail(score: Floats, request: HoleRequest) -> Floats:
    """The score, turned so that it is highest in the risky tail."""
    return {"high": score, "low": -score, "both": np.abs(score)}[request.tail]


def logistic_risk(score: Floats, request: HoleRequest, rng: np.random.Generator) -> Floats:
    return request.strength * towards_tail(score, request) + rng.logistic(size=len(score))


def riskiest(risk: Floats, rate: float, rounding: float) -> Bools:
    """The share `rate` of them. A uniform `rounding` makes that exact on average."""
    count = int(rate * len(risk) + rounding)
    hidden = np.zeros(len(risk), dtype=bool)
    if count:
        hidden[np.argpartition(risk, -count)[-count:]] = True
    return hidden
