import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lacunar
from lacunar.profiling import little, survey

DATA = Path(__file__).parents[1] / "data"
N = np.nan


@pytest.fixture
def air():
    return pd.read_csv(DATA / "files" / "airquality.csv")


def holed_normal(rows, width, rate, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1))
    return pd.DataFrame(values).add_prefix("x").mask(rng.random(values.shape) < rate)


def naive_little(values):
    """EM a row at a time, then the statistic as it is defined."""
    values = values[~np.isnan(values).all(axis=1)]
    mean, covariance = np.nanmean(values, axis=0), np.diag(np.nanvar(values, axis=0))
    for _ in range(60):
        completed, spread = values.copy(), np.zeros_like(covariance)
        for row in completed:
            m, o = np.isnan(row), ~np.isnan(row)
            slopes = covariance[m][:, o] @ np.linalg.inv(covariance[o][:, o])
            row[m] = mean[m] + slopes @ (row[o] - mean[o])
            spread[np.ix_(m, m)] += covariance[m][:, m] - slopes @ covariance[o][:, m]
        mean = completed.mean(axis=0)
        covariance = np.cov(completed.T, ddof=0) + spread / len(values)
    statistic, df = 0, -values.shape[1]
    for o in np.unique(~np.isnan(values), axis=0):
        rows = values[(np.isnan(values) != o).all(axis=1)]
        gap = rows[:, o].mean(axis=0) - mean[o]
        statistic += len(rows) * gap @ np.linalg.solve(covariance[o][:, o], gap)
        df += o.sum()
    return statistic, df


def test_counts_and_patterns():
    frame = pd.DataFrame({"a": [1, N, N, N, 5], "b": ["x", None, None, "y", "x"], "c": range(5)})
    found = lacunar.profile(frame)
    assert found.columns["holes"].to_dict() == {"a": 3, "b": 2, "c": 0}
    assert found.rows.tolist() == [0, 2, 2, 1, 0]
    assert found.patterns[["holes", "rows"]].values.tolist() == [
        [(), 2],
        [("a", "b"), 2],
        [("a",), 1],
    ]
    assert found.monotone_order == ("c", "b", "a")
    assert found.never_together == []


def test_patterns_and_correlations_of_many_columns_agree_with_pandas():
    frame = holed_normal(300, 70, 0.01)
    found, holes = lacunar.profile(frame), frame.isna()
    assert found.patterns["rows"].tolist() == holes.value_counts().tolist()
    expected = holes.loc[:, holes.any()].corr()
    np.testing.assert_allclose(found.co_missingness, expected, atol=1e-12)
    assert not found.monotone


def test_columns_never_seen_together():
    found = lacunar.profile(
        pd.read_csv(DATA / "awkward" / "never_observed_together.csv").assign(e=N)
    )
    assert found.never_together == [("x1", "x2")]


def test_little_agrees_with_r(air):
    recorded = pd.read_csv(DATA / "files" / "little.csv", index_col=0)
    for name, frame in {
        "airquality": air,
        "heart": lacunar.datasets.heart().select_dtypes("number"),
    }.items():
        test = lacunar.profile(frame).little
        np.testing.assert_allclose(
            [test.statistic, test.df, test.p_value], recorded.loc[name], 1e-4
        )
        assert test.statistic == pytest.approx(recorded.loc[name, "statistic"], rel=1e-6)


def test_little_agrees_with_a_naive_version():
    frame = holed_normal(120, 4, 0.25)
    test = lacunar.profile(frame).little
    assert (test.statistic, test.df) == pytest.approx(naive_little(frame.to_numpy()), rel=1e-6)


def test_little_on_the_commonest_patterns_is_the_test_of_their_rows(monkeypatch):
    frame = holed_normal(400, 5, 0.2)
    monkeypatch.setattr(little, "_WORK_A_STEP", 12)
    found = lacunar.profile(frame)
    kept = set(found.patterns["holes"][: found.little.n_patterns])
    rows = frame[[tuple(frame.columns[row]) in kept for row in frame.isna().to_numpy()]]
    assert len(rows) == found.little.n_rows < 400
    assert found.little.statistic == pytest.approx(naive_little(rows.to_numpy())[0], rel=1e-6)
    assert "commonest patterns" in " ".join(repr(found).split())


