import importlib
import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from tests.studies.helpers import DEEDS, Act, acting, table

import lacunar
from lacunar.studies import Data, Study, read_results
from lacunar.studies.plan.planning import plan_study

ROOT = Path(__file__).parents[2]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "results.sqlite"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def fits_run(study, store, log, **options):
    log.write_text("")
    lacunar.run_study(study, store=store, jobs=1, **options)
    return len(log.read_text().splitlines())


def test_a_rerun_does_only_what_is_new(store, log):
    first, second = Act(log=str(log)), Act(level=1, log=str(log))
    assert fits_run(acting(first), store, log) == 4
    assert fits_run(acting(first), store, log) == 0
    assert fits_run(acting(second, first), store, log) == 4
    assert fits_run(acting(second, first, repeats=3), store, log) == 4
    assert fits_run(acting(first, repeats=1), store, log) == 0
    assert len(read_results(store).scores) == 2


def one_cell_changed():
    frame = table()
    frame.loc[59, "c"] = 0.123
    return frame


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"stratify": False},
        {"holes": "mcar"},
        {"data": Data(one_cell_changed(), "y")},
        {"data": Data(table(), "y", ignore="b")},
        {"data": Data(table().assign(y=table().y[::-1].to_numpy()), "y")},
    ],
)
def test_changed_data_or_settings_reuse_nothing(change, store, log):
    fits_run(acting(Act(log=str(log))), store, log)
    assert fits_run(acting(Act(log=str(log)), **change), store, log) == 4


def test_in_a_script_only_the_code_and_values_that_a_plugin_uses_count():
    def key(source):
        script = {"__name__": "__main__", "np": np}
        exec(source, script)
        strategy = lacunar.strategies.from_function(script["fill"])
        return plan_study(Study(data=Data(table(), "y"), strategies=strategy)).keys

    source = (
        "SETTINGS = {'value': 1}\n"
        "def value(): return SETTINGS['value'] * 2\n"
        "def fill(rows, training):\n"
        "    return np.nan_to_num(rows, nan=value())\n"
    )
    assert key(source) == key(source + "def other(): pass")
    assert key(source) != key(source.replace("* 2", "* 3"))
    assert key(source) != key(source.replace("'value': 1", "'value': 2"))


def test_an_edit_anywhere_in_a_plugins_package_is_a_change(tmp_path, monkeypatch):
    (package := tmp_path / "edited_package").mkdir()
    (package / "__init__.py").write_text(
        "def fill(rows, training):\n    from edited_package.helper import VALUE\n    return VALUE\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    strategy = lacunar.strategies.from_function(importlib.import_module("edited_package").fill)

    def key(helper):
        (package / "helper.py").write_text(helper)
        return plan_study(Study(data=Data(table(), "y"), strategies=strategy)).keys

    assert key("VALUE = 1") == key("VALUE = 1") != key("VALUE = 2")


def test_a_closure_and_a_named_column_model_are_part_of_the_key():
    def key(value):
        @lacunar.register
        class Constant(lacunar.strategies.ColumnModel):
            name = "constant"

            def fit(self, x, y, column, rng):
                return value

        study = Study(data=Data(table(), "y"), strategies="chained(method=constant)")
        return plan_study(study).keys

    assert key(1) == key(1) != key(2)


def test_keys_are_the_same_in_a_fresh_process():
    script = (
        "import lacunar, lacunar.studies as s, lacunar.strategies as k\n"
        "names = lacunar.plugins().names(k.Imputer, k.SplitHandler)\n"
        "class Plain(k.Imputer):\n"
        "    name = 'plain'\n"
        "    def fit(self, table, rng): pass\n"
        "names.append(Plain())\n"
        "study = s.Study(data=['heart', 'waveform'], holes='mcar', strategies=names)\n"
        "from lacunar.studies.plan.planning import plan_study\n"
        "keys = plan_study(study).keys"
    )
    exec(script, here := {"__name__": "__main__"})
    there = subprocess.check_output([sys.executable, "-c", f"{script}\nprint(*keys)"], text=True)
    assert tuple(there.split()) == here["keys"]


def test_an_interrupted_run_resumes_to_the_same_scores(store, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    study = acting(Act(), Act(does="stop", repeat=1))
    monkeypatch.setitem(DEEDS, "stop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        lacunar.run_study(study, store=store, jobs=1)
    assert "still to run" in repr(read_results(store))
    monkeypatch.setitem(DEEDS, "stop", int)
    resumed = lacunar.run_study(study, store=store, jobs=1)
    assert_frame_equal(resumed.scores, lacunar.run_study(study, jobs=1).scores, check_exact=True)


def test_failures_are_kept_unless_retried(store, log):
    study = acting(Act(does="raise", repeat=1, log=str(log)))
    assert [fits_run(study, store, log, retry=retry) for retry in (False, False, True)] == [4, 0, 1]


def test_results_pickle():
    results = lacunar.compare(table(), "y", ["median", "mia"], test=table(seed=1), repeats=1)
    copy = pickle.loads(pickle.dumps(results))
    assert_frame_equal(copy.binomial_tests("mia"), results.binomial_tests("mia"))


def test_results_of_format_1_stay_readable(store):
    shutil.copy(ROOT / "tests/data/studies/format-1.sqlite", store)
    results = read_results(store)
    with closing(sqlite3.connect(store)) as db:
        values = [value for (value,) in db.execute("SELECT value FROM scores")]
    assert sorted(results.scores["value"]) == sorted(values) and len(values) == 12
    assert results.failures["strategy"].tolist() == ["complete-cases"]
    assert len(results.binomial_tests("surrogate")) == 2
    assert results.layout.versions["lacunar"] == "0.1.0"


@pytest.mark.parametrize(
    ("script", "message"),
    [("PRAGMA user_version = 2", "format 2.*Upgrade"), ("PRAGMA application_id = 0", "not hold")],
)
def test_other_databases_are_refused_untouched(script, message, store):
    shutil.copy(ROOT / "tests/data/studies/format-1.sqlite", store)
    with closing(sqlite3.connect(store)) as db:
        db.executescript(script)
    before = store.read_bytes()
    with pytest.raises(lacunar.DataError, match=message):
        lacunar.run_study(acting(Act()), store=store, jobs=1)
    assert store.read_bytes() == before


def test_a_file_that_is_no_database_is_refused_untouched(store):
    store.write_text("a,b\n" * 200)
    with pytest.raises(lacunar.DataError, match="not a database"):
        lacunar.run_study(acting(Act()), store=store, jobs=1)
    assert store.read_text() == "a,b\n" * 200
