"""The conditional law of each row's holes: the E-step and the I-step.

With precision K, holes m and any current fills x, the holes' mean in a cell lies at
x[m] + inv(K[m, m]) @ (natural[cell] - K @ x)[m], and their covariance is inv(K[m, m]).

A row's system is too small for vector instructions, so up to `LANES` rows are solved side by
side: scratch arrays have the row, or lane, as their last axis. Rows with fewer holes than
others in their batch are padded with an identity matrix.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats, Ints
from lacunar.compiling import summing_kernel
from lacunar_plugins.numerics.normal_arrays import EXPECT, FILL, Block, Law, Shape, Totals

Columns = NDArray[np.uint16]

LANES = 32
_FACTOR_CELLS = 1 << 19
MOST_HOLES_IN_LANES = 64
_NONE = np.empty(0)


def randomness(block: Block, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """What `complete` needs to draw."""
    noise = rng.standard_normal(len(block.holes))
    return noise, rng.random(len(block.values) if block.unknown.any() else 0)


def complete(
    block: Block,
    shape: Shape,
    law: Law,
    mode: int,
    totals: Totals,
    noise: Floats = _NONE,
    uniforms: Floats = _NONE,
) -> None:
    """Fill the block's holes in place, and add its rows to `totals`.

    To draw, give standard normal `noise` for each hole and, if cells are unknown, a uniform a row.
    """
    n_rows, most = len(block.values), int(block.starts[-1] - block.starts[-2])
    width = max(1, min(LANES, n_rows, _FACTOR_CELLS // (most * most + 1)))
    _complete(
        block, shape, law, totals, mode, block.values @ law.precision, noise, uniforms,
        np.zeros((most, width), np.uint16), np.zeros(width, np.int64),
        np.empty((2, most, most, width)), np.empty((most, width)), np.empty(width),
        np.empty(len(law.baseline), np.int64), np.empty((most + 1, len(law.baseline))),
        np.empty((most, most)) if most > MOST_HOLES_IN_LANES else None,
    )  # fmt: skip
    totals.products[...] += block.values.T @ block.values


@summing_kernel
def _complete(
    block: Block, shape: Shape, law: Law, totals: Totals, mode: int, pulls: Floats,
    noise: Floats, uniforms: Floats, columns: Columns, sizes: Ints, squares: Floats,
    moves: Floats, running: Floats, candidates: Ints, trials: Floats, matrix: Floats | None,
) -> None:  # fmt: skip
    """`pulls` is `values @ precision`. The arguments after `uniforms` are scratch.

    Without a `matrix`, numba leaves out the calls to LAPACK, which are slow to compile.
    """
    values, starts, holes, cells, unknown = block
    factor, covariance, natural = squares[0], squares[1], law.natural
    counts, sums, products, fills = totals
    for first in range(0, len(values), len(sizes)):
        lanes = min(len(sizes), len(values) - first)
        k = starts[first + lanes] - starts[first + lanes - 1]
        changed = False
        for b in range(lanes):
            start, size = starts[first + b], starts[first + b + 1] - starts[first + b]
            changed |= size != sizes[b]
            sizes[b], cell = size, cells[first + b]
            for i in range(size):
                j = holes[start + i]
                changed |= j != columns[i, b]
                columns[i, b], moves[i, b] = j, natural[cell, j] - pulls[first + b, j]
            for i in range(size, k):
                moves[i, b] = 0.0
        if matrix is not None and changed and k > MOST_HOLES_IN_LANES:
            _factorise_each(law.precision, columns, sizes, lanes, squares, matrix[:k, :k], mode)
        elif changed:
            _factorise(law.precision, columns, sizes, k, lanes, factor, running)
            if mode == EXPECT:
                _invert(factor, k, lanes, covariance, running)
        for i in range(k):
            for b in range(lanes):
                running[b] = moves[i, b]
            for j in range(i):
                for b in range(lanes):
                    running[b] -= factor[i, j, b] * moves[j, b]
            for b in range(lanes):
                moves[i, b] = running[b] * factor[i, i, b]

        for b in range(lanes):
            row, start = first + b, starts[first + b]
            if unknown[row]:
                _settle_cell(
                    block, shape.levels, law, totals, pulls, uniforms, row, sizes[b],
                    factor, b, moves, candidates, trials,
                )  # fmt: skip
            if mode != EXPECT:
                if mode == FILL and sizes[b] and shape.groups[columns[sizes[b] - 1, b]] >= 0:
                    _draw_levels(block, shape, row, factor, b, moves, noise, trials)
                for i in range(sizes[b]):
                    moves[i, b] += noise[start + i]

        for i in range(k - 1, -1, -1):
            for b in range(lanes):
                running[b] = moves[i, b]
            for j in range(i + 1, k):
                for b in range(lanes):
                    running[b] -= factor[j, i, b] * moves[j, b]
            for b in range(lanes):
                moves[i, b] = running[b] * factor[i, i, b]

        for b in range(lanes):
            row = first + b
            for i in range(sizes[b]):
                j = columns[i, b]
                fill = values[row, j] + moves[i, b]
                values[row, j] = fill
                if mode == EXPECT:  # Twice into one triangle: the reader symmetrises.
                    products[j, j] -= covariance[i, i, b]
                    for h in range(i + 1):
                        products[j, columns[h, b]] += 2.0 * covariance[i, h, b]
                else:
                    fills[j, 0] += fill
                    fills[j, 1] += fill * fill
        for row in range(first, first + lanes):
            if mode != EXPECT or not unknown[row]:
                cell = cells[row]
                counts[cell] += 1.0
                for j in range(values.shape[1]):
                    sums[cell, j] += values[row, j]


@summing_kernel
def _factorise(
    precision: Floats, columns: Columns, sizes: Ints, k: int, lanes: int, factor: Floats,
    running: Floats,
) -> None:  # fmt: skip
    """Each lane's lower Cholesky factor of K[m, m], with reciprocals on the diagonal."""
    for i in range(k):
        for j in range(i + 1):
            padding = 1.0 if i == j else 0.0
            for b in range(lanes):
                entry = precision[columns[i, b], columns[j, b]]
                running[b] = entry if i < sizes[b] else padding
            for h in range(j):
                for b in range(lanes):
                    running[b] -= factor[i, h, b] * factor[j, h, b]
            if j < i:
                for b in range(lanes):
                    factor[i, j, b] = running[b] * factor[j, j, b]
        for b in range(lanes):
            factor[i, i, b] = 1.0 / math.sqrt(running[b])


