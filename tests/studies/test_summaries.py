import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from tests.studies.helpers import DEEDS, Act, acting, recited, table

import lacunar
from lacunar.report.text import table as text_table
from lacunar.strategies import Metric
from lacunar.studies import Data
from lacunar.studies.summary.binomial import binomial_test
from lacunar_plugins.metrics.classes import auc_rows

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(3, 20))


def run(study):
    return lacunar.run_study(study, jobs=1)


def test_one_failed_repeat_does_not_blank_a_summary():
    results = run(recited({"mean": [1 - 2, 2 - 2, 3 - 2, None]}, Metric("bias", 0.0)))
    row = results.summary().iloc[0]
    assert (row["mean"], row["failed"]) == (0, 1)
    assert row["mc_error"] == pytest.approx(0.577, abs=5e-4)
    assert results.failures[["reason", "fits", "repeat"]].values.tolist() == [
        ["ValueError: no estimate", 1, 3]
    ]
    assert "mean failed in 1 of 4 fits: ValueError: no estimate" in repr(results)


def test_coverage_has_a_binomial_error():
    covered = [low <= 1.5 <= high for low, high in [(0, 2), (1, 3), (3, 4), (0, 5)]]
    row = run(recited({"mean": covered}, Metric("coverage", 0.95, binary=True))).summary().iloc[0]
    assert (row["mean"], round(row["mc_error"], 3)) == (0.75, 0.217)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(
        stats.binomtest(3, 4).proportion_ci(method="wilson")
    )


def test_independent_repeats_get_the_paired_t_test():
    first, second = NOISE[0], NOISE[0] + 0.5 + NOISE[1]
    row = run(recited({"mean": first, "median": second})).summary().iloc[1]
    expected = stats.ttest_rel(second, first)
    assert row["p_value"] == pytest.approx(expected.pvalue)
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(
        expected.confidence_interval()
    )


def test_folds_get_the_corrected_resampled_t():
    gaps = 0.5 + NOISE[1]
    row = run(recited({"mean": NOISE[0], "median": NOISE[0] + gaps}, folds=5)).summary().iloc[1]
    se = gaps.std(ddof=1) * np.sqrt(1 / 20 + 12 / 48)
    assert row["difference_se"] == pytest.approx(se)
    assert row["difference_high"] == pytest.approx(gaps.mean() + stats.t.ppf(0.975, 19) * se)


def test_a_fixed_test_set_keeps_its_own_error_however_many_repeats():
    results = lacunar.compare(
        table(), "y", "median", test=table(100, seed=1), learner="tree(folds=0)", repeats=4
    )
    row = results.summary("error").iloc[0]
    assert row["mc_error"] == 0
    assert row["se"] == pytest.approx(np.sqrt(row["mean"] * (1 - row["mean"]) / 99))


@pytest.mark.parametrize(
    ("values", "metric", "verdict"),
    [
        ({"mean": NOISE[0] + 9, "median": NOISE[1]}, None, "Use median: it has the lowest loss"),
        ({"mean": NOISE[0] + 9, "median": NOISE[1]}, Metric("gain", "higher"), "Use mean"),
        ({"mean": NOISE[0] - 9, "median": NOISE[1] + 3}, Metric("bias", 0.0), "Use median"),
        ({"mean": NOISE[0], "median": NOISE[1]}, None, "within chance"),
        ({"mean": [0.3] * 4, "median": [0.1 + 0.2] * 4}, None, "mean and median share"),
        ({"mean": [1], "median": [2]}, None, "too few trials"),
        ({"mean": [0, 0, None], "median": [2, 3, 4]}, None, "only median could be ranked"),
        ({"mean": [None, None]}, None, "There is no winner"),
        ({"mean": [None, *NOISE[0, 1:]], "median": NOISE[1] + 9}, None, "failed in 1 of 20 fits."),
    ],
)
def test_verdicts(values, metric, verdict):
    results = run(recited(values, metric))
    assert verdict in results.verdict
    assert " ".join(repr(results.summary()).split()).endswith(results.verdict)


def test_biases_of_opposite_sign_do_not_cancel():
    opposed = [{"a": 5 + each, "b": -5 - each} for each in NOISE[0]]
    slight = [{"a": 1 + each / 9, "b": 1} for each in NOISE[1]]
    results = run(recited({"mean": opposed, "median": slight}, Metric("bias", 0.0)))
    assert results.verdict.startswith("Use median")
    assert results.estimates["term"].tolist() == ["a", "b", "a", "b"]
    assert "|bias|" in repr(results) and "By term" in repr(results)


