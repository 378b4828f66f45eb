import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from lacunar.registry import choose
from lacunar.strategies import SplitHandler
from lacunar.tables import Column, Table, Target
from lacunar.trees import BinnedRows, Growth, prepare_rows

HANDLERS = ["mia", "majority", "surrogate", "fractional"]


def mixed(rows=500, seed=0):
    """So few distinct values that bins lose nothing."""
    rng = np.random.default_rng(seed)
    values = rng.integers(8, size=(rows, 4)).astype(float)
    y = values[:, 0] * values[:, 1] / 10 + (values[:, 3] % 3 == 1) + rng.normal(size=rows)
    values[rng.random(values.shape) < 0.2] = np.nan
    columns = (*map(Column, "abc"), Column("d", "unordered", tuple(range(8))))
    return Table(values, columns), Target(y, Column("y"))


def handler(name):
    return choose(name, SplitHandler).strategy


@pytest.mark.parametrize("by_tree", [False, True])
def test_binned_trees_split_weighted_rows_with_holes_as_scikit_learn_does(by_tree):
    table, target = mixed()
    x, weights = table.values[:, :3], np.random.default_rng(1).uniform(0.5, 2, 500)
    rows, growth = BinnedRows(x.T), Growth(tried=3, by_tree=by_tree, min_leaf=20, max_depth=4)
    trees = rows.grow(target.values, weights[None], growth, np.random.default_rng(0))
    peer = DecisionTreeRegressor(max_depth=4, min_weight_fraction_leaf=20 / weights.sum())
    peer.fit(x, target.values, weights)
    assert np.array_equal(pd.factorize(rows.leaves(trees)[0])[0], pd.factorize(peer.apply(x))[0])
    np.testing.assert_allclose(rows.fitted(trees)[0, :, 0], peer.predict(x), atol=1e-5)


@pytest.mark.parametrize("name", ["mia", "majority"])
def test_binned_and_exact_cuts_grow_the_same_trees(name):
    plain = handler(name)

    class Asked(type(plain)):
        traits = attrs.evolve(plain.traits, routes_plainly=False)

    table, target = mixed()
    targets = np.array([target.values, -(target.values**2)])
    weights = (np.random.default_rng(2).random((2, 500)) < 0.8).astype(float)
    growth = Growth(tried=4, min_leaf=1, max_depth=2, ridge=0)
    binned, exact = (
        prepare_rows(table, target, each).grow(targets, weights, growth, np.random.default_rng(0))
        for each in (plain, Asked())
    )
    np.testing.assert_allclose(binned.predict(table), exact.predict(table), atol=1e-5)


@pytest.mark.parametrize("name", HANDLERS)
def test_joined_trees_predict_what_they_did_apart(name):
    (table, target), rng = mixed(), np.random.default_rng(0)
    rows, new = prepare_rows(table, target, handler(name)), mixed(100, seed=1)[0]
    parts = [
        rows.grow(target.values, rng.poisson(1, (n, 500)), Growth(tried=2, min_leaf=least), rng)
        for n, least in [(3, 5), (1, 400), (2, 10)]
    ]
    apart = np.concatenate([part.predict(new) for part in parts])
    np.testing.assert_allclose(parts[0].joined(parts[1:]).predict(new), apart)
    np.testing.assert_array_equal(rows.fitted(parts[0]), parts[0].predict(table))


@pytest.mark.parametrize("name", HANDLERS)
def test_a_tree_tries_only_its_own_columns(name):
    rng = np.random.default_rng(0)
    table = Table.of_numbers(rng.normal(size=(300, 2)))
    target = Target(table.values[:, 0], Column("y"))
    growth = Growth(tried=1, by_tree=True, max_depth=3, min_leaf=20)
    rows = prepare_rows(table, target, handler(name))
    fitted = rows.fitted(rows.grow(target.values, np.ones((40, 300)), growth, rng))[:, :, 0]
    explained = 1 - ((fitted - target.values) ** 2).mean(axis=1)
    assert 10 < (explained > 0.8).sum() < 30 and not ((explained > 0.3) & (explained < 0.8)).any()


def test_one_wild_target_does_not_blur_the_others():
    x = np.arange(200.0)[None]
    y = np.append(np.sin(x[0, 1:]), 1e12)
    rows = BinnedRows(x)
    trees = rows.grow(y, np.ones((1, 200)), Growth(tried=1), np.random.default_rng(0))
    np.testing.assert_allclose(rows.fitted(trees).ravel(), y, rtol=1e-6)
