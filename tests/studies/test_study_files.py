import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from tests.studies.helpers import table

import lacunar
from lacunar.studies.plan.planning import plan_study

EXAMPLES = Path(__file__).parents[2] / "examples"
DATA = 'data = [{ source = "table.csv", target = "y" }]\n'


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "project").mkdir()
    table().to_csv(folder / "table.csv", index=False)

    def study_file(text):
        (folder / "study.toml").write_text(text)
        return folder / "study.toml"

    return study_file


def test_a_dry_run_counts_the_crossed_work_and_writes_nothing(write, cli):
    path = write(
        DATA + 'strategies = ["mia", { name = "knn", k = [1, 3], indicators = [true, false] }]\n'
        'learners = ["tree", "tree(cp=0.1)"]\nevaluators = ["prediction", "reconstruction"]\n'
        'holes = [{ mechanism = "mcar", rates = [0.1, 0.2] }, { mechanism = "mnar", rate = 0.1 }]\n'
        "repeats = 2\nfolds = 3\n"
    )
    counted = json.loads(cli("study", path, "--dry-run", "--format", "json").stdout)
    assert counted["fits"] == counted["to_run"] == 3 * (5 * 2 * 2 * 3 + 4 * 2)
    assert not Path("study.sqlite").exists()


def test_the_command_runs_resumes_and_shows_a_store(write, cli):
    path = write(DATA + 'strategies = ["median"]\nevaluators = "reconstruction"\nrepeats = 3\n')
    first = cli("study", path, "--jobs", 1, "--format", "csv")
    again = cli("study", path, "--format", "csv")
    assert "3 fits are stored already; 0 to run" in again.stderr
    assert first.stdout == again.stdout == cli("study", "study.sqlite", "--format", "csv").stdout
    assert "3 stored, 2 to run" in cli("study", path, "--dry-run", "--repeats", 5).stdout


def test_compare_is_the_smallest_study(write):
    path = write(DATA + 'format = 2\nstrategies = ["median", "mia"]\nrepeats = 1\n')
    compared = lacunar.compare(path.with_name("table.csv"), "y", ["median", "mia"], repeats=1)
    assert_frame_equal(lacunar.run_study(path, jobs=1).scores, compared.scores, check_exact=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'data' is missing"),
        ("data = [", "not valid TOML"),
        (DATA + "format = 3", "at format"),
        (DATA + "repeat = 2", "Did you mean 'repeats'"),
        (DATA + "repeats = 0", "repeats must be"),
        (DATA + "folds = 100", "too few for 100 folds"),
        (DATA + 'metric = "rmse"', "at metric: The metric 'rmse' judges numbers"),
        (DATA + 'metric = "fit"', "at metric: Unknown metric"),
        (DATA + 'strategies = ["median", "nope"]', "at strategies[2]: Unknown strategy"),
        (DATA + 'strategies = [{ name = "svd", rnak = [1] }]', "at strategies[1]"),
        (DATA + 'strategies = [{ name = "svd", rank = [] }]', "at strategies[1]"),
        (DATA + "strategies = [3]", "at strategies[1]"),
        (DATA + 'strategies = ["t-test"]', "cannot be scored by 'prediction'"),
        (DATA + 'learners = ["tree(cp=7)"]', "at learners[1]"),
        (DATA + 'evaluators = ["guess"]', "at evaluators[1]"),
        (DATA + 'holes = [{ mechanism = "mcar", rates = [0.1, 30] }]', "at holes[1]: rate must"),
        (DATA + 'holes = [{ mechanism = "mar", drivers = ["z"] }]', "at holes[1]: Unknown column"),
        (DATA + '[[part]]\n[[part]]\nstrategies = ["nope"]', "at part[2].strategies[1]"),
        ('data = ["heart", { source = "absent.csv" }]', "at data[2]"),
        ('data = [{ source = "table.csv", target = "z" }]', "at data[1]: Unknown column"),
        ('data = [{ source = "table.csv", read = { sep = ";" } }]', "at data[1]: Unknown reading"),
        ('data = [{ source = "table.csv", rows = 5 }]', "for generators"),
        ("data = [{ source = 3 }]", "at data[1]"),
    ],
)
def test_a_fault_is_named_by_its_key_before_any_work(text, message, write, cli):
    result = cli("study", write(text))
    assert result.exit_code == 2 and message in result.stderr
    assert not Path("study.sqlite").exists()


@pytest.mark.parametrize(
    "line",
    [
        "strategies = [\"svd(rank=open('ran', 'w'))\"]",
        "learners = [\"tree(cp=open('ran', 'w'))\"]",
        'learners = ["pathlib.Path"]',
        "evaluators = [{ name = 'inference', formula = \"a ~ I(open('ran', 'w'))\" }]",
    ],
)
def test_nothing_in_a_file_is_evaluated(line, write, cli):
    assert cli("study", write(DATA + line)).exit_code == 2
    assert not Path("ran").exists()


def test_results_never_replace_the_data(write, cli):
    path = write(DATA)
    result = cli("study", path, "--output", path.with_name("table.csv"))
    assert result.exit_code == 2 and "is an input" in result.stderr


def test_the_pima_example_splits_and_recodes_a_supplied_file_as_the_paper_does(tmp_path):
    study = shutil.copy(EXAMPLES / "feelders-pima.toml", tmp_path)
    with pytest.raises(lacunar.LacunarError, match=r"pima\.csv: There is no such file"):
        plan_study(study)
    names = ["pregnant", "glucose", "pressure", "triceps", "insulin", "mass", "pedigree", "age"]
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 90, (60, 8)), columns=names)
    frame.loc[:19, "insulin"] = frame.loc[:4, "triceps"] = frame.loc[::2, "pregnant"] = 0
    frame.assign(diabetes=["neg", "pos", "neg"] * 20).to_csv(tmp_path / "pima.csv", index=False)
    rows = plan_study(study).arms[0].design.source.first
    assert (rows.n_train, rows.n_test, rows.table.n_columns) == (20, 40, 7)
    assert rows.table.holes.sum() == 5
    assert rows.table.columns[rows.table.position("pregnant")].levels == (False, True)


def test_the_waveform_example_has_the_papers_monotone_pattern():
    from lacunar.studies.plan.trials import Trials

    trial = Trials().make(plan_study(EXAMPLES / "feelders-waveform.toml").arms[-1].design, 0, 0)
    patterns = {tuple(row) for row in trial.data.table.holes.tolist()}
    assert patterns == {(False,) * 21, (False,) * 2 + (True,) * 19}
    assert trial.data.table.holes[:, 2].sum() == 135 and not trial.held_out.table.holes.any()
