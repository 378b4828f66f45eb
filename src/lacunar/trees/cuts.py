"""The search for the best threshold in numeric and ordered columns."""

import math

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.compiling import inline_kernel, kernel
from lacunar.trees.contract import LEFT, RIGHT, Positions
from lacunar.trees.layout import ANY, COUNT, LIGHTEST, MASS, SUMS, Cases, Choices, Criteria, Sorted

_index = np.uint64  # An unsigned index spares the test for a negative one.


@kernel
def search_cuts(
    lists: Sorted,
    cases: Cases,
    totals: Floats,
    columns: Ints,
    criteria: Criteria,
    choices: Choices,
    work: Floats,
    logs: Floats,
) -> None:
    """One pass of the search, over `columns`. `totals` has a vector for each node, `work` has
    room for three, and `logs[i]` is `i log i` where the criterion is entropy."""
    order, spans = lists
    _, fraction, mass, label, amount = cases
    chosen, wanted, gain, observed, cut, placed = choices
    seen, left, whole = work[0], work[1], work[2]
    for node in range(len(totals)):
        for j in columns:
            if chosen[node] != ANY and chosen[node] != j:
                continue
            a, b = spans[node, j, 0], spans[node, j, 1]
            complete = len(mass) == 0 and b - a == totals[node, COUNT]
            for k in range(len(seen)):
                seen[k] = totals[node, k] if complete else 0.0
            if not complete:
                _add_up(order, j, a, b, fraction, mass, label, amount, seen)
            placing = criteria.places_holes and totals[node, COUNT] - seen[COUNT] > 1e-6
            best = 0.0
            for holes_left in range(1 + placing):
                for k in range(len(seen)):
                    whole[k] = totals[node, k] if placing else seen[k]
                    left[k] = holes_left * (whole[k] - seen[k])
                found, position = _sweep(
                    order, j, a, b, fraction, mass, label, amount,
                    left, whole, criteria, wanted[node], logs,
                )  # fmt: skip
                best = max(best, found)
                if position >= 0:
                    cut[node], placed[node] = position, placing * (LEFT if holes_left else RIGHT)
                    break
            if chosen[node] == ANY:
                gain[node, j], observed[node, j] = best, seen[MASS] / totals[node, MASS]


@inline_kernel
def _add_up(
    order: Positions,
    j: int,
    a: int,
    b: int,
    fraction: Floats,
    mass: Floats,
    label: Positions,
    amount: Floats,
    seen: Floats,
) -> None:
    count = weight = total = 0.0
    for i in range(a, b):
        case, w = _index(order[_index(j), _index(i)] >> 1), 1.0
        if len(mass):
            w = mass[case]
            count, weight = count + fraction[case], weight + w
        if len(label):
            seen[_index(SUMS + label[case])] += w
        else:
            total += amount[case]
    seen[COUNT], seen[MASS] = (count, weight) if len(mass) else (float(b - a), float(b - a))
    seen[SUMS] += total


@inline_kernel
def _sweep(
    order: Positions,
    j: int,
    a: int,
    b: int,
    fraction: Floats,
    mass: Floats,
    label: Positions,
    amount: Floats,
    left: Floats,
    whole: Floats,
    criteria: Criteria,
    wanted: float,
    logs: Floats,
) -> tuple[float, int]:
    """Move the cases to the left one by one. Return the best gain, or stop at the first that
    reaches `wanted` and return its position too.

    Squared error and Gini both come to: sum of squared sums over mass, on each side. Entropy
    has `x log x` for the square. Either sum is updated in constant time for each case.
    """
    unit, entropy = len(mass) == 0, criteria.entropy
    count, weight, total, all_weight = left[COUNT], left[MASS], left[SUMS], whole[MASS]
    most, all_total = whole[COUNT] - criteria.min_leaf, whole[SUMS]
    if most < criteria.min_leaf or a == b:
        return 0.0, -1
    on_left = on_right = base = 0.0
    for k in range(SUMS, len(whole)):
        on_left += _term(left[k], entropy, unit, logs)
        on_right += _term(whole[k] - left[k], entropy, unit, logs)
        base += _term(whole[k], entropy, unit, logs)
    base = base - _term(all_weight, entropy, unit, logs) if entropy else base / all_weight
    best, floor, reached, w = base, LIGHTEST * all_weight**2, base + wanted, 1.0
    i = a
    # The cut after the last case parts the observed from the holes, where those are placed.
    while count <= most:
        entry = order[_index(j), _index(i)] if i < b else 1
        rest = all_weight - weight
        if entry & 1 and count >= criteria.min_leaf and i > a and weight * rest > floor:
            if entropy:
                sides = _term(weight, entropy, unit, logs) + _term(rest, entropy, unit, logs)
                score = on_left + on_right - sides
            else:
                score = (on_left * rest + on_right * weight) / (weight * rest)
            if score >= reached:
                return score - base, i
            best = max(best, score)
        if i == b:
            break
        case = _index(entry >> 1)
        i += 1
        if unit:
            count += 1.0
        else:
            w, count = mass[case], count + fraction[case]
        weight += w
        if len(label) == 0:
            total += amount[case]
            on_left, on_right = total * total, (all_total - total) * (all_total - total)
            continue
        slot = _index(SUMS + label[case])
        here, there = left[slot], whole[slot] - left[slot]
        left[slot] = here + w
        if entropy:
            on_left += _term(here + w, entropy, unit, logs) - _term(here, entropy, unit, logs)
            on_right += _term(there - w, entropy, unit, logs) - _term(there, entropy, unit, logs)
        else:
            on_left += w * (here + here + w)
            on_right -= w * (there + there - w)
    return best - base, -1


@kernel
def _term(x: float, entropy: bool, unit: bool, logs: Floats) -> float:
    if not entropy:
        return x * x
    if unit:
        return logs[_index(x)]  # type: ignore[return-value]
    return x * math.log(x) if x > 0 else 0.0
