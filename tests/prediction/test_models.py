import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit
from sklearn.pipeline import make_pipeline

import lacunar
from lacunar.sklearn import AutoClassifier, ImputedClassifier
from lacunar.studies import read_results
from lacunar.studies.plan import planning
from lacunar.tables import Column
from lacunar.tables.identifiers import is_numeric_identifier

HEART = lacunar.datasets.heart().sample(frac=1, random_state=0)
TRAIN, NEW = HEART[:300], HEART[300:325]


def table(rows=200, seed=0, signal=2.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 1)) + 0.3 * rng.normal(size=(rows, 3))
    y = np.where(signal * x[:, 0] + rng.logistic(size=rows) > 0, "yes", "no")
    return pd.DataFrame(x, columns=[*"abc"]).mask(rng.random(x.shape) < [0, 0.1, 0.1]).assign(y=y)


@pytest.fixture(scope="module")
def searched():
    return lacunar.fit(table(), "y", folds=3)


def test_a_search_fits_what_it_recommends_and_fits_one_screen(searched):
    results = searched.comparison
    assert searched.strategy == results.recommended
    assert results.verdict.startswith(f"Use {results.recommended}: ")
    assert "handling of holes" in results.verdict and "base rate" not in results.verdict
    again = lacunar.fit(table(), "y", results.recommended)
    assert_frame_equal(again.predict_proba(table(seed=1)), searched.predict_proba(table(seed=1)))
    summary, lines = results.summary(), repr(results).splitlines()
    assert {"surrogate", "svd", "complete-cases", "base-rate"} <= {*summary["strategy"]}
    assert (summary["metric"] == "brier").all() and summary["rank"].is_monotonic_increasing
    assert sorted(summary["fits"]) == [3] * 11 + [6] * 3
    assert max(map(len, lines)) <= 80 and lines.index("", 3) <= 18


def test_it_says_when_nothing_beats_the_base_rate():
    results = lacunar.compare(table(signal=0), "y", ["mia", "median"], repeats=1)
    assert "Nothing clearly beats the base rate" in results.verdict and results.recommended


def test_several_rates_end_in_one_recommendation():
    results = lacunar.compare(table(), "y", ["mia", "base-rate"], rate=[0.1, 0.2], repeats=1)
    assert results.verdict.startswith(
        "Use mia(learner=boosting): it is the one recommended in 2 of"
    )


def test_among_equals_the_robust_one_is_recommended():
    rng = np.random.default_rng(0)
    a = rng.normal(size=1500)
    frame = pd.DataFrame({"a": a, "twin": a + 0.2 * rng.normal(size=1500)})
    frame["y"] = a + 0.5 * rng.normal(size=1500)
    results = lacunar.compare(frame, "y", ["mia", "mia(extra_holes=True)"], repeats=1)
    assert results.recommended == "mia(extra_holes=True, learner=boosting)"
    stressed = results.summary().set_index("strategy")["rmse_more_holes"]
    assert stressed["mia(extra_holes=True)"] < 0.92 * stressed["mia"]


def test_a_large_table_is_screened_on_a_sample_and_resumes(monkeypatch, tmp_path):
    monkeypatch.setattr(planning, "_SAMPLE_ROWS", 60)
    monkeypatch.setattr(planning, "_FEWEST_SAMPLE_ROWS", 60)
    results = lacunar.compare(table(400), "y", folds=2, store=tmp_path / "s")
    assert "on 60 rows" in " ".join(repr(results).split()) and "still to run" not in repr(results)
    by_repeat = results.times.groupby("repeat").size()
    assert by_repeat.sum() == 2 * 14 and by_repeat[1] <= 2 * 3
    again = lacunar.compare(table(400), "y", folds=2, store=tmp_path / "s")
    assert repr(again) == repr(results) == repr(read_results(tmp_path / "s"))


@pytest.mark.parametrize(
    "strategy",
    [
        "native(learner=blend, extra_holes=True)",
        "surrogate(learner='forest(trees=10)')",
        "fractional(learner='boosting(rounds=10)')",
        "mia(learner=tree, extra_holes=True)",
        "chained(m=2, learner=linear)",
        "general-location(m=2, learner=forest, extra_holes=True)",
        "median(indicators=True, learner='RandomForest(n_estimators=5)')",
        "complete-cases",
        "base-rate",
    ],
)
def test_a_saved_model_predicts_a_row_alone_as_it_did_in_a_batch(strategy, tmp_path):
    model = lacunar.fit(TRAIN, "disease", strategy)
    together = model.predict_proba(NEW)
    model.save(tmp_path / "model")
    opened = lacunar.load(tmp_path / "model")
    alone = pd.concat([opened.predict_proba(NEW[i : i + 1]) for i in range(0, 25, 3)])
    assert_frame_equal(alone, together[::3], atol=1e-12)
    assert opened.predict(NEW).equals(together.idxmax(axis=1).rename("disease"))
    assert opened.predict(NEW[:0]).empty


def test_the_adapters_predict_a_row_alone_as_in_a_batch():
    x, y = TRAIN.drop(columns="disease"), TRAIN["disease"]
    for model in (ImputedClassifier("chained(m=2)"), AutoClassifier("chained(m=2)", "linear")):
        together = model.fit(x, y).predict_proba(x[:20])
        np.testing.assert_allclose(model.predict_proba(x[19:4:-1])[::-1], together[5:], atol=1e-12)


