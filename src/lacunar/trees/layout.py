"""The arrays that the grower's kernels share.

A *case* is a training row, or a fraction of one, at a node. Cases are renumbered at every level
so that a node's are adjacent, which keeps the kernels' reads close together.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats, Ints
from lacunar.trees.contract import Positions


class Sorted(NamedTuple):
    """Each node's observed cases by rising value, column by column, as in `Level.order`."""

    order: Positions  # (columns, room)
    spans: Ints  # (nodes, columns, 2)


class Cases(NamedTuple):
    """What the searches read about each case. An array that is not needed is empty."""

    rows: Positions
    fraction: Floats  # How much of the row is here. Empty, with `mass`, if every case weighs one.
    mass: Floats  # The fraction times the case weight and the prior.
    label: NDArray[np.uint16]  # The class, where impurity needs a sum for each class.
    amount: Floats  # Otherwise, the mass times the target's distance from the node's mean.


class Criteria(NamedTuple):
    min_leaf: float
    entropy: bool
    places_holes: bool


class Choices(NamedTuple):
    """The two passes of a search. The first, with every column `ANY`, finds each column's best
    gain. The second finds the first split in the chosen column whose gain reaches `wanted`."""

    column: Ints  # (nodes,)
    wanted: Floats  # (nodes,)
    gain: Floats  # (nodes, columns), filled by the first pass
    observed: Floats  # (nodes, columns), likewise
    cut: Ints  # (nodes,) The first position in `order` that goes right; from the second pass.
    placed: NDArray[np.int8]  # (nodes,) The holes' side, likewise.


ANY = -1
# A vector of totals holds the rows, the mass, and then the sum of amounts or each class's mass.
COUNT, MASS, SUMS = 0, 1, 2
# Sums of fractions are inexact, so a count this close to a limit meets it.
SLACK = 1e-7
# A side lighter than this share of its node is lost in the rounding of the other.
LIGHTEST = 1e-10
# Class shares this close are tied.
TIED_SHARES = 1e-9
