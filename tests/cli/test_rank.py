import io
import json

import pandas as pd
import pytest

import lacunar


def test_the_table_says_what_was_selected(cli):
    lines = cli("rank", "heart", "--fdr", 0.05).stdout.splitlines()
    assert lines[0] == "14 of 14 features selected at a false discovery rate of 5%."
    assert lines[3].split()[0] == "chest_pain"


def test_csv_and_json_hold_what_the_function_gives(cli, tmp_path):
    expected = lacunar.rank(lacunar.datasets.heart(), "disease")
    rows = pd.read_csv(io.StringIO(cli("rank", "heart", "--format", "csv").stdout), index_col=0)
    assert rows["q_value"].to_dict() == pytest.approx(expected["q_value"].to_dict())
    cli("rank", "heart", "--output", tmp_path / "ranks.json")
    records = json.loads((tmp_path / "ranks.json").read_text())
    assert [tuple(record["helpers"]) for record in records] == expected["helpers"].tolist()


def test_only_the_screen_is_cut_short(cli):
    assert "and 754 more" in cli("rank", "digits").stdout
    assert len(cli("rank", "digits", "--format", "csv").stdout.splitlines()) == 785
    assert len(json.loads(cli("rank", "digits", "--top", 3, "--format", "json").stdout)) == 3


def test_an_audit_explains_its_cases(cli, tmp_path):
    holed = lacunar.ampute(lacunar.datasets.collider(400), "mcar", rate=0.8, columns=["S"], seed=0)
    holed.to_csv(tmp_path / "holed.csv", index=False)
    shown = cli("rank", tmp_path / "holed.csv", "--target", "T", "--audit", "regression").stdout
    assert "collider (1)" in shown
    assert "changes: 0." in cli("rank", "collider", "--audit", "median").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fdr", 5], "between 0 and 1"),
        (["--ranker", "t-tset"], "Did you mean 't-test'"),
        (["--audit", "median", "--fdr", 0.1], "leave --fdr out"),
        (["--level", 0.1], "--audit"),
    ],
)
def test_bad_input_exits_2(cli, arguments, message):
    result = cli("rank", "heart", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
