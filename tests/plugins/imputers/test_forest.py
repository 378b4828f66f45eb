import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import lacunar


def test_curves_are_filled_as_well_as_by_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, size=(1500, 4))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.1 * rng.normal(size=1500)
    values = np.column_stack([x, np.where(np.arange(1500) < 500, np.nan, y)])
    ours = lacunar.impute(values, "forest", trees=50, sweeps=1)[0][:500, 4]
    peer = RandomForestRegressor(50, max_features="sqrt", min_samples_leaf=5, random_state=0)
    theirs = peer.fit(x[500:], y[500:]).predict(x[:500])
    assert np.std(ours - y[:500]) < 1.05 * np.std(theirs - y[:500])


def test_a_category_follows_an_interaction():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"])
    level = pd.Series(np.where(frame["a"] * frame["b"] > 0, "same", "opposite"))
    table = lacunar.impute(frame.assign(level=level.where(level.index >= 100)), "forest")[0]
    assert (table["level"] == level)[:100].mean() > 0.9
