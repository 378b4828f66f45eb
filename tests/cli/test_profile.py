import io
import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

import lacunar


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def next_command(result):
    program, *words = shlex.split(result.stdout.splitlines()[-1])
    assert program == "lacunar"
    return words


def test_every_format_gives_the_functions_findings(cli):
    expected = lacunar.profile(lacunar.datasets.heart())
    document = json.loads(cli("profile", "heart", "--format", "json").stdout)
    assert document["little"]["statistic"] == expected.little.statistic
    assert len(document["predictors"]) == len(expected.predictors)
    table = pd.read_csv(io.StringIO(cli("profile", "heart", "--format", "csv").stdout), index_col=0)
    pd.testing.assert_frame_equal(table, expected.columns)
    assert next_command(cli("profile", "heart")) == ["compare", "heart"]


@pytest.mark.parametrize("option", ["--report", "--output"])
def test_the_page_holds_what_was_found_in_reading(cli, option):
    Path("a.csv").write_text("a,b\n1,2\n?,4\n3,5\n")
    result = cli("profile", "a.csv", option, "a.html")
    assert "'a' ('?' x1)" in result.stderr and "Markers" not in result.stdout
    assert "Markers read as holes" in Path("a.html").read_text("utf-8")


def test_the_next_command_runs_and_reads_the_file_in_the_same_way(cli):
    rows = [f"{i};{i % 7},5;{'SML'[i % 3]};0{1 + i % 9}/02/2024" for i in range(30)]
    Path("my file.csv").write_text("\n".join(["Title", "id;x;size;day", *rows, "30;-99"]))
    options = "--skip-rows 1 --pad-rows --month-first --marker -99 --kind size=S,M,L --id id"
    words = next_command(cli("profile", "my file.csv", *options.split()))
    assert cli(*words, "-m", 1).exit_code == 0
    filled = lacunar.read("my file-imputed.csv", skip_rows=1, day_first=False)
    assert filled.notna().all(axis=None) and filled["x"].min() > -99


def test_a_complete_table_is_sent_to_a_comparison_with_made_holes(cli):
    words = next_command(cli("profile", "waveform"))
    assert words == ["compare", "waveform", "--ampute", "mcar", "--rate", "0.3"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv --report out.html", "no such file"),
        ("heart --target weight --report out.html", "'pressure'"),
        ("heart --fdr 5 --report out.html", "between 0 and 1"),
        ("heart --report nowhere/out.html", "no folder"),
        ("heart --kind age", "COLUMN=KIND"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, arguments, cause):
    result = cli("profile", *arguments.split())
    assert result.exit_code == 2 and cause in result.stderr
    assert not list(Path().iterdir())
