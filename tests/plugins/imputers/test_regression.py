import numpy as np
import pandas as pd

import lacunar


def test_one_holed_column_gets_its_least_squares_prediction():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(2000), rng.normal(size=(2000, 2))])
    y = x @ [1, 2, -1] + rng.normal(size=2000)
    holes = x[:, 1] + rng.normal(size=2000) > 1
    frame = pd.DataFrame({"a": x[:, 1], "b": x[:, 2], "y": np.where(holes, np.nan, y)})
    expected = x[holes] @ np.linalg.lstsq(x[~holes], y[~holes])[0]
    table = lacunar.impute(frame, "regression")[0]
    np.testing.assert_allclose(table["y"][holes], expected, atol=2e-3)


def test_each_row_is_regressed_on_what_it_has():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20_000, 1)) + rng.normal(size=(20_000, 3))
    values[rng.random(values.shape) < 0.3] = np.nan
    rows = np.array([[3, np.nan, np.nan], [3, 3, np.nan], [np.nan] * 3])
    table = lacunar.impute(values, "regression").apply(rows)[0]
    np.testing.assert_allclose(table, [[3, 1.5, 1.5], [3, 3, 2], [0, 0, 0]], atol=0.07)


def test_a_category_takes_its_most_probable_level():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=300)
    frame = pd.DataFrame(np.eye(3)[codes, :2] + 0.1 * rng.normal(size=(300, 2)))
    level = pd.Series(np.array(list("abc"))[codes])
    table = lacunar.impute(frame.assign(level=level.where(level.index >= 60)), "regression")[0]
    assert table["level"].tolist() == level.tolist()
