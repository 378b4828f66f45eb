"""The search for the best threshold in numeric and ordered columns.

Each node and column takes a few short loops rather than one long one. The first ones follow the
sorted list and leave running sums. The last reads only those, so it uses vector instructions.
"""

import math

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.compiling import inline_kernel, kernel
from lacunar.strategies.splits import LEFT, RIGHT, Positions
from lacunar.trees.workspace import (
    COUNT,
    LIGHTEST,
    MASS,
    SLACK,
    SUMS,
    Candidates,
    Cases,
    Criteria,
    Labels,
    NodeTotals,
    Sorted,
    index,
)

# The rows of the trail. Place `k` of each is about the cut after `k` cases.
SCORES, RUNNING = 2, 3
# The rows of the work space: the observed cases, those ahead of the first, and all that count.
_SEEN, _AHEAD, _WHOLE = range(3)
_ONE = index(1)


@kernel
def search_cuts(
    lists: Sorted,
    cases: Cases,
    at_nodes: NodeTotals,
    columns: Ints,
    criteria: Criteria,
    best: Candidates,
    trail: Floats,
    labels: Labels,
    work: Floats,
    logs: Floats,
) -> None:
    """Fill `best`, whose gains start at zero, for `columns`.

    `trail` has rows COUNT, MASS, SCORES and, from RUNNING, one for each axis. While every case
    weighs one, the first two must hold 0, 1, 2... `logs[i]` is `i log i`, for entropy.
    """
    order, spans = lists
    _, fraction, mass, label, amount = cases
    gain, observed, cut, placed = best
    totals, tolerance, unit = at_nodes.totals, at_nodes.tolerance, len(mass) == 0
    for node in range(len(totals)):
        for j in columns:
            a, n = spans[node, j, 0], spans[node, j, 1] - spans[node, j, 0]
            if n == 0:
                continue
            if not unit:
                _weigh(order, j, a, n, fraction, mass, trail)
            work[_SEEN, COUNT], work[_SEEN, MASS] = trail[COUNT, n], trail[MASS, n]
            if len(label):
                _count_classes(order, j, a, n, label, mass, trail, labels, work)
            for axis in range(len(amount)):
                work[_SEEN, SUMS + axis] = _sum_axis(order, j, a, n, amount, axis, trail)
            observed[node, j] = trail[MASS, n] / totals[node, MASS]
            placing = criteria.places_holes and totals[node, COUNT] - trail[COUNT, n] > 10 * SLACK
            for holes_left in range(1 + placing):
                for k in range(work.shape[1]):
                    work[_WHOLE, k] = totals[node, k] if placing else work[_SEEN, k]
                    work[_AHEAD, k] = holes_left * (work[_WHOLE, k] - work[_SEEN, k])
                first, end = _allowed(n, trail, work, criteria.min_leaf)
                if first >= end:
                    continue
                if len(label):
                    _score_classes(end, trail, labels, work, criteria.entropy, unit, logs)
                for axis in range(len(amount)):
                    _score_axis(first, end, trail, axis, work)
                top, tied = _highest(order, j, a, first, end, trail, work), tolerance[node] / 2
                if top > gain[node, j] + tied:
                    while trail[SCORES, index(first)] < top - tied:
                        first += 1
                    gain[node, j], cut[node, j] = top, first
                    placed[node, j] = placing * (LEFT if holes_left else RIGHT)


@inline_kernel
def _weigh(
    order: Positions, j: int, a: int, n: int, fraction: Floats, mass: Floats, trail: Floats
) -> None:
    count = weight = 0.0
    for k in range(index(n)):
        case = index(order[index(j), index(a) + k] >> 1)
        count, weight = count + fraction[case], weight + mass[case]
        trail[COUNT, k + _ONE], trail[MASS, k + _ONE] = count, weight


@inline_kernel
def _sum_axis(
    order: Positions, j: int, a: int, n: int, amount: Floats, axis: int, trail: Floats
) -> float:
    total = 0.0
    for k in range(index(n)):
        total += amount[index(axis), index(order[index(j), index(a) + k] >> 1)]
        trail[index(RUNNING + axis), k + _ONE] = total
    return total


@inline_kernel
def _count_classes(
    order: Positions,
    j: int,
    a: int,
    n: int,
    label: Labels,
    mass: Floats,
    trail: Floats,
    labels: Labels,
    work: Floats,
) -> None:
    """Note each case's place among the sums, and the mass of its class that comes before it."""
    for slot in range(SUMS, work.shape[1]):
        work[_SEEN, slot] = 0.0
    for k in range(index(n)):
        case = index(order[index(j), index(a) + k] >> 1)
        own = labels[k] = SUMS + label[case]
        before = trail[RUNNING, k] = work[_SEEN, index(own)]
        work[_SEEN, index(own)] = before + (mass[case] if len(mass) else 1.0)


