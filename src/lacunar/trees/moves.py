"""Kernels that carry cases from one level to the next."""

import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.compiling import kernel
from lacunar.trees.contract import LEFT, RIGHT, Positions, Sides
from lacunar.trees.layout import COUNT, MASS, SUMS, Cases, Choices, Sorted

_index = np.uint64


@kernel
def list_rows(values: Floats, ranked: Ints, order: Positions, spans: Ints) -> None:
    """Write the entries of `order` from an argsort of (columns, rows) values with holes last."""
    for j in range(len(values)):
        last, n = np.nan, 0
        for row in ranked[j]:
            value = values[j, _index(row)]
            if value == np.inf:
                break
            order[j, n] = 2 * row + (value != last)
            last, n = value, n + 1
        spans[j, 0], spans[j, 1] = 0, n


@kernel
def summarise(
    bounds: Ints,
    cases: Cases,
    y: Floats,
    row_mass: Floats,
    is_classes: bool,
    totals: Floats,
    value: Floats,
    risk: Floats,
) -> None:
    """Describe the nodes whose cases begin at `bounds`, and fill in what `cases` derives from
    its rows. `totals` and `value` start at zero; `value` is the class shares or the mean."""
    rows, fraction, mass, label, amount = cases
    for node in range(len(risk)):
        a, b = bounds[node], bounds[node + 1]
        count = weight = total = squares = drift = largest = 0.0
        origin, w = 0.0 if is_classes else y[rows[a]], 1.0
        for i in range(a, b):
            case = _index(i)
            row = _index(rows[case])
            if len(mass):
                w = mass[case] = fraction[case] * (row_mass[row] if len(row_mass) else 1.0)
                count += fraction[case]
            weight, total = weight + w, total + w * (y[row] - origin)
            if is_classes:
                value[_index(node), _index(y[row])] += w
            if len(label):
                label[case] = y[row]
        mean = origin + total / weight
        for i in range(a, b if len(amount) else a):
            case = _index(i)
            distance = y[_index(rows[case])] - mean
            amount[case] = distance * mass[case] if len(mass) else distance
            squares, drift = squares + amount[case] * distance, drift + amount[case]
        totals[node, COUNT], totals[node, MASS] = count if len(mass) else weight, weight
        totals[node, SUMS] = drift
        for k in range(value.shape[1]):
            if len(label):
                totals[node, SUMS + k] = value[node, k]
            largest = max(largest, value[node, k])
            value[node, k] = value[node, k] / weight if is_classes else mean
        risk[node] = weight - largest if is_classes else squares


@kernel
def choose_columns(score: Floats, tolerance: Floats, choices: Choices) -> None:
    """Take each node's first column of best score, or leave it `ANY` if no split gains."""
    chosen, wanted, gain = choices.column, choices.wanted, choices.gain
    for node in range(len(score)):
        best = 0.0
        for j in range(score.shape[1]):
            if gain[node, j] > tolerance[node] and score[node, j] > best * (1 + 1e-11):
                best, chosen[node] = score[node, j], j
                wanted[node] = gain[node, j] - 0.5 * tolerance[node]


@kernel
def apply_splits(
    values: Floats,
    unordered: Bools,
    lists: Sorted,
    rows: Positions,
    weights: Floats,
    choices: Choices,
    run_sides: Positions,
    sides: Sides,
    sent: Floats,
    threshold: Floats,
    starts: Ints,
) -> None:
    """Set the side of each observed case, and each split's threshold or subset.

    `run_sides` is rewritten as the subsets' items, twice the level plus one for the right, and
    `starts` marks them off. `sides` and `sent` start at zero. Empty `weights` are all one.
    """
    order, spans = lists
    for split in range(len(threshold)):
        j, cut = choices.column[split], choices.cut[split]
        a, b = spans[split, j, 0], spans[split, j, 1]
        side, run, left, right = 0, starts[split], 0.0, 0.0
        for i in range(a, b):
            entry = order[_index(j), _index(i)]
            case = _index(entry >> 1)
            if not unordered[j]:
                side = LEFT if i < cut else RIGHT
            elif entry & 1:
                side = run_sides[run]
                run_sides[run] = 2 * np.int64(values[j, rows[case]]) + (side == RIGHT)
                run += 1
            sides[case] = side
            w = weights[case] if len(weights) else 1.0
            left, right = left + w * (side == LEFT), right + w * (side == RIGHT)
        sent[split, 0], sent[split, 1], starts[split + 1] = left, right, run
        if unordered[j] or cut == b:
            threshold[split] = np.nan if unordered[j] else np.inf
        else:
            low, high = values[j, rows[order[j, cut - 1] >> 1]], values[j, rows[order[j, cut] >> 1]]
            middle = low / 2 + high / 2
            threshold[split] = middle if middle > low else high


