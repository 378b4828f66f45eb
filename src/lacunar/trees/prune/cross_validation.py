"""The cp table: the nested pruned trees, and their cross-validated errors."""

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.trees.nodes import Nodes
from lacunar.trees.predict.descent import descend
from lacunar.trees.predict.routing import Router
from lacunar.trees.prune.cost_complexity import add_losses
from lacunar.trees.training_rows import TrainingRows


def deal(n_rows: int, folds: int, rng: np.random.Generator) -> Ints:
    """A fold for each row, from 1 up."""
    return rng.permutation(n_rows) % folds + 1


def pruning_steps(complexity: Floats, saved: Floats, price: float) -> tuple[Floats, Ints, Floats]:
    """From the root alone to the tree at `price`: the lowest price at which each is kept, its
    number of splits, and the risk that it saves."""
    order = (-complexity).argsort()[: np.count_nonzero(complexity > price)]
    worth = np.concatenate([complexity[order], [price]])
    distinct = np.concatenate([[True], worth[1:] < worth[:-1] * (1 - 1e-10)])
    distinct[-1] = True
    n_splits = distinct.nonzero()[0]
    return worth[n_splits], n_splits, np.concatenate([[0.0], saved[order].cumsum()])[n_splits]


def held_out_changes(
    sample: TrainingRows,
    router: Router,
    nodes: Nodes,
    complexity: Floats,
    prices: Floats,
    rows: Ints,
    roots: Ints,
) -> Floats:
    """How the losses of `rows`, each in the tree of its root, change from step to step.

    `complexity` is on the scale of `prices`. Each step is tried at the geometric mean of the
    prices between which it is the best.
    """
    roots_of_prices = np.sqrt(np.maximum(prices, 0))
    typical = np.concatenate([[np.inf], roots_of_prices[1:] * roots_of_prices[:-1]])
    if prices[-1] < 0 and len(prices) > 1:
        typical[-1] = prices[-1]
    step_of = (-typical).searchsorted(-complexity, side="right")
    changes = np.zeros((len(prices), 3))
    for part, pieces in descend(nodes, router, sample.table, rows, roots):
        held = rows[part]
        mass = sample.mass[0, held] if len(sample.mass) else np.ones(len(held))
        owner, truth = held.searchsorted(pieces.rows), sample.target.values[held]
        add_losses(
            nodes, step_of, owner, pieces.nodes, pieces.weight, roots[part], truth, mass, changes
        )
    return changes


def errors(sample: TrainingRows, changes: Floats) -> tuple[Floats, Floats]:
    """The summed loss at each step, and its standard error."""
    mass = sample.mass[0, sample.used] if len(sample.mass) else np.ones(len(sample.used))
    total, first, second = changes.cumsum(axis=0).T
    mean = total / mass.sum()
    return total, np.sqrt(np.maximum(second - 2 * mean * first + mean**2 * (mass @ mass), 0))


def best_step(error: Floats, standard_error: Floats, rule: str) -> int:
    lowest = error.argmin()
    allowed = error[lowest] + (standard_error[lowest] if rule == "1se" else 0)
    return int((error <= allowed + 1e-10 * abs(error[0])).argmax())
