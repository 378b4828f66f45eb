"""The arrays that the kernels read and write. `p` counts the normal columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats, Ints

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
