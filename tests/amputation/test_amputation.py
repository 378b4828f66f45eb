import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import lacunar

MECHANISMS = ["mcar", "mar", "mnar", "censor", "monotone", "block"]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["a", "b", "c"])
    return numbers.assign(
        colour=rng.choice(["red", "green", "blue"], 2000),
        flag=rng.random(2000) < 0.5,
        y=rng.integers(2, size=2000),
    ).set_axis(rng.permutation(2000))


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_meets_the_rate_and_changes_nothing_else(frame, mechanism):
    columns = ["b", "c", "colour", "flag"]
    holed = lacunar.ampute(frame, mechanism, rate=0.25, columns=columns, target="y")
    realised = holed[columns].isna().to_numpy().mean()
    assert realised == pytest.approx(0.25, abs=0.001)
    assert holed.attrs["realised_rate"] == pytest.approx(realised)
    assert holed[["a", "y"]].equals(frame[["a", "y"]])
    assert (holed.isna() | (holed == frame)).all(axis=None)
    assert not frame.isna().any(axis=None)


def test_the_seed_decides(frame):
    first, again, other = (lacunar.ampute(frame, seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("options", "slopes"),
    [
        ({"mechanism": "mcar"}, [0, 0]),
        ({"mechanism": "mar", "drivers": "a"}, [1.5, 0]),
        ({"mechanism": "mnar", "tail": "low", "strength": 1}, [0, -1]),
    ],
)
def test_holes_follow_the_logistic_model(frame, options, slopes):
    holes = lacunar.ampute(frame, columns="b", **options)["b"].isna()
    fitted = LogisticRegression(C=1e9).fit(frame[["a", "b"]], holes)
    assert fitted.coef_[0] == pytest.approx(slopes, abs=0.25)  # About three standard errors.


def test_the_target_drives_mar_by_default(frame):
    shares = lacunar.ampute(frame, "mar", target="y")["a"].isna().groupby(frame["y"]).mean()
    assert shares[1] > 3 * shares[0]


def test_censoring_hides_the_tail(frame):
    holed = lacunar.ampute(frame, "censor", columns="a")
    assert frame["a"][holed["a"].isna()].min() > holed["a"].max()


def test_patterns(frame):
    monotone = lacunar.ampute(frame, "monotone").isna().to_numpy()
    assert (monotone[:, :-1] <= monotone[:, 1:]).all()
    assert len(np.unique(monotone, axis=0)) == frame.shape[1] + 1
    block = lacunar.ampute(frame, "block", columns=["a", "c"]).isna()
    assert block["a"].equals(block["c"])


def test_the_rate_counts_observed_cells(frame):
    once = lacunar.ampute(frame, rate=0.5, columns="a")
    twice = lacunar.ampute(once, rate=0.5, columns="a", seed=1)
    assert twice["a"].isna().sum() == 1500


def test_large_integers_keep_every_digit():
    large = pd.DataFrame({"n": 2**60 + np.arange(10)})
    kept = lacunar.ampute(large)["n"].dropna()
    assert kept.tolist() == large["n"][kept.index].tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rate": 1.2}, "from 0 to 1"),
        ({"rate": 30}, "from 0 to 1"),
        ({"mechanism": "random"}, "mcar"),
        ({"mechanism": "mar", "drivers": "same"}, "'same' is constant"),
        ({"mechanism": "mar", "drivers": "a", "columns": "a"}, "not be at random"),
        ({"columns": "y", "target": "y"}, "never gets holes"),
        ({"columns": "nothing"}, "Unknown column"),
    ],
)
def test_refusals_name_the_cause(frame, options, cause):
    with pytest.raises(lacunar.LacunarError, match=cause):
        lacunar.ampute(frame.assign(same=1.0), **options)
