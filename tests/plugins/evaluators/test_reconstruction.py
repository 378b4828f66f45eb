import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import lacunar
from lacunar_plugins.metrics.fills import energy_distance


def means(results):
    return results.scores.groupby(["strategy", "metric"], observed=True)["value"].mean()


def test_energy_distance_is_that_of_all_unpaired_rows():
    first, second = np.random.default_rng(0).normal(size=(2, 30, 3))
    unpaired = ~np.eye(30, dtype=bool)
    across, *within = (
        cdist(a, b)[unpaired].mean() for a, b in [(first, second), (first, first), (second, second)]
    )
    assert energy_distance(first, second) == pytest.approx(2 * across - sum(within))


def test_errors_have_their_closed_forms_and_energy_prefers_draws():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 2)) * [1, 1e6], columns=["a", "b"])
    frame["c"] = rng.choice(["p", "q"], 3000, p=[0.7, 0.3])
    found = means(lacunar.compare(frame, strategies=["mean", "chained"], repeats=3, jobs=1))
    # On unrelated columns the centre errs by one SD, and a draw by the root of two.
    assert found["mean", "rmse"] == pytest.approx(1, abs=0.05)
    assert found["chained", "rmse"] == pytest.approx(np.sqrt(2), abs=0.07)
    assert found["mean", "category_error"] == pytest.approx(0.3, abs=0.04)
    assert found["chained", "category_error"] == pytest.approx(2 * 0.7 * 0.3, abs=0.04)
    assert abs(found["chained", "energy"]) < found["mean", "energy"] / 3
