"""general-location, svd, knn, median and mean, each beside its peer."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer, SimpleImputer
from tests.benchmarks.harness import (
    Case,
    Timed,
    holed_waveform,
    r_dataset,
    run_command,
    run_r,
    timed,
    with_holes,
)
from tests.benchmarks.simulate_location import hidden_error, knn_imputer

import lacunar
from lacunar.tables import to_table
from lacunar_plugins.imputers.general_location import GeneralLocation
from lacunar_plugins.imputers.general_location.chain import Chain
from lacunar_plugins.imputers.general_location.choosing import choose_posterior

STEPS = 10
WAVEFORM, SMALL, WIDE = "waveform 10,000 x 22", "waveform 300 x 22", "rank 10, 2,000 x 1,000"
BROAD, TALL = "rank 5, 600 x 50", "rank 5, 200,000 x 20"
MIXED, CATEGORICAL = "MASS survey 237 x 12", "categories 2,000 x 12"
REAL = "Vehicle 846 x 19"
SOFT_IMPUTE = """library(softImpute); x <- scale(d)
fit <- function(x, rank) softImpute(x, rank.max = rank, lambda = 1)
best_rank <- function(ranks = c(2, 4, 8)) {
  held <- sample(which(!is.na(x)), sum(!is.na(x)) / 10); rest <- replace(x, held, NA)
  error <- function(rank) sum((complete(rest, fit(rest, rank))[held] - x[held])^2)
  ranks[which.min(sapply(ranks, error))]
}"""


def _holed(complete, rate=0.3):
    return complete, with_holes(complete, rate)


def _low_rank(rows, columns, rank):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))
    return _holed(pd.DataFrame(signal + rng.normal(size=signal.shape)).add_prefix("x"))


def _categories():
    values = _low_rank(2000, 12, 3)[0]
    cut = {
        name: pd.qcut(values[name], 3, list("abc")).cat.as_unordered()
        for name in values.columns[2:]
    }
    return _holed(values.assign(**cut), 0.2)


TABLES = {
    WAVEFORM: lambda: holed_waveform(10_000),
    SMALL: lambda: holed_waveform(300),
    WIDE: lambda: _low_rank(2000, 1000, 10),
    BROAD: lambda: _low_rank(600, 50, 5),
    TALL: lambda: _low_rank(200_000, 20, 5),
    MIXED: lambda: _holed(r_dataset("MASS", "survey"), 0.1),
    CATEGORICAL: _categories,
    REAL: lambda: _holed(r_dataset("mlbench", "Vehicle"), 0.2),
}


@functools.cache
def table(name, numbers_only=False):
    """The complete table and the holed one."""
    if numbers_only:
        return tuple(frame.select_dtypes("number") for frame in table(name))
    return TABLES[name]()


def filling(imputer, name, peer_name, peer, goal=2.0, numbers_only=False):
    """Imputing a frame and building every completed table. `peer` takes the holed frame."""
    get = functools.partial(table, name, numbers_only)
    return Case(
        imputer, name, "function", lambda: lacunar.impute(get()[1], imputer)[:][0],
        peer_name, lambda: peer(get()[1]), lambda filled: hidden_error(*get(), filled), goal,
    )  # fmt: skip


def amelia(holed):
    setup = "library(Amelia); noms <- which(sapply(d, is.factor)); if (!length(noms)) noms <- NULL"
    return run_r(setup, "amelia(d, m = 5, noms = noms, p2s = 0)", "value$imputations[[1]]", d=holed)


def soft_impute(rank):
    """On standardised columns, with a little shrinkage. With no rank, it tries a few first."""
    job = f"complete(x, fit(x, {rank or 'best_rank()'}))"
    result = 't(t(value) * attr(x, "scaled:scale") + attr(x, "scaled:center"))'
    return lambda holed: run_r(SOFT_IMPUTE, job, result, conda=True, d=holed)


def simple_imputer(strategy):
    return SimpleImputer(strategy=strategy).set_output(transform="pandas")


def one_step(feature, name, ours, job, goal):
    """A step alone, without either side's preparation."""

    def each(run):
        return Timed(run.seconds / STEPS)

    def our_step():
        holed = to_table(table(name, True)[1])
        posterior, _ = choose_posterior(holed, GeneralLocation(ridge=0))
        chain = Chain(holed, posterior, np.random.default_rng(0))
        start = chain.estimate(0, STEPS).model
        return each(timed(lambda: ours(chain, start), 0.3))

    def their_step():
        setup = "library(norm); s <- prelim.norm(as.matrix(d)); rngseed(1)\n"
        setup += f"theta <- em.norm(s, showits = FALSE, maxits = {STEPS})"
        return each(run_r(setup, job, conda=True, d=table(name, True)[1]))

    return Case(feature, name, "function", our_step, "norm", their_step, goal=goal)