@summing_kernel
def _factorise_each(
    precision: Floats, columns: Columns, sizes: Ints, lanes: int, squares: Floats, matrix: Floats,
    mode: int,
) -> None:  # fmt: skip
    """`_factorise` and `_invert` by LAPACK, which is quicker once the lanes outgrow the cache."""
    k = len(matrix)
    for b in range(lanes):
        for i in range(k):
            for j in range(i + 1):
                entry = precision[columns[i, b], columns[j, b]]
                matrix[i, j] = matrix[j, i] = entry if i < sizes[b] else 1.0 * (i == j)
        for which in range(2 if mode == EXPECT else 1):
            result = np.linalg.inv(matrix).T if which else np.linalg.cholesky(matrix)
            for i in range(k):
                for j in range(i + 1):
                    squares[which, i, j, b] = result[i, j]
        for i in range(k):
            squares[0, i, i, b] = 1.0 / squares[0, i, i, b]


@summing_kernel
def _invert(factor: Floats, k: int, lanes: int, covariance: Floats, running: Floats) -> None:
    """The lower triangle of each lane's inv(K[m, m]), by Takahashi's recurrence."""
    for i in range(k - 1, -1, -1):
        for j in range(k - 1, i - 1, -1):
            on_diagonal = 1.0 if i == j else 0.0
            for b in range(lanes):
                running[b] = on_diagonal * factor[i, i, b]
            for h in range(i + 1, k):
                high, low = (h, j) if h > j else (j, h)
                for b in range(lanes):
                    running[b] -= factor[h, i, b] * covariance[high, low, b]
            for b in range(lanes):
                covariance[j, i, b] = running[b] * factor[i, i, b]


