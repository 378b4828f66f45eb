from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lacunar
from lacunar.errors import DataError, DataWarning, PluginError, SettingsError
from lacunar.ranking import audit
from lacunar.strategies import Ranker, Scores

AWKWARD = sorted(Path(__file__).parents[1].glob("data/awkward/*.csv"))
RANKERS = ["debiased-t", "t-test", "s2n", "modified-t"]


@pytest.fixture
def frame():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    values = rng.normal(size=(120, 12)) + np.outer(y, np.arange(12) < 3) * 1.5
    return pd.DataFrame(values).add_prefix("x").mask(rng.random((120, 12)) < 0.3).assign(y=y)


def test_q_values_are_benjamini_hochbergs_and_select(frame):
    ranked = lacunar.rank(frame, "y", fdr=0.01)
    np.testing.assert_allclose(ranked["q_value"], stats.false_discovery_control(ranked["p_value"]))
    assert set(ranked.index[ranked["selected"]]) == {"x0", "x1", "x2"}
    assert ranked["score"].is_monotonic_decreasing
    assert ranked["n_observed"].to_dict() == frame.drop(columns="y").count().to_dict()


@pytest.mark.parametrize("ranker", RANKERS)
def test_useless_columns_come_last_and_change_nothing(frame, ranker):
    few = pd.Series([1.0, 2.0, 4.0])
    with pytest.warns(DataWarning) as notes:
        ranked = lacunar.rank(frame.assign(a=5.0, b=np.nan, c=few), "y", ranker)
    assert any("Ranked last" in str(note.message) for note in notes)
    assert ranked["flag"].iloc[-3:].tolist() == ["constant", "empty", "too few values"]
    assert np.isfinite(ranked["score"]).all()
    pd.testing.assert_frame_equal(ranked.iloc[:-3], lacunar.rank(frame, "y", ranker))


def test_a_feature_seen_in_one_class_is_flagged(frame):
    ranked = lacunar.rank(frame.assign(x0=frame["x0"].mask(frame["y"] == 1)), "y")
    assert ranked.iloc[-1][["flag", "p_value"]].tolist() == ["too few values", 1.0]


@pytest.mark.parametrize("ranker", RANKERS)
def test_a_copy_of_the_target_comes_first(frame, ranker):
    ranked = lacunar.rank(frame.assign(copy=frame["y"] * 3.0), "y", ranker)
    assert ranked.index[0] == "copy"
    assert np.isfinite(ranked["score"]).all()


def test_rows_without_a_target_are_left_out(frame):
    with pytest.warns(DataWarning, match="lack of a target: 20"):
        ranked = lacunar.rank(frame.assign(y=frame["y"].mask(frame.index < 20)), "y")
    pd.testing.assert_series_equal(ranked["score"], lacunar.rank(frame[20:], "y")["score"])


def test_labels_need_not_be_text(frame):
    assert set(lacunar.rank(frame.set_axis(range(13), axis=1), 12).index[:3]) == {0, 1, 2}


def test_distractors_give_any_ranker_p_values(frame):
    ranked = lacunar.rank(frame, "y", "s2n", distractors=999)
    assert len(ranked) == 12
    assert (ranked["empirical_p"].iloc[:3] == 0.001).all()
    welch = lacunar.rank(frame, "y", "t-test")["p_value"]
    assert (ranked["empirical_p"] - welch).abs().max() < 0.06


@pytest.mark.parametrize("path", AWKWARD, ids=lambda path: path.stem)
def test_awkward_tables_get_finite_scores(path):
    frame = pd.read_csv(path).replace([np.inf, -np.inf], np.nan)
    ranked = lacunar.rank(frame.assign(parity=frame.index % 2), "parity")
    assert np.isfinite(ranked["score"]).all()
    assert ranked["q_value"].between(0, 1).all()


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("y", {"fdr": 5}, "between 0 and 1"),
        ("y", {"fdr": 0.05, "ranker": "modified-t"}, "no valid p-values"),
        ("y", {"distractors": -1}, "whole number"),
        ("y", {"ranker": "median"}, "Unknown ranker"),
        ("x0", {"ranker": "s2n"}, "needs classes"),
        ("z", {}, "Unknown column"),
    ],
)
def test_bad_requests_are_refused(frame, target, settings, message):
    with pytest.raises((SettingsError, DataError), match=message):
        lacunar.rank(frame, target, **settings)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (np.zeros(12), "not lacunar.strategies.Scores"),
        (Scores(np.zeros(3)), "each of 12 features"),
        (Scores(np.full(12, np.nan)), "not finite"),
        (Scores(np.zeros(12), np.full(12, 2.0)), "outside 0 to 1"),
    ],
)
def test_a_faulty_ranker_is_named(frame, returned, message):
    @attrs.frozen
    class Faulty(Ranker):
        name: ClassVar[str] = "faulty"

        def score(self, features, target, rng):
            return returned

    with pytest.raises(PluginError, match=f"'faulty'.*{message}"):
        lacunar.rank(frame, "y", Faulty())


@pytest.mark.parametrize("model", ["collider", "masked", "chain"])
def test_the_audit_names_the_papers_case(model):
    cases = []
    for seed in range(20):
        complete = lacunar.datasets.load(model, seed)
        holed = lacunar.ampute(complete, "mcar", rate=0.8, columns=["S"], seed=seed)
        cases += audit(holed, "T", "regression")["case"].tolist()
    assert cases.count(model) >= 8
    assert max(set(cases), key=cases.count) == model


def test_the_audit_of_a_complete_table_is_empty():
    assert audit(lacunar.datasets.collider(), "T", "median").empty
