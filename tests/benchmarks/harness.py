"""What the timing modules share. Each `time_*.py` has `cases()`, which yields `Case`s."""

import dataclasses
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import lacunar


@dataclasses.dataclass
class Case:
    """One job done by Lacunar and by a peer. Build inputs lazily: most cases get filtered out."""

    feature: str
    table: str
    interface: str  # "function", "adapter" or "command"
    ours: Callable  # () -> result
    peer_name: str
    peer: Callable  # () -> result, or Timed if the peer keeps its own time
    error: Callable | None = None  # result -> error of either side; lower is better
    goal: float = 2.0
    threads: int = 1


@dataclasses.dataclass
class Timed:
    seconds: float
    result: object = None


def timed(job, budget=1.0):
    """The best of as many runs as fit in the budget, and at least one."""
    best, start = None, time.perf_counter()
    while best is None or time.perf_counter() - start < budget:
        before = time.perf_counter()
        result = job()
        run = result if isinstance(result, Timed) else Timed(time.perf_counter() - before, result)
        best = run if best is None or run.seconds < best.seconds else best
    return best


_R = """
suppressMessages({{ {setup} }})
set.seed(1); best <- Inf; spent <- 0
while (spent < 0.5) {{
  start <- Sys.time(); capture.output(value <- suppressWarnings({{ {job} }}))
  took <- as.numeric(Sys.time() - start, units = "secs")
  best <- min(best, took); spent <- spent + took
}}
writeLines(format(best, digits = 6), "seconds")
write.csv({result}, "result.csv", row.names = FALSE)
"""


def run_r(setup, job, result="data.frame(none = 0)", conda=False, **frames):
    """Time the R expression `job`, without start-up or file transfer.

    Each frame becomes an R variable, with factors for its text and categorical columns. The
    expression `result` may use `value`, the job's value, and comes back as a frame. `conda`
    uses the R that has norm and softImpute, named by the variable CONDA_RSCRIPT.
    """
    with tempfile.TemporaryDirectory() as folder:
        loading = [_r_frame(name, frame, Path(folder)) for name, frame in frames.items()]
        script = _R.format(setup="\n".join([*loading, setup]), job=job, result=result)
        Path(folder, "job.R").write_text(script)
        rscript = os.environ.get("CONDA_RSCRIPT", "Rscript") if conda else "Rscript"
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        done = subprocess.run(
            [rscript, "job.R"], cwd=folder, env=one_thread, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr[-500:])
        seconds = float(Path(folder, "seconds").read_text())
        return Timed(seconds, pd.read_csv(Path(folder, "result.csv")))


def _r_frame(name, frame, folder):
    frame.to_csv(folder / f"{name}.csv", index=False, na_rep="NA")
    kinds = ["numeric" if dtype.kind in "iuf" else "factor" for dtype in frame.dtypes]
    return f'{name} <- read.csv("{name}.csv", colClasses = strsplit("{",".join(kinds)}", ",")[[1]])'


def r_dataset(package, name):
    """A real table from an installed R package, with its factors as categoricals."""
    script = f"""data({name}, package = "{package}"); d <- as.data.frame({name})
    cat(as.integer(!sapply(d, is.numeric)), "\\n"); write.csv(d, row.names = FALSE, na = "")"""
    text = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    flags, table = text.stdout.split("\n", 1)
    labels = {j: "category" for j, flag in enumerate(flags.split()) if flag == "1"}
    return pd.read_csv(io.StringIO(table), dtype=labels, keep_default_na=False, na_values=[""])


def run_command(*arguments):
    """Run `lacunar` as a user would, start-up included, and return its standard output."""
    command = [sys.executable, "-m", "lacunar", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def with_holes(frame, rate, seed=0, spare=()):
    """MCAR holes in every column but the spared ones."""
    hidden = np.random.default_rng(seed).random(frame.shape) < rate
    return frame.mask(hidden & ~frame.columns.isin(spare))


def holed_waveform(rows, rate=0.3, seed=0):
    """The complete table, and the same with holes in its 21 numbers."""
    complete = lacunar.datasets.waveform(rows, seed)
    return complete, with_holes(complete, rate, seed, spare=["class"])