@kernel
def find_holes(
    ranges: Ints, sent: Floats, placed: Sides, sides: Sides, forced: Sides, found: Positions
) -> int:
    """List the cases without a side, and their splits, in `found`. Return how many there are.

    A split that parts the holes from the rest needs no handler: it is `forced`.
    """
    n = 0
    for split in range(len(ranges)):
        apart = sent[split, 0] == 0 or sent[split, 1] == 0
        forced[split] = placed[split] if apart else 0
        for i in range(ranges[split, 0], ranges[split, 1]):
            if apart and sides[i] == 0:
                sides[i] = placed[split]
            found[0, _index(n)], found[1, _index(n)] = i, split
            n += sides[_index(i)] == 0
    return n


@kernel
def send(
    ranges: Ints,
    cases: Cases,
    sides: Sides,
    routed: Floats,
    rows: Positions,
    fraction: Floats,
    bounds: Ints,
    entries: Positions,
) -> None:
    """Write the children's `rows`, `fraction` and `bounds`, and in `entries[branch]` twice each
    case's new number, or -2. `routed` has the holes' weights. All have one place to spare."""
    old_rows, old_fraction = cases.rows, cases.fraction
    n = hole = 0
    for split in range(len(ranges)):
        first_hole = hole
        for branch in range(2):
            hole, wanted = first_hole, RIGHT if branch else LEFT
            for i in range(ranges[split, 0], ranges[split, 1]):
                case = _index(i)
                side = sides[case]
                share = routed[_index(hole), _index(branch)] * (side == 0) + (side == wanted)
                hole += side == 0
                if len(old_fraction):
                    share *= old_fraction[case]
                if len(fraction):
                    fraction[_index(n)] = share
                rows[_index(n)] = old_rows[case]
                goes = np.int64(share > 1e-200)  # Any less, and its square would vanish.
                entries[_index(branch), case] = (2 * n + 2) * goes - 2
                n += goes
            bounds[2 * split + branch + 1] = n


@kernel
def inherit(parents: Sorted, entries: Positions, nodes: Ints, new: Sorted, copy: Positions) -> None:
    """Give each of `nodes` its parent's sorted lists, less the cases that went elsewhere.

    Node `i` is branch `i % len(entries)` of parent `i // len(entries)`. Both `order`s may be one
    array, since each column is first moved to `copy`. Nothing here branches on the data.
    """
    old_order, old_spans = parents
    order, spans = new
    for j in range(len(order)):
        for i in range(old_spans[0, j, 0], old_spans[-1, j, 1]):
            copy[_index(i)] = old_order[_index(j), _index(i)]
        n = 0
        for child in range(len(nodes)):
            parent, branch = nodes[child] // len(entries), nodes[child] % len(entries)
            spans[child, j, 0], risen = n, 1
            for i in range(old_spans[parent, j, 0], old_spans[parent, j, 1]):
                old = copy[_index(i)]
                entry = entries[_index(branch), _index(old >> 1)]
                risen |= old & 1
                order[_index(j), _index(n)] = entry | risen
                skipped = entry >> 31
                n += 1 + skipped
                risen &= skipped
            spans[child, j, 1] = n
