"""Cost-complexity pruning (Breiman et al. 1984), and the errors of the pruned trees."""

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.compiling import inline_kernel, kernel
from lacunar.tables.frame_predictions import TIED_SHARES
from lacunar.trees.nodes import Nodes
from lacunar.trees.workspace import index


def complexities(split_of: Ints, node_of: Ints, risk: Floats) -> tuple[Floats, Floats]:
    """For each split, the risk that it saves by itself, and the price of a leaf from which
    pruning removes it."""
    saved, worth, size = np.empty((3, len(node_of)))
    _weakest_links(split_of, node_of, risk, saved, worth, size)
    return saved, worth


@kernel
def _weakest_links(
    split_of: Ints, node_of: Ints, risk: Floats, saved: Floats, worth: Floats, size: Floats
) -> None:
    """From the leaves up, a split joins the group of either child that saves more risk a split
    than it does, and is worth the group's mean saving.

    A group that its parent passed over is not offered again higher up. Breiman's exact sequence
    would offer it, but rpart's cp tables show that rpart does not.
    """
    n_roots = len(split_of) - 2 * len(node_of)
    for split in range(len(node_of) - 1, -1, -1):
        child = n_roots + 2 * split
        total = risk[node_of[split]] - risk[child] - risk[child + 1]
        total = saved[split] = total if total > 1e-11 * risk[node_of[split]] else 0.0
        better, other, n = split_of[child], split_of[child + 1], 1.0
        if better < 0 or (other >= 0 and worth[other] > worth[better]):
            better, other = other, better
        for below in (better, other):
            if below >= 0 and worth[below] >= total / n:
                total, n = total + worth[below] * size[below], n + size[below]
        worth[split], size[split] = total / n, n
    for split in range(len(node_of)):
        if node_of[split] >= n_roots:
            worth[split] = min(worth[split], worth[(node_of[split] - n_roots) // 2])


def add_losses(
    nodes: Nodes,
    step_of: Ints,
    owner: Ints,
    end: Ints,
    weight: Floats,
    roots: Ints,
    truth: Floats,
    mass: Floats,
    changes: Floats,
) -> None:
    """Add to `changes` how the held-out rows' losses change at each step of the cp table.

    Split `s` is restored at step `step_of[s]`. Piece `i` is `weight[i]` of row `owner[i]` and
    stops at node `end[i]`. A change has three parts: m e, m² e and m² e², for mass m and loss e.
    """
    turns = step_of.argsort(kind="stable")[: np.count_nonzero(step_of < len(changes))]
    below = np.bincount(end, minlength=len(nodes.split))
    first, node_of, listed = np.zeros_like(below), np.empty_like(step_of), np.empty_like(end)
    _list_by_subtree(nodes.split, end, below, first, node_of, listed)
    _restore(
        turns, step_of, node_of, nodes.value, below, first, owner[listed], weight[listed],
        truth, mass, nodes.value.take(roots, 0), np.zeros(len(truth)), changes,
    )  # fmt: skip


@kernel
def _list_by_subtree(
    split_of: Ints, end: Ints, below: Ints, first: Ints, node_of: Ints, listed: Ints
) -> None:
    """List the pieces so that the `below[node]` in a node's subtree begin at `first[node]`.
    `below` starts as the number that stop at the node."""
    n_roots = len(split_of) - 2 * len(node_of)
    for node in range(len(split_of) - 1, -1, -1):
        if split_of[node] >= 0:
            node_of[split_of[node]], child = node, n_roots + 2 * split_of[node]
            below[node] += below[child] + below[child + 1]
    for node in range(len(split_of)):
        if 0 < node < n_roots:
            first[node] = first[node - 1] + below[node - 1]
        if split_of[node] >= 0:
            child = n_roots + 2 * split_of[node]
            first[child + 1] = first[node] + below[node] - below[child + 1]
            first[child] = first[child + 1] - below[child]
    for piece in range(len(end)):
        listed[first[end[piece]]] = piece
        first[end[piece]] += 1
    for piece in range(len(end)):
        first[end[piece]] -= 1


@kernel
def _restore(
    turns: Ints,
    step_of: Ints,
    node_of: Ints,
    value: Floats,
    below: Ints,
    first: Ints,
    owner: Ints,
    weight: Floats,
    truth: Floats,
    mass: Floats,
    guess: Floats,
    loss: Floats,
    changes: Floats,
) -> None:
    """Restore the splits in `turns`, from the `guess` at the roots. Each moves only the pieces
    below it, so all steps together cost one visit to each node of each piece's path."""
    n_roots = len(value) - 2 * len(step_of)
    for row in range(len(truth)):
        _revise(guess, truth, mass, row, loss, changes, 0)
    for split in turns:
        node = node_of[split]
        for child in range(n_roots + 2 * split, n_roots + 2 * split + 2):
            for piece in range(index(first[child]), index(first[child] + below[child])):
                row = owner[piece]
                for k in range(value.shape[1]):
                    guess[index(row), k] += weight[piece] * (value[child, k] - value[node, k])
                _revise(guess, truth, mass, row, loss, changes, step_of[split])


@inline_kernel
def _revise(
    guess: Floats, truth: Floats, mass: Floats, row: int, loss: Floats, changes: Floats, step: int
) -> None:
    at = index(row)
    if guess.shape[1] == 1:
        new = (guess[at, 0] - truth[at]) * (guess[at, 0] - truth[at])
    else:
        right, wrong = index(truth[at]), False
        for k in range(guess.shape[1]):  # A tie goes to the first class, whatever the rounding.
            wrong |= guess[at, k] - guess[at, right] > TIED_SHARES * (1 - 2 * (k < truth[at]))
        new = 1.0 * wrong
    change = mass[at] * (new - loss[at])
    changes[step, 0] += change
    changes[step, 1] += change * mass[at]
    changes[step, 2] += change * mass[at] * (new + loss[at])
    loss[at] = new
