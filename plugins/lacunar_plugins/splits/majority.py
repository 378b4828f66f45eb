"""The `majority` split handler."""

from typing import ClassVar

import attrs

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.strategies import SplitHandler
from lacunar.trees import HandlerTraits, Holes, Stored, weights_of


@attrs.frozen
class Majority(SplitHandler):
    """A row with a hole follows the larger branch: the baseline.

    Splits are scored on the rows where their column is observed. It assumes that neither a hole
    nor the rest of its row says anything about the missing value.
    """

    name: ClassVar[str] = "majority"
    traits = HandlerTraits(reads_rows=False, routes_plainly=True)

    def route(self, stored: Stored, holes: Holes) -> Floats:
        return weights_of(holes.majority)


@hookimpl
def lacunar_split_handlers() -> list[type[SplitHandler]]:
    return [Majority]
