"""Kernels that grow and descend trees on binned columns. Bin 0 is a hole.

A row's weighted target and its weight are rounded into the halves of one integer. A histogram
then takes one addition a cell, and a child's is exactly its parent's less its sibling's.

A node's `rule` is the last bin that goes left, plus 256 if bins are first lowered by one, which
takes a hole round to the right. A negative rule points at a mask of the levels that go right.
A leaf is its own child, and nothing goes right of it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints
from lacunar.compiling import inline_kernel, kernel
from lacunar.trees.workspace import index

Bytes = NDArray[np.uint8]
Singles = NDArray[np.float32]
Links = NDArray[np.int32]
Rows = NDArray[np.uint32]

LEAF = 255
_WHOLE = 2.0**30
_LOW_HALF = 2**32 - 1
_SLOTS = 63
_signed: Any = np.int64
_ONE = np.uint64(1)
# Multiplying a single bit by a de Bruijn number leaves a distinct pattern in the top six bits.
_DE_BRUIJN = np.uint64(0x03F79D71B4CB0A89)
_BIT_AT = np.argsort([(int(_DE_BRUIJN) << bit) % 2**64 >> 58 for bit in range(64)]).astype(np.uint8)


@kernel
def grow(
    bins: Bytes, widths: Ints, unordered: Bools, targets: Singles, weights: Singles,
    classes: bool, places: bool, tried: int, by_tree: bool, min_leaf: float, max_depth: int,
    ridge: float, seed: np.uint64, roots: Ints, links: Links, value: Singles, masks: Ints,
) -> tuple[int, int]:  # fmt: skip
    """Grow a tree for each row of `weights`, and return the numbers of nodes and masks.

    `links` is (nodes, 3): the column, the left child and the rule. With columns drawn `by_tree`,
    histograms pass from parent to child. Otherwise each node makes its own, in at most 63 slots,
    so that a small node costs little however many bins there are.
    """
    n_columns, size = bins.shape
    rows, packed = np.empty(2 * size, np.uint32), np.empty(2 * size, np.int64)
    scratch, slots = np.empty((2, size), np.float32), np.empty(size, np.uint8)
    histograms = np.empty((max_depth + 1 if by_tree else 0, tried, 256), np.int64)
    order, stack = np.empty(n_columns, np.int64), np.empty((128, 5), np.int64)
    groups, tally, keys = np.empty((2, 256), np.int64), np.zeros(64, np.int64), np.empty(64)
    for j in range(n_columns):
        order[j] = j
    n_nodes = n_masks = 0
    for tree in range(len(weights)):
        y, w, n = targets[min(tree, len(targets) - 1)], weights[tree], 0
        for row in range(size):
            rows[index(n)] = row
            n += w[row] > 0
        for position in range(tried if by_tree else 0):
            seed = _pick(order, position, seed)
        roots[tree], top, unit, mass_unit = n_nodes, 1, 1.0, 1.0
        _push(stack, 0, n_nodes, 0, n, 0, 0)
        n_nodes += 1
        while top:
            top -= 1
            node, a, b, depth, total = (
                stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3], stack[top, 4]
            )  # fmt: skip
            links[node, 0], links[node, 1], links[node, 2] = 0, node, LEAF
            if depth == 0 or not by_tree:
                seed = _next(seed)
                mean, mass, squares = _describe(y, w, rows, a, b, classes, seed, scratch)
                value[node] = mean * mass / (mass + ridge)
                if classes:
                    value[node] = y[rows[_drawn(scratch, a, b, mass * _uniform(seed))]]
                if mass < 2 * min_leaf or squares <= 0 or depth == max_depth:
                    continue
                # Cauchy and Schwarz bound the sum of the sizes, so that no half can overflow.
                centre = 0.0 if by_tree else mean
                unit = math.sqrt(mass * (squares + mass * (mean - centre) ** 2)) / _WHOLE
                mass_unit = mass / _WHOLE
                total = _pack(scratch, a, b, centre, unit, mass_unit, packed)
                if by_tree:
                    _fill(bins, widths, order, rows, packed, a, b, histograms, top)
            else:
                value[node] = (total >> 32) * unit / ((total & _LOW_HALF) * mass_unit + ridge)
                if (total & _LOW_HALF) * mass_unit < 2 * min_leaf or depth == max_depth:
                    continue

            least, shrink = max(min_leaf / mass_unit, 1.0), ridge / mass_unit
            best, best_left, column, rule, mask, untried = 1.0, 0, -1, 0, 0, tried
            for position in range(tried if by_tree else n_columns):
                if not untried:
                    break
                if by_tree:
                    j, shift = order[position], 0
                    n, hole = _from_histogram(histograms, top, position, widths[j], groups)
                else:
                    seed = _pick(order, position, seed)
                    j = order[position]
                    n, hole, shift = _from_rows(bins, j, rows, packed, a, b, slots, tally, groups)
                if n + (hole != 0) < 2:
                    continue  # A column that is constant here does not count as tried.
                untried -= 1
                if unordered[j]:
                    n, hole = _order_levels(groups, n, hole, least, keys)
                gain, k, left, holes_left = _best_cut(groups, n, hole, total, places, least, shrink)
                if gain > best:
                    best, best_left, column = gain, left, j
                    if unordered[j]:
                        rule, mask = ~n_masks, _mask(groups, n, k, holes_left)
                    else:
                        rule = _rule(groups, n, k, shift, holes_left)
            if column < 0:
                continue

            if rule < 0:
                masks[n_masks] = mask
                n_masks += 1
            links[node, 0], links[node, 1], links[node, 2] = column, n_nodes, rule
            middle, last = a, by_tree and depth + 1 == max_depth
            if not last:
                middle = _partition(bins, column, rule, mask, rows, packed, a, b, by_tree)
            # The larger child takes its parent's place on the stack, and its histogram.
            left_at = top + (middle - a < b - middle)
            _push(stack, left_at, n_nodes, a, middle, depth + 1, best_left)
            _push(
                stack, 2 * top + 1 - left_at, n_nodes + 1, middle, b, depth + 1, total - best_left
            )
            if by_tree and not last:
                a, b = stack[top + 1, 1], stack[top + 1, 2]
                _fill(bins, widths, order, rows, packed, a, b, histograms, top + 1)
                for position in range(tried):
                    for k in range(widths[order[position]]):
                        histograms[top, position, k] -= histograms[top + 1, position, k]
            top, n_nodes = top + 2, n_nodes + 2
    return n_nodes, n_masks


@inline_kernel
def _push(stack: Ints, at: int, node: int, a: int, b: int, depth: int, total: int) -> None:
    stack[at, 0], stack[at, 1], stack[at, 2], stack[at, 3], stack[at, 4] = node, a, b, depth, total


@kernel
def _next(seed: Any) -> Any:
    return seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@kernel
def _uniform(seed: Any) -> float:
    mixed = (seed ^ seed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return float(np.int64(mixed >> np.uint64(40))) / 2**24


@inline_kernel
def _pick(order: Ints, position: int, seed: Any) -> Any:
    """One step of a shuffle."""
    seed = _next(seed)
    other = position + (np.int64(seed >> np.uint64(33)) * (len(order) - position) >> 31)
    order[other], order[position] = order[position], order[other]
    return seed


@inline_kernel
def _describe(
    y: Singles, w: Singles, rows: Rows, a: int, b: int, classes: bool, seed: Any, scratch: Singles
) -> tuple[float, float, float]:
    """Copy a node's targets and weights, and return their mean, sum and sum of squares.

    Classes get a random number each, afresh at every node. On average its variance is Gini's
    impurity, at a cost that does not grow with the classes (Joly, Geurts and Wehenkel 2014).
    """
    for i in range(index(a), index(b)):
        scratch[0, i], scratch[1, i] = y[rows[i]], w[rows[i]]
    for i in range(index(a), index(b if classes else a)):
        scratch[0, i] = _uniform(seed * np.uint64(2 * np.int64(scratch[0, i]) + 1))
    origin, total, mass, squares = np.float64(scratch[0, a]), 0.0, 0.0, 0.0
    for i in range(index(a), index(b)):
        gap, weight = scratch[0, i] - origin, np.float64(scratch[1, i])
        total, mass, squares = total + weight * gap, mass + weight, squares + weight * gap * gap
    return origin + total / mass, mass, squares - total * total / mass


@inline_kernel
def _drawn(scratch: Singles, a: int, b: int, mass: float) -> int:
    while a < b - 1 and mass >= scratch[1, a]:
        mass -= scratch[1, a]
        a += 1
    return a


@inline_kernel
def _pack(
    scratch: Singles, a: int, b: int, centre: float, unit: float, mass_unit: float, packed: Ints
) -> int:
    total, scale, mass_scale = 0, 1 / unit, 1 / mass_unit
    for i in range(index(a), index(b)):
        amount = np.int32(np.rint((scratch[0, i] - centre) * scratch[1, i] * scale))
        packed[i] = (np.int64(amount) << 32) + np.int32(scratch[1, i] * mass_scale) + 1
        total += packed[i]
    return total


@kernel
def _fill(
    bins: Bytes, widths: Ints, order: Ints, rows: Rows, packed: Ints, a: int, b: int,
    histograms: Ints, at: int,
) -> None:  # fmt: skip
    """Four columns at a time, so that one need not wait for its last sum in the same bin."""
    sums, tried = histograms[at], histograms.shape[1]
    for position in range(tried):
        for k in range(widths[order[position]]):
            sums[position, k] = 0
    for first in range(0, tried - 3, 4):
        b0, b1, b2 = bins[order[first]], bins[order[first + 1]], bins[order[first + 2]]
        b3, s0, s1 = bins[order[first + 3]], sums[first], sums[first + 1]
        s2, s3 = sums[first + 2], sums[first + 3]
        for i in range(index(a), index(b)):
            row, amount = rows[i], packed[i]
            s0[b0[row]] += amount
            s1[b1[row]] += amount
            s2[b2[row]] += amount
            s3[b3[row]] += amount
    for position in range(tried - tried % 4, tried):
        b0, s0 = bins[order[position]], sums[position]
        for i in range(index(a), index(b)):
            s0[b0[rows[i]]] += packed[i]


@inline_kernel
def _from_histogram(
    histograms: Ints, at: int, position: int, width: int, groups: Ints
) -> tuple[int, int]:
    """List the sums and the bins of the groups in use. Return their number, and the holes' sum."""
    n = 0
    for k in range(index(1), index(width)):
        groups[0, index(n)], groups[1, index(n)] = histograms[index(at), index(position), k], k
        n += groups[0, index(n)] != 0
    return n, histograms[at, position, 0]


