"""Reading beside pandas, and the profile beside R's norm."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from tests.benchmarks.harness import Case, Timed, r_dataset, run_command, run_r, with_holes

import lacunar

FOLDER = tempfile.TemporaryDirectory()
LITTLE = (
    Path(__file__)
    .with_name("record_little.R")
    .read_text()
    .split("heart <-")[0]
    .replace("1e-12", "1e-7")
)


def numbers(rng, rows, width):
    return pd.DataFrame(rng.normal(50, 10, (rows, width)) + rng.normal(0, 5, (rows, 1))).add_prefix(
        "x"
    )


def labels(rng, rows, width):
    words = ["north", "south", "east", "west"]
    columns = (pd.Categorical.from_codes(rng.integers(0, 4, rows), words) for _ in range(width))
    return pd.DataFrame(dict(enumerate(columns))).add_prefix("c")


def mixed(rng, rows):
    days = np.datetime64("2020-01-01") + rng.integers(0, 900, rows)
    frame = numbers(rng, rows, 13).round(3).join(labels(rng, rows, 6))
    return frame.assign(day=pd.Series(days).astype("date32[pyarrow]"))


FILES = {
    "100 MB, long numbers": lambda rng: numbers(rng, 290_000, 20),
    "100 MB, short numbers": lambda rng: numbers(rng, 920_000, 20).round(2),
    "100 MB, whole numbers": lambda rng: numbers(rng, 1_790_000, 20).round(),
    "100 MB, mixed": lambda rng: mixed(rng, 820_000),
    "100 MB, categorical": lambda rng: labels(rng, 1_000_000, 20),
    "100 MB, 5,000 columns": lambda rng: numbers(rng, 3150, 5000).round(3),
    "heart": lambda rng: lacunar.datasets.heart(),
    "one row": lambda rng: numbers(rng, 1, 20),
}
TABLES = {
    "heart": lambda rng: lacunar.datasets.heart().select_dtypes("number"),
    "boys": lambda rng: r_dataset("mice", "boys").select_dtypes("number"),
    "50,000 x 10": lambda rng: with_holes(numbers(rng, 50_000, 10), 0.1),
}
LARGE = {
    "1,000,000 x 20": lambda rng: with_holes(numbers(rng, 1_000_000, 20), 0.3),
    "1,000,000 x 20, mixed": lambda rng: with_holes(mixed(rng, 1_000_000), 0.3),
    "5,000 x 500": lambda rng: with_holes(numbers(rng, 5000, 500), 0.2),
}


@functools.lru_cache(1)
def table(name):
    return (TABLES | LARGE)[name](np.random.default_rng(0))


@functools.lru_cache(1)
def file(name):
    frame = FILES[name](np.random.default_rng(0))
    frame = frame if name == "heart" else with_holes(frame, 0.1)
    bare = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    path = Path(FOLDER.name, "table.csv")
    with path.open("wb") as output:
        output.write(",".join(frame.columns).encode() + b"\n")
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), output, bare)
    return path


def reading(reader, name):
    """On as many threads as Arrow has, which OMP_NUM_THREADS sets and pandas would not heed."""
    if pd.__version__.startswith("3.0."):  # It has one thread only.
        return reader(file(name))
    with pd.option_context("mode.max_threads", pa.cpu_count()):
        return reader(file(name))


def profile(name):
    return lacunar.profile(table(name))


def profile_command(name):
    return run_command("profile", file(name))


def in_r(name):
    return run_r(LITTLE, "little(d)", "value", conda=True, d=table(name))


def cases():
    for name in FILES:
        ours, peer = (functools.partial(reading, f, name) for f in (lacunar.read, pd.read_csv))
        yield Case("read", name, "function", ours, "pandas.read_csv", peer, goal=1)
    for name in TABLES:
        peer = functools.partial(in_r, name)
        ours = functools.partial(profile, name)
        yield Case("profile", name, "function", ours, "Little's test alone, by norm", peer)
    for name in LARGE:
        ours = functools.partial(profile, name)
        yield Case("profile", name, "function", ours, "5 seconds", lambda: Timed(5.0), goal=1)
    name = "100 MB, short numbers"
    ours = functools.partial(profile_command, name)
    yield Case("profile", name, "command", ours, "5 seconds", lambda: Timed(5.0), goal=1)
