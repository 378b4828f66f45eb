"""The search for the best subset of levels in unordered columns.

For numbers and for two classes, the best subset is a cut in the levels' order by mean (Breiman
et al. 1984). For more classes every subset is tried, up to `EXACT_LEVELS` levels in a node.
Beyond that, levels are ordered along the first principal component of their class shares
(Coppersmith, Hong and Hosking 1999).
"""

import math

from lacunar.arrays import Floats, Ints
from lacunar.compiling import inline_kernel, kernel
from lacunar.strategies.splits import LEFT, RIGHT, Positions
from lacunar.trees.workspace import (
    COUNT,
    LIGHTEST,
    MASS,
    SLACK,
    SUMS,
    TIED_GAINS,
    Candidates,
    Cases,
    Criteria,
    Labels,
    NodeTotals,
    Sorted,
    index,
)

EXACT_LEVELS = 16
_POWER_STEPS = 30


@kernel
def search_subsets(
    lists: Sorted,
    cases: Cases,
    at_nodes: NodeTotals,
    columns: Ints,
    criteria: Criteria,
    best: Candidates,
    chosen: Ints,
    groups: Floats,
    work: Floats,
    keys: Floats,
    marks: Ints,
    run_sides: Positions,
) -> None:
    """With `chosen` empty, fill `best` for `columns`. Given each node's column, find those
    subsets again, and append the side of each level present to `run_sides`.

    `groups` has room for a vector of totals a level, and `work` for four. `keys` and the three
    rows of `marks` have room for a number a level.
    """
    order, spans = lists
    _, fraction, mass, label, amount = cases
    gain, observed, cut, placed = best
    whole, left, ranked, sides, ends = work[0], work[1], marks[0], marks[1], marks[2]
    totals, written = at_nodes.totals, 0
    many_axes = len(amount) > 1 or len(whole) > SUMS + 2
    for node in range(len(totals)):
        for j in columns:
            a, b = spans[node, j, 0], spans[node, j, 1]
            if a == b or (len(chosen) and chosen[node] != j):
                continue
            n = n_levels = _find_ends(order, j, a, b, ends)
            _group(order, j, a, n, ends, fraction, mass, label, amount, groups, whole)
            observed[node, j] = whole[MASS] / totals[node, MASS]
            if criteria.places_holes and totals[node, COUNT] - whole[COUNT] > 10 * SLACK:
                for k in range(len(whole)):  # The holes are one more level.
                    groups[n, k], whole[k] = totals[node, k] - whole[k], totals[node, k]
                n += 1
            if n < 2:
                continue
            exhaustive = many_axes and n <= EXACT_LEVELS
            if not exhaustive:
                _rank(groups, n, many_axes, whole, work, keys, ranked)
            moves = (1 << (n - 1) if exhaustive else n) - 1
            gain[node, j], cut[node, j] = _try(
                groups, n, exhaustive, cut[node, j] if len(chosen) else moves,
                ranked, sides, left, whole, criteria, at_nodes.tolerance[node] / 2,
            )  # fmt: skip
            if len(chosen):
                placed[node, j] = sides[n_levels] if n > n_levels else 0
                for level in range(n_levels):
                    run_sides[written + level] = sides[level]
                written += n_levels


@inline_kernel
def _find_ends(order: Positions, j: int, a: int, b: int, ends: Ints) -> int:
    """Note where each level's run of cases ends, and return the number of levels."""
    n = 0
    for i in range(index(a + 1), index(b + 1)):
        if order[index(j), i] & 1:
            ends[index(n)] = i
            n += 1
    return n


@inline_kernel
def _group(
    order: Positions,
    j: int,
    a: int,
    n: int,
    ends: Ints,
    fraction: Floats,
    mass: Floats,
    label: Labels,
    amount: Floats,
    groups: Floats,
    whole: Floats,
) -> None:
    """Total the cases of each level present, and of all."""
    for k in range(len(whole)):
        whole[k] = 0.0
    for level in range(n):
        start, end = index(ends[level - 1] if level else a), index(ends[level])
        count = weight = 0.0 if len(mass) else float(end - start)
        for i in range(start, end if len(mass) else start):
            case = index(order[index(j), i] >> 1)
            count, weight = count + fraction[case], weight + mass[case]
        groups[level, COUNT], groups[level, MASS] = count, weight
        for axis in range(len(amount)):
            total = 0.0
            for i in range(start, end):
                total += amount[index(axis), index(order[index(j), i] >> 1)]
            groups[level, SUMS + axis] = total
        if len(label):
            for k in range(SUMS, len(whole)):
                groups[index(level), index(k)] = 0.0
            for i in range(start, end):
                case = index(order[index(j), i] >> 1)
                groups[index(level), index(SUMS + label[case])] += mass[case] if len(mass) else 1.0
        for k in range(len(whole)):
            whole[k] += groups[index(level), k]


@inline_kernel
def _rank(
    groups: Floats, n: int, many_axes: bool, whole: Floats, work: Floats, keys: Floats, ranked: Ints
) -> None:
    """Order the levels by mean or, for many classes, by principal component. Equals keep their
    order, as in rpart, which decides where a cut can fall when `min_leaf` binds."""
    for level in range(n):
        keys[level] = groups[level, SUMS] / groups[level, MASS]
        ranked[level] = level
    if many_axes:
        _project(groups, n, whole, work, keys)
    gap, tied = n, 0.0
    for level in range(n):
        tied = max(tied, TIED_GAINS * abs(keys[level]))
    while gap > 1:  # Shell's sort, which compiles far sooner than NumPy's.
        gap = gap // 3 if gap > 8 else 1
        for i in range(gap, n):
            moving, at = ranked[i], i
            while at >= gap:
                other = ranked[at - gap]
                if keys[other] - keys[moving] <= (tied if other < moving else -tied):
                    break
                ranked[at], at = other, at - gap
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
    moves: int,
    ranked: Ints,
    sides: Ints,
    left: Floats,
    whole: Floats,
    criteria: Criteria,
    tied: float,
) -> tuple[float, int]:
    """Move one level across at a time, in rank order or through a Gray code of all subsets.
    Return the best gain and the number of moves that reach it. `sides` shows the last move."""
    for level in range(n):
        sides[level] = RIGHT
    base, best, best_step = 0.0, 0.0, 0
    for k in range(len(whole)):
        left[k] = 0.0
        base += _purity(whole[k], whole[MASS], criteria.entropy) if k >= SUMS else 0.0
    for step in range(1, moves + 1):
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
        if found > best + tied:
            best, best_step = found, step
    return best, best_step


@kernel
def _purity(part: float, weight: float, entropy: bool) -> float:
    if entropy:
        return part * math.log(part / weight) if part > 0 else 0.0
    return part * part * (1.0 / weight)
