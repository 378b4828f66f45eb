"""What the host does for every imputer."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacunar
from lacunar.imputation import fills
from lacunar.strategies import from_function

AWKWARD = Path(__file__).parents[1] / "data" / "awkward"


@pytest.fixture(scope="module")
def heart():
    numbers = ["age", "max_rate", "pressure", "st_depression", "cholesterol", "vessels"]
    return lacunar.datasets.heart()[[*numbers, "disease"]]


def test_every_kind_of_none_is_a_hole():
    frame = pd.DataFrame(
        {"c": pd.Series(["red", None, pd.NA, np.nan, "red", "blue"], dtype=object)}
    )
    assert lacunar.impute(frame, "median")[0]["c"].tolist() == ["red"] * 5 + ["blue"]


def test_median_and_mean_agree_with_pandas(heart):
    numbers = heart.drop(columns="disease")
    for name in ("median", "mean"):
        expected = numbers.fillna(numbers.agg(name))
        pd.testing.assert_frame_equal(lacunar.impute(numbers, name)[0], expected)


def test_an_empty_column_is_kept_and_reported():
    with pytest.warns(lacunar.DataWarning, match="Empty.*'b'"):
        done = lacunar.impute(pd.DataFrame({"a": [4, 6, None], "b": [np.nan] * 3}), "mean")
    assert done[0]["a"].tolist() == [4, 6, 5]
    assert done[0]["b"].isna().all()


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("never_observed_together", "'x1 and x2'"),
        ("mostly_missing", "Little was observed"),
        ("one_observed_value", "'lonely'"),
        ("text_id", "identifiers.*'id'"),
    ],
)
def test_awkward_columns_are_named(name, note):
    with pytest.warns(lacunar.DataWarning, match=note):
        lacunar.impute(pd.read_csv(AWKWARD / f"{name}.csv"), "median")


@pytest.mark.parametrize("name", ["plain_numeric", "plain_category", "no_holes"])
def test_plain_tables_raise_no_alarm(name):
    with warnings.catch_warnings(action="error"):
        assert len(lacunar.impute(pd.read_csv(AWKWARD / f"{name}.csv"))) == 5


def test_a_column_that_is_left_still_helps():
    frame = pd.DataFrame({"a": [1, None, 3, 4], "b": [2, None, 6, 8]})
    table = lacunar.impute(frame, leave="b")[0]
    assert table["a"].notna().all()
    assert table["b"].equals(frame["b"])


def test_an_unused_level_is_never_filled():
    labels = pd.Categorical(list("p" * 20 + "q" * 20 + "r") + [None] * 5, categories=list("spqr"))
    for table in lacunar.impute(pd.DataFrame({"c": labels, "x": np.arange(46.0)}), m=20):
        assert set(table["c"]) == set("pqr")
        assert table["c"].dtype == labels.dtype


def test_new_rows_are_matched_by_name_and_never_refitted():
    frame = pd.DataFrame({"a": [2, 4, 6, None], "b": [1.0, 2, 3, 6], "c": list("ABAA")})
    done = lacunar.impute(frame, "mean", indicators=True)
    rows = pd.DataFrame({"c": ["C", None], "b": [None, 9], "a": [None, 1000]}, index=[7, 7])
    with pytest.warns(lacunar.DataWarning, match="'C'"):
        [filled] = done.apply(rows)
    assert filled.to_dict("list") == {
        "c": ["C", "A"],
        "b": [3, 9],
        "a": [4, 1000],
        "a_missing": [True, False],
    }
    assert filled.index.equals(rows.index)
    with pytest.raises(lacunar.DataError, match=r"lack.*'b'"):
        done.apply(rows.drop(columns="b"))


def test_new_rows_need_no_identifier():
    frame = pd.read_csv(AWKWARD / "text_id.csv")
    [filled] = lacunar.impute(frame, "mean").apply(frame.drop(columns="id"))
    assert filled.notna().all(axis=None)


@pytest.mark.parametrize("imputer", ["chained", "regression"])
def test_new_rows_targets_are_never_read(heart, imputer):
    done = lacunar.impute(heart, imputer, target="disease", m=1)
    nonsense = heart.assign(disease=[None, "other"] * 460)
    [given], [changed], [absent] = (done.apply(x) for x in (heart, nonsense, heart.iloc[:, :-1]))
    assert changed["disease"].equals(nonsense["disease"])
    assert given.iloc[:, :-1].equals(absent)
    assert changed.iloc[:, :-1].equals(absent)


def test_only_an_imputer_that_draws_sees_the_target(heart):
    for draws, expected in ((False, 6), (True, 7)):
        widths = set()

        def spy(rows, training, widths=widths):
            widths.add(training.shape[1])
            return np.nan_to_num(rows)

        lacunar.impute(heart, from_function(spy, draws=draws), target="disease")
        assert widths == {expected}


def test_a_shift_moves_only_the_fills(heart):
    done = lacunar.impute(heart, "median")
    shifted = lacunar.impute(heart, "median", delta={"cholesterol": -10})
    for moved in (shifted[0], shifted.apply(heart)[0], done.shifted({"cholesterol": -10})[0]):
        assert (moved["cholesterol"] - done[0]["cholesterol"]).equals(
            -10.0 * heart["cholesterol"].isna() + 0
        )
    with pytest.raises(lacunar.SettingsError, match="labels"):
        done.shifted({"disease": 1})


def test_the_input_and_the_result_are_independent(heart):
    frame = heart.iloc[:, :-1].astype(float)
    done = lacunar.impute(frame, "median")
    expected, first = done[0].copy(), done[0]
    frame.iloc[0, 0] = first.iloc[1, 1] = -1
    assert done[0].equals(expected)


@pytest.mark.parametrize(
    ("fill", "fault"),
    [
        (lambda rows: rows, "left a hole in column 'max_rate'"),
        (lambda rows: np.nan_to_num(rows) + 1, "changed an observed cell"),
        (lambda rows: np.nan_to_num(rows, nan=np.inf), "infinite"),
        (lambda rows: rows[1:], "shape"),
        (lambda rows: None, "shape"),
        (lambda rows: 1 // 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_imputer_is_named(heart, fill, fault):
    with pytest.raises(lacunar.PluginError, match=f"'faulty'.*{fault}"):
        lacunar.impute(heart, from_function(lambda rows, training: fill(rows), "faulty"))


def test_fills_outside_the_range_are_reported_and_not_clipped(heart):
    negative = from_function(lambda rows, training: np.nan_to_num(rows, nan=-1), "negative")
    with pytest.warns(lacunar.DataWarning, match="outside the observed range: 'max_rate'"):
        assert lacunar.impute(heart, negative)[0]["max_rate"].min() == -1


def test_fills_past_the_memory_budget_come_back_the_same(heart, monkeypatch, tmp_path):
    expected = list(lacunar.impute(heart, m=12))
    monkeypatch.setattr(fills, "_ALWAYS_IN_MEMORY", 0)
    done = lacunar.impute(heart, m=12)
    done.save(tmp_path / "saved")
    for copy in (done, pickle.loads(pickle.dumps(done)), lacunar.load(tmp_path / "saved")):
        assert all(a.equals(b) for a, b in zip(copy, expected, strict=True))


def test_diagnostics(heart):
    done = lacunar.impute(heart, m=3)
    traces = done.diagnostics.traces().query("column == 'cholesterol'")
    chains = traces.pivot(index="step", columns="imputation", values="mean")
    filled = [table["cholesterol"][heart["cholesterol"].isna()].mean() for table in done]
    assert chains.iloc[-1].tolist() == pytest.approx(filled)
    later = chains.iloc[len(chains) // 2 :]
    within, n = later.var().mean(), len(later)
    expected = np.sqrt(((n - 1) / n * within + later.mean().var()) / within)
    assert done.diagnostics.r_hat().loc["cholesterol", "mean"] == pytest.approx(expected)
    means = done.diagnostics.distributions().set_index(["column", "statistic"])
    assert means.loc["cholesterol", "mean"].tolist() == pytest.approx(
        [heart["cholesterol"].mean(), np.mean(filled)]
    )
    for figure in (done.diagnostics.plot_traces(), done.diagnostics.plot_distributions()):
        assert [axes.get_title() for axes in figure.axes] == list(heart.columns[1:6])
