"""Compiled loops that grow and descend histogram trees.

A node's rows fall into at most 64 slots for each term: single bins where their range is narrow,
otherwise runs of two or four. One 64-bit mask lists the slots in use, so a small node costs
little however many bins there are.
"""

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats, Ints
from lacunar.compiling import inline_kernel, kernel

Singles = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Nodes = NDArray[np.int32]

_SLOTS = 64
_ONE = np.uint64(1)
# Multiplying a single bit by a de Bruijn number leaves a distinct pattern in the top six bits.
_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)
_BIT_AT = np.argsort([(int(_DE_BRUIJN) << bit) % 2**64 >> 58 for bit in range(64)]).astype(np.uint8)


@kernel
def binned(x: Singles, edges: Singles) -> Bytes:
    """For each cell of `x` (terms, rows), how many of its term's 255 edges lie below it."""
    bins = np.empty(x.shape, np.uint8)
    for t in range(len(x)):
        for i in range(x.shape[1]):
            below = 0
            for power in range(7, -1, -1):
                below += (edges[t, np.uint8(below + (1 << power) - 1)] < x[t, i]) << power
            bins[t, i] = below
    return bins


@inline_kernel
def _lowest(mask: np.uint64) -> int:
    return _BIT_AT[((mask & (~mask + _ONE)) * _DE_BRUIJN) >> np.uint64(58)]  # type: ignore[no-any-return]


@inline_kernel
def _scan_numbers(
    slots: Bytes, n: int, y: Floats, weights: Floats, sums: Floats, total: float, mass: float,
    min_leaf: int,
) -> tuple[float, int, int]:  # fmt: skip
    """The best sum of squared sums over masses, and the slots on either side of that cut.

    `sums` (slots, 3) is zero before and after.
    """
    mask = np.uint64(0)
    for i in range(n):
        slot = slots[i]
        mask |= _ONE << slot
        sums[slot, 0] += y[i] * weights[i]
        sums[slot, 1] += weights[i]
        sums[slot, 2] += 1.0
    best, before, after = 0.0, 0, 0
    left, left_mass, count = 0.0, 0.0, 0.0
    while mask:
        slot = _lowest(mask)
        mask &= mask - _ONE
        left, left_mass, count = (
            left + sums[slot, 0],
            left_mass + sums[slot, 1],
            count + sums[slot, 2],
        )
        sums[slot, 0] = sums[slot, 1] = sums[slot, 2] = 0.0
        gain = (left * mass - total * left_mass) ** 2 / (left_mass * (mass - left_mass))
        if (gain > best) & (count >= min_leaf) & (n - count >= min_leaf):
            best, before, after = gain, int(slot), int(_lowest(mask))
    return best, before, after


@inline_kernel
def _scan_classes(
    slots: Bytes, n: int, y: Floats, weights: Floats, totals: Floats, lefts: Floats, links: Ints,
    squares: float, mass: float, min_leaf: int,
) -> tuple[float, int, int]:  # fmt: skip
    """The best Gini gain and its slots, at a cost that does not grow with the classes.

    `links` chains the rows of each slot, after one head for each slot.
    """
    mask = np.uint64(0)
    for i in range(n):
        slot = slots[i]
        links[_SLOTS + i] = links[slot] if mask >> slot & _ONE else -1
        links[slot] = i
        mask |= _ONE << slot
        lefts[np.uint32(y[i])] = 0.0
    best, before, after = 0.0, 0, 0
    left_squares, right_squares, left_mass, count = 0.0, squares, 0.0, 0
    while mask:
        slot = _lowest(mask)
        mask &= mask - _ONE
        i = links[slot]
        while i >= 0:
            label, weight = np.uint32(y[i]), weights[i]
            left_squares += weight * (2 * lefts[label] + weight)
            right_squares -= weight * (2 * (totals[label] - lefts[label]) - weight)
            lefts[label] += weight
            left_mass, count, i = left_mass + weight, count + 1, links[_SLOTS + i]
        gain = left_squares / left_mass + right_squares / (mass - left_mass) - squares / mass
        if (gain > best) & (count >= min_leaf) & (n - count >= min_leaf):
            best, before, after = gain, int(slot), int(_lowest(mask))
    return best, before, after


@inline_kernel
def _slot(bins: Bytes, term: int, rows: NDArray[np.uint32], slots: Bytes) -> tuple[int, int]:
    """Put each row's slot in `slots`. Return the first bin, and log2 of the bins in a slot,
    which is -1 if the rows all share a bin.
    """
    low, high = 255, 0
    for i in range(len(rows)):
        slots[i] = each = bins[term, rows[i]]
        low, high = min(low, each), max(high, each)
    shift = (high - low >= _SLOTS) + (high - low >= 2 * _SLOTS)
    for i in range(len(rows)):
        slots[i] = (slots[i] - low) >> shift
    return low, shift if high > low else -1


