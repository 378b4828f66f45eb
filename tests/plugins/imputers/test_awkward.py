"""The tables in tests/data/awkward: right with the default imputer, valid with every other."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacunar
from lacunar.strategies import Imputer

FOLDER = Path(__file__).parents[2] / "data" / "awkward"
TABLES = list(json.loads((FOLDER / "expected.json").read_text("utf-8")))
OTHERS = ["median", "mean", "regression", "knn", "svd", "general-location", "forest"]
WARNS = {
    "empty_column": "Empty.*'empty'",
    "one_observed_value": "Only one distinct value.*'lonely'",
    "constant_column": "Only one distinct value.*'constant'",
    "never_observed_together": "assumption: 'x1 and x2'",
    "mostly_missing": "Little was observed",
    "text_id": "identifiers.*'id'",
}


def read(name):
    return lacunar.read(FOLDER / f"{name}.csv")


def fills(frame, done, column):
    return pd.concat([table[column][frame[column].isna()] for table in done])


def assert_valid(frame, table):
    """The same shape and observed cells, no holes, known levels, and numbers on their scale."""
    assert table.columns.equals(frame.columns) and table.index.equals(frame.index)
    for name, column in frame.items():
        seen = column.dropna()
        assert (table[name][seen.index] == seen).all(), name
        if seen.nunique() < 2 or name == "id":
            assert table[name].isna().equals(column.isna())
            continue
        assert table[name].notna().all(), name
        if column.dtype.kind in "iufM" and seen.nunique() > 2:
            span = seen.max() - seen.min()
            assert table[name].between(seen.min() - span, seen.max() + span).all(), name
        else:
            assert table[name].isin(seen).all(), name


@pytest.mark.parametrize("name", [name for name in TABLES if name != "infinite_value"])
class TestEveryTable:
    def test_default_is_valid_and_warns_where_it_should(self, name):
        frame = read(name)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", lacunar.DataWarning)
            done = lacunar.impute(frame)
        said = pd.Series([str(warning.message) for warning in caught], dtype=str)
        if name in WARNS:
            assert said.str.contains(WARNS[name]).any()
        elif name.startswith("plain"):
            assert said.empty
        assert len(done) == 5
        for table in done:
            assert_valid(frame, table)

    @pytest.mark.parametrize("imputer", OTHERS)
    def test_others_are_valid(self, name, imputer):
        frame = read(name)
        assert_valid(frame, lacunar.impute(frame, imputer, m=1)[0])


def test_every_table_and_imputer_is_covered():
    found = lacunar.plugins().strategies
    built_in = {
        name
        for name, each in found.items()
        if each.distribution == "lacunar" and issubclass(each.cls, Imputer)
    }
    assert built_in == {"chained", *OTHERS}
    assert sorted(TABLES) == sorted(path.stem for path in FOLDER.glob("*.csv"))


@pytest.mark.parametrize("imputer", ["chained", *OTHERS])
def test_an_infinite_value_is_refused_by_name(imputer):
    with pytest.raises(lacunar.DataError, match=r"'x1'.*infinite"):
        lacunar.impute(pd.read_csv(FOLDER / "infinite_value.csv"), imputer)


@pytest.mark.parametrize(
    ("name", "identity"),
    [
        ("collinear_columns", "fahrenheit - 1.8 * celsius - 32"),
        ("total_of_parts", "total - x1 - x2 - x3"),
    ],
)
@pytest.mark.parametrize("imputer", ["chained", "regression", "forest"])
def test_identities_hold(name, identity, imputer):
    for table in lacunar.impute(read(name), imputer):
        assert table.eval(identity).abs().max() < 1e-9


def test_separation_is_respected():
    for table in lacunar.impute(read("perfect_separation")):
        assert (table["flag"] == "hi").equals((table["y"] == 1).astype(bool))
        assert ((table["x1"] > 0) == (table["y"] == 1)).mean() > 0.97


def test_extreme_scales_are_filled_as_if_standardised():
    frame = read("extreme_scales").astype(float)
    centre, scale = frame.median(), frame.std()
    expected = lacunar.impute((frame - centre) / scale)[0]
    np.testing.assert_allclose((lacunar.impute(frame)[0] - centre) / scale, expected, atol=1e-9)


def test_income_stays_positive_and_skewed():
    frame = read("skewed_income")
    income = fills(frame, lacunar.impute(frame), "income")
    assert income.min() >= 0
    assert income.skew() > 1


def test_counts_stay_whole():
    frame = read("integer_count")
    visits = fills(frame, lacunar.impute(frame), "visits")
    assert visits.min() >= 0 and (visits % 1 == 0).all()


def test_booleans_stay_boolean():
    assert lacunar.impute(read("boolean_column"))[0]["x3"].dtype.kind == "b"


def test_dates_stay_in_their_period():
    frame = read("date_column")
    dates = fills(frame, lacunar.impute(frame), "x3")
    assert dates.between(frame["x3"].min(), frame["x3"].max()).all()


def test_the_text_none_is_a_category():
    frame = read("category_named_none")
    text = pd.read_csv(FOLDER / "category_named_none.csv", dtype=str, keep_default_na=False)
    assert frame["x3"].isna().equals(text["x3"] == "")
    assert "None" in set(fills(frame, lacunar.impute(frame), "x3"))


def test_a_complete_table_comes_back_unchanged():
    frame = read("no_holes")
    pd.testing.assert_frame_equal(lacunar.impute(frame)[0], frame)


def test_a_wide_table_is_filled_better_than_by_chance():
    frame = read("more_columns_than_rows").astype(float)
    hidden = (np.random.default_rng(0).random(frame.shape) < 0.1) & frame.notna()
    errors = (sum(lacunar.impute(frame.mask(hidden))) / 5 - frame) / frame.std()
    assert np.sqrt(np.nanmean(errors.where(hidden) ** 2)) < 0.9
