import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, multivariate_normal

import lacunar
from lacunar.tables import Table, to_table
from lacunar_plugins.imputers.general_location import GeneralLocation
from lacunar_plugins.imputers.general_location.chain import Chain
from lacunar_plugins.imputers.general_location.choosing import choose_posterior

DATA = Path(__file__).parents[2] / "data" / "general-location"
REFERENCES = {
    "one-class": {"cells": "saturated", "means": "cells"},
    "mixed": {"cells": "saturated", "means": "cells"},
    "restricted": {"cells": "two-way", "means": "main"},
}
PARTS = ("cell_probabilities", "cell_means", "covariance")


def chain_for(table, **settings):
    posterior, _ = choose_posterior(table, GeneralLocation(**settings))
    return Chain(table, posterior, np.random.default_rng(0))


def parameters(model):
    """In the table's units, in the order of PARTS."""
    scaling = model.layout.scaling
    covariance = np.linalg.inv(model.precision) * np.outer(scaling.scale, scaling.scale)
    return model.probabilities, scaling.restore(model.means), covariance


def reference(name):
    frame = pd.read_csv(DATA / f"{name}.csv")
    texts = frame.columns[frame.columns.str.startswith("c")]
    table = to_table(frame.astype(dict.fromkeys(texts, "category")))
    recorded = json.loads((DATA / f"{name}.json").read_text())
    return chain_for(table, ridge=0, **REFERENCES[name]), recorded


def posterior_draws(chain, count):
    model, draws = chain.estimate(1e-4, 1000).model[0], []
    for _ in range(count):
        model, _ = chain.augment(model, 1)
        draws.append(np.concatenate([part.ravel() for part in parameters(model)]))
    return np.array(draws)


def with_holes(frame, rate, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < rate)


def said(done):
    return " ".join(note.message for note in done.notes)


def survey(rows=400):
    rng = np.random.default_rng(0)
    sex = rng.choice(["female", "male"], rows)
    pregnant = np.where((sex == "female") & (rng.random(rows) < 0.4), "yes", "no")
    height = 165 + 12 * (sex == "male") + 6 * rng.normal(size=rows)
    return pd.DataFrame({"sex": sex, "pregnant": pregnant, "height": height})


def related_categories(rows, columns, levels):
    rng = np.random.default_rng(0)
    common = rng.integers(levels, size=(rows, 1))
    codes = np.where(
        rng.random((rows, columns)) < 0.8, common, rng.integers(levels, size=(rows, columns))
    )
    return pd.DataFrame(np.array(list("abcde"))[codes]).add_prefix("c")


@pytest.mark.parametrize("name", REFERENCES)
def test_maximum_likelihood_agrees_with_mix(name):
    chain, recorded = reference(name)
    for part, ours in zip(PARTS, parameters(chain.estimate(1e-11, 5000).model[0]), strict=True):
        np.testing.assert_allclose(ours, recorded["maximum_likelihood"][part], rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("name", ["one-class", "mixed"])
def test_posterior_moments_agree_with_mix(name):
    chain, recorded = reference(name)
    draws = posterior_draws(chain, 4000)
    mean, sd = (
        np.concatenate([np.ravel(recorded[moment][part]) for part in PARTS])
        for moment in ("posterior_mean", "posterior_sd")
    )
    # Monte Carlo errors from batches, with mix's own from five times as many draws.
    batches = np.reshape(draws, (40, 100, -1))
    errors = np.sqrt(1.2 / 40) * batches.mean(axis=1).std(axis=0, ddof=1)
    assert np.abs((np.mean(draws, axis=0) - mean) / errors).max() < 4.5
    np.testing.assert_allclose(np.std(draws, axis=0), sd, rtol=0.07)


def test_a_restricted_posterior_matches_the_closed_form():
    frame = related_categories(300, 2, 2).astype("category")
    x = (frame.c0 == "b") + np.random.default_rng(0).normal(size=300)
    chain = chain_for(to_table(frame.assign(x=x)), ridge=0, cells="independent", means="main")
    draws = posterior_draws(chain, 3000)

    share = beta((frame.c0 == "a").sum() + 1, (frame.c0 == "b").sum() + 1)
    design = np.column_stack([np.ones(300), frame == "b"])
    effects, squares = np.linalg.lstsq(design, x)[:2]
    sd = np.sqrt(np.linalg.inv(design.T @ design)[0, 0] * squares[0] / 295)
    ours = np.array([draws[:, 0] + draws[:, 2], draws[:, 4]])
    np.testing.assert_allclose(ours.mean(axis=1), [share.mean(), effects[0]], atol=0.007)
    np.testing.assert_allclose(ours.std(axis=1), [share.std(), sd], rtol=0.05)


def naive_em_step(values, mean, covariance):
    filled, extra = values.copy(), np.zeros_like(covariance)
    for row in filled:
        m = np.isnan(row)
        slopes = np.linalg.solve(covariance[~m][:, ~m], covariance[~m][:, m]).T
        row[m] = mean[m] + slopes @ (row[~m] - mean[~m])
        extra[np.ix_(m, m)] += covariance[m][:, m] - slopes @ covariance[~m][:, m]
    return filled.mean(axis=0), np.cov(filled.T, ddof=0) + extra / len(values)


@pytest.mark.parametrize(("columns", "rate"), [(6, 0.4), (90, 0.75)])
def test_em_steps_agree_with_a_naive_version(columns, rate):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 1)) + rng.normal(size=(150, columns))
    values[rng.random(values.shape) < rate] = np.nan
    expected = np.nanmean(values, axis=0), np.diag(np.nanvar(values, axis=0))
    for _ in range(3):
        expected = naive_em_step(values, *expected)
    _, means, covariance = parameters(
        chain_for(Table.of_numbers(values), ridge=0).estimate(0, 3).model[0]
    )
    np.testing.assert_allclose(means[0], expected[0], atol=1e-6)
    np.testing.assert_allclose(covariance, expected[1], atol=1e-6)


