"""The search for the best subset of levels in unordered columns.

For numbers and for two classes, the best subset is a cut in the levels' order by mean (Breiman
et al. 1984). For more classes every subset is tried, up to `EXACT_LEVELS` levels in a node.
Beyond that, levels are ordered along the first principal component of their class shares
(Coppersmith, Hong and Hosking 1999).
"""

import math

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.compiling import inline_kernel, kernel
from lacunar.trees.contract import LEFT, RIGHT, Positions
from lacunar.trees.layout import ANY, COUNT, LIGHTEST, MASS, SUMS, Cases, Choices, Criteria, Sorted

EXACT_LEVELS = 16
_POWER_STEPS = 30
_index = np.uint64


@kernel
def search_subsets(
    lists: Sorted,
    cases: Cases,
    totals: Floats,
    columns: Ints,
    criteria: Criteria,
    choices: Choices,
    groups: Floats,
    work: Floats,
    keys: Floats,
    marks: Ints,
    run_sides: Positions,
) -> None:
    """One pass of the search, over `columns`.

    The second pass appends the side of each level present to `run_sides`, and notes in `cut`
    where it began. `groups` has room for a vector of totals a level, and `work` for four.
    `keys` and both rows of `marks` have room for a number a level.
    """
    order, spans = lists
    _, fraction, mass, label, amount = cases
    chosen, wanted, gain, observed, cut, placed = choices
    whole, left, ranked, sides = work[0], work[1], marks[0], marks[1]
    width, written = len(whole), 0
    for node in range(len(totals)):
        for j in columns:
            if chosen[node] != ANY and chosen[node] != j:
                continue
            a, b = spans[node, j, 0], spans[node, j, 1]
            n = n_levels = _group(order, j, a, b, fraction, mass, label, amount, groups, whole)
            share = whole[MASS] / totals[node, MASS]
            if criteria.places_holes and totals[node, COUNT] - whole[COUNT] > 1e-6:
                for k in range(width):  # The holes are one more level.
                    groups[n, k], whole[k] = totals[node, k] - whole[k], totals[node, k]
                n += 1
            exhaustive = width > SUMS + 2 and n <= EXACT_LEVELS
            if not exhaustive:
                _rank(groups, n, whole, work, keys, ranked)
            best = _try(groups, n, exhaustive, ranked, sides, left, whole, criteria, wanted[node])
            if chosen[node] == ANY:
                gain[node, j], observed[node, j] = best, share
                continue
            cut[node], placed[node] = written, sides[n_levels] if n > n_levels else 0
            for level in range(n_levels):
                run_sides[written + level] = sides[level]
            written += n_levels


@inline_kernel
def _group(
    order: Positions,
    j: int,
    a: int,
    b: int,
    fraction: Floats,
    mass: Floats,
    label: Positions,
    amount: Floats,
    groups: Floats,
    whole: Floats,
) -> int:
    """Total the cases of each level present, and of all. Return the number of levels."""
    for k in range(len(whole)):
        whole[k] = 0.0
    n, i = 0, a
    while i < b:
        for k in range(len(whole)):
            groups[n, k] = 0.0
        first, count, weight, total, w = i, 0.0, 0.0, 0.0, 1.0
        while i < b:
            entry = order[_index(j), _index(i)]
            if entry & 1 and i > first:
                break
            case = _index(entry >> 1)
            if len(mass):
                w = mass[case]
                count, weight = count + fraction[case], weight + w
            if len(label):
                groups[_index(n), _index(SUMS + label[case])] += w
            else:
                total += amount[case]
            i += 1
        if len(mass) == 0:
            count = weight = float(i - first)
        groups[n, COUNT], groups[n, MASS] = count, weight
        groups[n, SUMS] += total
        for k in range(len(whole)):
            whole[k] += groups[n, k]
        n += 1
    return n


@inline_kernel
def _rank(groups: Floats, n: int, whole: Floats, work: Floats, keys: Floats, ranked: Ints) -> None:
    """Order the levels by mean or, for many classes, by principal component."""
    for level in range(n):
        keys[level] = groups[level, SUMS] / groups[level, MASS]
        ranked[level] = level
    if len(whole) > SUMS + 2:
        _project(groups, n, whole, work, keys)
    gap = n
    while gap > 1:  # Shell's sort, which compiles far sooner than NumPy's.
        gap = gap // 3 if gap > 8 else 1
        for i in range(gap, n):
            moving, at = ranked[i], i
            while at >= gap and keys[ranked[at - gap]] > keys[moving]:
                ranked[at] = ranked[at - gap]
                at -= gap
            ranked[at] = moving


@inline_kernel
def _project(groups: Floats, n: int, whole: Floats, work: Floats, keys: Floats) -> None:
    """Each level's score on the first principal component, by power iteration."""
    for k in range(SUMS, len(whole)):
        work[2, k] = math.sin(k)  # Any start that no table is likely to be orthogonal to.
    for _ in range(_POWER_STEPS):
        centre, length = 0.0, 1e-300
        for k in range(SUMS, len(whole)):
            centre += work[2, k] * whole[k] / whole[MASS]
            work[3, k] = 0.0
        for level in range(n):
            total = 0.0
            for k in range(SUMS, len(whole)):
                total += work[2, k] * groups[level, k]
            keys[level] = total / groups[level, MASS] - centre
            for k in range(SUMS, len(whole)):
                work[3, k] += keys[level] * groups[level, k]
        for k in range(SUMS, len(whole)):
            length += abs(work[3, k])
        for k in range(SUMS, len(whole)):
            work[2, k] = work[3, k] / length


@inline_kernel
def _try(
    groups: Floats,
    n: int,
    exhaustive: bool,
    ranked: Ints,
    sides: Ints,
    left: Floats,
    whole: Floats,
    criteria: Criteria,
    wanted: float,
) -> float:
    """Move one level across at a time, in rank order or through a Gray code of all subsets.
    Return the best gain, or stop with `sides` set at the first that reaches `wanted`."""
    if n < 2:
        return 0.0
    for level in range(n):
        sides[level] = RIGHT
    base = best = 0.0
    for k in range(len(whole)):
        left[k] = 0.0
        base += _purity(whole[k], whole[MASS], criteria.entropy) if k >= SUMS else 0.0
    for step in range(1, 1 << (n - 1) if exhaustive else n):
        level = 0 if exhaustive else ranked[step - 1]
        while exhaustive and not step >> level & 1:
            level += 1
        for k in range(len(whole)):
            left[k] += sides[level] * groups[level, k]
        sides[level] = LEFT if sides[level] == RIGHT else RIGHT
        weight, rest = left[MASS], whole[MASS] - left[MASS]
        too_few = min(left[COUNT], whole[COUNT] - left[COUNT]) < criteria.min_leaf
        if too_few or weight * rest <= LIGHTEST * whole[MASS] ** 2:
            continue
        found = -base
        for k in range(SUMS, len(whole)):
            found += _purity(left[k], weight, criteria.entropy)
            found += _purity(whole[k] - left[k], rest, criteria.entropy)
        best = max(best, found)
        if found >= wanted:
            break
    return best


@kernel
def _purity(part: float, weight: float, entropy: bool) -> float:
    if entropy:
        return part * math.log(part / weight) if part > 0 else 0.0
    return part * part * (1.0 / weight)