@inline_kernel
def _from_rows(
    bins: Bytes, j: int, rows: Rows, packed: Ints, a: int, b: int, slots: Bytes, tally: Ints,
    groups: Ints,
) -> tuple[int, int, int]:  # fmt: skip
    """As `_from_histogram`, with log2 of the bins in a group. `tally` is zero before and after."""
    low, high, used, n = 255, 0, np.uint64(0), 0
    for i in range(index(a), index(b)):
        slots[i] = each = bins[index(j), rows[i]]
        low, high = min(low, each - 1 & 255), max(high, each)
    shift = (high - low > _SLOTS) + (high - low > 2 * _SLOTS)
    for i in range(index(a), index(b)):
        slot = index(max((slots[i] - 1 - low >> shift) + 1, 0))
        tally[slot] += packed[i]
        used |= _ONE << slot
    hole, tally[0], used = tally[0], 0, used & ~_ONE
    while used:
        slot = _BIT_AT[((used & (~used + _ONE)) * _DE_BRUIJN) >> np.uint64(58)]
        groups[0, index(n)], groups[1, index(n)] = tally[slot], low + 1 + (slot - 1 << shift)
        tally[slot], used, n = 0, used & (used - _ONE), n + 1
    return n, hole, shift


@kernel
def _order_levels(groups: Ints, n: int, hole: int, least: float, keys: Floats) -> tuple[int, int]:
    """Sort the levels by mean. One too light for a leaf would fit noise, and joins the holes."""
    kept = 0
    for k in range(n):
        total, level = groups[0, k], groups[1, k]
        if total & _LOW_HALF < least:
            hole += total
            continue
        key, at = (total >> 32) / ((total & _LOW_HALF) + least), kept
        while at and keys[at - 1] > key:
            keys[at], groups[0, at], groups[1, at] = (
                keys[at - 1],
                groups[0, at - 1],
                groups[1, at - 1],
            )
            at -= 1
        keys[at], groups[0, at], groups[1, at], kept = key, total, level, kept + 1
    return kept, hole


