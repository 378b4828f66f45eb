"""Kernels that take rows down a grown tree."""

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.compiling import kernel
from lacunar.strategies.splits import Positions
from lacunar.trees.workspace import index

_BLOCK = 256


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
    onward: Ints,
    starts: Ints,
    items: Positions,
    pieces: Ints,
    moving: Ints,
    stuck: Ints,
) -> int:
    """Move the `moving` pieces to a leaf, or to a split that cannot place them.

    `pieces` holds rows and nodes. The stuck pieces, their rows and their splits go in `stuck`,
    whose fourth row is work space; their number is returned. A block of pieces takes each step
    together and without branching, so that the processor overlaps their waits for memory.
    """
    n_stuck = 0
    for start in range(0, len(moving), _BLOCK):
        n, end = 0, min(start + _BLOCK, len(moving))
        for i in range(index(start), index(end)):
            piece = stuck[3, index(n)] = moving[i]
            node = pieces[1, index(piece)]
            at = split_of[index(node)]
            pieces[1, index(piece)] = at if at >= 0 else ~node
            n += at >= 0
        while n:
            n, n_before = 0, n
            for i in range(index(n_before)):
                piece = stuck[3, index(n)] = stuck[3, i]
                split = index(pieces[1, index(piece)])
                x = values[index(column[split]), index(pieces[0, index(piece)])]
                way = (x >= threshold[split]) + 2 * (x != x)
                if threshold[split] != threshold[split] and x == x:
                    low, size = starts[split], starts[split + index(1)] - starts[split]
                    while size > 1:
                        low += (size >> 1) * (items[index(low + (size >> 1))] >> 1 <= np.int64(x))
                        size -= size >> 1
                    way = items[index(low)] & 1 if items[index(low)] >> 1 == np.int64(x) else 2
                at = pieces[1, index(piece)] = onward[split, index(way)]
                n += at >= 0
        for i in range(index(start), index(end)):
            piece = stuck[0, index(n_stuck)] = moving[i]
            node = pieces[1, index(piece)] = ~pieces[1, index(piece)]
            at = stuck[2, index(n_stuck)] = split_of[index(node)]
            stuck[1, index(n_stuck)] = pieces[0, index(piece)]
            n_stuck += at >= 0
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
            out[index(rows[i]), k] += weight[i] * value[index(nodes[i]), k]
