import itertools
import sys
from types import SimpleNamespace

import attrs
import numpy as np
import pytest
from tests.trees import naive

from lacunar.tables import Column, Table, Target
from lacunar.trees import TreeSettings, fit_tree, training
from lacunar.trees.explain import outline
from lacunar.trees.grow.subsets import EXACT_LEVELS

HANDLERS = ["surrogate", "fractional", "mia", "majority"]
UNPRUNED = {"min_split": 2, "min_leaf": 1, "cp": -1, "folds": 0}
IN_TURN = SimpleNamespace(permutation=np.arange)  # Deals row i to fold i % folds.


def fit(table, target, handler=None, weights=None, threads=1, **settings):
    rng = np.random.default_rng(0)
    return fit_tree(table, target, handler, TreeSettings(**settings), rng, weights, threads)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n_classes", "criterion"),
    [(0, "gini"), (2, "gini"), (4, "gini"), (7, "gini"), (2, "entropy"), (3, "entropy")],
)
@pytest.mark.parametrize("way", ["majority", "fractional", "mia"])
def test_matches_a_search_of_every_split(way, n_classes, criterion, weighted):
    table, target = naive.sample(n_classes, n_classes, rows=150)
    weights = np.random.default_rng(1).uniform(0.2, 3, table.n_rows) if weighted else None
    settings = UNPRUNED | {"criterion": criterion, "max_depth": 3, "min_split": 25}
    expected = naive.predict(table, target, table, way, TreeSettings(**settings), weights)
    tree = fit(table, target, way, weights, **settings)
    assert tree.n_splits >= 3
    np.testing.assert_allclose(tree.predict(table), expected, atol=1e-10)


@pytest.mark.parametrize("way", ["majority", "fractional", "mia"])
def test_new_rows_and_leaf_sizes_match_the_naive_tree(way):
    (table, target), (new, _) = naive.sample(1, 0, rows=200), naive.sample(2, 0, holes=0.5)
    table, new = table.select([0, 1, 2]), new.select([0, 1, 2])
    settings = {"cp": -1, "folds": 0, "max_depth": 5, "min_leaf": 9}
    expected = naive.predict(table, target, new, way, TreeSettings(**settings))
    np.testing.assert_allclose(fit(table, target, way, **settings).predict(new), expected)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("handler", HANDLERS)
def test_cross_validated_error_is_that_of_trees_grown_one_by_one(handler, n_classes):
    table, target = naive.sample(3, n_classes, rows=160, holes=0.15)
    tree = fit_tree(table, target, handler, TreeSettings(cp=0.002, folds=4), IN_TURN)
    steps, root = tree.steps, tree.nodes.risk[0]
    losses = np.empty((len(steps.cp), table.n_rows))
    for fold in range(4):
        held = np.arange(table.n_rows) % 4 == fold
        rest = table.take(~held), target.take(~held)
        scale = 0.75 * root / fit(*rest, handler, folds=0, max_depth=0).nodes.risk[0]
        for step, cp in enumerate([1, *scale * np.sqrt(steps.cp[1:] * steps.cp[:-1])]):
            guess = tree.decide(fit(*rest, handler, cp=cp, folds=0).predict(table.take(held)))
            miss = guess - target.values[held]
            losses[step, held] = miss != 0 if n_classes else miss**2
    assert len(steps.cp) > 3
    np.testing.assert_allclose(steps.cv_error, losses.sum(axis=1) / root)
    np.testing.assert_allclose(steps.cv_se, losses.std(axis=1) * np.sqrt(table.n_rows) / root)


def test_rules_keep_the_best_tree_or_the_smallest_near_it():
    table, target = naive.sample(0, 0, rows=600)
    best, small = (fit(table, target, cp=0.001, rule=rule) for rule in ("min", "1se"))
    steps, lowest = best.steps, best.steps.cv_error.argmin()
    near = steps.cv_error <= steps.cv_error[lowest] + steps.cv_se[lowest]
    assert best.n_splits == steps.n_splits[lowest]
    assert small.n_splits == steps.n_splits[near].min() < best.n_splits


@pytest.mark.parametrize("handler", HANDLERS)
def test_threads_and_batches_change_nothing(handler, monkeypatch):
    table, target = naive.sample(4, 3, rows=400)
    together = fit(table, target, handler, cp=0.001)
    monkeypatch.setattr(training, "_CELLS_WORTH_A_THREAD", 1)
    monkeypatch.setattr(training, "_CELLS_IN_A_BATCH", 1000)
    one, two = (fit(table, target, handler, threads=n, cp=0.001) for n in (1, 2))
    np.testing.assert_array_equal(one.steps.cv_error, two.steps.cv_error)
    np.testing.assert_allclose(one.steps.cv_error, together.steps.cv_error)
    np.testing.assert_allclose(two.predict(table), together.predict(table))


