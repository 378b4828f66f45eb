import io
import json

import numpy as np
import pandas as pd
import pytest

import lacunar


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = lacunar.datasets.heart()
    frame[:600].to_csv("train.csv", index=False)
    frame[600:].drop(columns="disease").to_csv("new.csv", index=False)
    return frame[:600], frame[600:]


GROW = ("tree", "train.csv", "--target", "disease")


def test_prints_the_rules_the_cp_table_and_the_importances(cli):
    printed = cli("tree", "heart", "--path", 3).stdout
    assert printed.startswith(str(lacunar.grow_tree(lacunar.datasets.heart(), "disease")))
    assert all(
        part in printed for part in ("agreement", "cv_se", "credited", "chest_pain = asymptomatic")
    )


def test_predicts_a_second_file_as_the_function_does(cli, files):
    options = ("--missing", "mia", "--cp", 0.02, "--prior", "equal", "--min-leaf", 9, "--seed", 4)
    printed = cli(*GROW, *options, "--predict", "new.csv", "--format", "csv").stdout
    tree = lacunar.grow_tree(
        files[0], "disease", "mia", cp=0.02, priors="equal", min_leaf=9, seed=4
    )
    predictions = pd.read_csv(io.StringIO(printed))
    assert predictions["prediction"].tolist() == tree.predict(files[1]).tolist()
    np.testing.assert_allclose(predictions[["p_no", "p_yes"]], tree.predict_proba(files[1]))


def test_json_is_one_document(cli, files):
    document = json.loads(cli(*GROW, "--predict", "new.csv", "--format", "json").stdout)
    assert document["rows"] == document["nodes"][0]["rows"] == 600
    assert len(document["predictions"]) == 320 and document["cp_table"][0]["splits"] == 0


def test_a_saved_tree_predicts_the_same(cli, files, tmp_path):
    first = cli(
        *GROW, "--predict", "new.csv", "-o", "a.csv", "--save", "t.lacunar", "--plot", "t.svg"
    )
    assert "all rows" in first.stdout and "<svg" in (tmp_path / "t.svg").read_text("utf-8")
    cli("tree", "new.csv", "--model", "t.lacunar", "-o", "b.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet("b.parquet"), pd.read_csv("a.csv"), check_dtype=False
    )


def test_labels_that_look_like_numbers_match_across_files(cli, files, tmp_path):
    (tmp_path / "codes.csv").write_text("code,y\n" + "1,a\n2,b\nX,a\n" * 20)
    (tmp_path / "more.csv").write_text("code\n1\n2\n")
    printed = cli("tree", "codes.csv", "--target", "y", "--predict", "more.csv", "--format", "csv")
    assert pd.read_csv(io.StringIO(printed.stdout))["prediction"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("tree", "train.csv"), "--target"),
        ((*GROW, "--missing", "surogate"), "Did you mean 'surrogate'"),
        ((*GROW, "--cp", 7), "cp must be"),
        ((*GROW, "--prior", "yes"), "CLASS=SHARE"),
        ((*GROW, "--predict", "absent.csv"), "absent.csv"),
        ((*GROW, "--predict", "waveform", "-o", "out.csv", "--save", "t"), "lack columns"),
        ((*GROW, "--predict", "new.csv", "-o", "new.csv"), "is an input"),
        ((*GROW, "--save", "t", "-o", "t"), "its own file"),
        ((*GROW, "--plot", "tree.doc"), ".png"),
        ((*GROW, "--path", 601), "1 to 600"),
        (("tree", "new.csv", "--model", "train.csv"), "not saved by Lacunar"),
        (("tree", "new.csv", "--model", "t", "--cp", 0), "no growing options"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, files, tmp_path, arguments, message):
    result = cli(*arguments)
    assert result.exit_code == 2 and message in result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "train.csv"]