@kernel
def grow(
    bins: Bytes, edges: Singles, outcome: Floats, n_classes: int, counts: Ints, tried: int,
    min_leaf: int, seed: np.uint64,
) -> tuple[Nodes, Nodes, Singles]:  # fmt: skip
    """One tree on rows taken `counts` times each. A leaf has `min_leaf` distinct rows or more.

    Terms that are constant in a node do not count towards `tried`.
    """
    size = len(counts)
    rows, y, weights = np.empty(size, np.uint32), np.empty(size), np.empty(size)
    n = 0
    for i in range(size):
        rows[n], y[n], weights[n] = i, outcome[i], counts[i]
        n += counts[i] > 0
    terms, children = np.empty(2 * n, np.int32), np.empty(2 * n, np.int32)
    numbers, starts, ends = (
        np.empty(2 * n, np.float32),
        np.empty(2 * n, np.int64),
        np.empty(2 * n, np.int64),
    )
    slots, links, order = (
        np.empty(n, np.uint8),
        np.empty(_SLOTS + n, np.int64),
        np.empty(len(bins), np.int64),
    )
    sums, totals, lefts = np.zeros((_SLOTS, 3)), np.empty(n_classes), np.empty(n_classes)
    for t in range(len(order)):
        order[t] = t
    starts[0], ends[0], node, n_nodes = 0, n, 0, 1
    while node < n_nodes:
        start, end = starts[node], ends[node]
        own_rows, own_y, own_weights, n = (
            rows[start:end],
            y[start:end],
            weights[start:end],
            end - start,
        )
        total, mass, squares, pure = 0.0, 0.0, 0.0, True
        for i in range(n):
            total, mass = total + own_y[i] * own_weights[i], mass + own_weights[i]
            pure &= own_y[i] == own_y[0]
        value = total / mass
        if n_classes:
            for i in range(n):
                totals[np.uint32(own_y[i])] = 0.0
            most = 0.0
            for i in range(n):
                label = np.uint32(own_y[i])
                squares += own_weights[i] * (2 * totals[label] + own_weights[i])
                totals[label] += own_weights[i]
                if totals[label] > most:
                    most, value = totals[label], own_y[i]

        best, best_term, cut, left_to_try = 0.0, 0, 0, 0 if pure or n < 2 * min_leaf else tried
        for position in range(1, len(order)):  # The first term is the row of ones.
            if not left_to_try:
                break
            seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            pick = position + (np.int64(seed >> np.uint64(33)) * (len(order) - position) >> 31)
            term = order[pick]
            order[pick], order[position] = order[position], term
            low, shift = _slot(bins, term, own_rows, slots)
            if shift < 0:
                continue
            left_to_try -= 1
            if n_classes:
                gain, before, after = _scan_classes(
                    slots, n, own_y, own_weights, totals, lefts, links, squares, mass, min_leaf
                )
            else:
                gain, before, after = _scan_numbers(
                    slots, n, own_y, own_weights, sums, total, mass, min_leaf
                )
            if gain > best:
                best, best_term, cut = gain, term, low + (((before + 1 + after) << shift) - 2 >> 1)

        terms[node], children[node], numbers[node] = best_term, 0, value
        if best_term:
            middle = 0
            for i in range(n):
                row = own_rows[i]
                own_rows[i], own_rows[middle] = own_rows[middle], row
                own_y[i], own_y[middle] = own_y[middle], own_y[i]
                own_weights[i], own_weights[middle] = own_weights[middle], own_weights[i]
                middle += bins[best_term, row] <= cut
            children[node], numbers[node] = n_nodes, edges[best_term, cut]
            starts[n_nodes], ends[n_nodes] = start, start + middle
            starts[n_nodes + 1], ends[n_nodes + 1] = start + middle, end
            n_nodes += 2
        node += 1
    return terms[:n_nodes], children[:n_nodes], numbers[:n_nodes]


@kernel
def descend(x: Singles, roots: Ints, terms: Nodes, children: Nodes, numbers: Singles) -> Nodes:
    """Trees by rows: the leaf of each row. Rows step down together, which hides latency."""
    leaves = np.empty((len(roots), x.shape[1]), np.int32)
    for tree in range(len(roots)):
        root = roots[tree]
        for first in range(0, x.shape[1], 16):
            nodes, moving = leaves[tree, first : first + 16], True
            for i in range(len(nodes)):
                nodes[i] = root
            while moving:
                moving = False
                for i in range(len(nodes)):
                    node = np.uint32(nodes[i])
                    right = x[np.uint32(terms[node]), np.uint32(first + i)] > numbers[node]
                    inner = children[node] != 0
                    nodes[i] += inner * (root + children[node] + right - nodes[i])
                    moving |= inner
    return leaves


@kernel
def commonest(votes: Singles, n_classes: int) -> Floats:
    """For each row of `votes` (trees, rows), the class that first reaches the most votes."""
    winners, tally = np.empty(votes.shape[1]), np.empty(n_classes, np.int64)
    for i in range(len(winners)):
        for tree in range(len(votes)):
            tally[int(votes[tree, i])] = 0
        most = 0
        for tree in range(len(votes)):
            label = int(votes[tree, i])
            tally[label] += 1
            if tally[label] > most:
                most, winners[i] = tally[label], label
    return winners
