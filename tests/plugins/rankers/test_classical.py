import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

import lacunar
from lacunar.errors import SettingsError


@pytest.fixture
def collider():
    return lacunar.ampute(lacunar.datasets.collider(200), "mcar", rate=0.7, columns=["S"], seed=0)


def by_class(frame, target="T"):
    return [group.dropna() for _, group in frame.groupby(target)["S"]]


def test_t_test_is_welchs_on_observed_rows(collider):
    found = lacunar.rank(collider, "T", "t-test").loc["S"]
    welch = stats.ttest_ind(*by_class(collider)[::-1], equal_var=False)
    expected = [abs(welch.statistic), welch.pvalue, *welch.confidence_interval()]
    assert found[["score", "p_value", "ci_low", "ci_high"]].tolist() == pytest.approx(expected)


def test_t_test_takes_several_classes_and_numbers(collider):
    frame = collider.assign(T=np.array(list("abc"))[np.arange(200) % 3])
    anova = anova_oneway(by_class(frame), use_var="unequal")
    found = lacunar.rank(frame, "T", "t-test").loc["S"]
    assert found["p_value"] == pytest.approx(anova.pvalue)
    line = stats.linregress(collider.dropna()["H"], collider["S"].dropna())
    found = lacunar.rank(collider, "H", "t-test").loc["S"]
    assert [found["effect"], found["p_value"]] == pytest.approx(
        [line.slope, line.pvalue], rel=1e-6, abs=0
    )


@pytest.mark.parametrize("ranker", ["t-test", "s2n"])
def test_an_imputer_runs_first_and_leaves_no_q_values(collider, ranker):
    after = lacunar.rank(collider, "T", ranker, imputer="median")
    filled = lacunar.rank(collider.fillna(collider.median()), "T", ranker)
    pd.testing.assert_series_equal(after["score"], filled["score"])
    assert after["q_value"].isna().all()
    assert after.loc["S", "n_observed"] == 60


def test_s2n_is_golubs_ratio(collider):
    low, high = by_class(collider)
    expected = abs(high.mean() - low.mean()) / (high.std() + low.std())
    assert lacunar.rank(collider, "T", "s2n").loc["S", "score"] == pytest.approx(expected)


@pytest.mark.parametrize("alpha", [0, 1, 30])
def test_modified_t_is_equation_2(collider, alpha):
    seen = collider.dropna()
    line = np.polynomial.Polynomial.fit(seen["H"], seen["S"], 1)
    residual = ((seen["S"] - line(seen["H"])) ** 2).sum() / (len(seen) - 2)
    low, high = by_class(collider.assign(S=collider["S"].fillna(collider["H"].map(line))))
    variance = (low.var() + high.var()) / 2 + 0.7 * residual * (1 + alpha / len(seen))
    expected = abs(high.mean() - low.mean()) / np.sqrt((1 / len(low) + 1 / len(high)) * variance)
    found = lacunar.rank(collider, "T", "modified-t", alpha=alpha).loc["S"]
    assert found["score"] == pytest.approx(expected)
    assert found["helpers"] == ("H",)
    assert np.isnan(found["q_value"])


def test_pooled_t_agrees_with_the_adjusted_test(collider):
    pooled = lacunar.rank(collider, "T", "pooled-t", m=100).loc["S"]
    adjusted = lacunar.rank(collider, "T").loc["S"]
    margin = adjusted["ci_high"] - adjusted["effect"]
    assert pooled["effect"] == pytest.approx(adjusted["effect"], abs=margin / 2)
    assert pooled["ci_high"] - pooled["effect"] == pytest.approx(margin, rel=0.2)


@pytest.mark.parametrize("target", ["class", "x7"])
def test_pooled_t_takes_several_classes_and_numbers(target):
    frame = lacunar.datasets.waveform(200)[["x1", "x6", "x7", "class"]]
    holed = lacunar.ampute(frame, "mcar", rate=0.3, columns=["x1", "x6"], seed=0)
    p_value = lacunar.rank(holed, target, "pooled-t", m=10)["p_value"]
    assert p_value["x6"] < 1e-6 < 0.01 < p_value["x1"]


@pytest.mark.parametrize(
    ("ranker", "message"),
    [
        ("pooled-t(imputer=median)", "proper draws"),
        ("t-test(imputer='chained(m=5)')", "pooled-t"),
        ("t-test(imputer=nothing)", "Unknown imputer"),
        ("modified-t(alpha=-1)", "0 or more"),
    ],
)
def test_bad_settings_are_refused(collider, ranker, message):
    with pytest.raises(SettingsError, match=message):
        lacunar.rank(collider, "T", ranker)
