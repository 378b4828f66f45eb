"""The figures in docs/compare.md, docs/studies.md and docs/papers/feelders.md.

python -m tests.benchmarks.simulate_studies NAME

NAME is feelders, same_trials, leak, verdicts, harness or real.
"""

import contextlib
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import psutil
from scipy.stats import norm
from tests.benchmarks.harness import r_dataset, run_r

import lacunar
from lacunar.strategies import Evaluator, Imputer, Metric, Score
from lacunar.studies import Data, Study, run_study
from lacunar.studies.plan.planning import plan_study
from lacunar.studies.plan.study_files import read_study
from lacunar.studies.plan.trials import Trials

EXAMPLES = Path(__file__).parents[2] / "examples"


def feelders(jobs=1, store=None):
    """Tables 1 to 6, and five imputations on the paper's own schedule and priors."""
    waveform = read_study(EXAMPLES / "feelders-waveform.toml")
    as_published = "general-location(m=5, schedule=paper, ridge=0)"
    holes = {"mechanism": "mcar", "rates": [0.1, 0.2, 0.3]}
    extra = attrs.evolve(waveform[0], strategies=as_published, holes=holes)
    supplied = [EXAMPLES / "feelders-pima.toml"] * (EXAMPLES / "pima.csv").exists()
    for study in ([*waveform, extra], *supplied):
        results = run_study(study, jobs=int(jobs), store=store)
        keys = ["mechanism", "strategy", "rate"]
        table = results.summary().set_index(keys)[["mean", "mc_error", "failed"]]
        tests = results.binomial_tests("surrogate")
        significant = tests[tests["p_value"] < 0.05]
        lower = significant["better"] > significant["worse"]
        table["lower"] = significant[lower].groupby(keys).size()
        table["higher"] = significant[~lower].groupby(keys).size()
        errors = results.scores.query("metric == 'error'").groupby(keys)["value"]
        print(table.join(errors.agg(["min", "max", "std"])).sort_index().round(4).to_string())


def same_trials():
    """rpart on the very tables behind Table 3's surrogates at 30% and 40%."""
    plan, trials = plan_study(EXAMPLES / "feelders-waveform.toml"), Trials()
    designs = [arm.design for arm in plan.arms[-10:] if arm.owner == "surrogate"][2:4]
    with tempfile.NamedTemporaryFile() as file:
        for trial in (trials.make(design, i, 0) for i in range(100) for design in designs):
            for sample in (trial.data, trial.held_out):
                file.write(sample.table.join(sample.target.as_table()).values.tobytes("F"))
        file.flush()
        setup = f"""library(rpart); cells <- file("{file.name}", "rb")
        read <- function(n) transform(data.frame(matrix(readBin(cells, "double", n * 22), n)),
                                      X22 = factor(X22))
        errors <- matrix(replicate(200, {{
          train <- read(300); test <- read(3000); tree <- rpart(X22 ~ ., train, cp = 0.001)
          tree <- prune(tree, tree$cptable[which.min(tree$cptable[, "xerror"]), "CP"])
          mean(predict(tree, test, type = "class") != test$X22)
        }}), 2)"""
        print(run_r(f"set.seed(1); {setup}", "rowMeans(errors)", "data.frame(value)").result)


def one_strong_feature(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % 2)
    frame = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["strong", *"abcd"])
    frame["strong"] = (frame["strong"] + 4 * y).mask(rng.random(rows) < 0.7)
    return frame.assign(y=y)


def leak():
    """No strategy may beat the Bayes error: a coin where the feature is missing."""
    print(f"Lowest possible error: {0.7 * 0.5 + 0.3 * norm.cdf(-2):.4f}")
    names = lacunar.plugins().names(Imputer, lacunar.strategies.SplitHandler)
    data = Data(one_strong_feature, "y", rows=600)
    for strategies, repeats in (([*names, "native"], 10), ((), 2)):
        study = Study(data=data, strategies=strategies, repeats=repeats, metric="error")
        print(run_study(study, jobs=1))


