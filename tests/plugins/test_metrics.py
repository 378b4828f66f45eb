import numpy as np
import pytest
from sklearn import metrics
from tests.studies.helpers import table

import lacunar
from lacunar.registry import choose
from lacunar.strategies import Scorer


def score(name, truth, predicted):
    return np.mean(choose(name, Scorer).strategy.score(truth.astype(float), predicted))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_of_classes_agree_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(n_classes), 300)
    truth = (shares.cumsum(axis=1) < rng.random((300, 1))).sum(axis=1)
    theirs = shares[:, 1] if n_classes == 2 else shares
    expected = {
        "log_loss": metrics.log_loss(truth, shares),
        "brier": metrics.brier_score_loss(truth, theirs),
        "auc": metrics.roc_auc_score(truth, theirs, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(truth, theirs),
        "error": metrics.zero_one_loss(truth, shares.argmax(axis=1)),
    }
    assert {name: score(name, truth, shares) for name in expected} == pytest.approx(expected)


def test_a_function_ranks_a_comparison_and_a_function_makes_its_holes():
    def wrong(truth, predicted):
        return predicted.argmax(axis=1) != truth

    def first_rows(values, rate):
        return np.broadcast_to(np.arange(len(values))[:, None] < rate * len(values), values.shape)

    results = lacunar.compare(table(), "y", ["median", "mia"], metric=wrong, ampute=first_rows)
    means = results.scores.groupby("metric")["value"].mean()
    assert results.failures.empty and means["wrong"] == means["error"]
    assert lacunar.ampute(table(rate=0), first_rows, rate=0.5).isna().sum().tolist() == [30] * 4


def test_a_metric_of_numbers_scores_fills_too():
    results = lacunar.compare(table().drop(columns="y"), strategies="mean", metric="mae", repeats=3)
    means = results.scores.groupby("metric")["value"].mean()
    assert means["mae"] / means["rmse"] == pytest.approx(np.sqrt(2 / np.pi), abs=0.06)