@inline_kernel
def _best_cut(
    groups: Ints, n: int, hole: int, total: int, places: bool, least: float, ridge: float
) -> tuple[float, int, int, bool]:
    """The gain, the last group on the left, the sum there, and whether the holes go that way."""
    placed = hole if places else 0
    scored = total - hole + placed
    amount, mass = float(scored >> 32), float(scored & _LOW_HALF)
    best, last, best_left, holes_left = 0.0, 0, 0, False
    for side in range(1 + (placed != 0)):
        left = placed * side
        for k in range(index(n)):
            left += groups[0, k]
            here, on_left = float(left >> 32), float(left & _LOW_HALF)
            there, on_right = amount - here, mass - on_left
            gain = here * here * (on_right + ridge) + there * there * (on_left + ridge)
            gain /= (on_left + ridge) * (on_right + ridge)
            if (gain > best) & (min(on_left, on_right) >= least):
                best, last, best_left, holes_left = gain, _signed(k), left, side == 1
    if not placed:
        holes_left = 2 * (best_left & _LOW_HALF) > mass
        best_left += hole * holes_left
    return best - amount * amount / (mass + ridge), last, best_left, holes_left


@inline_kernel
def _rule(groups: Ints, n: int, k: int, shift: int, holes_left: bool) -> int:
    cut = 254 if k == n - 1 else (groups[1, k] + (1 << shift) + groups[1, k + 1] - 2) >> 1
    return cut if holes_left else cut + 255


