"""What the imputers that standardise their columns have in common."""

import numpy as np
import pandas as pd
import pytest

import lacunar
from lacunar_plugins.numerics.scaling import Scaling

each_imputer = pytest.mark.parametrize("imputer", ["general-location", "svd", "knn"])


@pytest.fixture
def holed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 3)).cumsum(axis=1), columns=["a", "b", "c"])
    frame["group"] = pd.cut(frame.c, 3, labels=["p", "q", "r"]).astype(str)
    return frame.mask(rng.random(frame.shape) < 0.2)


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_centres_and_scales(holed, factor, shift):
    values = holed[["a", "b", "c"]].to_numpy()
    scaling = Scaling.fit(values * factor + shift)
    np.testing.assert_allclose(scaling.centre, np.nanmean(values, axis=0) * factor + shift)
    np.testing.assert_allclose(scaling.scale, np.nanstd(values, axis=0) * factor)


@each_imputer
@pytest.mark.parametrize("factor", [1e10, 1e-150, 1e150])
def test_rescaling_a_column_rescales_its_fills(holed, imputer, factor):
    scaled = lacunar.impute(holed.assign(b=holed.b * factor), imputer)[0]
    plain = lacunar.impute(holed, imputer)[0]
    pd.testing.assert_frame_equal(scaled.assign(b=scaled.b / factor), plain, atol=1e-6)


@each_imputer
def test_a_wild_new_value_still_gives_finite_fills(holed, imputer):
    row = pd.DataFrame({"a": [1e300], "b": np.nan, "c": np.nan, "group": None})
    assert lacunar.impute(holed, imputer).apply(row)[0].notna().all(axis=None)


@each_imputer
def test_saving_changes_nothing(holed, imputer, tmp_path):
    done = lacunar.impute(holed, imputer)
    done.save(tmp_path / "model.lacunar")
    loaded = lacunar.load(tmp_path / "model.lacunar")
    for before, after in zip(done.apply(holed), loaded.apply(holed), strict=True):
        pd.testing.assert_frame_equal(before, after, check_exact=True)
