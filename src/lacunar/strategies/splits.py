"""What a split handler is handed, and what it may keep."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints
from lacunar.storage import storable
from lacunar.tables import Table, Target

Sides = NDArray[np.int8]
"""`LEFT`, `RIGHT`, or 0 for neither."""
Positions = NDArray[np.int32]
Stored = Mapping[str, Any]
"""Named arrays, or `Ragged` lists, with one entry for each split along the first axis."""

LEFT, RIGHT = -1, 1
_WHOLE_WEIGHTS = np.array([[0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]])


def weights_of(sides: NDArray[np.integer]) -> Floats:
    """Weights that send each row whole to its side.

    Parameters
    ----------
    sides : array
        `LEFT`, `RIGHT`, or 0 to stop at the node.
    """
    return _WHOLE_WEIGHTS.take(sides, axis=0)


@storable("ragged")
@attrs.frozen(eq=False)
class Ragged:
    """Lists of unequal length: list `i` is `items[starts[i] : starts[i + 1]]`.

    Parameters
    ----------
    starts : array of int
        Where each list starts, and then where the last ends.
    items : array
        All the lists, end to end.
    """

    starts: Ints
    items: NDArray[Any]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, i: int) -> NDArray[Any]:
        return self.items[self.starts[i] : self.starts[i + 1]]

    def take(self, chosen: Ints, axis: int = 0) -> "Ragged":
        """The chosen lists, as `ndarray.take` gives the chosen rows.

        Parameters
        ----------
        chosen : array of int
            Their positions.
        axis : int
            Always 0.
        """
        starts = np.zeros(len(chosen) + 1, np.int64)
        if not len(self.items):
            return Ragged(starts, self.items)
        lengths = self.starts[chosen + 1] - self.starts[chosen]
        np.cumsum(lengths, out=starts[1:])
        shifts = np.repeat(self.starts[chosen] - starts[:-1], lengths)
        return Ragged(starts, self.items[np.arange(len(shifts)) + shifts])

    @staticmethod
    def joined(parts: Sequence["Ragged"]) -> "Ragged":
        starts, offset = [parts[0].starts[:1]], 0
        for part in parts:
            starts.append(part.starts[1:] + offset if offset else part.starts[1:])
            offset += len(part.items)
        return Ragged(np.concatenate(starts), np.concatenate([part.items for part in parts]))


class Split(NamedTuple):
    """One chosen split, with the training rows at its node."""

    column: int
    rows: Positions
    """Positions in the level's `table`."""
    weights: Floats
    sides: Sides
    """Where the split sends each row; 0 for a row with a hole."""


@attrs.define(eq=False)
class Level:
    """The splits just chosen at one depth. Iterate over it to get them one `Split` at a time.

    The arrays serve handlers that work on all splits at once. A *case* is a training row, or a
    fraction of one, at a node. They are valid only during `learn`.

    Attributes
    ----------
    table : Table
        The training rows.
    target : Target
        Their target.
    unordered : array of bool
        (columns,) Whether a column is split by subsets.
    columns : array of int
        (splits,) The column that each split asks about.
    placed : array
        (splits,) Where the holes scored best; 0 without holes or without `places_holes`.
    sent : array
        (splits, 2) The weight of the cases that the split itself sends left and right.
    ranges : array of int
        (splits, 2) Each split's first case, and the one after its last.
    rows : array
        (cases,) Positions in `table`.
    sides : array
        (cases,) Where each case is sent; 0 for a hole.
    unequal_weights : array
        (cases,) Or empty if every case weighs one.
    order : array
        `order[j, a:b]`, with `a, b = spans[split, j]`, lists the split's cases that have column
        `j`, by rising value. An entry is twice the case, plus one if the value has just risen. The
        entry at `b` is odd.
    spans : array of int
        (splits, columns, 2) See `order`.
    """

    table: Table
    target: Target
    unordered: Bools
    columns: Ints
    placed: Sides
    sent: Floats
    ranges: Ints
    rows: Positions
    sides: Sides
    unequal_weights: Floats
    order: Positions
    spans: Ints

    @property
    def weights(self) -> Floats:
        """(cases,) The row's case weight times the fraction of the row that is here."""
        return self.unequal_weights if len(self.unequal_weights) else np.ones(len(self.rows))

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Split]:
        weights = self.weights
        for column, (a, b) in zip(self.columns.tolist(), self.ranges.tolist(), strict=True):
            yield Split(column, self.rows[a:b], weights[a:b], self.sides[a:b])


@attrs.define(eq=False)
class Holes:
    """Rows that a split cannot place: its column is missing, or has a level new to the node.

    Attributes
    ----------
    table : Table
        The rows being grown on, or predicted.
    rows : array of int
        Positions in `table`. A row may be here more than once, at different splits.
    splits : array of int
        For each row, the position of its split in the stored arrays.
    sent : array
        (splits, 2) The training weight known to go left and right. While the tree grows, that is
        the weight of the observed rows; afterwards it includes the rows that the handler sent.
    """

    table: Table
    rows: Ints
    splits: Ints
    sent: Floats

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def values(self) -> Floats:
        """(rows, columns) The rows themselves."""
        return self.table.values[self.rows]

    @property
    def shares(self) -> Floats:
        """(rows, 2) The shares of training weight that go left and right at each row's split."""
        sent = self.sent.take(self.splits, axis=0)
        shares: Floats = sent / (sent[:, :1] + sent[:, 1:])
        return shares

    @property
    def majority(self) -> Ints:
        """(rows,) The heavier side of each row's split; `RIGHT` where they are equal."""
        sent = self.sent.take(self.splits, axis=0)
        return np.where(sent[:, 0] > sent[:, 1], LEFT, RIGHT)