@summing_kernel
def _settle_cell(
    block: Block, levels: Ints, law: Law, totals: Totals, pulls: Floats, uniforms: Floats,
    row: int, k: int, factor: Floats, b: int, moves: Floats, candidates: Ints, trials: Floats,
) -> None:  # fmt: skip
    """Weigh the cells that a row may be in, with `k` of its holes integrated out.

    Draw one if there are `uniforms`; otherwise spread the row over them in `totals`.
    Lane `b` of `moves` gets the whitened move to the holes' mean.
    """
    values, holes, start = block.values, block.holes, block.starts[row]
    natural, p, weights = law.natural, values.shape[1], len(trials) - 1
    candidates[0], count, stride = block.cells[row], 1, 1
    for c in range(len(levels)):
        if block.unknown[row] >> c & 1:
            drawn = block.cells[row] // stride % levels[c]
            for t in range(count):
                candidates[t] -= drawn * stride
            for t in range(count, count * levels[c]):
                candidates[t] = candidates[t - count] + stride
            count *= levels[c]
        stride *= levels[c]

    best = -np.inf
    for t in range(count):
        cell, score = candidates[t], 0.0
        for j in range(p):
            score += natural[cell, j] * values[row, j]
        for i in range(k):
            move = natural[cell, holes[start + i]] - pulls[row, holes[start + i]]
            for j in range(i):
                move -= factor[i, j, b] * trials[j, t]
            trials[i, t] = move * factor[i, i, b]
            score += 0.5 * trials[i, t] * trials[i, t]
        trials[weights, t] = score + law.baseline[cell]
        best = trials[weights, t] if trials[weights, t] > best else best
    total = 0.0
    for t in range(count):
        trials[weights, t] = math.exp(trials[weights, t] - best)
        total += trials[weights, t]

    if len(uniforms):
        chosen, left = 0, uniforms[row] * total
        for t in range(count):
            if left >= 0.0 and trials[weights, t] > 0.0:
                chosen, left = t, left - trials[weights, t]
        block.cells[row] = cell = candidates[chosen]
        for i in range(k):
            moves[i, b] = trials[i, chosen]
        for c in range(len(levels)):
            if block.unknown[row] >> c & 1:
                totals.fills[p + c, 0] += cell % levels[c]
                totals.fills[p + c, 1] += (cell % levels[c]) * (cell % levels[c])
            cell //= levels[c]
        return

    for i in range(k):
        mean = 0.0
        for t in range(count):
            mean += trials[weights, t] * trials[i, t]
        moves[i, b] = mean / total
    for t in range(count):
        cell, weight = candidates[t], trials[weights, t] / total
        totals.counts[cell] += weight
        for j in range(p):
            totals.sums[cell, j] += weight * values[row, j]
        for i in range(k - 1, -1, -1):
            move = trials[i, t]
            for j in range(i + 1, k):
                move -= factor[j, i, b] * trials[j, t]
            trials[i, t] = move * factor[i, i, b]
            totals.sums[cell, holes[start + i]] += weight * trials[i, t]
    for i in range(k):  # The spread between the cells' means of the holes.
        mean = 0.0
        for t in range(count):
            mean += trials[weights, t] * trials[i, t]
        for t in range(count):
            trials[i, t] -= mean / total
        for j in range(i + 1):
            spread = 0.0
            for t in range(count):
                spread += trials[weights, t] * trials[i, t] * trials[j, t]
            twice = 1.0 if i == j else 2.0
            totals.products[holes[start + i], holes[start + j]] += twice * spread / total


@summing_kernel
def _draw_levels(
    block: Block, shape: Shape, row: int, factor: Floats, b: int, moves: Floats, noise: Floats,
    trials: Floats,
) -> None:  # fmt: skip
    """Replace the noise of a row's missing indicators by the noise that makes them 0 or 1.

    Indicators come last, so back-substitution meets them first. Each column's level is drawn by
    the normal density of its indicators, given the columns drawn so far, times `shape.odds`.
    """
    values, holes, start = block.values, block.holes, block.starts[row]
    k = end = block.starts[row + 1] - start
    while end > 0 and shape.groups[holes[start + end - 1]] >= 0:
        begin = end - 1 - (holes[start + end - 1] - shape.groups[holes[start + end - 1]])
        uniform = 0.5 * math.erfc(noise[start + begin] / math.sqrt(2.0))
        for i in range(end - 1, begin - 1, -1):  # Start with every indicator at 0.
            trials[i, 0] = -shape.shares[holes[start + i]] - values[row, holes[start + i]]
            whitened = trials[i, 0] / factor[i, i, b]
            for j in range(i + 1, k):
                whitened += factor[j, i, b] * trials[j, 0]
            noise[start + i] = whitened - moves[i, b]

        # One pass draws in proportion to the weights, reusing what is left of `uniform`.
        chosen, log_total = -1, 0.0
        for i in range(begin, end):
            score = shape.odds[holes[start + i]]
            for h in range(begin, i + 1):
                step = factor[i, h, b] if h < i else 1.0 / factor[i, i, b]
                score -= step * (noise[start + h] + 0.5 * step)
            log_total = np.logaddexp(log_total, score)
            chance = math.exp(score - log_total)
            if uniform < chance:
                chosen, uniform = i, uniform / chance
            else:
                uniform = (uniform - chance) / (1.0 - chance)
        if chosen >= 0:
            trials[chosen, 0] += 1.0
            noise[start + chosen] += 1.0 / factor[chosen, chosen, b]
            for h in range(begin, chosen):
                noise[start + h] += factor[chosen, h, b]
        end = begin


@summing_kernel
def scale_to_margins(probabilities: Floats, slots: Ints, targets: Floats) -> None:
    """Cycles of iterative proportional fitting, in place.

    `slots[g, cell]` is the cell's place in margin `g`, and `targets[cycle, slot]` its weight.
    """
    current = np.empty(targets.shape[1])
    for cycle in range(len(targets)):
        for slot in range(len(current)):
            current[slot] = 0.0
        for g in range(len(slots)):
            for cell in range(len(probabilities)):
                current[slots[g, cell]] += probabilities[cell]
            for cell in range(len(probabilities)):
                if probabilities[cell] > 0.0:
                    slot = slots[g, cell]
                    probabilities[cell] *= targets[cycle, slot] / current[slot]
