"""The figures in the pages on general-location, svd and knn.

Run `python -m tests.benchmarks.simulate_location [coverage|waveform|accuracy|memory] ...`.
"""

import sys
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer
from tests.benchmarks.harness import holed_waveform, r_dataset, with_holes

import lacunar
from lacunar.imputation.table_imputation import impute_table
from lacunar.pooling import rubin
from lacunar.tables import Column, Table, to_table

REAL_TABLES = [
    ("datasets", "state.x77"), ("datasets", "attitude"), ("datasets", "CO2"), ("MASS", "UScrime"),
    ("MASS", "UScereal"), ("MASS", "cpus"), ("mlbench", "Glass"),
    ("mlbench", "Ozone"), ("mlbench", "Vowel"), ("mlbench", "Servo"), ("mlbench", "Satellite"),
]  # fmt: skip


def _categorical(name, count):
    return Column(name, "unordered", tuple(range(count)))


def _correlated(rng, rows, columns, correlation):
    common = correlation**0.5 * rng.normal(size=(rows, 1))
    return common + (1 - correlation) ** 0.5 * rng.normal(size=(rows, columns))


def _numbers(rows, columns, correlation):
    def make(rng):
        x = _correlated(rng, rows, columns, correlation)
        y = x[:, 0] + 0.5 * x[:, 1] + rng.normal(size=rows)
        return Table.of_numbers(np.column_stack([x, y]))

    return make


def _with_categories(rows, count):
    def make(rng):
        latent = _correlated(rng, rows, count + 1, 0.3)
        codes = np.digitize(latent[:, :count], [-0.4, 0.5])
        y = (codes[:, 0] == 2) + 0.5 * latent[:, -1] + rng.normal(size=rows)
        columns = (*(_categorical(f"c{j}", 3) for j in range(count)), Column("x"), Column("y"))
        return Table(np.column_stack([codes, latent[:, -1], y]), columns)

    return make


def _two_classes(rng):
    x = _correlated(rng, 300, 4, 0.3)
    y = rng.random(300) < 1 / (1 + np.exp(-x[:, 0] - 0.5 * x[:, 1]))
    return Table(np.column_stack([x, y]), (*Table.of_numbers(x).columns, _categorical("y", 2)))


# In each, the first predictor (or its last level) has the coefficient 1.
DESIGNS = {
    "200 rows, 3 numbers": _numbers(200, 3, 0.3),
    "200 rows, 15 numbers": _numbers(200, 15, 0.3),
    "200 rows, 10 numbers, correlation 0.9": _numbers(200, 10, 0.9),
    "300 rows, 2 categories": _with_categories(300, 2),
    "300 rows, 10 categories": _with_categories(300, 10),
    "3,000 rows, 10 categories": _with_categories(3000, 10),
    "300 rows, logistic": _two_classes,
}


def _holed(table, mechanism, rng):
    """30% of each predictor. Under MAR, 45% where the outcome is high and 15% elsewhere."""
    y = table.values[:, -1:]
    chance = 0.3 if mechanism == "MCAR" else np.where(y > y.mean(), 0.45, 0.15)
    hidden = rng.random(table.values.shape) < chance
    hidden[:, -1] = False
    return table.with_values(np.where(hidden, np.nan, table.values))


def _first_coefficient(table):
    """Its estimate and variance, and the residual degrees of freedom."""
    values, y = table.values, table.values[:, -1]
    terms = [values[:, 0] == 2, values[:, 0] == 1, values[:, -2]]
    x = np.column_stack([*(terms if table.n_levels[0] else values.T[:-1]), np.ones(len(y))])
    df = len(y) - x.shape[1]
    if not table.n_levels[-1]:
        beta, squares = np.linalg.lstsq(x, y)[:2]
        return beta[0], np.linalg.inv(x.T @ x)[0, 0] * squares[0] / df, df
    beta = np.zeros(x.shape[1])
    for _ in range(8):
        chance = 1 / (1 + np.exp(-x @ beta))
        covariance = np.linalg.inv(x.T * (chance * (1 - chance)) @ x)
        beta += covariance @ x.T @ (y - chance)
    return beta[0], covariance[0, 0], df