def one_row(imputer, peer_name, peer):
    row = functools.cache(lambda: table(WAVEFORM, True)[1][:1])
    ours = functools.cache(lambda: lacunar.impute(table(WAVEFORM, True)[1], imputer))
    theirs = functools.cache(lambda: peer.fit(table(WAVEFORM, True)[1]))
    return Case(
        imputer, "one new row", "function", lambda: ours().apply(row()),
        peer_name, lambda: theirs().transform(row()),
    )  # fmt: skip


def command(imputer, peer_name, script):
    """From file to file, start-up included. `script` reads in.csv and writes out.csv."""

    def in_folder(job):
        with tempfile.TemporaryDirectory() as folder:
            table(WAVEFORM, True)[1].round(4).to_csv(Path(folder, "in.csv"), index=False)
            return timed(lambda: job(Path(folder)), 0)

    def ours(folder):
        run_command(
            "impute", folder / "in.csv", "--imputer", imputer, "--output", folder / "out.csv"
        )

    def theirs(folder):
        subprocess.run(script, cwd=folder, check=True, capture_output=True)

    return Case(
        imputer, WAVEFORM, "command", lambda: in_folder(ours), peer_name, lambda: in_folder(theirs)
    )


def cases():
    for name in (WAVEFORM, SMALL, BROAD, MIXED, CATEGORICAL, REAL):
        yield filling("general-location", name, "Amelia", amelia, 10 if name == WAVEFORM else 2)
    for name, goal in ((WAVEFORM, 5), (SMALL, 2)):
        job = f"em.norm(s, showits = FALSE, maxits = {STEPS}, criterion = 0)"
        yield one_step("EM iteration", name, lambda c, _: c.estimate(0, STEPS), job, goal)
        job = f"da.norm(s, theta, steps = {STEPS})"
        yield one_step("augmentation step", name, lambda c, at: c.augment(at, STEPS), job, goal)

    for imputer in ("svd", "svd(rank=10)"):
        yield filling(imputer, WIDE, "softImpute, rank 10", soft_impute(10), 3)
    for name, rank in ((WAVEFORM, 2), (SMALL, 2), (TALL, 5), (REAL, 8)):
        peer = soft_impute(rank)
        yield filling(f"svd(rank={rank})", name, "softImpute", peer, numbers_only=True)
    for name in (WAVEFORM, SMALL, REAL):
        peer = soft_impute(None)
        yield filling("svd", name, "softImpute, best of 3 ranks", peer, numbers_only=True)

    for name in (WAVEFORM, SMALL, WIDE, REAL):
        yield filling("knn", name, "KNNImputer", knn_imputer, 5 if name == WAVEFORM else 2, True)
    for name in (MIXED, CATEGORICAL):
        yield filling("knn", name, "KNNImputer", knn_imputer)

    for imputer in ("median", "mean"):
        for name in (SMALL, TALL, WIDE):
            peer = simple_imputer(imputer).fit_transform
            yield filling(imputer, name, "SimpleImputer", peer, numbers_only=True)
        yield one_row(imputer, "SimpleImputer", simple_imputer(imputer))
    # Neither Amelia nor softImpute fills new rows.
    for imputer in ("knn", "svd", "general-location(m=1)"):
        yield one_row(imputer, "KNNImputer", KNNImputer().set_output(transform="pandas"))

    script = 'a <- Amelia::amelia(read.csv("in.csv"), p2s = 0)\n'
    script += 'write.csv(do.call(rbind, a$imputations), "out.csv")'
    yield command("general-location", "Amelia", ["Rscript", "-e", script])
    script = "import pandas; from sklearn.impute import KNNImputer as K\n"
    script += "K().set_output(transform='pandas').fit_transform(pandas.read_csv('in.csv'))"
    yield command("knn", "KNNImputer", [sys.executable, "-c", script + ".to_csv('out.csv')"])
