import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import attrs
import numpy as np
import psutil
import pytest
from pandas.testing import assert_frame_equal
from tests.studies.helpers import DEEDS, Act, Acting, acting, table

import lacunar
from lacunar.strategies import Score
from lacunar.studies import read_results

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(os.name != "posix", reason="The tests send signals.")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def lines(log):
    return log.read_text().splitlines() if log.exists() else []


def assert_same_scores(results, study):
    assert results.failures.empty
    assert_frame_equal(results.scores, lacunar.run_study(study, jobs=1).scores, check_exact=True)


def test_two_workers_score_as_one_does_and_know_registered_strategies():
    @lacunar.register
    def zeros(rows, training):
        assert "zeros" in lacunar.plugins().strategies
        return np.nan_to_num(rows)

    strategies = ["surrogate", "zeros", "general-location(m=2)"]
    one, two = (lacunar.compare(table(), "y", strategies, repeats=1, jobs=jobs) for jobs in (1, 2))
    assert two.failures.empty
    assert_frame_equal(one.scores, two.scores, check_exact=True)


def test_workers_use_one_blas_thread_and_keep_off_standard_output(monkeypatch, capfd):
    @attrs.frozen
    class Counting(Acting):
        def evaluate(self, choice, trial):
            from threadpoolctl import threadpool_info

            DEEDS["print"]()
            yield Score("loss", max(each["num_threads"] for each in threadpool_info()))

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    study = attrs.evolve(acting(Act(), time_limit=60), evaluators=Counting())
    assert set(lacunar.run_study(study, jobs=1).scores["value"]) == {1}
    assert capfd.readouterr().out == ""


def test_an_error_a_hang_and_a_crash_are_each_one_failure(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("import time; time.sleep(1.7)")
    monkeypatch.syspath_prepend(tmp_path)
    bad = [Act(does=deed, repeat=1) for deed in ("raise", "hang", "kill", "import")]
    results = lacunar.run_study(acting(Act(), *bad, time_limit=1), jobs=2)
    assert results.failures[["fits", "repeat", "fold"]].values.tolist() == [[1, 1, 0]] * 3
    reasons = ["ZeroDivisionError", "time limit of 1 s", "killed its worker (signal 9"]
    assert all(map(str.__contains__, results.failures["reason"], reasons))
    assert len(results.scores) == 5 * 4 - 3


def test_a_strategy_that_always_runs_out_of_time_is_given_up_until_it_has_more(tmp_path):
    log, store = tmp_path / "log", tmp_path / "store"
    slow = Act(pause=0.05, log=str(log))
    results = lacunar.run_study(acting(slow, repeats=4, time_limit=0.01), store=store, jobs=1)
    assert (results.failures["fits"].tolist(), len(lines(log))) == ([8], 3)
    assert lacunar.run_study(acting(slow, repeats=4), store=store, jobs=1).failures.empty


def test_what_cannot_reach_a_worker_is_refused():
    with pytest.raises(lacunar.PluginError, match="cannot be sent"):
        lacunar.run_study(acting(Act(log=threading.Lock())), jobs=2)


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_no_worker_and_resumes(stop, tmp_path):
    log, store = tmp_path / "log", tmp_path / "store"
    script = (
        "import lacunar, signal; from tests.studies.helpers import Act, acting\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"study = acting(Act(pause=0.03, log={str(log)!r}), repeats=15, time_limit=60)\n"
        f"lacunar.run_study(study, store={str(store)!r}, jobs=1)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, stderr=subprocess.PIPE) as run:
        wait_for(lambda: len(lines(log)) >= 12)
        worker = psutil.Process(int(lines(log)[0].split()[0]))
        run.send_signal(getattr(signal, stop))
        run.communicate()  # It ends only when the workers, which share the pipe, have gone.
    assert not psutil.pid_exists(worker.pid) or worker.status() == psutil.STATUS_ZOMBIE
    stored = len(read_results(store).scores)
    log.write_text("")
    study = acting(Act(pause=0.03, log=str(log)), repeats=15)
    resumed = lacunar.run_study(study, store=store, jobs=1)
    assert stored > 0 and len(lines(log)) == 30 - stored
    assert_same_scores(resumed, study)


def test_dask_gives_the_same_scores_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    log = tmp_path / "log"
    study = acting(Act(pause=0.02, log=str(log)), Act(level=1), repeats=20)
    cluster = distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
        silence_logs=50,
    )
    with cluster, ThreadPoolExecutor(1) as thread:
        running = thread.submit(lacunar.run_study, study, scheduler=cluster.scheduler_address)
        wait_for(lambda: len(lines(log)) >= 5 or running.done())
        assert not running.done(), running.result()
        dask_worker = psutil.Process(int(lines(log)[-1].split()[0])).ppid()
        assert dask_worker in [nanny.pid for nanny in cluster.workers.values()]
        os.kill(dask_worker, signal.SIGKILL)
        results = running.result(120)
    assert_same_scores(results, study)
