from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import norm
from sklearn import metrics
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from tests.studies.helpers import table

import lacunar
from lacunar.studies import Data, Study

AWKWARD = Path(__file__).parents[2] / "data" / "awkward"


def against_a_pipeline(learner, make_target):
    train, test = table(150), table(100, seed=1)
    for frame in (train, test):
        frame["y"] = make_target(frame)
    results = lacunar.compare(train, "y", "mean", test=test, learner=learner, repeats=1)
    model = make_pipeline(SimpleImputer(), learner).fit(train[["a", "b", "c"]], train["y"])
    plain = results.scores.query("metric != 'skill' and not metric.str.endswith('more_holes')")
    return dict(plain[["metric", "value"]].values), model, test[["a", "b", "c"]], test["y"]


@pytest.mark.parametrize("three", [False, True])
def test_class_scores_agree_with_scikit_learn(three):
    def classes(frame):
        return frame["y"].mask(three & (frame["b"] > 0.5), "other")

    scores, model, new, truth = against_a_pipeline(LogisticRegression(), classes)
    chances = model.predict_proba(new) if three else model.predict_proba(new)[:, 1]
    assert scores == pytest.approx(
        {
            "error": 1 - model.score(new, truth),
            "auc": metrics.roc_auc_score(truth, chances, multi_class="ovr"),
            "brier": metrics.brier_score_loss(truth, chances, pos_label=None if three else "yes"),
        }
    )


def test_number_scores_agree_with_scikit_learn():
    scores, model, new, truth = against_a_pipeline(LinearRegression(), lambda f: f.a.fillna(1) ** 2)
    assert scores == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(truth, model.predict(new)),
            "mae": metrics.mean_absolute_error(truth, model.predict(new)),
        }
    )


def test_nothing_beats_the_lowest_possible_error():
    rng = np.random.default_rng(0)
    y = np.arange(1500) % 2
    frame = pd.DataFrame(rng.normal(size=(1500, 3)), columns=["strong", "a", "b"]).assign(y=y)
    frame["strong"] = (frame["strong"] + 4 * y).mask(rng.random(1500) < 0.7)
    errors = (
        lacunar.compare(frame, "y", repeats=1, folds=2).summary().set_index("strategy")["error"]
    )
    lowest = 0.7 * 0.5 + 0.3 * norm.cdf(-2)
    assert {"surrogate", "fractional", "median", "svd", "general-location(m=5)", "chained"} <= {
        *errors.index
    }
    assert (errors > lowest - 3 * np.sqrt(lowest * (1 - lowest) / 1500)).all()
    assert errors.min() < 0.4


def test_scores_are_the_same_alone_as_in_company():
    def scores(*strategies):
        found = lacunar.compare(table(), "y", strategies, repeats=1).scores
        return found[found["strategy"] == "general-location(m=2)"].reset_index(drop=True)

    assert_frame_equal(
        scores("general-location(m=2)"), scores("mia", "chained", "general-location(m=2)")
    )


def test_five_imputations_beat_surrogates_on_waveform():
    study = Study(
        data=Data("waveform", rows=300, test_rows=3000),
        holes="mcar",
        ampute_test=False,
        strategies=["surrogate", "general-location(parameters=em)", "general-location(m=5)"],
        learners="tree(cp=0.001)",
        metric="error",
        evaluators="prediction(more_holes=0)",
        repeats=20,
    )
    summary = lacunar.run_study(study, jobs=1).summary().set_index("strategy")
    from_r = pd.Series([0.319, 0.307, 0.263], study.strategies)
    assert ((summary["mean"] - from_r).abs() < 3 * summary["mc_error"]).all()


def test_baselines():
    complete = table(120, rate=0)
    results = lacunar.compare(
        complete,
        "y",
        ["before-amputation", "complete-cases", "native", "median"],
        learner="boosting(rounds=5)",
        ampute="mcar",
        rate=[0, 0.3],
        repeats=1,
        folds=2,
    )
    brier = results.summary().set_index(["rate", "strategy"])["brier"]
    assert brier[0.0].nunique() == 1 and brier[0.3].nunique() == 4
    assert brier[0.3]["before-amputation"] == brier[0.0]["median"]
    assert results.summary().query("strategy == 'before-amputation'")["rank"].isna().all()


def test_any_learner_and_imputer_from_scikit_learn():
    learners = ["linear", "KNeighborsClassifier(n_neighbors=3)", LogisticRegression(C=0.1)]
    results = lacunar.compare(table(), "y", [SimpleImputer(), "mia"], learner=learners, repeats=1)
    assert results.failures.empty and results.summary()["learner"].nunique() == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": LinearRegression()}, "needs a classifier"),
        ({"learner": "LogisticRegression(C=-1)"}, "'C' parameter"),
        ({"strategies": "native(learner=tree)"}, "does not take holes"),
        ({"strategies": []}, "strategies is empty"),
        ({"repeat": 2}, "Did you mean 'repeats'"),
        ({"learners": "linear"}, "Did you mean 'learner'"),
        ({"ignore": "y"}, "cannot be ignored"),
        ({"jobs": 0}, "jobs must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(lacunar.SettingsError, match=message):
        lacunar.compare(table(), "y", **options)


def test_numpy_numbers_are_settings_too():
    two = np.int64(2)
    options = {"seed": two, "repeats": two, "folds": two, "rate": np.float32(0.25)}
    assert len(lacunar.compare(table(), "y", "median", **options).times) == 4


def test_data_that_cannot_be_scored_is_refused():
    with pytest.raises(lacunar.DataError, match="test set lacks the target"):
        lacunar.compare(table(), "y", test=table().drop(columns="y"))
    with pytest.raises(lacunar.DataError, match="No predictor has a value"):
        lacunar.compare(table(rate=1), "y")


def test_a_table_without_holes_is_pointed_out():
    with pytest.warns(lacunar.DataWarning, match="have no holes"):
        lacunar.compare(table(rate=0), "y", "median", repeats=1)


def test_without_a_target_cells_are_reconstructed():
    results = lacunar.compare(table(), strategies=["median", "mean"], repeats=2)
    assert set(results.scores["evaluator"]) == {"reconstruction"}


@pytest.mark.parametrize(
    "path",
    [p for p in sorted(AWKWARD.glob("*.csv")) if p.stem != "infinite_value"],
    ids=lambda p: p.stem,
)
def test_awkward_tables(path):
    frame = lacunar.read(path)
    learner = "blend(learners=['linear', 'forest(trees=5)', 'boosting(rounds=3)'])"
    strategies = ["surrogate", "median", "general-location(m=2)", "native(extra_holes=True)"]
    results = lacunar.compare(
        frame, frame.columns[0], strategies, learner=learner, repeats=1, folds=2
    )
    assert results.failures.empty and results.summary()["mean"].notna().all()
