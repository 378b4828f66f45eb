"""Growing a tree and its cross-validation trees, and pruning it."""

import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.registry import choose
from lacunar.strategies import SplitHandler
from lacunar.tables import Table, Target
from lacunar.trees.grow.growth import grow_trees
from lacunar.trees.nodes import Nodes
from lacunar.trees.predict.descent import descend, with_forced_sides
from lacunar.trees.predict.fitted import FittedTree, NamedHandler, Steps
from lacunar.trees.predict.routing import BrokenWeights, Plain, Router
from lacunar.trees.prune import cross_validation
from lacunar.trees.settings import TreeSettings
from lacunar.trees.training_rows import TrainingRows

# Trees are grown together up to this many cells, to share Python's overhead within the cache.
_CELLS_IN_A_BATCH = 1_000_000
_CELLS_WORTH_A_THREAD = 200_000
_BYTES_ALWAYS_ALLOWED = 1 << 28


def fit_tree(
    features: Table,
    target: Target,
    handler: Any,
    settings: TreeSettings,
    rng: np.random.Generator,
    weights: Floats | None = None,
    threads: int = 1,
    groups: Ints | None = None,
) -> FittedTree:
    """Grow and prune a tree on a `Table`. Rows without a target, or of weight zero, are skipped.

    Parameters
    ----------
    features : Table
        The predictors.
    target : Target
        What to predict.
    handler : str, SplitHandler or None
        `None` gives the plain tree, in which a hole goes with the majority.
    settings : TreeSettings
        How it is grown and pruned.
    rng : numpy.random.Generator
        It deals the folds.
    weights : array, optional
        One for each row.
    threads : int
        They share the cross-validation. The result does not depend on them.
    groups : array of int, optional
        Rows with the same number stay in one fold.
    """
    router = Router(_resolve(handler))
    return _Fit(features, target, weights, router, settings, rng, groups).run(threads)


def raw_weights(
    features: Table,
    target: Target,
    handler: Any,
    settings: TreeSettings,
    rng: np.random.Generator,
    new_rows: Table | None = None,
) -> list[Floats]:
    """For tests: every array that the handler's `route` returns while a tree grows and then
    predicts `new_rows`, unchecked. The first that the host would refuse ends the list."""
    returned: list[Floats] = []
    router = Router(_resolve(handler), returned)
    with contextlib.suppress(BrokenWeights):
        tree = _Fit(features, target, None, router, settings, rng).run(threads=1)
        table = features if new_rows is None else new_rows
        list(descend(tree.nodes, router, table, np.arange(table.n_rows)))
    return returned


def _resolve(handler: Any) -> SplitHandler:
    return Plain() if handler is None else choose(handler, SplitHandler).strategy


class _Batch(NamedTuple):
    """Trees grown together. Tree 0 has every row, and tree `k` all but fold `k`."""

    trees: range
    nodes: Nodes
    tree_of_split: Ints


