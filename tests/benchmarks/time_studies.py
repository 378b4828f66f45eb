"""The harness beside the loops that people write for themselves."""

import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import attrs
import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from tests.benchmarks.harness import Case, Timed, holed_waveform, r_dataset, run_command, run_r
from tests.benchmarks.simulate_studies import EXAMPLES, Idle

import lacunar
from lacunar.studies import Study
from lacunar.studies.plan.study_files import read_study

# norm's data augmentation fails at 40% and 45%.
RATES = [0.1, 0.2, 0.3]
REPEATS, R_REPEATS = 100, 10

TABLES = {
    "heart": lambda: lacunar.datasets.heart().astype({"disease": "category"}),
    "small, 60 x 21": lambda: holed_waveform(60)[1],
    "tall, 10,000 x 21": lambda: holed_waveform(10_000)[1],
    "wide, digits": lambda: lacunar.ampute(lacunar.datasets.digits(), target="digit", rate=0.2),
    "categorical, HouseVotes84": lambda: r_dataset("mlbench", "HouseVotes84").iloc[:, ::-1],
}


def cases():
    yield from papers_study()
    yield from limits()
    for name, make in TABLES.items():
        yield from cross_validation(name, functools.cache(make))


def papers_study():
    """R's time is for a tenth of the repeats, times ten. Ours includes starting the workers."""
    table = "waveform, 10% to 30%, 100 repeats"
    in_r = functools.cache(feelders_in_r)
    for schedule in ("auto", "paper"):
        ours = functools.partial(best_of_three, 2, schedule)
        yield Case(
            f"study, schedule={schedule}", table, "command", ours, "rpart and norm", in_r, float, 5
        )
    one, two = (functools.partial(best_of_three, jobs, "auto") for jobs in (1, 2))
    yield Case("study, two workers", table, "command", two, "one worker", one, float, 1.7)
    one, two = (functools.partial(whole_study, jobs) for jobs in (1, 2))
    yield Case("study, two workers", "waveform, whole", "command", two, "one worker", one, goal=1.7)


def whole_study(jobs):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "results.sqlite")
        run_command("study", EXAMPLES / "feelders-waveform.toml", "--jobs", jobs, "--store", store)


@functools.cache
def best_of_three(jobs, schedule):
    return min((feelders(jobs, schedule) for _ in range(3)), key=lambda run: run.seconds)


def feelders(jobs, schedule):
    """The mean of all its errors."""
    studies = [
        attrs.evolve(
            study,
            holes=study.holes[0] | {"rates": RATES},
            strategies=[
                name.replace("m=5", f"m=5, schedule={schedule}")
                for name in study.strategies
                if name != "before-amputation"
            ],
            repeats=REPEATS,
            time_limit=600,  # So that one job runs in a worker too.
        )
        for study in read_study(EXAMPLES / "feelders-waveform.toml")
    ]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        results = lacunar.run_study(studies, jobs=jobs, store=Path(folder, "results.sqlite"))
        return Timed(time.perf_counter() - started, results.summary()["mean"].mean())


def feelders_in_r():
    setup = f'source("{Path(__file__).with_name("feelders.R").as_posix()}")'
    job = f"feelders({R_REPEATS}, c({', '.join(map(str, RATES))}))"
    run = run_r(setup, job, "data.frame(value)", conda=True)
    return Timed(run.seconds * REPEATS / R_REPEATS, run.result["value"].mean())


def limits():
    def limit(seconds):
        return functools.partial(Timed, seconds)

    def cold():
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-m", "lacunar", "compare", "heart"]
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run(command, env=environment, capture_output=True, check=True)

    def idle():
        study = Study(data="heart", holes="mcar", strategies="mean", evaluators=Idle(), repeats=200)
        lacunar.run_study(study, jobs=1)

    warm = functools.partial(run_command, "compare", "heart")
    yield Case("compare, first run", "heart", "command", cold, "the limit", limit(60), goal=1)
    yield Case("compare", "heart", "command", warm, "the limit", limit(10), goal=1)
    yield Case(
        "harness, 1,000 empty fits", "heart", "function", idle, "the limit", limit(2), goal=1
    )


def cross_validation(name, frame):
    """The last column is the target. Both sides grow trees by the same stopping rules."""
    repeats = 1 if name.startswith(("tall", "wide")) else 5

    def ours(strategy, learner):
        options = {"learner": learner, "repeats": repeats, "task": "classification"}
        options |= {"metric": "error", "evaluator": "prediction(more_holes=0)"}
        return lacunar.compare(frame(), frame().columns[-1], strategy, **options).summary()["mean"][
            0
        ]

    def scikit_learn():
        labels = make_pipeline(
            SimpleImputer(strategy="most_frequent"), OneHotEncoder(sparse_output=False)
        )
        filling = make_column_transformer(
            (labels, make_column_selector(dtype_exclude="number")),
            remainder=SimpleImputer(strategy="median"),
        )
        tree = DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7, random_state=0)
        x, y = frame().iloc[:, :-1], frame().iloc[:, -1].astype(str)
        scoring = (
            ["accuracy", "roc_auc_ovr", "neg_brier_score"]
            if y.nunique() > 2
            else ["accuracy", "roc_auc"]
        )
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
        scores = cross_validate(make_pipeline(filling, tree), x, y, cv=folds, scoring=scoring)
        return 1 - np.mean(scores["test_accuracy"])

    def rpart():
        job = f"""replicate({repeats}, {{
          fold <- integer(nrow(d)); fold[order(d$y, runif(nrow(d)))] <- rep_len(1:5, nrow(d))
          mean(sapply(1:5, function(k) {{
            tree <- rpart(y ~ ., d[fold != k, ], maxcompete = 0)
            tree <- prune(tree, tree$cptable[which.min(tree$cptable[, "xerror"]), "CP"])
            mean(predict(tree, d[fold == k, ], type = "class") != d$y[fold == k])
          }}))
        }})"""
        d = frame().rename(columns={frame().columns[-1]: "y"}).astype({"y": "category"})
        run = run_r("library(rpart)", job, "data.frame(value)", d=d)
        return Timed(run.seconds, run.result["value"].mean())

    median = functools.partial(ours, "median", "tree(folds=0, cp=0)")
    yield Case("compare median", name, "function", median, "scikit-learn", scikit_learn, float)
    if not name.startswith("wide"):
        surrogate = functools.partial(ours, "surrogate", "tree")
        yield Case("compare surrogate", name, "function", surrogate, "rpart", rpart, float)
