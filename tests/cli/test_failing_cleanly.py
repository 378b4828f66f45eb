"""When the machine or a plugin fails, a command says so, and leaves no part of the data."""

import io
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacunar

IMPUTE = ("impute", "heart", "--imputer", "median")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(*arguments, most_bytes=None, stdout=subprocess.PIPE, **variables):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    return subprocess.run(
        [sys.executable, "-B", *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(Path.cwd())} | variables,
        preexec_fn=limit if most_bytes else None,
    )


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "dta", "sav", "xpt"])
def test_a_full_disk(suffix):
    run = python("-m", "lacunar", *IMPUTE, "-o", f"out.{suffix}", most_bytes=8000)
    assert run.returncode == 2 and run.stderr.startswith(
        f"Error: Cannot write out.{suffix}".encode()
    )
    assert run.stderr.count(b"\n") == 1 and not list(Path().iterdir())


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_standard_output(unbuffered):
    with Path("out.txt").open("wb") as output:
        command = ("-m", "lacunar", "profile", "heart")
        run = python(*command, most_bytes=100, stdout=output, PYTHONUNBUFFERED=unbuffered)
    assert run.returncode == 2 and b"standard output" in run.stderr.splitlines()[-1]


def test_being_terminated_while_writing():
    code = """if True:
        import signal, lacunar.atomic
        with lacunar.atomic.replacing("out.csv") as draft:
            draft.write_text("part")
            signal.raise_signal(signal.SIGTERM)"""
    run = python("-c", code)
    assert run.returncode == -signal.SIGTERM and b"SIGTERM while writing out.csv" in run.stderr
    assert not list(Path().iterdir())


def test_a_plugin_that_exits(cli):
    lacunar.register(lambda rows, training: sys.exit(), name="quitter")
    result = cli("impute", "heart", "--imputer", "quitter", "-o", "out.csv")
    assert result.exit_code == 2 and "'quitter' called sys.exit" in result.stderr
    assert not list(Path().iterdir())


def test_a_full_or_damaged_compile_cache():
    Path("job.py").write_text(
        "from lacunar.compiling import kernel\n"
        "@kernel\ndef twice(x): return 2 * x\n"
        "@kernel\ndef job(x): return twice(x) + 1\n"
        "print(job(20))"
    )
    cache = {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
    runs = [python("job.py", most_bytes=200, **cache), python("job.py", **cache)]
    entries = list(Path("cache").rglob("*.nb?"))
    assert entries
    for entry in entries:
        entry.write_bytes(b"")
    runs.append(python("job.py", **cache))
    assert [run.stdout for run in runs] == [b"41\n"] * 3


def test_a_console_that_lacks_a_names_letters():
    Path("in.csv").write_text("β,ł\n1,2\n,3\n4,\n5,6\n", encoding="utf-8")
    profile = ("-m", "lacunar", "profile", "in.csv")
    assert rb"\u03b2" in python(*profile, PYTHONIOENCODING="cp1252").stdout
    assert "β" in python(*profile, "--format", "csv", PYTHONIOENCODING="cp1252").stdout.decode()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-m 2000 -o out.xlsx", "1,048,576 rows"),
        ("-o out.dta", "cannot hold"),
        ("-m 2 --separate -o out.csv --save out-1.csv", "its own file"),
    ],
)
def test_an_impossible_output_is_refused_before_the_work(cli, options, cause):
    lacunar.datasets.heart().rename(columns={"age": "age, years"}).to_csv("in.csv", index=False)
    lacunar.register(lambda rows, training: pytest.fail("It ran."), name="unwanted")
    result = cli("impute", "in.csv", "--imputer", "unwanted", *options.split())
    assert result.exit_code == 2 and cause in result.stderr


def test_no_label_in_a_result_starts_a_formula(cli):
    names = ["+A1", "-2+3", "=1", "@x", " =y", "-1", "y"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 7)), columns=names)
    frame.to_parquet("in.parquet")
    printed = cli("rank", "in.parquet", "--target", "y", "--format", "csv").stdout
    expected = {"'+A1", "'-2+3", "'=1", "'@x", "' =y", "-1"}
    assert set(pd.read_csv(io.StringIO(printed))["feature"]) == expected
