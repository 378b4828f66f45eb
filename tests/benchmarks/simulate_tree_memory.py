"""Peak memory at a million rows, and what the bound on divided rows costs in accuracy.

`python -m tests.benchmarks.simulate_tree_memory [ROWS]`. The kernels allocate nothing, so
tracemalloc sees every array. The peak excludes the frame itself.
"""

import sys
import tracemalloc
from unittest import mock

import numpy as np
from tests.benchmarks.harness import holed_waveform

import lacunar
from lacunar.trees.grow import divided_rows


def memory(rows):
    frame = holed_waveform(rows)[1].drop(columns="x21").copy()
    size = frame.drop(columns="class").memory_usage().sum()
    print(f"{rows:,} rows by 20 columns with 30% holes: {size / 1e6:.0f} MB")
    for missing, jobs in [("surrogate", 1), ("surrogate", 2), ("fractional", 1), ("mia", 1)]:
        lacunar.grow_tree(frame[:1000], "class", missing)
        folds = 10 if jobs > 1 else 2  # One thread holds one tree at a time, whatever the folds.
        tracemalloc.start()
        tree = lacunar.grow_tree(frame, "class", missing, cp=0.001, folds=folds, jobs=jobs)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{missing}, jobs={jobs}: {peak / size:.2f} times, {tree.n_leaves} leaves", flush=True
        )


def bound(rows=10_000, repeats=10):
    errors = np.empty((repeats, 2))
    for seed in range(repeats):
        frame = holed_waveform(rows + 5000, seed=seed)[1]
        train, new = frame[:rows], frame[rows:]
        for i, spare in enumerate((divided_rows.SPARE_CASES, 10**9)):
            with mock.patch.object(divided_rows, "SPARE_CASES", spare):
                tree = lacunar.grow_tree(train, "class", "fractional", cp=0.001, folds=0)
            errors[seed, i] = (tree.predict(new) != new["class"]).mean()
    se = np.diff(errors).std(ddof=1) / np.sqrt(repeats)
    print(
        "fractional, error bounded and not: {:.4f}, {:.4f}".format(*errors.mean(0)), f"se {se:.4f}"
    )


if __name__ == "__main__":
    memory(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
    bound()
