"""Trees beside rpart and scikit-learn, on tables with 30% holes."""

import functools
import io
import itertools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.benchmarks.harness import Case, r_dataset, run_command, run_r, timed, with_holes

import lacunar

_RPART = "rpart(y ~ ., d, cp = 0.001, xval = 10, maxcompete = 0)"
_PRUNED = 'prune(fit, fit$cptable[which.min(fit$cptable[, "xerror"]), "CP"])'
_GUESS = 'predict({}, {}, type = if (is.factor(d$y)) "class" else "vector")'
_SETUP = """library(rpart)
for (j in names(d)) if (is.factor(d[[j]])) new[[j]] <- factor(new[[j]], levels(d[[j]]))"""
_REAL = {
    "Vehicle": ("Vehicle", "Class"),
    "Boston": ("BostonHousing", "medv"),
    "Soybean": ("Soybean", "Class"),
    "DNA": ("DNA", "Class"),
    "letters": ("LetterRecognition", "lettr"),
}


def friedman(rows, columns, seed):
    rng = np.random.default_rng(seed)
    a, b, c, d, e, *_ = x = rng.random((columns, rows))
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(size=rows)
    return pd.DataFrame(x.T).add_prefix("x").assign(y=y)


@functools.cache
def halves(name):
    """Training rows and new rows, with the target named `y`."""
    kind, *size = name.split()
    if kind in _REAL:
        frame = r_dataset("mlbench", _REAL[kind][0]).rename(columns={_REAL[kind][1]: "y"})
        frame, rows = frame.sample(frac=1, random_state=0), len(frame) * 4 // 5
    elif kind == "waveform":
        rows = int(size[0])
        frame = lacunar.datasets.waveform(rows + 3000).rename(columns={"class": "y"})
    else:
        rows = int(size[0])
        frame = friedman(rows + 1000, int(size[2]), seed=0)
    frame = with_holes(frame, 0.3, spare=["y"])
    return frame[:rows], frame[rows:]


def error(name, result):
    """On the new rows, of a tree or of its predictions."""
    new = halves(name)[1]
    guess = np.ravel(
        result.predict(new.drop(columns="y")) if hasattr(result, "predict") else result
    )
    truth = new["y"].to_numpy()[: len(guess)]
    if new["y"].dtype == "category":
        return np.mean(guess.astype(str) != truth.astype(str))
    return np.sqrt(np.mean((guess - truth) ** 2))


@functools.cache
def rpart(name):
    train, new = halves(name)
    guess = f"{{ fit <- value; data.frame({_GUESS.format(_PRUNED, 'new')}) }}"
    return run_r(_SETUP, _RPART, guess, d=train, new=new)


@functools.cache
def rpart_predicting(name, rows):
    train, new = halves(name)
    setup = f"{_SETUP}; fit <- rpart(y ~ ., d, cp = 0.001, xval = 0)"
    return run_r(setup, _GUESS.format("fit", "new"), "data.frame(value)", d=train, new=new[:rows])


def grow(name, missing, jobs=1):
    return lacunar.grow_tree(halves(name)[0], "y", missing, cp=0.001, jobs=jobs)


def grow_unpruned(name):
    return lacunar.grow_tree(halves(name)[0], "y", "mia", cp=-1, folds=0)


def scikit_learn(name):
    train = halves(name)[0]
    model = DecisionTreeClassifier if train["y"].dtype == "category" else DecisionTreeRegressor
    peer = model(min_samples_split=20, min_samples_leaf=7, random_state=0)
    return peer.fit(train.drop(columns="y"), train["y"])


@functools.cache
def grown(name, missing):
    if missing == "scikit-learn":
        return scikit_learn(name)
    if missing == "mia":
        return grow_unpruned(name)
    return lacunar.grow_tree(halves(name)[0], "y", missing, cp=0.001, folds=0)


@functools.cache
def new_rows(name, rows):
    return halves(name)[1].drop(columns="y")[:rows]


def predict(name, missing, rows):
    return grown(name, missing).predict(new_rows(name, rows))


def scikit_learn_predicting(name, rows):
    grown(name, "scikit-learn")
    return timed(lambda: predict(name, "scikit-learn", rows), budget=0.1)


@functools.cache
def files(name):
    folder = tempfile.TemporaryDirectory()
    for part, frame in zip(("train", "new"), halves(name), strict=True):
        frame.to_csv(Path(folder.name, f"{part}.csv"), index=False)
    return folder


def command(name):
    train, new = (Path(files(name).name, f"{part}.csv") for part in ("train", "new"))
    options = ["--target", "y", "--task", "classification", "--cp", 0.001, "--format", "csv"]
    printed = run_command("tree", train, "--predict", new, *options)
    return pd.read_csv(io.StringIO(printed))["prediction"]


def rscript(name):
    script = f"""library(rpart); d <- read.csv("train.csv"); d$y <- factor(d$y); fit <- {_RPART}
    write.csv({_GUESS.format(_PRUNED, 'read.csv("new.csv")')}, row.names = FALSE)"""
    done = subprocess.run(
        ["Rscript", "-e", script], cwd=files(name).name, capture_output=True, check=True
    )
    return pd.read_csv(io.BytesIO(done.stdout))


def case(feature, name, ours, peer_name, peer, interface="function", **marks):
    ours, peer, judge = (functools.partial(job, name) for job in (ours, peer, error))
    return Case(feature, name, interface, ours, peer_name, peer, judge, **marks)


def cases():
    waveforms = [f"waveform {rows}" for rows in (300, 10_000, 100_000)]
    others = ["friedman 20000 by 10", "friedman 300 by 1000", *_REAL]
    for name in waveforms + others:
        ours = functools.partial(grow, missing="surrogate")
        yield case("tree surrogate", name, ours, "rpart", rpart, goal=3)
    for name in waveforms:
        ours = functools.partial(grow, missing="surrogate", jobs=2)
        yield case("tree surrogate, 2 threads", name, ours, "rpart", rpart, goal=5, threads=2)
    for missing in ("fractional", "majority"):
        for name in [*waveforms, "Soybean"]:
            yield case(
                f"tree {missing}", name, functools.partial(grow, missing=missing), "rpart", rpart
            )
    for name in [*waveforms, *others[:2], "Vehicle", "letters"]:
        yield case("tree mia", name, grow_unpruned, "scikit-learn", scikit_learn)
    for rows, missing in itertools.product((1, 3000), ("surrogate", "fractional", "mia")):
        peer_name = "scikit-learn" if missing == "mia" else "rpart"
        peer = scikit_learn_predicting if missing == "mia" else rpart_predicting
        ours = functools.partial(predict, missing=missing, rows=rows)
        title = f"tree {missing}, predict {rows}"
        yield case(title, waveforms[1], ours, peer_name, functools.partial(peer, rows=rows))
    yield case("tree surrogate", waveforms[2], command, "Rscript", rscript, "command")
