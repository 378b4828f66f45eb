import json
import shlex
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tests.studies.helpers import table

import lacunar


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().to_csv("table.csv", index=False)
    table().assign(y="yes").to_csv("one-class.csv", index=False)
    table().fillna({"a": np.inf}).to_csv("infinite.csv", index=False)
    Path("empty.csv").touch()


def test_one_run_gives_json_scores_and_a_report_and_survives_a_failing_strategy(cli):
    @lacunar.register
    def broken(rows, training):
        print("chatter")
        raise RuntimeError("out of ideas")

    typed = (
        "compare table.csv --ignore c --target y --strategy mia --strategy broken "
        "--strategy 'mean(indicators=True)' --ampute mcar --rate 0.1 --repeats 1 --jobs 1 "
        "--report report.html --scores scores.csv --format json"
    )
    result = cli(*shlex.split(typed))
    document = json.loads(result.stdout)
    assert result.exit_code == 0 and "out of ideas" in document["failures"][0]["reason"]
    assert [row["rank"] is None for row in document["summary"]] == [False, False, True]
    strategies = ["mia", "mean(indicators=True)"]
    same = lacunar.compare("table.csv", "y", strategies, ignore="c", rate=0.1, repeats=1)
    assert pd.read_csv("scores.csv")["value"].tolist() == pytest.approx(
        same.scores["value"].tolist()
    )
    assert f"lacunar {typed}" in unescape(Path("report.html").read_text("utf-8"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv --target y", "absent.csv"),
        ("empty.csv --target y", "empty"),
        ("table.csv --target z", "Choose from: 'a', 'b', 'c', 'y'"),
        ("one-class.csv --target y", "only one class"),
        ("infinite.csv --target y", "infinite"),
        ("heart --strategy medain", "Did you mean 'median'"),
        ("heart --strategy 'svd(rnak=2)'", "'rank'"),
        ("heart --strategy 'svd(rank=-1)'", "rank must be"),
        ("heart --ampute mcar --rate 30", "from 0 to 1"),
        ("heart --ampute sometimes", "'mcar'"),
        ("heart --column pressure", "Add --ampute"),
        ("heart --folds 1", "folds must be"),
        ("heart --metric rmse", "'brier'"),
        ("heart --rows 10", "for generators"),
        ("table.csv --strategy surrogate", "name a target"),
        ("table.csv --target y --scores table.csv", "is an input"),
        ("table.csv --target y --report out.txt", "its own file"),
        ("table.csv --target y --report absent/report.html", "no folder"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments, message, cli):
    before = sorted(Path().iterdir())
    result = cli("compare", *shlex.split(arguments), "--output", "out.txt")
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr
    assert sorted(Path().iterdir()) == before
