"""Kernels that carry cases from one level to the next."""

import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.compiling import inline_kernel, kernel
from lacunar.strategies.splits import LEFT, RIGHT, Positions, Sides
from lacunar.trees.workspace import (
    COUNT,
    MASS,
    SUMS,
    TIED_GAINS,
    Candidates,
    Cases,
    Criteria,
    Labels,
    NodeTotals,
    Sorted,
    Splits,
    index,
)


@kernel
def plant(members: Bools, rows: Positions, bounds: Ints, entries: Positions) -> None:
    """Give each tree of a (trees, rows) mask its cases, as `send` does for children."""
    n = bounds[0] = 0
    for tree in range(len(members)):
        for row in range(members.shape[1]):
            rows[n], entries[tree, row] = row, 2 * n if members[tree, row] else -2
            n += members[tree, row]
        bounds[tree + 1] = n


@kernel
def summarise(
    bounds: Ints,
    tree: Ints,
    cases: Cases,
    outcomes: Floats,
    row_mass: Floats,
    corners: Floats,
    criteria: Criteria,
    price: Floats,
    budget: Floats,
    at_nodes: NodeTotals,
) -> int:
    """Describe the nodes whose cases begin at `bounds`, fill in what `cases` derives from its
    rows, and take each node's `price` from its `budget`. Return the number of open nodes.

    `outcomes` and `row_mass` have a row for each tree, or one for all. `corners` is (classes,
    axes). The totals and values start at zero.
    """
    rows, fraction, mass, label, amount = cases
    totals, value, risk, tolerance, is_open = at_nodes
    n_open = 0
    for node in range(len(risk)):
        a, b = index(bounds[node]), index(bounds[node + 1])
        count = weight = 0.0 if len(mass) else float(b - a)
        y, own = outcomes[min(tree[node], len(outcomes) - 1)], min(tree[node], len(row_mass) - 1)
        for case in range(a, b if len(mass) else a):
            mass[case] = fraction[case] * (
                row_mass[own, index(rows[case])] if len(row_mass) else 1.0
            )
            count, weight = count + fraction[case], weight + mass[case]
        totals[node, COUNT], totals[node, MASS] = count, weight
        if criteria.is_classes:
            risk[node] = _sum_classes(
                node, a, b, rows, mass, y, corners, label, amount, totals, value
            )
        else:
            risk[node] = _sum_numbers(node, a, b, rows, mass, y, amount, totals, value)
        tolerance[node] = TIED_GAINS * (weight if criteria.is_classes else risk[node])
        budget[node] = min(budget[node], risk[node]) - price[node]
        is_open[node] = count > criteria.min_split and min(budget[node], risk[node]) > 0
        n_open += is_open[node]
    return n_open


@inline_kernel
def _sum_classes(
    node: int,
    a: int,
    b: int,
    rows: Positions,
    mass: Floats,
    y: Floats,
    corners: Floats,
    label: Labels,
    amount: Floats,
    totals: Floats,
    value: Floats,
) -> float:
    for case in range(a, b):
        own = index(np.int64(y[index(rows[case])]))
        w = mass[case] if len(mass) else 1.0
        value[index(node), own] += w
        if len(label):
            label[case] = own
        for axis in range(len(amount)):
            amount[axis, case] = w * corners[own, axis]
    largest = weight = 0.0
    for k in range(value.shape[1]):
        largest, weight = max(largest, value[node, k]), weight + value[node, k]
    for k in range(value.shape[1]):
        if len(label):
            totals[node, SUMS + k] = value[node, k]
        for axis in range(len(amount)):
            totals[node, SUMS + axis] += value[node, k] * corners[k, axis]
        value[node, k] /= weight
    return weight - largest


@inline_kernel
def _sum_numbers(
    node: int,
    a: int,
    b: int,
    rows: Positions,
    mass: Floats,
    y: Floats,
    amount: Floats,
    totals: Floats,
    value: Floats,
) -> float:
    origin, total, squares, drift = y[rows[a]], 0.0, 0.0, 0.0
    for case in range(a, b):
        amount[0, case] = y[index(rows[case])] - origin
        total += amount[0, case] * (mass[case] if len(mass) else 1.0)
    shift = total / totals[node, MASS]
    for case in range(a, b):
        offset = amount[0, case] - shift
        amount[0, case] = offset * (mass[case] if len(mass) else 1.0)
        squares, drift = squares + amount[0, case] * offset, drift + amount[0, case]
    totals[node, SUMS], value[node, 0] = drift, origin + shift
    return squares


@kernel
def choose_columns(
    score: Floats, gain: Floats, tolerance: Floats, chosen: Ints, parents: Ints
) -> int:
    """Take each node's first column of best score, or -1 if no split gains. List the nodes that
    have one in `parents`, and return how many they are."""
    n = 0
    for node in range(len(score)):
        best, chosen[node], parents[n] = 0.0, -1, node
        for j in range(score.shape[1]):
            if gain[node, j] > tolerance[node] and score[node, j] > best * (1 + TIED_GAINS):
                best, chosen[node] = score[node, j], j
        n += chosen[node] >= 0
    return n