def test_a_ridge_adds_rows_without_correlation():
    values = np.random.default_rng(0).normal(size=(30, 3)).cumsum(axis=1)
    covariance = parameters(chain_for(Table.of_numbers(values), ridge=10).estimate(0, 2).model[0])[
        2
    ]
    sample = np.cov(values.T, ddof=0)
    np.testing.assert_allclose(covariance, (30 * sample + 10 * np.diag(np.diag(sample))) / 40, 1e-6)


def test_new_rows_are_drawn_from_their_conditional_law():
    chain, _ = reference("one-class")
    model = chain.estimate(1e-6, 1000).model[0]
    shares, means, covariance = parameters(model)
    row, seen = np.array([np.nan, 7.0, np.nan, 10.1, np.nan, np.nan]), [0, 2]
    columns = to_table(pd.read_csv(DATA / "one-class.csv")).columns
    draws = model.fill(Table(np.tile(row, (40_000, 1)), columns), np.random.default_rng(0))

    among_seen, gaps = covariance[np.ix_(seen, seen)], row[1:][seen] - means[:, seen]
    weights = shares * multivariate_normal(cov=among_seen).pdf(gaps)
    found = np.bincount(draws[:, 0].astype(int)) / len(draws)
    np.testing.assert_allclose(found, weights / weights.sum(), atol=0.01)
    cell, slopes = weights.argmax(), np.linalg.solve(among_seen, covariance[seen, 1])
    fills, sd = (
        draws[draws[:, 0] == cell, 2],
        np.sqrt(covariance[1, 1] - slopes @ covariance[seen, 1]),
    )
    assert fills.mean() == pytest.approx(means[cell, 1] + slopes @ gaps[cell], abs=0.03 * sd)
    assert fills.std() == pytest.approx(sd, rel=0.02)


def test_given_margins_match_the_closed_form():
    frame = related_categories(500, 3, 2).astype("category")
    chain = chain_for(to_table(frame), ridge=0, cells=[["c0", "c1"], ["c1", "c2"]])
    found = chain.estimate(1e-10, 100).model[0].probabilities.reshape(2, 2, 2).T
    counts = frame.value_counts().sort_index().to_numpy().reshape(2, 2, 2)
    first, second = counts.sum(axis=2, keepdims=True), counts.sum(axis=0, keepdims=True)
    np.testing.assert_allclose(found, first * second / first.sum(axis=0, keepdims=True) / 500)


@pytest.mark.parametrize("cells", ["auto", "independent"])
@pytest.mark.parametrize("means", ["cells", "main"])
def test_structural_zeros_are_never_drawn(cells, means):
    zeros = [{"sex": "male", "pregnant": "yes"}]
    holed = with_holes(survey(), 0.4)
    done = lacunar.impute(holed, "general-location", zeros=zeros, cells=cells, means=means)
    new = pd.DataFrame({"sex": [None] * 200, "pregnant": "yes", "height": 190.0})
    for table in (*done, *done.apply(new)):
        assert not ((table.sex == "male") & (table.pregnant == "yes")).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"zeros": [{"sex": "female", "pregnant": "yes"}]}, "is observed in"),
        ({"zeros": [{"height": 3}]}, "categorical columns only"),
        ({"zeros": [{"gender": "male"}]}, "Unknown column"),
        ({"zeros": {"sex": "male"}}, "list of impossible"),
        ({"cells": "three-way"}, "cells must be"),
        ({"cells": "saturated", "max_cells": 3}, "4 cells, and the limit is 3"),
        ({"ridge": 0, "means": "cells"}, "Raise `ridge`"),
    ],
)
def test_refusals_name_their_cause(settings, message):
    with pytest.raises(lacunar.LacunarError, match=message):
        lacunar.impute(with_holes(survey(), 0.2), "general-location", **settings)


