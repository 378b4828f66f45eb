"""Ranking on wide tables: distractors among digits, the false discovery rate, and memory.

python -m tests.benchmarks.simulate_ranking_wide [digits] [fdr] [memory]
"""

import resource
import sys
import warnings

import numpy as np
import pandas as pd
from tests.benchmarks.harness import with_holes

import lacunar


def digits(repeats=10):
    frame = lacunar.datasets.digits()
    pixels = frame.drop(columns="digit")
    inked = pixels.loc[:, (pixels > 0).mean() > 0.1]
    print("| Pixels | Missing | Ranker | Distractors at 0.01 | At 0.05 | Pixels at 0.01 |")
    for real, others in ((inked, ["t-test(imputer='svd(rank=20)')"]), (pixels, [])):
        for rate in (0.3, 0.6, 0.8):
            for ranker in ("debiased-t", "t-test", *others):
                rates = [_finds(real, frame["digit"], rate, ranker, s) for s in range(repeats)]
                shown = " | ".join(f"{each:.1%}" for each in np.mean(rates, axis=0))
                print(f"| {real.shape[1]} | {rate:.0%} | {ranker} | {shown} |", flush=True)


def _finds(real, target, rate, ranker, seed):
    copies = np.random.default_rng([seed, 1]).permuted(real.to_numpy(), axis=0)
    table = real.join(pd.DataFrame(copies).add_prefix("copy"))
    ranked = lacunar.rank(with_holes(table, rate, seed).assign(y=target), "y", ranker)
    p_value = ranked.loc[ranked["flag"] == "", "p_value"]
    is_copy = p_value.index.str.startswith("copy")
    return [(p_value[is_copy] < 0.01).mean(), (p_value[is_copy] < 0.05).mean(),
            (p_value[~is_copy] < 0.01).mean()]  # fmt: skip


def modules(rng, rows, share, relevant, form, features=1000, size=20):
    """Features in correlated modules, with 70% holes. The first `relevant` of a shuffle shift."""
    y = rng.random(rows) < share
    common = np.repeat(rng.normal(size=(rows, features // size)), size, axis=1)
    values = 0.85 * common + 0.53 * rng.normal(size=(rows, features))
    real = rng.permutation(features) < relevant
    values += np.outer(y, real) * 3.5 / np.sqrt(0.3 * rows * share * (1 - share))
    values = {"normal": values, "lognormal": np.exp(values), "0/1": 1.0 * (values > 1)}[form]
    return with_holes(pd.DataFrame(values), 0.7, rng).assign(y=y), real


def fdr(tables=100):
    print("| Rows | Smaller class | Values | Real | Ranker | False discoveries | Found |")
    for case in [
        (100, 0.5, 50, "normal"),
        (100, 0.5, 0, "normal"),
        (300, 0.5, 50, "normal"),
        (300, 0.5, 0, "normal"),
        (300, 0.2, 50, "normal"),
        (300, 0.5, 50, "lognormal"),
        (300, 0.2, 50, "lognormal"),
        (300, 0.2, 50, "0/1"),
    ]:
        rng, outcomes = np.random.default_rng(0), {"debiased-t": [], "t-test": []}
        for _ in range(tables):
            frame, real = modules(rng, *case)
            for ranker, outcome in outcomes.items():
                kept = lacunar.rank(frame, "y", ranker, fdr=0.05)["selected"].sort_index()
                outcome.append([(kept & ~real).sum() / max(kept.sum(), 1), (kept & real).sum()])
        for ranker, outcome in outcomes.items():
            (false, found), error = np.mean(outcome, axis=0), np.std(outcome, axis=0)[0]
            rows, share, relevant, form = case
            print(
                f"| {rows} | {share:.0%} | {form} | {relevant} | {ranker} "
                f"| {false:.1%} ± {error / tables**0.5:.1%} | {found:.1f} |",
                flush=True,
            )


def memory():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, 5)) @ rng.normal(size=(5, 20_000))
    values += rng.normal(size=values.shape)
    values[rng.random(values.shape) < 0.3] = np.nan
    lacunar.rank(pd.DataFrame(values).assign(y=np.arange(1000) % 2), "y")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"1,000 rows by 20,000 features: the process peaks at {peak:.2f} GB.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", lacunar.DataWarning)
    for name in sys.argv[1:] or ["memory", "digits", "fdr"]:
        {"memory": memory, "digits": digits, "fdr": fdr}[name]()
