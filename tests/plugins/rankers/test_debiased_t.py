import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tests.benchmarks.simulate_ranking import EFFECTS, NULLS, simulate

import lacunar


def pairs(rng, rows, count, t, *, gap=0.0, missing=0.7, helper_holes=0.0, spread=1.0):
    """Many copies of Figure 3 side by side: s0, s1, ... with their helpers h0, h1, ..."""
    source = rng.normal(size=(rows, count)) * np.reshape(spread, (-1, 1))
    s = pd.DataFrame(source + gap * t[:, None]).add_prefix("s")
    h = pd.DataFrame(source + t[:, None] + rng.normal(0, 0.5, source.shape)).add_prefix("h")
    s, h = s.mask(rng.random(s.shape) < missing), h.mask(rng.random(h.shape) < helper_holes)
    return s.join(h).assign(t=t)


def sources(frame, **settings):
    return lacunar.rank(frame, "t", **settings).filter(regex="^s", axis=0)


def test_without_holes_it_is_welchs_test():
    rng, t = np.random.default_rng(0), np.arange(14) < 3
    frame = pairs(rng, 14, 30, 1.0 * t, missing=0)
    frame.iloc[:, :10] = np.exp(frame.iloc[:, :10])
    ranked = lacunar.rank(frame, "t").loc[frame.columns[:-1]]
    welch = stats.ttest_ind(frame[t].iloc[:, :-1], frame[~t].iloc[:, :-1], equal_var=False)
    np.testing.assert_allclose(ranked["p_value"], welch.pvalue, rtol=1e-9)
    np.testing.assert_allclose(ranked["ci_low"], welch.confidence_interval().low, rtol=1e-7)
    assert not ranked["helpers"].any()


def test_with_one_complete_helper_it_is_the_adjusted_test():
    t = np.arange(400) % 2
    frame = pairs(np.random.default_rng(1), 400, 1, t, gap=0.4)
    seen = frame.dropna()
    design = np.c_[np.ones(len(seen)), seen["t"], seen["h0"]]
    slopes, scatter, *_ = np.linalg.lstsq(design, seen["s0"])
    helper = frame.groupby("t")["h0"].agg(["mean", "sem"])
    contrast = np.array([0, 1, helper["mean"].diff()[1]])
    variance = scatter[0] / (len(seen) - 3) * contrast @ np.linalg.inv(design.T @ design) @ contrast
    variance += slopes[2] ** 2 * (helper["sem"] ** 2).sum()

    found = sources(frame).iloc[0]
    assert found["helpers"] == ("h0",)
    assert found["effect"] == pytest.approx(contrast @ slopes)
    assert found["ci_high"] - found["effect"] == pytest.approx(1.97 * variance**0.5, rel=0.03)


TARGETS = {
    "two classes": np.arange(200) % 2,
    "one to four": 1 * (np.arange(200) % 5 == 0),
    "three classes": np.arange(200) % 3,
    "numeric": np.linspace(-1, 1, 200),
}


@pytest.mark.parametrize("helper_holes", [0, 0.3])
@pytest.mark.parametrize("kind", TARGETS)
def test_colliders_among_hundreds_of_candidates_keep_their_level(kind, helper_holes):
    rng, t = np.random.default_rng(2), TARGETS[kind]
    task = "regression" if kind == "numeric" else "classification"
    ranked = pd.concat(
        sources(pairs(rng, 200, 400, t, helper_holes=helper_holes, spread=1 + t), task=task)
        for _ in range(10)
    )
    assert ranked["helpers"].map(bool).mean() > 0.8
    assert (ranked["p_value"] < 0.01).mean() <= 0.015
    assert 0.03 <= (ranked["p_value"] < 0.05).mean() <= 0.065


def test_the_best_of_many_alike_helpers_does_not_shrink_the_error():
    p_value, _, helped = simulate(NULLS["300 fair candidates"], 300, seed=0)
    assert helped.mean() > 0.5
    assert np.mean(p_value < 0.05) < 0.09  # Three standard errors.


def test_power_doubles_on_the_chain():
    ours, observed, _ = simulate(EFFECTS["chain among 20 unrelated"], 200, seed=0)
    assert np.mean(ours < 0.01) >= 2 * np.mean(observed < 0.01)


def test_intervals_cover_and_narrow():
    frame = pairs(np.random.default_rng(3), 200, 1500, np.arange(200) % 2, gap=0.8)
    ours, observed = sources(frame), sources(frame, ranker="t-test")
    assert 0.93 < ((ours["ci_low"] < 0.8) & (ours["ci_high"] > 0.8)).mean() < 0.97
    width, plain = ((each["ci_high"] - each["ci_low"]).mean() for each in (ours, observed))
    assert width < 0.75 * plain