@inline_kernel
def _mask(groups: Ints, n: int, k: int, holes_left: bool) -> int:
    """A level that is not listed goes with the holes."""
    mask = 0 if holes_left else -1
    for i in range(k + 1 if holes_left else 0, n if holes_left else k + 1):
        mask ^= 1 << groups[1, i]
    return mask


@kernel
def _goes_right(each: int, rule: int, mask: int) -> int:
    return int((each - (rule >> 8) & 255) > (rule & 255)) if rule >= 0 else mask >> (each & 63) & 1


@inline_kernel
def _partition(
    bins: Bytes, j: int, rule: int, mask: int, rows: Rows, packed: Ints, a: int, b: int, both: bool
) -> int:
    """Keep the rows in order, so that later look-ups run forwards. The second halves are spare."""
    half = len(rows) // 2
    left, right = a, half
    for i in range(index(a), index(b)):
        row = rows[index(left)] = rows[index(right)] = rows[i]
        if both:
            packed[index(left)] = packed[index(right)] = packed[i]
        goes = _goes_right(_signed(bins[index(j), row]), rule, mask)
        left, right = left + 1 - goes, right + goes
    for i in range(index(right - half)):
        rows[index(left) + i] = rows[index(half) + i]
    for i in range(index(right - half if both else 0)):
        packed[index(left) + i] = packed[index(half) + i]
    return left


@kernel
def descend(bins: Bytes, roots: Ints, links: Links, masks: Ints) -> Links:
    """Trees by rows: the leaf of each row. Rows step down together, which hides latency."""
    leaves = np.empty((len(roots), bins.shape[1]), np.int32)
    for tree in range(len(roots)):
        for first in range(0, bins.shape[1], 32):
            a, b, moved = index(first), index(min(first + 32, bins.shape[1])), 1
            for i in range(a, b):
                leaves[tree, i] = roots[tree]
            while moved:
                moved = 0
                for i in range(a, b):
                    node = index(leaves[index(tree), i])
                    each, rule = _signed(bins[index(links[node, 0]), i]), _signed(links[node, 2])
                    mask = masks[index(max(~rule, 0))]
                    onward = links[node, 1] + _goes_right(each, rule, mask)
                    leaves[index(tree), i] = onward
                    moved |= links[index(onward), 2] ^ LEAF
    return leaves


@kernel
def find_edges(ordered: Floats, most: int, edges: Floats, widths: Ints) -> None:
    """Up to `most` edges a column, midway between its sorted values, which end in any holes.

    Three quarters of them resolve the bulk by its quantiles, and the rest the tails by even steps.
    """
    for j in range(len(ordered)):
        n = distinct = 0
        while n < ordered.shape[1] and ordered[j, n] < np.inf:
            distinct += n > 0 and ordered[j, n] > ordered[j, n - 1]
            n += 1
        count, last, span = 0, 0, ordered[j, max(n - 1, 0)] - ordered[j, 0]
        for i in range(1, n):
            low, high = ordered[j, i - 1], ordered[j, i]
            due = 0.75 * (i - last) / n + 0.25 * (high - ordered[j, last]) / span
            if high > low and count < most and (distinct <= most or due * most >= 1):
                middle = low / 2 + high / 2
                edges[j, count + 1], count, last = middle if middle < high else low, count + 1, i
        edges[j, 0], widths[j] = -np.inf, count + 2


@kernel
def find_bins(values: Floats, edges: Floats) -> Bytes:
    """For each cell of (columns, rows), how many of its column's 255 edges lie below it."""
    bins = np.empty(values.shape, np.uint8)
    for j in range(len(values)):
        for i in range(values.shape[1]):
            below = 0
            for power in range(7, -1, -1):
                below += (edges[j, np.uint8(below + (1 << power) - 1)] < values[j, i]) << power
            bins[j, i] = below
    return bins
