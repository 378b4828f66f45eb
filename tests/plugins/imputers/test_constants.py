import numpy as np
import pytest

import lacunar


@pytest.mark.parametrize(("name", "centre"), [("mean", np.nanmean), ("median", np.nanmedian)])
def test_the_fills_are_numpys(name, centre):
    rng = np.random.default_rng(0)
    values = rng.normal([0, -5, 1e9, 3, 0, 0], size=(41, 6))
    values[rng.random(values.shape) < 0.3] = np.nan
    expected = np.where(np.isnan(values), centre(values, axis=0), values)
    np.testing.assert_allclose(lacunar.impute(values, name)[0], expected, rtol=1e-12)
