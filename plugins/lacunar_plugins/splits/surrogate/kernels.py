"""Finding and following surrogate splits.

A case's `pull` is its weight, negative if the primary split sends it left, and zero for a hole.
"""

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints
from lacunar.compiling import inline_kernel, kernel
from lacunar.trees import LEFT, RIGHT
from lacunar_plugins.splits.surrogate.stored_arrays import (
    ADJUSTED,
    AGREEMENT,
    LOW_SIDE,
    RANK_SHIFT,
    THRESHOLD,
)

Positions = NDArray[np.int32]
_index = np.uint64  # An unsigned index spares the test for a negative one.
_TIED = 1e-10


@kernel
def find_surrogates(
    values: Floats,
    y: Floats,
    n_levels: Ints,
    unordered: Bools,
    order: Positions,
    spans: Ints,
    rows: Positions,
    pull: Floats,
    primary: Ints,
    sent: Floats,
    near_copies: bool,
    running: Floats,
    columns: Ints,
    rules: Floats,
    starts: Ints,
    items: Ints,
) -> None:
    """Fill `columns`, `rules` and the subsets. Every column's agreement is measured first; only
    the few that are kept are read again to find where they split."""
    n_ranks, n_items = columns.shape[1], 0
    for split in range(len(primary) if n_ranks else 0):
        total, majority = sent[split, 0] + sent[split, 1], max(sent[split, 0], sent[split, 1])
        tied = _TIED * total
        for rank in range(n_ranks):
            columns[split, rank] = -1
        for j in range(len(unordered)):
            if j == primary[split]:
                continue
            a, b = spans[split, j, 0], spans[split, j, 1]
            weight = _run(order, j, a, b, pull, running)
            if weight <= max(majority, rules[split, -1, AGREEMENT]) + tied:
                continue
            if unordered[j]:
                margin = _subset_margin(order, j, a, b, running)
            else:
                first, end = _inner_cuts(order, j, a, b, pull)
                margin = _cut_margin(order, j, a, b, first, end, running)
            agreed, balance = (weight + margin) / 2, running[b - a]
            suspect = unordered[j] and not near_copies and agreed > majority + tied
            if suspect and _is_dropped(order, j, a, b, pull, balance, agreed > total - tied):
                continue
            rank = n_ranks
            while rank and agreed > max(majority, rules[split, rank - 1, AGREEMENT]) + tied:
                rank -= 1
                if rank + 1 < n_ranks:
                    columns[split, rank + 1] = columns[split, rank]
                    for k in range(4):
                        rules[split, rank + 1, k] = rules[split, rank, k]
            if rank < n_ranks:  # Until the rule is known, its places hold what will find it.
                columns[split, rank], rules[split, rank, AGREEMENT] = j, agreed
                rules[split, rank, THRESHOLD], rules[split, rank, LOW_SIDE] = margin, balance
        for rank in range(n_ranks):
            j = columns[split, rank]
            if j < 0:
                break
            a, b = spans[split, j, 0], spans[split, j, 1]
            margin, balance = rules[split, rank, THRESHOLD], rules[split, rank, LOW_SIDE]
            if unordered[j]:
                cut, low_side = np.nan, 0
                if abs(balance) <= tied:
                    balance = _rise(y, order, spans, split, primary[split], rows, pull, sent)
                n_items = _list_levels(
                    values, order, j, a, b, rows, pull, balance, rank, items, n_items
                )
            else:
                cut, low_side = _place_cut(
                    values, order, j, a, b, rows, pull, balance, margin - tied
                )
                cut = np.floor(cut) + 0.5 if n_levels[j] else cut
            agreed = rules[split, rank, AGREEMENT]
            rules[split, rank, THRESHOLD], rules[split, rank, LOW_SIDE] = cut, low_side
            rules[split, rank, AGREEMENT] = agreed / total
            rules[split, rank, ADJUSTED] = (agreed - majority) / (total - majority)
        starts[split + 1] = n_items


@inline_kernel
def _run(order: Positions, j: int, a: int, b: int, pull: Floats, running: Floats) -> float:
    """Set `running[k]` to the sum of the first `k` pulls in a list, and return their weight."""
    total = weight = 0.0
    for k in range(_index(b - a)):
        w = pull[_index(order[_index(j), _index(a) + k] >> 1)]
        running[k], total, weight = total, total + w, weight + abs(w)
    running[b - a] = total
    return weight


@inline_kernel
def _inner_cuts(order: Positions, j: int, a: int, b: int, pull: Floats) -> tuple[int, int]:
    """The range of cuts, counted in cases from `a`, that have two pulls or more on each side."""
    first, last, n_before, n_after = a, b, 0, 0
    while first < last and n_before < 2:
        n_before += pull[_index(order[_index(j), _index(first)] >> 1)] != 0
        first += 1
    while first < last and n_after < 2:
        last -= 1
        n_after += pull[_index(order[_index(j), _index(last)] >> 1)] != 0
    return first - a, last - a + (n_after == 2)


@inline_kernel
def _cut_margin(
    order: Positions, j: int, a: int, b: int, first: int, end: int, running: Floats
) -> float:
    """By how much the weight that the best cut sends the right way exceeds the rest."""
    balance, top = running[b - a], np.int64(0)
    for k in range(_index(first), _index(end)):
        margin = abs(2 * running[k] - balance) * (order[_index(j), _index(a) + k] & 1)
        # Positive floats rank as their bits do, and only a maximum of integers is vectorised.
        top = max(top, np.float64(margin).view(np.int64))
    return np.int64(top).view(np.float64)