@inline_kernel
def _allowed(n: int, trail: Floats, work: Floats, min_leaf: float) -> tuple[int, int]:
    """The range of cuts that leave enough rows on each side. Where holes are placed, the cut
    after the last case parts them from the rest."""
    first, end, ahead = 1, n + 1, work[_AHEAD, COUNT]
    while first < end and ahead + trail[COUNT, index(first)] < min_leaf:
        first += 1
    while first < end and ahead + trail[COUNT, index(end - 1)] > work[_WHOLE, COUNT] - min_leaf:
        end -= 1
    return first, end


@inline_kernel
def _score_axis(first: int, end: int, trail: Floats, axis: int, work: Floats) -> None:
    """Add the fall in squared error along one axis, times the masses of both sides."""
    whole, row, later = work[_WHOLE, MASS], index(RUNNING + axis), axis > 0
    mean = work[_WHOLE, SUMS + axis] / whole
    offset = work[_AHEAD, SUMS + axis] - work[_AHEAD, MASS] * mean
    for k in range(index(first), index(end)):
        excess = trail[row, k] + offset - trail[MASS, k] * mean
        trail[SCORES, k] = whole * excess * excess + (trail[SCORES, k] if later else 0.0)


@inline_kernel
def _score_classes(
    end: int, trail: Floats, labels: Labels, work: Floats, entropy: bool, unit: bool, logs: Floats
) -> None:
    """The fall in impurity, times the masses of both sides. Gini sums the squares of the classes'
    masses on each side, and entropy their `x log x`. A case changes one term of either sum."""
    ahead, whole = work[_AHEAD, MASS], work[_WHOLE, MASS]
    on_left = on_right = base = 0.0
    for slot in range(SUMS, work.shape[1]):
        on_left += _term(work[_AHEAD, slot], entropy, unit, logs)
        on_right += _term(work[_WHOLE, slot] - work[_AHEAD, slot], entropy, unit, logs)
        base += _term(work[_WHOLE, slot], entropy, unit, logs)
    if not entropy:
        for k in range(index(end - 1)):
            w, own = trail[MASS, k + _ONE] - trail[MASS, k], index(labels[k])
            middle = 2 * (trail[RUNNING, k] + work[_AHEAD, own]) + w
            on_left, on_right = (
                on_left + w * middle,
                on_right + w * (middle - 2 * work[_WHOLE, own]),
            )
            left = ahead + trail[MASS, k + _ONE]
            trail[SCORES, k + _ONE] = (on_left - base / whole * left) * (
                whole - left
            ) + on_right * left
        return
    change = on_left + on_right - base + _term(whole, True, unit, logs)
    for k in range(index(end - 1)):
        w, own = trail[MASS, k + _ONE] - trail[MASS, k], index(labels[k])
        here, left = trail[RUNNING, k] + work[_AHEAD, own], ahead + trail[MASS, k + _ONE]
        there, right = work[_WHOLE, own] - here, whole - left
        change += (_term(here + w, True, unit, logs) - _term(here, True, unit, logs)) + (
            _term(there - w, True, unit, logs) - _term(there, True, unit, logs)
        )
        sides = _term(left, True, unit, logs) + _term(right, True, unit, logs)
        trail[SCORES, k + _ONE] = (change - sides) * left * right


@inline_kernel
def _highest(
    order: Positions, j: int, a: int, first: int, end: int, trail: Floats, work: Floats
) -> float:
    """Turn the scores into gains, zero between equal values, and return the highest."""
    ahead, whole, top = work[_AHEAD, MASS], work[_WHOLE, MASS], np.int64(0)
    for k in range(index(first), index(end)):
        product = (ahead + trail[MASS, k]) * (whole - ahead - trail[MASS, k])
        gain = trail[SCORES, k] / product
        is_cut = order[index(j), index(a) + k] & 1 & (product > LIGHTEST * whole * whole)
        gain = trail[SCORES, k] = gain if is_cut else 0.0
        # Positive floats rank as their bits do, and only a maximum of integers is vectorised.
        top = max(top, np.float64(gain).view(np.int64))
    return np.int64(top).view(np.float64)


@kernel
def _term(x: float, entropy: bool, unit: bool, logs: Floats) -> float:
    if not entropy:
        return x * x
    if unit:
        return logs[index(x)]  # type: ignore[no-any-return]
    return x * math.log(x) if x > 0 else 0.0
