"""Peak memory of imputing a million rows by 20 columns, in multiples of the table's own size.

    python -m tests.benchmarks.simulate_imputation_memory [--rows N] [IMPUTER ...]

Each imputer runs in a fresh process, warmed up on a few rows. The peak is the rise in resident
memory from before the table exists, so it counts the table itself and one completed copy.
It needs Linux, where `ru_maxrss` is in kilobytes.
"""

import argparse
import multiprocessing
import resource
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import lacunar

COLUMNS, RATE = 20, 0.3
IMPUTERS = ["chained(m=5)", "chained(m=20, sweeps=1)", "regression", "forest(trees=10, sweeps=1)"]


def table(rows):
    """Correlated columns, made one at a time so that making them sets no peak."""
    rng = np.random.default_rng(0)
    values, shared = np.empty((COLUMNS, rows)), rng.normal(size=rows)
    for column in values:
        column[:] = shared + rng.normal(size=rows)
        column[rng.random(rows) < RATE] = np.nan
    return pd.DataFrame(values.T, copy=False)


def peak():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(imputer, rows):
    warnings.simplefilter("ignore", lacunar.DataWarning)
    lacunar.impute(table(100), imputer)[0]
    before = peak()
    done = lacunar.impute(table(rows), imputer)
    for i in range(len(done)):
        assert not np.isnan(done[i].to_numpy().sum())
    return (peak() - before) / (8 * rows * COLUMNS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("imputers", nargs="*", default=IMPUTERS)
    parser.add_argument("--rows", type=int, default=1_000_000)
    given = parser.parse_args()
    print("| Imputer | Peak, in tables |\n|---|---|")
    for imputer in given.imputers:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            ratio = pool.submit(measure, imputer, given.rows).result()
        print(f"| `{imputer}` | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