def test_whole_weights_act_as_copies_and_zero_as_absence():
    table, target = naive.sample(5, 0)
    weights = np.random.default_rng(0).integers(0, 4, table.n_rows)
    copies, settings = np.arange(table.n_rows).repeat(weights), UNPRUNED | {"max_depth": 3}
    copied = fit(table.take(copies), target.take(copies), "mia", **settings)
    weighted = fit(table, target, "mia", weights, **settings)
    np.testing.assert_allclose(weighted.predict(table), copied.predict(table))


@pytest.mark.parametrize("handler", HANDLERS)
def test_scale_and_origin_change_nothing(handler):
    table, target = naive.sample(6, 0, rows=200)
    moved = table.with_values(table.values * [1e-12, 1e12, 1, 1, 1])
    far = Target(target.values * 1e-3 + 1e6, target.column)
    expected = fit(table, target, handler).predict(table)
    np.testing.assert_allclose(
        (fit(moved, far, handler).predict(moved) - 1e6) * 1e3, expected, atol=1e-5
    )


def levels_and_classes(n_levels, n_classes, rows):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, n_levels, rows)
    shares = rng.dirichlet(np.ones(n_classes), n_levels).cumsum(axis=1)
    y = (rng.random((rows, 1)) > shares[codes]).sum(axis=1)
    table = Table(codes[:, None], (Column("x", "unordered", (*range(n_levels),)),))
    return table, Target(y, Column("y", "unordered", (*range(n_classes),)))


def best_subset_gain(table, target):
    counts = np.zeros((table.n_levels[0], len(target.classes)))
    np.add.at(counts, (table.values[:, 0].astype(int), target.values.astype(int)), 1)
    left = np.array([*itertools.product((0, 1), repeat=len(counts) - 1)])[1:] @ counts[1:]
    one, other, both = (
        (n**2).sum(-1) / n.sum(-1) for n in (left, counts.sum(0) - left, counts.sum(0))
    )
    return (one + other - both).max()


@pytest.mark.parametrize("n_classes", [2, 3, 8])
def test_subsets_are_exact_up_to_the_stated_limit_and_close_beyond(n_classes):
    for n_levels in (EXACT_LEVELS, EXACT_LEVELS + 1):
        data = levels_and_classes(n_levels, n_classes, 2000)
        ratio = fit(*data, **UNPRUNED, max_depth=1).nodes.gain[0] / best_subset_gain(*data)
        exact = n_classes == 2 or n_levels <= EXACT_LEVELS
        assert (1 - 1e-9 if exact else 0.95) < ratio < 1 + 1e-9


@pytest.mark.parametrize("n_classes", [4, 10])
def test_two_hundred_levels_are_sorted_into_their_classes(n_classes):
    table, target = levels_and_classes(200, n_classes, 4000)
    target = Target(table.values[:, 0] % n_classes, target.column)
    tree = fit(table, target)
    assert tree.n_splits == n_classes - 1
    np.testing.assert_array_equal(tree.decide(tree.predict(table)), target.values)


def test_a_tree_deeper_than_the_recursion_limit():
    rows = np.arange(sys.getrecursionlimit() + 200)
    table, target = (
        Table.of_numbers(rows[:, None]),
        Target(rows % 2, Column("y", "unordered", (0, 1))),
    )
    tree = fit(table, target, "surrogate", **UNPRUNED)
    assert max(place.depth for place in outline.places(tree)) == len(rows) - 1
    assert len([*outline.rules(tree, with_remarks=True)]) == 2 * len(rows) - 1
    np.testing.assert_array_equal(tree.decide(tree.predict(table)), target.values)


def test_neighbouring_and_huge_floats_are_told_apart():
    x = np.array([-1.7e308, -1.6e308, 0, 5e-324, 1, np.nextafter(1, 2), 1.6e308, 1.7e308])
    table, target = Table.of_numbers(x[:, None]), Target(np.arange(8.0) ** 2, Column("y"))
    np.testing.assert_array_equal(fit(table, target, **UNPRUNED).predict(table), target.values)


@pytest.mark.parametrize("handler", [*HANDLERS, None])
def test_tiny_and_degenerate_tables_predict_every_row(handler):
    rng = np.random.default_rng(0)
    for seed, rows, holes in itertools.product(range(6), (1, 2, 3, 7, 30), (0, 0.6, 1)):
        table, target = naive.sample(seed, (0, 2, 7)[seed % 3], rows, holes)
        table = table.select(np.flatnonzero(rng.random(5) < 0.6))
        tree = fit(table, target, handler, min_split=2, min_leaf=1, cp=-1)
        blank = table.with_values(np.full((2, table.n_columns), np.nan))
        for new in (table, blank, table.take(np.arange(0))):
            predicted = tree.predict(new)
            assert len(predicted) == new.n_rows and np.isfinite(predicted).all()
            assert not target.is_classes or np.allclose(predicted.sum(axis=1), 1)


def test_a_constant_target_gives_one_leaf():
    table, target = naive.sample(0, 0)
    tree = fit(table, attrs.evolve(target, values=np.full(table.n_rows, 0.1)), cp=-1)
    assert tree.n_splits == 0
    np.testing.assert_array_equal(tree.predict(table), 0.1)