def verdicts(tables=200):
    """How often equal strategies get a winner, and how often the interval holds the true error.

    Each strategy spoils one of four exchangeable columns, so all four are equally good.
    """

    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(rows, 4))
        y = x.sum(axis=1) + rng.normal(size=rows) > 0
        return pd.DataFrame(x).mask(rng.random(x.shape) < 0.3).assign(y=y)

    def spoiling(column):
        def fill(values, training):
            return np.where(np.isnan(values), 2.0 * (np.arange(4) == column), values)

        return lacunar.strategies.from_function(fill, name=f"spoil-{column}")

    strategies = [spoiling(column) for column in range(4)]
    design = {"learners": "tree(folds=0)", "strategies": strategies, "metric": "error"}
    fresh = Study(data=Data(draw, "y", rows=160, test_rows=5000), repeats=100, **design)
    truth = run_study(fresh, jobs=1).summary()["mean"].mean()
    for count in (2, 4):
        winners, covered = 0, []
        for seed in range(int(tables)):
            results = lacunar.compare(
                draw(200, seed), "y", strategies[:count], learner="tree(folds=0)", metric="error"
            )
            summary = results.summary()
            winners += "clearly the best" in results.verdict
            covered += list((summary["ci_low"] <= truth) & (truth <= summary["ci_high"]))
        print(f"{count} strategies: {winners} of {tables} winners, coverage {np.mean(covered):.3f}")


@attrs.frozen
class Idle(Evaluator):
    """It does nothing, so all that is measured is the harness."""

    name = "idle"
    takes = (Imputer,)
    holds_out = True

    def metrics(self, data):
        return [Metric(name) for name in "abc"]

    def evaluate(self, choice, trial):
        return [Score(name, trial.repeat % 7) for name in "abc"]


def idle(fits, jobs):
    study = Study(
        data="heart",
        holes="mcar",
        strategies=["median", "mean"],
        evaluators=Idle(),
        repeats=int(fits) // 10,
    )
    peaks, me = {"own": 0, "workers": 0}, psutil.Process()

    def watch():
        while not time.sleep(0.05):
            for process in (me, *me.children()):
                with contextlib.suppress(psutil.Error):
                    who = "own" if process is me else "workers"
                    peaks[who] = max(peaks[who], process.memory_info().rss // 10**6)

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        started = sum(me.cpu_times()[:4])
        repr(run_study(study, store=Path(folder, "idle.sqlite"), jobs=int(jobs)))
        each = 1000 * (sum(me.cpu_times()[:4]) - started) / int(fits)
    print(f"{int(fits):>7,} fits, {jobs} jobs: {each:.2f} ms of CPU a fit; peak MB {peaks}")


def harness():
    for jobs in (1, 2):
        for fits in (10_000, 100_000):
            module = "tests.benchmarks.simulate_studies"
            subprocess.run([sys.executable, "-m", module, "idle", str(fits), str(jobs)], check=True)


REAL = [
    ("datasets", "airquality", "Ozone"),
    ("datasets", "attenu", "accel"),
    ("MASS", "survey", "Smoke"),
    ("MASS", "Cars93", "Type"),
    ("MASS", "biopsy", "class"),
    ("mlbench", "HouseVotes84", "Class"),
    ("mlbench", "Soybean", "Class"),
    ("mlbench", "Ozone", "V4"),
    ("mice", "boys", "reg"),
    ("mice", "nhanes2", "hyp"),
    ("mice", "mammalsleep", "ps"),
    ("Amelia", "africa", "trade"),
]


def real():
    """Text columns, rare levels and holes in the target: the default line-up, one repeat."""
    for package, name, target in REAL:
        started = time.process_time()
        results = lacunar.compare(r_dataset(package, name), target, repeats=1)
        print(f"\n{package}::{name}, {time.process_time() - started:.1f} s\n{results}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", lacunar.DataWarning)
    globals()[sys.argv[1]](*sys.argv[2:])