def test_mean_ranks_agree_with_scipy():
    scores = RNG.integers(0, 4, size=(7, 3))  # With ties.
    names = ["mean", "median", "svd"]
    studies = [
        recited({name: [float(s)] for name, s in zip(names, row, strict=True)}, name=f"set {i}")
        for i, row in enumerate(scores)
    ]
    results = run(studies)
    ranks, expected = results.mean_ranks().set_index("strategy"), stats.friedmanchisquare(*scores.T)
    assert ranks.loc[names, "mean_rank"].tolist() == pytest.approx(
        stats.rankdata(scores, axis=1).mean(axis=0)
    )
    assert ranks.iloc[0][["statistic", "p_value"]].tolist() == pytest.approx(list(expected))
    assert "Friedman's test over 7 data sets" in repr(results)


def test_a_verdict_over_several_settings():
    low, high = NOISE[0], NOISE[1] + 9
    first = recited({"mean": low, "median": high}, name="first")
    assert run([first, recited({"mean": low, "median": high})]).verdict == (
        "Use mean: it is clearly the best in both settings."
    )
    assert "no clear winner overall" in run([first, recited({"mean": high, "median": low})]).verdict


def test_the_summary_is_a_frame_that_prints_in_80_columns():
    wordy = Act(level=1e9, does="raise", repeat=1, log="", pause=0.000001234567)
    data = Data(table(), "y", name="長い名前" * 30 + "\x1b[2J")
    summary = run(acting(Act(level=1e-9), wordy, data=data)).summary()
    lines = repr(summary).splitlines()
    assert max(len(line.encode("shift_jis")) - line.count("±") for line in lines) <= 80
    assert "\x1b" not in repr(summary)
    assert type(summary[["strategy", "mean"]]) is pd.DataFrame


@pytest.mark.parametrize(("only_first", "only_second"), [(0, 0), (3, 12), (9, 2), (5, 5)])
def test_the_binomial_test_counts_only_disagreements(only_first, only_second):
    first = [1] * only_first + [0] * only_second + [1] * 7 + [0] * 30
    second = [0] * only_first + [1] * only_second + [1] * 7 + [0] * 30
    expected = stats.binomtest(only_first, only_first + only_second).pvalue if only_first else 1
    assert binomial_test(first, second) == pytest.approx(expected)


def test_binomial_tests_come_from_the_stored_rows():
    results = lacunar.compare(table(), "y", ["median", "mia"], test=table(200, seed=1), repeats=2)
    tests = results.binomial_tests("mia")
    errors = results.scores.query("metric == 'error'").groupby("strategy")["value"]
    gained = errors.get_group("mia").to_numpy() - errors.get_group("median").to_numpy()
    assert (tests["better"] - tests["worse"]).tolist() == pytest.approx(200 * gained)
    assert (tests["better"] + tests["worse"]).gt(0).all()
    with pytest.raises(lacunar.SettingsError, match="test set"):
        lacunar.compare(table(), "y", ["median", "mia"], repeats=1).binomial_tests("mia")


def test_auc_and_its_variance_agree_with_the_definitions():
    positive = RNG.random(300) < 0.3
    scores = np.round(RNG.random(300) + 0.3 * positive, 1)
    assert auc_rows(positive, scores).mean() == pytest.approx(roc_auc_score(positive, scores))
    wins = np.sign(scores[positive, None] - scores[~positive]) / 2 + 0.5
    delong = wins.mean(axis=1).var() / positive.sum() + wins.mean(axis=0).var() / (~positive).sum()
    assert auc_rows(positive, scores).var() / 300 == pytest.approx(delong)


def test_a_warning_from_many_fits_is_issued_once(monkeypatch):
    monkeypatch.setitem(DEEDS, "warn", lambda: warnings.warn("take care", stacklevel=1))
    with pytest.warns(lacunar.DataWarning, match="in 8 fits: take care") as caught:
        results = run(acting(Act(does="warn"), Act(does="warn", level=1)))
    assert len(caught) == 1 and results.notes["fits"].tolist() == [4, 4]


def test_cells_without_a_mark_line_up_with_those_that_have_one():
    assert text_table(pd.DataFrame({"gap": ["1.5*", "2.5 "]}), words=[])[1:] == ["1.5*", "2.5"]


def test_metrics_that_do_not_fit_follow_in_a_second_table():
    names = [f"a_long_name_for_metric_{i}" for i in range(6)]
    cells = pd.DataFrame([["1", "mean", *"123456"]], columns=["#", "strategy", *names])
    lines = text_table(cells, words=[1], n_labels=2)
    assert max(map(len, lines)) <= 80 and all(name in "".join(lines) for name in names)