@inline_kernel
def _place_cut(
    values: Floats,
    order: Positions,
    j: int,
    a: int,
    b: int,
    rows: Positions,
    pull: Floats,
    balance: float,
    margin: float,
) -> tuple[float, int]:
    """The first threshold that reaches `margin`, and the side to which it sends low values."""
    running, n_before, i = 0.0, 0, a
    while i < b - 1:
        entry = order[_index(j), _index(i)]
        if abs(2 * running - balance) >= margin and entry & 1 and n_before >= 2:
            break
        w = pull[_index(entry >> 1)]
        running, n_before, i = running + w, n_before + (w != 0), i + 1
    low, high = values[j, rows[order[j, i - 1] >> 1]], values[j, rows[order[j, i] >> 1]]
    middle: float = low / 2 + high / 2
    return middle if middle > low else high, LEFT if 2 * running < balance else RIGHT


@inline_kernel
def _subset_margin(order: Positions, j: int, a: int, b: int, running: Floats) -> float:
    """The same, if each level follows its own majority."""
    margin = before = 0.0
    for k in range(_index(1), _index(b - a + 1)):
        if order[_index(j), _index(a) + k] & 1:
            margin, before = margin + abs(running[k] - before), running[k]
    return margin


@inline_kernel
def _is_dropped(
    order: Positions, j: int, a: int, b: int, pull: Floats, balance: float, exact: bool
) -> bool:
    """rpart's output shows no subset that misplaces fewer than two cases. An `exact` copy of the
    split is kept all the same, unless its levels are so many that chance would explain it."""
    level, n_left, n_right, n_wrong, n_levels, n_cases = 0.0, 0, 0, 0, 0, 0
    for i in range(a, b):
        w = pull[_index(order[_index(j), _index(i)] >> 1)]
        level, n_left, n_right = level + w, n_left + (w < 0), n_right + (w > 0)
        if i + 1 == b or order[_index(j), _index(i + 1)] & 1:
            n_wrong += n_left if (level if level else balance) >= 0 else n_right
            n_levels, n_cases = n_levels + (n_left + n_right > 0), n_cases + n_left + n_right
            level, n_left, n_right = 0.0, 0, 0
            if n_wrong >= 2:
                return False
    return not exact or n_cases < 2 * n_levels


@inline_kernel
def _rise(
    y: Floats,
    order: Positions,
    spans: Ints,
    split: int,
    j: int,
    rows: Positions,
    pull: Floats,
    sent: Floats,
) -> float:
    """The mean target on the right less that on the left. rpart's last resort is the side that
    it calls right, which is the one with the higher mean."""
    rise = 0.0
    for i in range(spans[split, j, 0], spans[split, j, 1]):
        case = order[j, i] >> 1
        rise += y[rows[case]] * pull[case] / sent[split, np.int64(pull[case] > 0)]
    return rise


@inline_kernel
def _list_levels(
    values: Floats,
    order: Positions,
    j: int,
    a: int,
    b: int,
    rows: Positions,
    pull: Floats,
    balance: float,
    rank: int,
    items: Ints,
    n_items: int,
) -> int:
    """Append each level's side. A level that is evenly divided goes with the majority."""
    level = weight = 0.0
    for i in range(a, b):
        case = order[j, i] >> 1
        level, weight = level + pull[case], weight + abs(pull[case])
        if weight and (i + 1 == b or order[j, i + 1] & 1):
            right = level > 0 if abs(level) > _TIED * weight else balance >= 0
            items[n_items] = (rank << RANK_SHIFT) + 2 * np.int64(values[j, rows[case]]) + right
            n_items, level, weight = n_items + 1, 0.0, 0.0
    return n_items


@kernel
def follow_surrogates(
    values: Floats,
    rows: Ints,
    splits: Ints,
    sent: Floats,
    columns: Ints,
    rules: Floats,
    starts: Ints,
    items: Ints,
    weights: Floats,
    ranks: Ints,
) -> None:
    """Set each row's `weights`, which start at zero, and the rank of the surrogate used."""
    for i in range(len(rows)):
        split, side = _index(splits[i]), 0.0
        ranks[i] = -1
        for rank in range(columns.shape[1]):
            if columns[split, rank] < 0:
                break
            x = values[_index(columns[split, rank]), _index(rows[i])]
            cut = rules[split, rank, THRESHOLD]
            side = rules[split, rank, LOW_SIDE] * (np.int64(x < cut) - np.int64(x >= cut))
            if cut != cut and x == x:
                key = (rank << RANK_SHIFT) + 2 * np.int64(x)
                at, size = starts[split], starts[splits[i] + 1] - starts[split]
                while size > 1:
                    at += (size >> 1) * (items[_index(at + (size >> 1))] <= key + 1)
                    size -= size >> 1
                side = 1.0 * (items[at] == key + 1) - 1.0 * (items[at] == key)
            if side:
                ranks[i] = rank
                break
        if not side:
            side = sent[split, 1] - sent[split, 0]
        weights[i, (side > 0) + 2 * (side == 0)] = 1.0
