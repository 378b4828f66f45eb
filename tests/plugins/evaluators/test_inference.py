import numpy as np
import pandas as pd
import pytest

import lacunar


@pytest.fixture(scope="module")
def population():
    rng = np.random.default_rng(0)
    x = rng.normal(size=150)
    return pd.DataFrame({"x": x, "z": rng.normal(size=150), "y": 2 * x + rng.normal(size=150)})


def compare(frame, evaluator, strategies, repeats):
    options = {"ampute": "mcar", "rate": 0.4, "jobs": 1}
    return lacunar.compare(
        frame, "y", strategies=strategies, evaluator=evaluator, repeats=repeats, **options
    )


def test_it_tells_valid_intervals_from_those_of_a_best_guess(population):
    strategies = ["before-amputation", "general-location", "mean"]
    results = compare(population, "inference(formula='x ~ 1')", strategies, repeats=120)
    found = results.scores.groupby(["strategy", "metric"], observed=True)["value"].mean()
    error = population["x"].std() / np.sqrt(150)
    assert found["before-amputation", "width"] == pytest.approx(2 * 1.976 * error, rel=0.03)
    # Filling the mean shrinks the SD by the root of the observed share.
    assert found["mean", "width"] == pytest.approx(2 * 1.976 * error * np.sqrt(0.6), rel=0.04)
    assert found["mean", "coverage"] < 0.87 < found["general-location", "coverage"]
    assert "improper" in str(results)


@pytest.mark.parametrize(
    ("evaluator", "cause"),
    [
        ("inference(formula='y ~ print(x)')", "only column names"),
        ("inference(truth={'w': 1})", "Unknown term 'w'"),
    ],
)
def test_refusals(population, evaluator, cause):
    with pytest.raises(lacunar.SettingsError, match=cause):
        compare(population, evaluator, ["mean"], repeats=2)