@kernel
def apply_splits(
    values: Floats,
    unordered: Bools,
    lists: Sorted,
    bounds: Ints,
    rows: Positions,
    weights: Floats,
    best: Candidates,
    chosen: Ints,
    run_sides: Positions,
    sides: Sides,
    splits: Splits,
) -> None:
    """Fill `splits`, and set the side of each observed case. Empty `weights` are all one.

    `run_sides` is rewritten as the subsets' items: twice the level, plus one for the right.
    """
    order, spans = lists
    column, gain, threshold, placed, forced, sent, ranges, starts = splits
    split = run = starts[0] = 0
    for node in range(len(chosen)):
        j = chosen[node]
        if j < 0:
            continue
        a, b = spans[node, j, 0], spans[node, j, 1]
        side, cut, left, right = 0, a + best.cut[node, j], 0.0, 0.0
        for i in range(a, b):
            entry = order[index(j), index(i)]
            case = index(entry >> 1)
            if not unordered[j]:
                side = LEFT if i < cut else RIGHT
            elif entry & 1:
                side = run_sides[run]
                run_sides[run] = 2 * np.int64(values[j, rows[case]]) + (side == RIGHT)
                run += 1
            sides[case] = side
            w = weights[case] if len(weights) else 1.0
            left, right = left + w * (side == LEFT), right + w * (side == RIGHT)
        if unordered[j] or cut == b:
            threshold[split] = np.nan if unordered[j] else np.inf
        else:
            low, high = values[j, rows[order[j, cut - 1] >> 1]], values[j, rows[order[j, cut] >> 1]]
            middle = low / 2 + high / 2
            threshold[split] = middle if middle > low else high
        column[split], gain[split], placed[split] = j, best.gain[node, j], best.placed[node, j]
        # A split that parts the holes from the rest needs no handler.
        forced[split] = placed[split] if left == 0 or right == 0 else 0
        sent[split, 0], sent[split, 1], starts[split + 1] = left, right, run
        ranges[split, 0], ranges[split, 1] = bounds[node], bounds[node + 1]
        split += 1


@kernel
def find_holes(ranges: Ints, forced: Sides, rows: Positions, sides: Sides, found: Ints) -> int:
    """Apply the `forced` sides. List the cases that still have none, their rows and their splits
    in `found`, and return how many there are."""
    n = 0
    for split in range(len(ranges)):
        side = forced[split]
        for case in range(index(ranges[split, 0]), index(ranges[split, 1])):
            if side:
                sides[case] += side * (sides[case] == 0)
            found[0, index(n)], found[1, index(n)], found[2, index(n)] = case, rows[case], split
            n += sides[case] == 0
    return n


@kernel
def send(
    ranges: Ints,
    old_rows: Positions,
    old_fraction: Floats,
    sides: Sides,
    routed: Floats,
    rows: Positions,
    fraction: Floats,
    bounds: Ints,
    entries: Positions,
) -> None:
    """Write the children's `rows`, `fraction` and `bounds`, and in `entries[branch, case]`
    twice each case's new number, or -2. `routed` has the holes' weights. All have a spare place."""
    n = hole = bounds[0] = 0
    for split in range(len(ranges)):
        first_hole = hole
        for branch in range(2):
            hole, wanted = first_hole, RIGHT if branch else LEFT
            for case in range(index(ranges[split, 0]), index(ranges[split, 1])):
                side = sides[case]
                share = routed[index(hole), index(branch)] * (side == 0) + (side == wanted)
                hole += side == 0
                if len(old_fraction):
                    share *= old_fraction[case]
                if len(fraction):
                    fraction[index(n)] = share
                rows[index(n)] = old_rows[case]
                goes = 1 * (share > 1e-200)  # Any less, and its square would vanish.
                entries[index(branch), case] = (2 * n + 2) * goes - 2
                n += goes
            bounds[2 * split + branch + 1] = n


@kernel
def inherit(
    parents: Sorted, entries: Positions, is_open: Bools, new: Sorted, copy: Positions
) -> None:
    """Give each open node its parent's sorted lists, less the cases that went elsewhere.

    Node `i` is branch `i % len(entries)` of parent `i // len(entries)`. Both `order`s may be one
    array, since each column is first moved to `copy`. Nothing here branches on the data.
    """
    old_order, old_spans = parents
    order, spans = new
    found, run = np.empty(2048, np.int32), index(2048)
    for j in range(index(len(order))):
        for i in range(index(old_spans[0, j, 0]), index(old_spans[-1, j, 1])):
            copy[i] = old_order[j, i]
        n = node = 0
        for parent in range(len(old_spans)):
            a, b = index(old_spans[parent, j, 0]), index(old_spans[parent, j, 1])
            for branch in range(index(len(entries))):
                spans[node, j, 0], risen = n, 1
                for start in range(a, b if is_open[node] else a, run):
                    size = min(run, b - start)
                    # Looked up apart from their use, so that the waits for memory overlap.
                    for i in range(size):
                        found[i] = entries[branch, index(copy[start + i] >> 1)]
                    for i in range(size):
                        entry = found[i]
                        risen |= copy[start + i] & 1
                        order[j, index(n)] = entry | risen
                        skipped = entry >> 31
                        n += 1 + skipped
                        risen &= skipped
                spans[node, j, 1], order[j, index(n)] = n, 1
                node += 1