def coverage(tables=1000):
    for name, make in DESIGNS.items():
        for mechanism in ("MCAR", "MAR"):
            rng, found = np.random.default_rng(0), []
            for _ in range(tables * 3 // 10 if name.startswith("3,000") else tables):
                done = impute_table(_holed(make(rng), mechanism, rng), "general-location", rng)
                estimates, variances, df = np.array([_first_coefficient(t) for t in done]).T
                low, high = rubin(estimates, variances, df[0]).interval()
                found.append((low <= 1 <= high, estimates.mean() - 1))
            covered, bias = np.mean(found, axis=0)
            print(f"{name:40} {mechanism:4} covers {covered:.1%}, bias {bias:+.3f}", flush=True)


def waveform(trials=100):
    """The first paper's hardest case: test error of trees grown on the imputations."""
    schedules = {"default": {}, "paper": {"schedule": "paper"}, "EM": {"parameters": "em"}}
    for name, settings in schedules.items():
        errors = []
        for seed in range(trials):
            holed, test = holed_waveform(300, 0.45, seed)[1], lacunar.datasets.waveform(3000, 999)
            done = lacunar.impute(holed, "general-location", m=5, seed=seed, **settings)
            trees = [lacunar.grow_tree(t, target="class", cp=0.001, folds=10) for t in done]
            votes = sum(tree.predict_proba(test) for tree in trees)
            errors.append(np.mean(votes.idxmax(axis=1).to_numpy() != test["class"].to_numpy()))
        error = np.std(errors, ddof=1) / trials**0.5
        print(f"{name:8} error {np.mean(errors):.1%} (standard error {error:.2%})", flush=True)


def hidden_error(complete, holed, filled):
    """The RMSE on hidden numbers, each in its column's SDs."""
    numbers = complete.select_dtypes("number")
    filled = pd.DataFrame(filled).set_axis(complete.columns, axis=1)[numbers.columns]
    misses = (filled.astype(float) - numbers) / numbers.std()
    return float(np.sqrt(np.nanmean(misses.to_numpy()[holed[numbers.columns].isna()] ** 2)))


def knn_imputer(holed):
    """scikit-learn's, on standardised numbers and category codes."""
    values = to_table(holed).values
    centres, scales = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    scales[scales == 0] = 1.0
    return KNNImputer().fit_transform((values - centres) / scales) * scales + centres


def accuracy(repeats=5):
    """30% of cells hidden in real tables that played no part in choosing the defaults."""
    errors = {}
    for package, name in REAL_TABLES:
        complete = r_dataset(package, name)[:2000]
        for seed in range(repeats):
            holed = with_holes(complete, 0.3, seed)
            filled = {each: lacunar.impute(holed, each)[0] for each in ("mean", "svd", "knn")}
            filled["KNNImputer, scaled"] = knn_imputer(holed)
            errors[name, seed] = {k: hidden_error(complete, holed, v) for k, v in filled.items()}
    errors = pd.DataFrame(errors).T.groupby(level=0, sort=False).mean()
    print(errors.round(2), errors.mean().round(3), sep="\n")


def memory(rows=1_000_000):
    """The peak of what imputing allocates, as a multiple of the table."""
    complete = pd.DataFrame(_correlated(np.random.default_rng(0), rows, 20, 0.3))
    holed = with_holes(complete, 0.3)
    for imputer in ("general-location", "general-location(m=20)", "svd"):
        lacunar.impute(holed[:500], imputer)
        tracemalloc.start()
        lacunar.impute(holed, imputer)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{imputer:24} {peak / to_table(holed).values.nbytes:.2f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", lacunar.DataWarning)
    for part in sys.argv[1:] or ["coverage", "waveform", "accuracy", "memory"]:
        {job.__name__: job for job in (coverage, waveform, accuracy, memory)}[part]()