@pytest.mark.parametrize(
    ("shape", "message"), [((12, 2001), "2,000 columns"), ((400, 1500), "too long")]
)
def test_too_wide_a_table_is_refused(shape, message):
    frame = with_holes(pd.DataFrame(np.random.default_rng(0).normal(size=shape)), 0.3)
    with pytest.raises(lacunar.DataError, match=message):
        lacunar.impute(frame, "general-location")


def test_many_categories_stay_under_the_cell_limit_and_keep_their_links():
    complete = related_categories(1000, 12, 5)
    holed = with_holes(complete, 0.2)
    done = lacunar.impute(holed, "general-location")
    assert "25 cells" in said(done)
    assert "as indicators" in said(done)
    # A draw from the true model is right 0.84**2 + 4 * 0.04**2 = 71% of the time; a blind one, 20%.
    assert (done[0] == complete).to_numpy()[holed.isna()].mean() > 0.6


def test_a_column_outside_the_cells_is_drawn_by_discriminant_analysis():
    rng, shares, centres = np.random.default_rng(0), [0.6, 0.3, 0.1], np.array([0.0, 1.5, 3.0])
    codes = rng.choice(3, 20_000, p=shares)
    frame = pd.DataFrame({"c": pd.Categorical(codes), "x": rng.normal(centres[codes])})
    done = lacunar.impute(frame, "general-location", max_cells=1, m=1)
    assert "as indicators" in said(done)
    for x in (-1.0, 2.0):
        drawn = done.apply(frame.assign(c=frame.c.where(frame.x > 99), x=x))[0].c
        weights = shares * np.exp(-0.5 * (x - centres) ** 2)
        found = drawn.value_counts(normalize=True).sort_index()
        np.testing.assert_allclose(found, weights / weights.sum(), atol=0.025)


def test_the_defaults_restrict_a_model_that_the_rows_cannot_support():
    def chosen(rows):
        frame = related_categories(rows, 3, 3).assign(x=np.sin(np.arange(rows)))
        return said(lacunar.impute(with_holes(frame, 0.1), "general-location"))

    assert "(two-way), main effects" in chosen(120)
    assert "(saturated), a mean for each cell" in chosen(8000)


@pytest.mark.parametrize("seed", range(10))
def test_waveform_with_45_percent_missing(seed):
    complete = lacunar.datasets.waveform(300, seed)
    numbers = complete.drop(columns="class")
    holed = with_holes(numbers, 0.45, seed)
    done = lacunar.impute(holed.join(complete["class"]), "general-location", schedule="paper")
    for table in done:
        misses = (table[numbers.columns] - numbers).to_numpy()[holed.isna()]
        # The noise alone parts a draw from the truth by sqrt(2); a blind draw is off by 2.1.
        assert 1.41 < misses.std() < 1.8


def test_the_papers_schedule_keeps_every_2k_th_step():
    done = lacunar.impute(with_holes(survey(), 0.3), "general-location", schedule="paper", m=3)
    k = int(re.search(r"converged in (\d+) iterations", said(done))[1])
    assert (done.diagnostics.traces().groupby("imputation").step.max() == [2 * k] * 3).all()


def test_draws_from_the_em_estimate_vary_but_cannot_be_pooled():
    done = lacunar.impute(with_holes(survey(), 0.3), "general-location", parameters="em", m=2)
    assert not done[0].equals(done[1])
    with pytest.raises(lacunar.SettingsError, match="not proper"):
        done.pool("height ~ sex")


def test_traces_follow_the_fills():
    holed = with_holes(related_categories(1000, 8, 3).assign(x=50 + np.sin(np.arange(1000))), 0.3)
    means = lacunar.impute(holed, "general-location").diagnostics.traces().groupby("column")["mean"]
    np.testing.assert_allclose(means.mean(), [1] * 8 + [50], atol=0.15)


def test_collinear_columns_stay_collinear():
    x = np.random.default_rng(0).normal(size=100)
    table = lacunar.impute(
        with_holes(pd.DataFrame({"c": x, "f": 1.8 * x + 32}), 0.2), "general-location"
    )[0]
    np.testing.assert_allclose(table.f, 1.8 * table.c + 32, atol=1e-3)


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    complete = pd.DataFrame(rng.normal(size=(30, 2)) @ rng.normal(size=(2, 80)))
    complete += 0.3 * rng.normal(size=complete.shape)
    holed = with_holes(complete, 0.3)
    misses = (lacunar.impute(holed, "general-location")[0] - complete).to_numpy()[holed.isna()]
    assert 0.3 * 2**0.5 < misses.std() < 0.8  # A blind draw is off by 2.
