"""The Dask back end. It needs the `dask` extra.

Each Dask thread watches a worker process of our own, as a local thread does. So a strategy that
hangs or crashes harms no part of the cluster, and scores are those of a local run.
"""

import contextlib
import functools
import logging
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from lacunar.errors import LacunarError, SettingsError
from lacunar.studies.plan.arms import Fit
from lacunar.studies.plan.digests import library_versions
from lacunar.studies.plan.planning import Plan
from lacunar.studies.run.backends import Backend
from lacunar.studies.run.scoring import Outcome
from lacunar.studies.run.workers import Stopped, Work, Workers

try:
    import distributed
except ImportError as error:
    raise SettingsError("A scheduler needs Dask: pip install 'lacunar[dask]'.") from error

_CONNECT_SECONDS = 10


class _Study(distributed.WorkerPlugin):
    """Gives the study to every Dask worker, including those that join or restart later."""

    def __init__(self, work: Work) -> None:
        self.work, self.versions = work, library_versions()

    def setup(self, worker: Any) -> None:
        self.workers = Workers(self.work)

    def teardown(self, worker: Any) -> None:
        self.workers.close()

    def run(self, batch: Sequence[Fit]) -> list[Outcome]:
        for name, version in library_versions().items():
            if name != "python" and version != self.versions[name]:
                raise SettingsError(
                    f"A Dask worker has {name} {version}, and this machine {self.versions[name]}, "
                    "so their scores could differ. Install the same version on both."
                )
        try:
            return self.workers.run(batch)
        except Stopped:  # This Dask worker is being retired.
            raise distributed.Reschedule from None


def _run_batch(name: str, batch: Sequence[Fit]) -> list[Outcome]:
    study: Any = distributed.get_worker().plugins[name]
    return list(study.run(batch))


@contextlib.contextmanager
def on_cluster(plan: Plan, address: str) -> Iterator[Backend]:
    name, study = f"lacunar-{uuid.uuid4().hex}", _Study(Work.of(plan))
    with _connect(address) as client:
        executor = client.get_executor(pure=False)
        try:
            client.register_plugin(study, name=name)
            if not client.nthreads():
                logging.getLogger("lacunar").info("Waiting for a worker to join %s.", address)
            # The batch is bound first, or Dask would search its tuples for tasks.
            yield Backend(
                lambda batch: executor.submit(functools.partial(_run_batch, name, batch)),
                lambda: max(1, sum(client.nthreads().values())),
            )
        except (distributed.KilledWorker, CancelledError, OSError, ImportError) as error:
            raise LacunarError(
                f"The cluster at {address} failed: {error!r}. Check that it is up and that "
                "Lacunar is installed on all of it, then run the study again."
            ) from error
        finally:
            with contextlib.suppress(Exception):  # The cluster may be what failed.
                executor.shutdown(wait=False)
                client.unregister_worker_plugin(name)


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise SettingsError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. Check the address."
        ) from error
