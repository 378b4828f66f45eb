"""The arrays that the kernels read and write. `p` counts the normal columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints

# What to put into holes: expected values, normal draws, or draws with indicators made 0 or 1.
EXPECT, DRAW, FILL = 0, 1, 2


class Block(NamedTuple):
    """Some rows, sorted by their number of holes and then by pattern."""

    values: Floats
    """(rows, p), standardised. Holes hold their latest fills."""
    starts: Ints
    """Row `i` has holes in the columns `holes[starts[i]:starts[i + 1]]`."""
    holes: NDArray[np.uint16]
    cells: Ints
    """Each row's cell, with the latest draws for its missing categories."""
    unknown: Ints
    """Bit `c` is set where the row lacks cell column `c`."""

    @staticmethod
    def order_of(holes: Bools) -> Ints:
        """The order in which rows with these holes must stand."""
        # Whole numbers whose sum over a row's holes sorts by their count, then by pattern.
        weights = 2.0**40 + np.floor(2.0**27 * np.abs(np.sin(np.arange(holes.shape[1]) + 1.0)))
        return np.argsort(holes @ weights, kind="stable")

    @classmethod
    def of(cls, values: Floats, holes: Bools, cells: Ints, unknown: Ints) -> "Block":
        """From rows in that order. It takes `values` over, and puts zeros into their holes."""
        places, width = np.flatnonzero(holes), values.shape[1]
        values.put(places, 0.0)
        starts = places.searchsorted(np.arange(len(values) + 1) * width)
        return cls(values, starts, (places % max(width, 1)).astype(np.uint16), cells, unknown)


class Shape(NamedTuple):
    levels: Ints
    """The number of levels of each cell column. The first varies fastest from cell to cell."""
    groups: Ints
    """(p,): for an indicator, the position of its column's first one; for a number, -1."""
    shares: Floats
    """(p,): what was subtracted from each indicator."""
    odds: Floats
    """(p,): added to the log density where an indicator is 1. Only `FILL` reads it."""


class Law(NamedTuple):
    """The parameters in canonical form: log f(cell, x) = baseline + natural.x - x'Kx / 2."""

    baseline: Floats
    natural: Floats
    precision: Floats


class Totals(NamedTuple):
    """Sufficient statistics of the completed rows."""

    counts: Floats
    """(cells,)"""
    sums: Floats
    """(cells, p)"""
    products: Floats
    """(p, p)"""
    fills: Floats
    """(p + cell columns, 2): the sum and the sum of squares of the drawn fills."""

    @classmethod
    def zeros(cls, p: int, n_cells: int = 1, n_crossed: int = 0) -> "Totals":
        shapes = (n_cells,), (n_cells, p), (p, p), (p + n_crossed, 2)
        return cls(*(np.zeros(shape) for shape in shapes))