class _Fit:
    def __init__(
        self,
        features: Table,
        target: Target,
        weights: Floats | None,
        router: Router,
        settings: TreeSettings,
        rng: np.random.Generator,
        groups: Ints | None = None,
    ) -> None:
        sample = TrainingRows.prepare(features, target, weights, router.handler, settings)
        self._sample, self._router, self._settings = sample, router, settings
        used = sample.used
        units: Any = slice(None) if groups is None else np.unique_inverse(groups[used])[1]
        n_units = len(used) if groups is None else int(units.max()) + 1
        self._n_folds = min(settings.folds, n_units) if n_units > 1 else 0
        self._fold = np.full(features.n_rows, -1, np.int32)
        self._fold[used] = (
            cross_validation.deal(n_units, self._n_folds, rng)[units] if self._n_folds else 1
        )
        mass = sample.mass[0, used] if len(sample.mass) else np.ones(len(used))
        held_out = np.bincount(self._fold[used], mass)
        # A tree's price of a leaf shrinks with its share of the rows.
        self._shares = np.maximum(1 - held_out / held_out.sum(), 1e-12)
        self._price = settings.cp * _root_risk(target.values[used], mass, target.is_classes)

    def run(self, threads: int) -> FittedTree:
        plan = self._plan()
        threads = min(threads, len(plan), self._affordable_threads())
        if threads <= 1:
            main = self._grow(plan[0])
            changes = [self._validate(trees, lambda: main) for trees in plan]
        else:
            pool = ThreadPoolExecutor(threads)
            try:
                first = pool.submit(self._grow, plan[0])
                others = pool.map(lambda trees: self._validate(trees, first.result), plan[1:])
                main = first.result()
                changes = [self._validate(plan[0], first.result), *others]
            finally:
                pool.shutdown(cancel_futures=True)
        return self._prune(main, sum(changes[1:], changes[0]))

    def _plan(self) -> list[range]:
        """The batches. They depend on the table alone, so threads cannot change a result."""
        n_trees = self._n_folds + 1
        cells = n_trees * self._sample.table.values.size
        n_batches = (
            1 if cells < _CELLS_WORTH_A_THREAD else 2 * (cells // _CELLS_IN_A_BATCH // 2 + 1)
        )
        n_batches = min(n_batches, n_trees)
        edges = [n_trees * i // n_batches for i in range(n_batches + 1)]
        return [range(edges[i], edges[i + 1]) for i in range(n_batches)]

    def _affordable_threads(self) -> int:
        """Each thread has its own sorted lists, so on a large table memory limits their number."""
        table = self._sample.table
        each = table.n_rows * (4 * table.n_columns + 50)
        return max(_BYTES_ALWAYS_ALLOWED, 2 * table.values.nbytes) // each

    def _grow(self, trees: range) -> _Batch:
        numbers = np.arange(trees.start, trees.stop)
        members = (self._fold > 0) & (self._fold != numbers[:, None])
        prices = self._price * self._shares[numbers]
        depth = self._settings.max_depth
        nodes, tree = grow_trees(self._sample, self._router, depth, members, prices)
        nodes = with_forced_sides(nodes, self._router, self._sample.table)
        return _Batch(trees, nodes, tree + trees.start)

    def _validate(self, trees: range, main: Callable[[], _Batch]) -> Floats:
        """Grow a batch, unless it is the main one, and score the rows that it held out."""
        if trees.stop == 1:
            return np.zeros((1, 3))
        batch = self._grow(trees) if trees.start else main()
        rows = ((self._fold >= trees.start) & (self._fold < trees.stop)).nonzero()[0]
        return cross_validation.held_out_changes(
            self._sample,
            self._router,
            batch.nodes,
            batch.nodes.complexity / self._shares[batch.tree_of_split],
            self._steps(main())[0],
            rows,
            self._fold[rows].astype(np.int64) - trees.start,
        )

    def _steps(self, main: _Batch) -> tuple[Floats, Ints, Floats]:
        nodes, own = main.nodes, main.tree_of_split == 0
        return cross_validation.pruning_steps(nodes.complexity[own], nodes.saved[own], self._price)

    def _prune(self, main: _Batch, changes: Floats) -> FittedTree:
        sample, (prices, n_splits, saved) = self._sample, self._steps(main)
        unit = main.nodes.risk[0] or 1.0
        step, error, standard_error = -1, None, None
        if self._n_folds:
            error, standard_error = (
                each / unit for each in cross_validation.errors(sample, changes)
            )
            step = cross_validation.best_step(error, standard_error, self._settings.rule)
        cp = prices / unit
        cp[-1] = self._settings.cp
        kept = (main.tree_of_split == 0) & (main.nodes.complexity > prices[step])
        return FittedTree(
            sample.table.columns,
            sample.target.column,
            NamedHandler.of(self._router.handler),
            main.nodes.first_tree(kept),
            Steps(cp, n_splits, np.maximum(1 - saved / unit, 0), error, standard_error),
        )


def _root_risk(y: Floats, mass: Floats, is_classes: bool) -> float:
    if is_classes:
        return float(mass.sum() - np.bincount(y.astype(np.int64), mass).max())
    return float(mass @ (y - mass @ y / mass.sum()) ** 2)
