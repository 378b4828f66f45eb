"""Where batches of fits run. Each place gives futures, and holds BLAS to one thread."""

import contextlib
import importlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from lacunar.cores import n_workers
from lacunar.studies.plan.arms import Fit
from lacunar.studies.plan.planning import Plan
from lacunar.studies.run.scoring import Fitter, Outcome


class Backend(NamedTuple):
    submit: Callable[[Sequence[Fit]], Future[list[Outcome]]]
    slots: Callable[[], int]
    """How many batches it can run at once. A cluster's number changes."""


@contextlib.contextmanager
def in_this_process(plan: Plan) -> Iterator[Backend]:
    from threadpoolctl import threadpool_limits

    # Threads change the order of sums, and only a library that is loaded can be limited.
    importlib.import_module("scipy.linalg")
    fitter = Fitter(plan.arms)

    def submit(batch: Sequence[Fit]) -> Future[list[Outcome]]:
        for fit in filter(fitter.is_cold, batch):
            fitter.warm_up(fit)
        future: Future[list[Outcome]] = Future()
        future.set_result([fitter.run(fit) for fit in batch])
        return future

    with threadpool_limits(1):
        yield Backend(submit, lambda: 1)


@contextlib.contextmanager
def on_this_machine(plan: Plan, jobs: int | None) -> Iterator[Backend]:
    from lacunar.studies.run.workers import Work, Workers

    slots, workers = n_workers(jobs or -1), Workers(Work.of(plan))
    with ThreadPoolExecutor(slots) as watchers, contextlib.closing(workers):
        yield Backend(lambda batch: watchers.submit(workers.run, batch), lambda: slots)
