import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.impute import SimpleImputer

import lacunar
from lacunar.sklearn import ImputedClassifier, Imputer, TreeClassifier


@pytest.fixture
def ticked():
    """Only the tick box tells the classes apart."""
    y = np.arange(120) % 3 == 0
    noise = np.random.default_rng(0).normal(size=120)
    return pd.DataFrame({"noise": noise, "box": np.where(y, 1, np.nan), "y": y})


def test_one_value_beside_holes_fills_nothing(ticked):
    with pytest.warns(lacunar.DataWarning, match="tick box.*'box'"):
        done = lacunar.impute(ticked)
    assert done[0].equals(ticked) and done.apply(ticked)[0].equals(ticked)


def test_a_column_that_was_constant_and_complete_fills_new_rows(ticked):
    done = lacunar.impute(ticked.assign(box=7), "median")
    assert set(done.apply(ticked.assign(box=np.nan))[0]["box"]) == {7}


@pytest.mark.parametrize(
    ("value", "blank", "expected"),
    [(1, "0", 0), (1, 0.5, 0.5), (True, "false", False), ("Y", "N", "N"), (None, "N", "N")],
)
def test_a_blank_takes_its_columns_type(value, blank, expected):
    frame = pd.DataFrame({"x": [1, 2, 3], "box": [value, None, None]})
    assert lacunar.impute(frame, blank={"BOX": blank})[0]["box"][2] == expected


def test_a_blank_of_another_kind_is_refused(ticked):
    with pytest.raises(lacunar.SettingsError, match="cannot mean 'no'"):
        lacunar.impute(ticked, blank={"box": "no"})


def test_learners_get_a_tick_box_as_present_or_absent(ticked):
    tree = lacunar.grow_tree(ticked, "y")
    assert "box = present" in str(tree) and tree.predict(ticked).tolist() == ticked["y"].tolist()
    strategies = ["surrogate", "median", "complete-cases"]
    scores = lacunar.compare(ticked, "y", strategies, repeats=1, jobs=1).scores
    assert scores.query("metric == 'error'")["value"].tolist() == [0] * 15
    X, y = ticked[["noise", "box"]].to_numpy(), ticked["y"]
    for model in (TreeClassifier(), ImputedClassifier()):
        assert model.fit(X, y).score(X, y) == 1
    assert (Imputer().fit_transform(X)[:, 1] == y).all()
    assert (Imputer().fit_transform(X - 1)[:, 1] != y).all()


def test_a_declared_category_is_no_identifier():
    frame = pd.DataFrame({"x": range(9), "code": pd.Categorical([*"abcdefgh", None])})
    assert lacunar.impute(frame, "median")[0]["code"].notna().all()


@pytest.mark.parametrize("strategy", ["most_frequent", "median"])
def test_a_scikit_learn_imputer_gives_the_commonest_level(strategy):
    frame = pd.DataFrame({"c": [*"a" * 2, *"b" * 3, *"c" * 4, *"d" * 3, None]})
    assert lacunar.impute(frame, SimpleImputer(strategy=strategy))[0]["c"].iloc[-1] == "c"


def test_times_around_midnight_are_near_each_other():
    frame = pd.DataFrame({"bed": [dt.time(23), dt.time(23, 30), dt.time(1, 30), None]})
    assert lacunar.impute(frame, "mean")[0]["bed"][3] == dt.time(0)


def test_a_wide_integer_stays_exact_beside_a_fractional_fill():
    cells = [2**53 + 1, None, 1, 2]
    filled = lacunar.impute(pd.DataFrame({"k": pd.array(cells, "Int64")}), "mean")[0]["k"]
    assert filled[0] == 2**53 + 1 and filled.notna().all()
    for dtype, first in ((pl.Int64, 2**53 + 1), (pl.Int128, 2**70 + 1)):
        column = pl.Series("k", [first, None, 1, 2], dtype)
        filled = lacunar.impute(column.to_frame(), "median")[0]["k"]
        assert (filled.dtype, filled.to_list()) == (dtype, [first, 2, 1, 2])
