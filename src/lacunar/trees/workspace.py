"""The arrays that the grower's kernels share.

A *case* is a training row, or a fraction of one, at a node. Cases are renumbered at every level
so that a node's are adjacent, which keeps the kernels' reads close together.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints
from lacunar.strategies.splits import Positions, Sides

Labels = NDArray[np.uint16]
# An unsigned index spares a kernel the test for a negative one.
index: Any = np.uint64


class Sorted(NamedTuple):
    """Each node's observed cases by rising value, column by column, as in `Level.order`.
    An odd entry follows each list. A node that may not be split has empty lists."""

    order: Positions  # (columns, room)
    spans: Ints  # (nodes, columns, 2)


class Cases(NamedTuple):
    """What the searches read about each case. An array that is not needed is empty."""

    rows: Positions
    fraction: Floats  # How much of the row is here. Empty, with `mass`, if every case weighs one.
    mass: Floats  # The fraction times the case weight and the prior.
    label: Labels  # The class, where impurity needs a sum for each class.
    amount: Floats  # Otherwise (axes, cases): the mass times the target's place on each axis.


class NodeTotals(NamedTuple):
    """A level's nodes."""

    totals: Floats  # (nodes, width), indexed by COUNT, MASS and SUMS
    value: Floats  # (nodes, classes) shares, or (nodes, 1) means
    risk: Floats
    tolerance: Floats  # Gains closer than this are tied, and the first is taken.
    is_open: Bools  # Whether a split is allowed, and could pay for itself.


class Criteria(NamedTuple):
    min_split: float
    min_leaf: float
    is_classes: bool
    entropy: bool
    places_holes: bool


class Candidates(NamedTuple):
    """The best split of each node in each column: all (nodes, columns)."""

    gain: Floats
    observed: Floats
    cut: Ints  # How many cases go left, or how many moves of a level lead to the subset.
    placed: Sides  # The holes' side, or 0.


class Splits(NamedTuple):
    """A level's chosen splits, with the fields of `Level` and `Nodes`."""

    column: Ints
    gain: Floats
    threshold: Floats
    placed: Sides
    forced: Sides
    sent: Floats
    ranges: Ints
    starts: Ints  # Of the subsets.


# A vector of totals holds the rows, the mass, and then the sums of amounts or each class's mass.
COUNT, MASS, SUMS = 0, 1, 2
# Sums of fractions are inexact, so a count this close to a limit meets it.
SLACK = 1e-7
# A side lighter than this share of its node is lost in the rounding of the other.
LIGHTEST = 1e-10
# Gains closer than this share of a node's impurity are tied.
TIED_GAINS = 1e-11