@pytest.mark.parametrize(("scale", "shift"), [(1e10, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_scale_changes_no_statistic(air, scale, shift):
    plain, scaled = (
        lacunar.profile(air),
        lacunar.profile(air.assign(Ozone=air.Ozone * scale + shift)),
    )
    assert scaled.little.statistic == pytest.approx(plain.little.statistic, rel=1e-7)
    pd.testing.assert_frame_equal(scaled.tests, plain.tests)


def test_each_kind_of_dependence_is_found_and_described():
    rng, n = np.random.default_rng(0), 2000
    frame = pd.DataFrame(rng.normal(size=(n, 5)), columns=["a", "b", "c", "x", "z"])
    frame["g"] = rng.choice(["p", "q", "r"], n)
    for name, risky in {"a": frame.x < 0, "b": frame.z.abs() > 1, "c": frame.g == "q"}.items():
        frame[name] = frame[name].mask(rng.random(n) < np.where(risky, 0.4, 0.1))
    found = lacunar.profile(frame, fdr=0.001).predictors.set_index("column").sort_index()
    assert (found["predictor"] + " " + found["when"]).tolist() == ["x low", "z extreme", "g 'q'"]
    shares = frame["c"].isna().groupby(frame.g == "q").mean()
    assert found.loc["c", ["share_otherwise", "share_then"]].tolist() == pytest.approx(list(shares))


@pytest.mark.parametrize(
    "counts", [(3, 7, 9, 981), (30, 70, 150, 750), (0, 50, 200, 750), (9, 1, 3, 7)]
)
def test_p_values_are_near_the_exact_ones_even_for_rare_events(counts):
    flag, hole = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], counts, axis=0).T
    [p_value] = lacunar.profile(pd.DataFrame({"f": flag, "a": np.where(hole, N, 1)})).tests.p_value
    tails = (
        stats.fisher_exact(np.reshape(counts, (2, 2)), side)[1] for side in ("less", "greater")
    )
    assert np.log(p_value) == pytest.approx(np.log(2 * min(tails)), rel=0.35)


def test_one_rare_value_in_the_row_of_one_rare_hole_proves_little():
    frame = pd.DataFrame({"f": [1] + [0] * 999, "a": [N] + [1] * 999})
    assert lacunar.profile(frame).tests["p_value"].item() >= 1 / 1000  # The chance of it.


def test_q_values_are_benjamini_and_hochbergs(air):
    tests = lacunar.profile(air).tests
    np.testing.assert_allclose(tests["q_value"], stats.false_discovery_control(tests["p_value"]))


def test_holes_at_random_give_uniform_p_values():
    p_values = lacunar.profile(holed_normal(500, 60, 0.2)).tests["p_value"]
    assert len(p_values) == 60 * 59
    assert 0.03 < (p_values < 0.05).mean() < 0.065


def test_past_the_limits_it_says_what_was_examined(monkeypatch):
    monkeypatch.setattr(survey, "MAX_PAIRED", 3)
    monkeypatch.setattr(survey, "_MAX_ROWS_BY_PAIRS", 900)
    found = lacunar.profile(holed_normal(200, 5, 0.2))
    assert (len(found.columns), len(found.tests)) == (5, 6)
    assert re.search("3 columns with most holes.*100 rows", " ".join(found.notes))


ODD = {
    "one cell": pd.DataFrame({"a": [1.0]}),
    "only holes": pd.DataFrame({"a": [N, N], "b": [N, N]}),
    "one column": pd.DataFrame({"a": [1, N, 3]}),
    "only labels": pd.DataFrame({"a": [*"xyz" * 4, None], "b": [None, *"uvw" * 4]}),
}
AWKWARD = {path.name for path in DATA.glob("awkward/*.csv")} - {"infinite_value.csv"}


@pytest.mark.parametrize("name", [*ODD, *sorted(AWKWARD)])
def test_awkward_tables_are_profiled_in_80_columns(name):
    frame = ODD[name] if name in ODD else lacunar.read(DATA / "awkward" / name)
    found = lacunar.profile(frame)
    assert found.columns["holes"].tolist() == frame.isna().sum().tolist()
    assert found.tests["q_value"].between(0, 1).all()
    assert found.little is None or 0 <= found.little.p_value <= 1
    assert max(map(len, repr(found).splitlines())) <= 80
    assert ("cannot tell" in found.to_dict()["verdict"]) == frame.isna().any(axis=None)


@pytest.mark.parametrize("name", ["one cell", "only holes"])
def test_the_smallest_tables_are_plotted(name):
    found = lacunar.profile(ODD[name])
    for figure in (found.plot_matrix(), found.plot_patterns(), found.plot_co_missingness()):
        assert figure._repr_png_().startswith(b"\x89PNG")


def test_names_stay_text_everywhere(air):
    names = ["<script>alert(1)</script>", "$\\oops{$", "two\nlines\x1b[2J", "w" * 200, "{}", "Day"]
    found = lacunar.profile(air.set_axis(names, axis=1))
    page = found.to_html()
    assert page.count("<img") == 3 and "&lt;script&gt;" in page
    assert "<script" not in page + found._repr_html_()
    assert "\x1b" not in repr(found) and max(map(len, repr(found).splitlines())) <= 80


def test_plots_of_a_large_table_stay_small_and_their_labels_apart():
    holes = np.random.default_rng(0).random((2000, 120)) < 0.1
    found = lacunar.profile(pd.DataFrame(np.where(holes, N, 1.0)).add_prefix("question "))
    image = found.plot_matrix().axes[0].images[0].get_array()
    assert image.shape[1] <= 800 and image.mean() == pytest.approx(holes.mean(), abs=1e-3)
    for figure in (found.plot_matrix(), found.plot_patterns(), found.plot_co_missingness()):
        figure.draw_without_rendering()
        axes = max(figure.axes, key=lambda each: len(each.get_yticklabels()))
        boxes = [label.get_window_extent() for label in axes.get_yticklabels()]
        assert not any(
            a.padded(-1.5).overlaps(b.padded(-1.5)) for a, b in itertools.pairwise(boxes)
        )


def test_ignored_columns_take_no_part_and_bad_settings_are_refused(air):
    assert "Month" not in set(lacunar.profile(air, ignore="month").tests["predictor"])
    for settings in ({"fdr": 5}, {"target": "Rain"}, {"ignore": ["Rain"]}):
        with pytest.raises(lacunar.SettingsError):
            lacunar.profile(air, **settings)
