"""The bound on how far divided rows may multiply while a tree grows."""

import numpy as np

from lacunar.arrays import Floats, Ints

SPARE_CASES = 1 << 15


def most_cases(n_rows: int) -> int:
    """How many rows and fractions of rows one level of one tree may hold."""
    return n_rows + n_rows // 2 + SPARE_CASES


def keep_within_room(routed: Floats, fraction: Floats, tree: Ints, room: Ints) -> int:
    """Where a tree has no `room` to divide every case, send its lightest ones whole instead.

    They go left and right in turn, in the proportions asked for, so that no weight is lost and
    each side gets its share of them. `routed` is changed in place; returns how many were changed.
    """
    divided = (routed[:, 0] > 0) & (routed[:, 1] > 0)
    excess = np.bincount(tree[divided], minlength=len(room)) - room
    n_changed = 0
    for crowded in np.flatnonzero(excess > 0):
        cases = np.flatnonzero(divided & (tree == crowded))
        if excess[crowded] < len(cases):
            cases = np.sort(
                cases[np.argpartition(fraction[cases], excess[crowded])[: excess[crowded]]]
            )
        going = routed[cases, 0] + routed[cases, 1]
        left = np.diff(np.floor(np.cumsum(routed[cases, 0] / going) + 0.5), prepend=0.0) > 0
        routed[cases, 0], routed[cases, 1] = going * left, going * ~left
        n_changed += len(cases)
    return n_changed
