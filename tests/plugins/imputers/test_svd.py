import numpy as np
import pandas as pd
import pytest

import lacunar
from lacunar_plugins.imputers.svd.kernels import solve


def low_rank(rows, columns, rank, noise, rate=0.3):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))
    values += 5 * rng.normal(size=columns) + noise * rng.normal(size=values.shape)
    return pd.DataFrame(values), pd.DataFrame(values).mask(rng.random(values.shape) < rate)


def error(filled, complete, holed):
    return np.sqrt(np.mean((filled - complete).to_numpy()[holed.isna()] ** 2))


@pytest.mark.parametrize(("size", "count"), [(1, 1), (5, 150)])
def test_the_kernel_agrees_with_numpy(size, count):
    roots = np.random.default_rng(0).normal(size=(count, size + 1, size + 4))
    systems, lower = roots @ roots.mT, np.tril_indices(size + 1)
    expected = np.zeros_like(systems)
    expected[:, :-1, :-1] = np.linalg.inv(systems[:, :-1, :-1])
    means = expected @ systems[:, :, -1:]
    means[:, -1] = 1
    packed = np.ascontiguousarray(systems[:, *lower].T)
    solve(packed, size)
    np.testing.assert_allclose(packed.T, (expected + means @ means.mT)[:, *lower])


@pytest.mark.parametrize("shape", [(200, 30), (30, 400), (3000, 25)])
@pytest.mark.parametrize("rank", [3, None])
def test_an_exact_low_rank_table_is_recovered(shape, rank):
    complete, holed = low_rank(*shape, 3, noise=0)
    assert error(lacunar.impute(holed, "svd", rank=rank)[0], complete, holed) < 1e-6


@pytest.mark.parametrize("rank", [1, 5, 20])
def test_held_out_cells_find_the_rank(rank):
    _, holed = low_rank(600, 120, rank, noise=0.5)
    notes = [note.message for note in lacunar.impute(holed, "svd").notes]
    assert f"The approximation has rank {rank}, chosen on held-out cells." in notes


@pytest.mark.parametrize("rank", [None, 15])
def test_pure_noise_is_filled_no_worse_than_by_means(rank):
    complete, holed = low_rank(100, 20, 0, noise=1)
    by_means = error(holed.fillna(holed.mean()), complete, holed)
    assert error(lacunar.impute(holed, "svd", rank=rank)[0], complete, holed) < 1.03 * by_means


def test_too_high_a_rank_is_lowered_and_reported():
    done = lacunar.impute(low_rank(50, 4, 1, 0.5)[1], "svd(rank=20)")
    assert "rank 3, the most" in done.notes[-1].message


def test_new_rows_need_no_refit_and_ignore_their_batch():
    complete, holed = low_rank(320, 20, 2, noise=0)
    done = lacunar.impute(complete[:300], "svd")
    batch = done.apply(holed[300:])[0]
    np.testing.assert_allclose(batch, complete[300:], atol=1e-6)
    np.testing.assert_allclose(done.apply(holed[306:307])[0], batch[6:7], rtol=1e-12)
    nothing = pd.DataFrame(np.full((1, 20), np.nan))
    np.testing.assert_allclose(done.apply(nothing)[0].iloc[0], complete[:300].mean(), atol=1e-6)


def test_categories_help_and_are_filled():
    rng = np.random.default_rng(0)
    group = rng.integers(4, size=400)
    complete = pd.DataFrame(3 * rng.normal(size=(4, 8))[group] + rng.normal(size=(400, 8)))
    complete["group"] = np.array(list("abcd"))[group]
    holed = complete.mask(rng.random(complete.shape) < 0.2)
    right = lacunar.impute(holed, "svd")[0].group == complete.group
    assert right[holed.group.isna()].mean() > 0.95


def test_sparse_columns_do_not_capture_the_components():
    complete, holed = low_rank(300, 20, 3, noise=0.3)
    spikes = np.zeros((300, 120))
    spikes[np.arange(120) // 20, np.arange(120)] = 1.0
    spikes[np.arange(120) + 100, np.arange(120)] = 0.1
    filled = lacunar.impute(holed.join(pd.DataFrame(spikes).add_prefix("s")), "svd(rank=4)")[0]
    assert error(filled[complete.columns].astype(float), complete, holed) < 0.45


def test_holes_that_depend_on_other_columns_do_not_bias_the_fills():
    complete, _ = low_rank(2000, 6, 1, noise=0.3)
    holed = complete.copy()
    holed.loc[complete[1] > complete[1].median(), 0] = np.nan
    filled = lacunar.impute(holed, "svd")[0]
    assert filled[0].mean() == pytest.approx(complete[0].mean(), abs=0.03)
