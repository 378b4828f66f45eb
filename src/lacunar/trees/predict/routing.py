"""Every call to a split handler, and the checks on what it returns."""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import PluginError
from lacunar.strategies import SplitHandler, blaming
from lacunar.strategies.split_handler import HandlerTraits
from lacunar.strategies.splits import Holes, Level, Ragged, Stored, weights_of
from lacunar.trees.predict.kernels import copy_weights


@attrs.frozen
class Plain(SplitHandler):
    """The handler of a tree that was given none."""

    name: ClassVar[str] = ""
    traits = HandlerTraits(reads_rows=False)

    def route(self, stored: Stored, holes: Holes) -> Floats:
        return weights_of(holes.majority)

    def reason(self, stored: Stored, holes: Holes) -> str:
        return "majority"


class BrokenWeights(PluginError):
    """A handler's weights are of the wrong shape, negative, or do not sum to one."""


class Router:
    """A handler behind its guards. `record`, if given, receives its weights unchecked."""

    def __init__(self, handler: SplitHandler, record: list[Any] | None = None) -> None:
        self.handler, self._record = handler, record
        self._scores = type(handler).score is not SplitHandler.score
        self.learns = type(handler).learn is not SplitHandler.learn

    def score(self, gain: Floats, observed: Floats) -> Floats:
        if not self._scores:
            return gain
        with blaming(self.handler):
            score = np.array(self.handler.score(gain.copy(), observed), np.float64, order="C")
        if score.shape != gain.shape or np.isnan(score[gain > 0]).any():
            raise PluginError(self._fault(f"scores that are NaN or not of shape {gain.shape}"))
        return score

    def learn(self, level: Level) -> Stored:
        with blaming(self.handler):
            stored = {
                name: kept if isinstance(kept, Ragged) else np.array(kept)
                for name, kept in self.handler.learn(level).items()
            }
            wrong = [name for name, kept in stored.items() if len(kept) != len(level)]
        if wrong:
            raise PluginError(self._fault(f"{wrong[0]!r} without one entry for each split"))
        return stored

    def joined(self, levels: Sequence[Stored]) -> Stored:
        """What was stored level by level, as one entry for each split of the trees."""
        try:
            return {
                name: (Ragged.joined if isinstance(first, Ragged) else np.concatenate)(
                    [level[name] for level in levels]
                )
                for name, first in (levels[0].items() if levels else ())
            }
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            fault = f"arrays whose names or shapes change between levels ({error})"
            raise PluginError(self._fault(fault)) from error

    def route(self, stored: Stored, holes: Holes) -> tuple[Floats, int]:
        """The weights left, right and stopping, with a spare last row, and how many rows are
        divided."""
        n = len(holes)
        routed = np.zeros((n + 1, 3))
        if not n:
            return routed, 0
        with blaming(self.handler):
            weights = np.ascontiguousarray(self.handler.route(stored, holes), np.float64)
        if self._record is not None:
            self._record.append(weights.copy())
        if weights.shape not in ((n, 2), (n, 3)):
            raise BrokenWeights(self._fault(f"weights of shape {weights.shape}, not {(n, 2)}"))
        n_divided = copy_weights(weights, routed)
        if n_divided < 0:
            fault = f"the weights {weights[-1 - n_divided].tolist()} for a row"
            raise BrokenWeights(self._fault(fault) + " They must be non-negative and sum to one.")
        return routed, n_divided

    def _fault(self, returned: str) -> str:
        return f"The split handler {self.handler.name!r} returned {returned}."
