"""The contract of every split handler. The types that it is handed are in `lacunar.trees`."""

import abc
from collections.abc import Sequence
from typing import ClassVar

import attrs

from lacunar.arrays import Floats, Ints
from lacunar.strategies.base import Strategy
from lacunar.strategies.splits import Holes, Level, Stored
from lacunar.tables import Column


@attrs.frozen(kw_only=True)
class HandlerTraits:
    """What a split handler declares. The grower acts on it.

    Parameters
    ----------
    places_holes : bool
        Candidates are scored with the holes on the left, on the right and on their own. Otherwise
        they are scored on the rows where their column is observed.
    reads_rows : bool
        `route` looks at a row's other values. Otherwise a tree may ask once for each split.
    skips_empty_rows : bool
        Training rows in which every predictor is missing are left out.
    routes_plainly : bool
        A hole goes whole to the side on which it was placed, or else to the heavier side, and
        splits are scored as usual. Forests and boosting then need not ask, and use binned cuts.
    """

    places_holes: bool = False
    reads_rows: bool = True
    skips_empty_rows: bool = False
    routes_plainly: bool = False


class SplitHandler(Strategy, abc.ABC):
    """Decides what a tree does about holes. Only `route` is required.

    The grower works a level at a time, on several trees at once, and perhaps from several
    threads. So a handler keeps no state, draws nothing at random and treats each split alone.
    """

    __slots__ = ()
    kind: ClassVar[str] = "split handler"

    @property
    def traits(self) -> HandlerTraits:
        """Override with a class attribute, or a property if it depends on the settings."""
        return HandlerTraits()

    def score(self, gain: Floats, observed: Floats) -> Floats:
        """Score each column's best split. A node takes the highest, if that is above zero.

        Parameters
        ----------
        gain : array
            Nodes by columns: the fall in impurity, summed over the rows that were scored. So it
            already shrinks with `observed`.
        observed : array
            Nodes by columns: the column's observed share.
        """
        return gain

    def learn(self, level: Level) -> Stored:
        """What to keep about the chosen splits: named arrays, each with one entry a split.

        Parameters
        ----------
        level : Level
            The splits just chosen at one depth.
        """
        return {}

    @abc.abstractmethod
    def route(self, stored: Stored, holes: Holes) -> Floats:
        """The weights with which rows go left and right, in training and in prediction.

        Return (rows, 2), non-negative and summing to one in each row. A third column, if there is
        one, is the weight that stops at the node and takes the node's own prediction.

        Parameters
        ----------
        stored : Stored
            What `learn` returned, for all the tree's splits.
        holes : Holes
            The rows to place.
        """

    def credit(self, stored: Stored) -> tuple[Ints, Floats] | None:
        """Other columns that share in each split's importance, and their shares: (splits, k).

        Parameters
        ----------
        stored : Stored
            What `learn` returned, for all the tree's splits.
        """
        return None

    def remarks(self, stored: Stored, split: int, columns: Sequence[Column]) -> list[str]:
        """Lines to print under one split.

        Parameters
        ----------
        stored : Stored
            What `learn` returned, for all the tree's splits.
        split : int
            Its position in those arrays.
        columns : sequence of Column
            The tree's predictors.
        """
        return []

    def reason(self, stored: Stored, holes: Holes) -> str:
        """A few words on what decided a row's way.

        Parameters
        ----------
        stored : Stored
            What `learn` returned, for all the tree's splits.
        holes : Holes
            That one row.
        """
        return self.name
