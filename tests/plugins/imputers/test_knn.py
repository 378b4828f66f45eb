import numpy as np
import pandas as pd
import pytest
from sklearn.impute import KNNImputer

import lacunar

nan = np.nan


def fill(donors, row, **settings):
    done = lacunar.impute(pd.DataFrame(donors), "knn", **settings)
    return done.apply(pd.DataFrame([row]))[0].iloc[0].tolist()


def mixed(rows=80, rate=0.3):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)) * [1, 1e6, 1e-6], columns=["a", "b", "c"])
    frame["colour"] = pd.Categorical(rng.choice(["blue", "green", "red"], rows))
    frame["size"] = pd.Categorical.from_codes(rng.integers(4, size=rows), list("smlx"), True)
    return frame.mask(rng.random(frame.shape) < rate)


def codes(frame):
    coded = {name: frame[name].cat.codes.replace(-1, nan) for name in ("colour", "size")}
    return frame.assign(**coded).to_numpy(float)


def naive(values, k):
    """The definition in the manual, with equal weights, for the table above."""
    z = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    shares = pd.Series(values[:, 3]).value_counts(normalize=True)
    filled = values.copy()
    for i, j in np.argwhere(np.isnan(values)):
        squares, expected = (z - z[i]) ** 2, 1 + z[i] ** 2
        squares[:, 3] = np.sign(squares[:, 3]) * 2 / (1 - shares @ shares)
        expected[3] = 2
        shared, lacking = ~np.isnan(squares), np.isnan(values) & ~np.isnan(values[i])
        usable = shared.any(axis=1) & ~np.isnan(values[:, j])
        sums = np.nansum(squares, axis=1) + lacking @ np.nan_to_num(expected) / 8
        distances = sums[usable] / (shared.sum(axis=1) + lacking.sum(axis=1) / 8)[usable]
        near = np.sort(values[usable, j][distances <= np.sort(distances)[k - 1] * (1 + 1e-5)])
        if j < 3:
            filled[i, j] = near.mean()
        else:
            mode, median = np.bincount(near.astype(int)).argmax(), near[(len(near) - 1) // 2]
            filled[i, j] = mode if j == 3 else median
    return filled


@pytest.mark.parametrize(("rows", "k"), [(80, 1), (80, 4), (1100, 5)])
def test_it_agrees_with_a_naive_version(rows, k):
    holed = mixed(rows).dropna(how="all")
    filled = lacunar.impute(holed, "knn", k=k, weights="uniform")[0]
    np.testing.assert_allclose(codes(filled), naive(codes(holed), k), rtol=1e-9)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_with_complete_donors_it_agrees_with_scikit_learn(weights):
    rng = np.random.default_rng(0)
    donors, rows = rng.normal(size=(2, 200, 6))
    donors = (donors - donors.mean(axis=0)) / donors.std(axis=0)
    rows[rng.random(rows.shape) < 0.3] = nan
    ours = lacunar.impute(pd.DataFrame(donors), "knn", weights=weights).apply(pd.DataFrame(rows))
    np.testing.assert_allclose(
        ours[0], KNNImputer(weights=weights).fit(donors).transform(rows), atol=1e-4
    )


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_a_donor_that_shares_no_column_is_no_neighbour(weights):
    frame = pd.DataFrame([(3, 10), (nan, 50), (4, nan)])
    assert lacunar.impute(frame, "knn", k=2, weights=weights)[0].iloc[2, 1] == 10
    assert fill(frame, (4, nan), k=2, weights=weights) == [4, 10]


def test_a_donor_at_zero_distance_takes_all_the_weight():
    assert fill([(2, 5, 9), (8, 1, 0)], (2, 5, nan)) == [2, 5, 9]


def test_ties_all_count_whatever_the_order_of_rows():
    donors = [("a", value) for value in range(100)] + [("b", 500)]
    assert fill(donors, ("a", nan), k=3) == fill(donors[::-1], ("a", nan), k=3) == ["a", 49.5]


def test_a_row_with_no_neighbour_gets_means_and_modes():
    assert fill([(1, "a"), (2, "b"), (6, "b")], (nan, None)) == [3, "b"]


def test_a_fill_does_not_depend_on_the_batch():
    holed = mixed()
    done = lacunar.impute(holed, "knn")
    alone = pd.concat([done.apply(holed[i : i + 1])[0] for i in range(10)])
    pd.testing.assert_frame_equal(alone, done[0][:10], check_exact=True)


def test_a_long_table_is_sampled_and_says_so():
    frame = pd.DataFrame({"x": np.arange(500.0), "y": np.arange(500.0)})
    frame.loc[::10, "y"] = nan
    with pytest.warns(lacunar.DataWarning, match="sample of 200 rows"):
        filled = lacunar.impute(frame, "knn", max_donors=200)[0]
    assert (filled.y - filled.x).abs().mean() < 4
