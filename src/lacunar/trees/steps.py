"""Kernels that take rows down a grown tree."""

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.compiling import kernel
from lacunar.trees.contract import Positions, Sides

_index = np.uint64


@kernel
def copy_weights(weights: Floats, routed: Floats) -> int:
    """Return how many rows are not sent whole, or `-1 - i` if row `i` breaks the contract."""
    n_divided = 0
    for i in range(len(weights)):
        left, right = weights[i, 0], weights[i, 1]
        stop = weights[i, 2] if weights.shape[1] == 3 else 0.0
        total = left + right + stop
        if not ((left >= 0) & (right >= 0) & (stop >= 0) & (abs(total - 1) < 1e-6)):
            return -1 - i
        routed[i, 0], routed[i, 1], routed[i, 2] = left / total, right / total, stop / total
        n_divided += (left > 0) + (right > 0) + (stop > 0) > 1
    return n_divided


@kernel
def advance(
    values: Floats,
    split_of: Ints,
    column: Ints,
    threshold: Floats,
    forced: Sides,
    starts: Ints,
    items: Positions,
    pieces: Ints,
    moving: Ints,
    stuck: Ints,
) -> int:
    """Move the `moving` pieces to a leaf, or to a split that cannot place them.

    `pieces` holds rows and nodes. The stuck pieces, their rows and their splits go in `stuck`;
    their number is returned. All pieces take a step together and without branching, so that the
    processor overlaps their waits for memory.
    """
    n_roots, n, n_stuck = len(split_of) - 2 * len(column), 0, 0
    for piece in moving:
        moving[_index(n)] = piece
        n += split_of[_index(pieces[1, _index(piece)])] >= 0
    while n:
        n, n_before = 0, n
        for i in range(n_before):
            piece = moving[_index(i)]
            row, node = pieces[0, _index(piece)], pieces[1, _index(piece)]
            split = _index(split_of[_index(node)])
            x, cut = values[_index(column[split]), _index(row)], threshold[split]
            side = np.int64(x >= cut) - np.int64(x < cut)
            if cut != cut and x == x:
                low, high, level = starts[split], starts[split + _index(1)] - 1, np.int64(x)
                while low < high:
                    middle = (low + high) >> 1
                    below = items[_index(middle)] >> 1 < level
                    low, high = middle + 1 if below else low, high if below else middle
                side = (items[low] >> 1 == level) * (2 * (items[low] & 1) - 1)
            side += (side == 0) * forced[split]
            node += (side != 0) * (n_roots + 2 * np.int64(split) + (side > 0) - node)
            pieces[1, _index(piece)] = node
            moving[_index(n)] = stuck[0, _index(n_stuck)] = piece
            n += (side != 0) & (split_of[_index(node)] >= 0)
            n_stuck += side == 0
    for i in range(n_stuck):
        stuck[1, i], stuck[2, i] = pieces[0, stuck[0, i]], split_of[pieces[1, stuck[0, i]]]
    return n_stuck


@kernel
def branch(
    stuck: Ints, routed: Floats, n_roots: int, pieces: Ints, weight: Floats, n: int, moving: Ints
) -> tuple[int, int]:
    """Send stuck pieces on by their `routed` weights, adding to the `n` pieces where one is
    divided. Return the numbers of pieces and of those listed in `moving`."""
    n_moving = 0
    for i in range(len(routed) - 1):
        piece, child = stuck[0, i], n_roots + 2 * stuck[2, i]
        if routed[i, 0] * routed[i, 1] + routed[i, 2] == 0:
            pieces[1, piece] = child + (routed[i, 1] > 0)
            moving[n_moving] = piece
            n_moving += 1
            continue
        node, whole, at = pieces[1, piece], weight[piece], piece
        for way in range(3):
            if routed[i, way] > 0:
                if at < 0:
                    at, n = n, n + 1
                pieces[0, at], pieces[1, at] = stuck[1, i], child + way if way < 2 else node
                weight[at] = whole * routed[i, way]
                moving[n_moving] = at
                n_moving += way < 2
                at = -1
    return n, n_moving


@kernel
def add_values(rows: Ints, nodes: Ints, weight: Floats, value: Floats, out: Floats) -> None:
    for i in range(len(rows)):
        for k in range(value.shape[1]):
            out[_index(rows[i]), k] += weight[i] * value[_index(nodes[i]), k]
