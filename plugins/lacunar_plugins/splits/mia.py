"""The `mia` split handler."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.strategies import SplitHandler
from lacunar.tables import Column
from lacunar.trees import LEFT, HandlerTraits, Holes, Level, Stored, weights_of


@attrs.frozen
class MissingInAttribute(SplitHandler):
    """Holes go left, go right or are split from the rest, whichever scores best.

    It learns from where the holes are, so it assumes that they will arise in new rows as they did
    in training. At a split that saw no hole, one follows the larger branch. Twala, Jones and Hand
    (2008), Good methods for coping with missing data in decision trees.
    """

    name: ClassVar[str] = "mia"
    traits = HandlerTraits(places_holes=True, reads_rows=False, routes_plainly=True)

    def learn(self, level: Level) -> Stored:
        return {"side": level.placed}

    def route(self, stored: Stored, holes: Holes) -> Floats:
        side = stored["side"][holes.splits]
        return weights_of(side if side.all() else np.where(side, side, holes.majority))

    def remarks(self, stored: Stored, split: int, columns: Sequence[Column]) -> list[str]:
        side = stored["side"][split]
        return [f"holes go {'left' if side == LEFT else 'right'}"] if side else []

    def reason(self, stored: Stored, holes: Holes) -> str:
        return "as the training holes went" if stored["side"][holes.splits[0]] else "majority"


@hookimpl
def lacunar_split_handlers() -> list[type[SplitHandler]]:
    return [MissingInAttribute]
