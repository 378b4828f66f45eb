"""`chained` beside mice, and `forest` and `regression` beside scikit-learn's IterativeImputer.

The error is on the hidden cells: the RMSE of numbers in SDs and the share of wrong levels,
averaged over columns and imputations.
"""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from tests.benchmarks.harness import (
    Case,
    holed_waveform,
    r_dataset,
    run_command,
    run_r,
    with_holes,
)

import lacunar

TREES, FOREST_SWEEPS = 20, 3


def wide(rows=100, columns=60):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, columns))
    return pd.DataFrame(values + rng.normal(size=values.shape)).add_prefix("x")


def mixed(rows=2000):
    """Six numbers, and six columns of two to five levels, all driven by three factors."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(rows, 3))
    frame = pd.DataFrame(factors @ rng.normal(size=(3, 6)) + rng.normal(size=(rows, 6)))
    for j, k in enumerate([2, 2, 3, 3, 4, 5], start=6):
        scores = factors @ rng.normal(size=(3, k)) + rng.gumbel(size=(rows, k))
        frame[j] = pd.Categorical.from_codes(scores.argmax(axis=1), list("abcde")[:k])
    return frame.add_prefix("x")


def real(package, name, drop=()):
    return r_dataset(package, name).drop(columns=list(drop)).dropna().reset_index(drop=True)


COMPLETE = {
    "wide 100 x 60": wide,
    "mixed 2,000 x 12": mixed,
    "iris 150 x 5": lambda: real("datasets", "iris"),
    "Boston 506 x 14": lambda: real("MASS", "Boston"),
    "survey 168 x 12": lambda: real("MASS", "survey"),
    "HouseVotes84 232 x 17": lambda: real("mlbench", "HouseVotes84"),
}
TALL, SHORT = "waveform 10,000 x 22", "waveform 300 x 22"


@functools.cache
def tables(name):
    """The complete table, and the same with holes."""
    if name in (TALL, SHORT):
        return holed_waveform(10_000 if name == TALL else 300)
    complete = COMPLETE[name]()
    return complete, with_holes(complete, 0.2)


def error(name, completed):
    """`completed` holds one or more completions, one below the other."""
    complete, holed = tables(name)
    errors = []
    for j, column in enumerate(complete):
        hidden = holed[column].isna().to_numpy()
        if hidden.any():
            true = complete[column].to_numpy()
            fills = completed.iloc[:, j].to_numpy().reshape(-1, len(complete))[:, hidden]
            if complete[column].dtype.kind in "iuf":
                errors.append(np.sqrt(np.mean((fills - true[hidden]) ** 2)) / true.std())
            else:
                errors.append(np.mean(fills.astype(str) != true[hidden].astype(str)))
    return np.mean(errors)


def stacked(result):
    return result if isinstance(result, pd.DataFrame) else pd.concat(list(result))


def mice(name):
    result = 'complete(value, "long")[names(holed)]'
    return run_r("library(mice)", "mice(holed, printFlag = FALSE)", result, holed=tables(name)[1])


def iterative(estimator):
    return IterativeImputer(estimator, max_iter=FOREST_SWEEPS if estimator is not None else 10)


def peer_forest():
    """As many trees, predictors tried and rows in a leaf as `forest` has."""
    return RandomForestRegressor(TREES, max_features="sqrt", min_samples_leaf=5, random_state=0)


def as_numbers(frame):
    levels = frame.select_dtypes("category")
    codes = {name: column.cat.codes.where(column.notna()) for name, column in levels.items()}
    return frame.assign(**codes).to_numpy(float)


def scikit_learn(name, make_estimator):
    """IterativeImputer takes numbers only, so levels go in as codes and are rounded back."""
    holed = tables(name)[1]
    values = iterative(make_estimator()).fit_transform(as_numbers(holed))
    filled = pd.DataFrame(values, columns=holed.columns)
    for column, cells in holed.select_dtypes("category").items():
        levels = cells.cat.categories
        filled[column] = levels[filled[column].round().clip(0, len(levels) - 1).astype(int)]
    return filled


def table_case(feature, imputer, name, peer_name, peer, goal=2.0):
    return Case(
        feature,
        name,
        "function",
        lambda: lacunar.impute(tables(name)[1], imputer),
        peer_name,
        functools.partial(peer, name),
        lambda result: error(name, stacked(result)),
        goal,
    )


def new_row_case(feature, imputer, make_estimator):
    row = functools.cache(lambda: holed_waveform(1, seed=1)[1])
    ours = functools.cache(lambda: lacunar.impute(tables(SHORT)[1], imputer, m=1))
    peer = functools.cache(lambda: iterative(make_estimator()).fit(as_numbers(tables(SHORT)[1])))

    def fill():
        peer()  # Fitted in the untimed first run.
        return ours().apply(row())

    def fill_by_peer():
        return peer().transform(as_numbers(row()))

    return Case(feature, "one new row", "function", fill, "IterativeImputer", fill_by_peer)


def command_case():
    """From one file to another, start-up included on both sides."""
    script = """library(mice); d <- read.csv("in.csv", colClasses = c(class = "factor"))
    write.csv(complete(mice(d, printFlag = FALSE), "long"), "out.csv")"""

    def in_folder(job):
        with tempfile.TemporaryDirectory() as folder:
            tables(TALL)[1].to_csv(Path(folder, "in.csv"), index=False)
            job(Path(folder))

    def ours(folder):
        run_command("impute", folder / "in.csv", "--output", folder / "out.csv")

    def peer(folder):
        subprocess.run(["Rscript", "-e", script], cwd=folder, capture_output=True, check=True)

    jobs = functools.partial(in_folder, ours), "mice", functools.partial(in_folder, peer)
    return Case("chained", TALL, "command", *jobs)


def cases():
    for name in (TALL, SHORT, *COMPLETE):
        yield table_case("chained", "chained", name, "mice", mice, 40 if name == TALL else 2)
    yield command_case()
    forest = f"forest(trees={TREES}, sweeps={FOREST_SWEEPS})"
    by_forest = functools.partial(scikit_learn, make_estimator=peer_forest)
    by_ridge = functools.partial(scikit_learn, make_estimator=lambda: None)
    for name in (TALL, "wide 100 x 60", "mixed 2,000 x 12", "Boston 506 x 14", "iris 150 x 5"):
        goal = 5 if name == TALL else 2
        yield table_case("forest", forest, name, "IterativeImputer, forest", by_forest, goal)
        yield table_case("regression", "regression", name, "IterativeImputer", by_ridge)
    yield new_row_case("chained", "chained", lambda: None)
    yield new_row_case("regression", "regression", lambda: None)
    yield new_row_case("forest", forest, peer_forest)
