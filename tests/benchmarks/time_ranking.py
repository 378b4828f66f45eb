"""Ranking beside SciPy's t-test on observed rows.

`debiased-t` also searches every pair of columns for helpers, so its goal is half SciPy's speed.
"""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from tests.benchmarks.harness import Case, r_dataset, run_command, with_holes

import lacunar

HEART = lacunar.datasets.heart()

SCIPY = "scipy ttest_ind"
SCRIPT = """import sys, pandas as pd
from scipy import stats
frame = pd.read_csv(sys.argv[1]); y = frame.pop("y")
p = stats.ttest_ind(frame[y == 0], frame[y == 1], equal_var=False, nan_policy="omit").pvalue
print(pd.DataFrame({"p": p, "q": stats.false_discovery_control(p)}, frame.columns).to_csv())"""


def generated(rows, columns, factors=0):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, columns))
    values += rng.normal(size=(rows, factors)) @ rng.normal(size=(factors, columns))
    return with_holes(pd.DataFrame(values).add_prefix("x"), 0.3).assign(y=np.arange(rows) % 2)


def real(frame, target, rate=0.0):
    return with_holes(frame, rate, spare=[target]).rename(columns={target: "y"})


TABLES = {
    "small (heart)": lambda: real(HEART.select_dtypes("number").join(HEART["disease"]), "disease"),
    "real (Sonar)": lambda: real(r_dataset("mlbench", "Sonar"), "Class", 0.3),
    "real (digits)": lambda: real(lacunar.datasets.digits(), "digit", 0.6),
    "tall (200,000 x 20)": lambda: generated(200_000, 20, factors=2),
    "wide (1,000 x 5,000)": lambda: generated(1000, 5000),
    "wide, correlated (1,000 x 5,000)": lambda: generated(1000, 5000, factors=5),
}


def with_scipy(frame):
    """The same job: a frame in, and a frame of p-values and q-values out, best first."""
    features, first = frame.drop(columns="y"), (frame["y"] == frame["y"].iloc[0]).to_numpy()
    values = features.to_numpy()
    test = stats.ttest_ind(values[first], values[~first], equal_var=False, nan_policy="omit")
    return _ordered(np.nan_to_num(test.pvalue, nan=1.0), features.columns)


def with_chi_square(frame):
    features = frame.drop(columns="y")
    tests = [stats.chi2_contingency(pd.crosstab(features[name], frame["y"])) for name in features]
    return _ordered([test.pvalue for test in tests], features.columns)


def _ordered(p_value, names):
    columns = {"p_value": p_value, "q_value": stats.false_discovery_control(p_value)}
    return pd.DataFrame(columns, names).sort_values("p_value")


def function_case(ranker, name, make, peer_name, peer, goal):
    return Case(
        f"rank {ranker}",
        name,
        "function",
        lambda: lacunar.rank(make(), "y", ranker),
        peer_name,
        lambda: peer(make()),
        goal=goal,
    )


def cases():
    for name, make in TABLES.items():
        make = functools.cache(make)
        yield function_case("t-test", name, make, SCIPY, with_scipy, 10 if "wide" in name else 2)
        yield function_case("debiased-t", name, make, SCIPY, with_scipy, 0.5)

    votes = functools.cache(lambda: real(r_dataset("mlbench", "HouseVotes84"), "Class"))
    name = "categorical (HouseVotes84)"
    yield function_case("debiased-t", name, votes, "scipy chi2_contingency", with_chi_square, 2)

    folder = tempfile.TemporaryDirectory()

    @functools.cache
    def file():
        generated(300, 5000).to_csv(path := Path(folder.name, "wide.csv"), index=False)
        return path

    for ranker, goal in (("t-test", 2), ("debiased-t", 0.5)):
        yield Case(
            f"rank {ranker}",
            "wide (300 x 5,000)",
            "command",
            lambda ranker=ranker: run_command(
                "rank", file(), "--target", "y", "--ranker", ranker, "--format", "csv"
            ),
            f"pandas and {SCIPY}",
            lambda: subprocess.run(
                [sys.executable, "-c", SCRIPT, file()], capture_output=True, check=True
            ),
            goal=goal,
        )