def test_a_pipeline_predicts_but_is_not_pickled(tmp_path):
    model = lacunar.fit(table(), "y", "median", learner=make_pipeline(LogisticRegression()))
    assert (model.predict(table()) == table()["y"]).mean() > 0.7
    with pytest.raises(lacunar.LacunarError, match="without pickle"):
        model.save(tmp_path / "model")
    assert not any(tmp_path.iterdir())


def test_the_commands_save_a_model_and_keep_the_identifiers(cli, tmp_path):
    frame = table().sort_values("y").assign(patient=[f"{i:04}" for i in range(200)])
    frame.assign(n=np.arange(200)).to_csv(path := tmp_path / "t.csv", index=False)
    saved = tmp_path / "model"
    options = "--strategy", "mia", "--strategy", "median", "--repeats", 1, "--jobs", 1
    assert cli("compare", path, "--target", "y", *options, "--save", saved).exit_code == 0
    predicted = pd.read_csv(io.StringIO(cli("predict", saved, path).stdout), dtype={"patient": str})
    assert [*predicted] == ["patient", "n", "prediction", "p_no", "p_yes"]
    assert predicted["patient"].tolist() == frame["patient"].tolist()
    assert 0.7 < (predicted["prediction"] == frame["y"].to_numpy()).mean() < 0.95


def test_a_row_number_is_kept_out_and_reported_unless_it_is_kept():
    frame = table(signal=0).sort_values("y").assign(n=np.arange(200))

    def error(**options):
        results = lacunar.compare(frame, "y", "mia", learner="tree", repeats=1, **options)
        return results.summary()["error"][0]

    with pytest.warns(lacunar.DataWarning, match="row numbers or identifiers.*'n'"):
        assert error() > 0.35
    assert error(keep="n") < 0.02


@pytest.mark.parametrize("rows", [30, 300, 30_000])
def test_identifiers_are_told_from_measurements(rows):
    rng = np.random.default_rng(0)
    identifiers = [
        ("x", rng.permutation(rows) + 1001),
        ("x", np.cumsum(rng.integers(1, 500, rows))),
        ("customerID", rng.integers(10**9, size=rows)),
        ("patient_id", np.arange(rows) * 0.8 // 1),
    ]
    measurements = [
        ("paid", rng.integers(10**9, size=rows)),
        ("income", rng.lognormal(10, 1, rows).round()),
        ("age", np.sort(rng.integers(18, 90, rows))),
        ("store_id", rng.integers(5, size=rows)),
        ("x", np.sort(rng.random(rows))),
    ]
    found = [is_numeric_identifier(Column(n), v * 1.0) for n, v in identifiers + measurements]
    assert found == [True] * 4 + [False] * 5


class TestFolds:
    def mae(self, frame, **options):
        scores = lacunar.compare(frame, "y", "base-rate", **options).scores
        return scores.query("metric == 'mae'")["value"].tolist()

    frame = pd.DataFrame({"x": np.sin(np.arange(60)), "y": np.arange(60.0) // 10})

    def test_by_time_only_the_past_is_trained_on(self):
        days = pd.Timestamp("2020-01-01") + pd.to_timedelta(self.frame["y"], "D")
        shuffled = self.frame.assign(day=days).sample(frac=1, random_state=0)
        assert self.mae(shuffled, time="day") == [1, 1.5, 2, 2.5, 3]

    def test_any_splitter_will_do(self):
        assert self.mae(self.frame, folds=KFold(2)) == [3, 3]
        assert self.mae(self.frame, folds=PredefinedSplit([-1] * 50 + [0] * 10)) == [3]
        grouped = self.frame.assign(g=self.frame["y"] // 3)
        assert self.mae(grouped, folds=GroupKFold(2), group="g") == [3, 3]
        with pytest.raises(lacunar.SettingsError, match="a group on both sides"):
            self.mae(grouped, folds=KFold(3), group="g")

    @pytest.mark.parametrize("unit", [1, 0.37])
    def test_a_weight_counts_as_copies_of_its_row(self, unit):
        counts = np.resize([1, 4, 0], 60) * (1 + (self.frame["y"] % 3 == 0))
        copies = self.frame.loc[self.frame.index.repeat(counts)]
        expected = self.mae(copies, folds=PredefinedSplit(copies.index >= 30))
        found = self.mae(self.frame.assign(w=unit * counts), weights="w", folds=KFold(2))
        assert found == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(
    ("version", "learners", "metric"),
    [(1, ["tree", "HistGradientBoosting"], "error"), (2, ["boosting"] * 2, "brier")],
)
def test_a_study_file_of_format_1_keeps_its_learners(version, learners, metric, tmp_path):
    (path := tmp_path / "s.toml").write_text(
        f'format = {version}\ndata = "heart"\nstrategies = ["mia", "native"]'
    )
    [setting] = planning.plan_study(path).layout.settings
    assert [entry.learner for entry in setting.entries] == learners
    assert setting.metrics[0].name == metric


def test_scikit_learns_settings_in_format_1_still_open(tmp_path):
    (path := tmp_path / "s.toml").write_text(
        'data = "heart"\nstrategies = "median"\n'
        'learners = [{name = "boosting", max_iter = [5]}, "linear(C=0.1)"]'
    )
    [setting] = planning.plan_study(path).layout.settings
    expected = ["HistGradientBoosting(max_iter=5)", "linear(penalty=10)"]
    assert [entry.learner for entry in setting.entries] == expected