def test_it_uses_no_helper_when_none_helps():
    frame = pairs(np.random.default_rng(4), 200, 500, np.arange(200) % 2).filter(regex="^[st]")
    ours, observed = sources(frame).sort_index(), sources(frame, ranker="t-test").sort_index()
    alone = ~ours["helpers"].map(bool)
    assert alone.mean() > 0.95
    assert ours.loc[alone, "effect"].equals(observed.loc[alone, "effect"])
    assert (ours["p_value"] >= observed["p_value"])[alone].all()


def test_several_helpers_are_combined_up_to_the_setting():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(rng.normal(size=(300, 30))).add_prefix("x").assign(t=np.arange(300) % 2)
    frame["s"] = (frame["x3"] + frame["x7"] - frame["x20"]).mask(rng.random(300) < 0.7)
    assert set(sources(frame).loc["s", "helpers"]) == {"x3", "x7", "x20"}
    assert [len(sources(frame, helpers=k).loc["s", "helpers"]) for k in (0, 1)] == [0, 1]


def test_columns_that_share_the_holes_do_not_crowd_out_a_helper():
    rng = np.random.default_rng(6)
    source = rng.normal(size=(300, 1))
    frame = pd.DataFrame(source + rng.normal(0, 0.1, (300, 40))).add_prefix("s")
    frame[rng.random(300) < 0.6] = np.nan
    frame = frame.assign(h=source[:, 0] + rng.normal(size=300), t=np.arange(300) % 2)
    assert set(sources(frame)["helpers"]) == {("h",)}


def test_holes_that_follow_the_helper_put_no_gap_in():
    frame = pairs(np.random.default_rng(7), 400, 1000, np.arange(400) % 2, missing=0)
    frame.iloc[:, :1000] = frame.iloc[:, :1000].mask(frame.filter(like="h").to_numpy() > 0.5)
    assert (sources(frame, ranker="t-test")["p_value"] < 0.05).mean() > 0.9
    assert (sources(frame)["p_value"] < 0.05).mean() < 0.07  # Three standard errors.


def test_a_helper_under_a_detection_limit_puts_no_gap_in():
    rng, t = np.random.default_rng(8), np.arange(600) % 2
    frame = pairs(rng, 600, 300, 2.0 * t, missing=0).drop(columns="t")
    frame = frame.mask(frame < frame.quantile(0.4)).assign(t=t)
    assert (sources(frame)["p_value"] < 0.05).mean() < 0.09


@pytest.mark.parametrize("missing", [0, 0.5])
def test_a_rare_value_that_a_small_class_lacks_is_no_discovery(missing):
    rng = np.random.default_rng(9)
    frame = pd.DataFrame(1.0 * (rng.random((600, 500)) < 0.03)).add_prefix("s")
    frame = frame.mask(rng.random(frame.shape) < missing).assign(t=np.arange(600) < 40)
    assert (sources(frame, ranker="t-test")["p_value"] < 0.01).mean() > 0.2
    assert (sources(frame)["p_value"] < 0.01).mean() <= 0.015


def test_categories_are_tested_and_serve_as_helpers():
    rng, t = np.random.default_rng(10), np.arange(400) % 2
    group = rng.integers(0, 3, 400)
    frame = pd.DataFrame(
        {
            "group": np.array(list("abc"))[group],
            "s": (group == 1) + rng.normal(0, 0.3, 400),
            "middle": np.where(rng.random(400) < 0.4 * t, "m", rng.choice(["a", "z"], 400)),
        }
    )
    frame[["s", "middle"]] = frame[["s", "middle"]].mask(rng.random((400, 2)) < 0.5)
    ranked = lacunar.rank(frame.assign(t=t), "t", fdr=0.01)
    assert ranked.index[ranked["selected"]].tolist() == ["middle"]
    assert ranked.loc["middle", "contrast"] == "1 vs 0 in middle=m"
    assert ranked.loc["s", "helpers"] == ("group",)


def test_units_and_offsets_change_nothing():
    frame = pairs(np.random.default_rng(11), 100, 3, np.arange(100) % 2, gap=0.5)
    moved = frame.assign(s0=frame["s0"] * 1e200, h1=frame["h1"] * 1e-200, s2=frame["s2"] + 1e7)
    pd.testing.assert_series_equal(sources(frame)["p_value"], sources(moved)["p_value"], rtol=1e-5)


def test_long_tails_that_meet_by_accident_make_no_helpers_and_no_finds():
    rng = np.random.default_rng(12)
    frame = pd.DataFrame(1.0 * (rng.random((600, 2000)) < 0.03)).add_prefix("s")
    frame = frame.mask(rng.random(frame.shape) < 0.5).assign(t=np.exp(rng.normal(size=600)))
    ranked = sources(frame)
    assert ranked["helpers"].map(bool).mean() < 0.05
    assert (ranked["p_value"] < 0.01).mean() <= 0.015
