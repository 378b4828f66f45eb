"""The `fractional` split handler."""

from typing import ClassVar

import attrs

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.strategies import SplitHandler
from lacunar.trees import HandlerTraits, Holes, Stored


@attrs.frozen
class Fractional(SplitHandler):
    """A row with a hole goes down both branches, by weight (C4.5).

    A split's gain is that of the observed rows, scaled by their share of the node. A row with a
    hole is divided as the observed rows are, in training and in prediction, which assumes that
    holes fall at random. Quinlan (1993), C4.5: Programs for Machine Learning, chapter 3.
    """

    name: ClassVar[str] = "fractional"
    traits = HandlerTraits(reads_rows=False)

    def route(self, stored: Stored, holes: Holes) -> Floats:
        return holes.shares

    def reason(self, stored: Stored, holes: Holes) -> str:
        return "divided as the training rows were"


@hookimpl
def lacunar_split_handlers() -> list[type[SplitHandler]]:
    return [Fractional]
