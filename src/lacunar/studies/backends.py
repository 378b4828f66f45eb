"""Where batches of fits run. Each place gives futures, and holds BLAS to one thread."""

import contextlib
import importlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from lacunar.studies.fitting import Fit, Fitter, Outcome
from lacunar.studies.loading_time import LoadingTime
from lacunar.studies.planning import Plan


class Backend(NamedTuple):
    submit: Callable[[Sequence[Fit]], Future[list[Outcome]]]
    slots: Callable[[], int]
    """How many batches it can run at once. A cluster's number changes."""


@contextlib.contextmanager
def in_this_process(plan: Plan) -> Iterator[Backend]:
    from threadpoolctl import threadpool_limits

    # Threads change the order of sums, and only a library that is loaded can be limited.
    importlib.import_module("scipy.linalg")
    loading = LoadingTime()
    fitter = Fitter(plan.arms, loading)

    def submit(batch: Sequence[Fit]) -> Future[list[Outcome]]:
        future: Future[list[Outcome]] = Future()
        future.set_result([fitter.run(fit) for fit in batch])
        return future

    try:
        with threadpool_limits(1):
            yield Backend(submit, lambda: 1)
    finally:
        loading.stop()


@contextlib.contextmanager
def on_this_machine(plan: Plan, jobs: int | None) -> Iterator[Backend]:
    from loky import cpu_count

    from lacunar.studies.workers import Work, Workers

    slots, workers = jobs or cpu_count(), Workers(Work.of(plan))
    with ThreadPoolExecutor(slots) as watchers, contextlib.closing(workers):
        yield Backend(lambda batch: watchers.submit(workers.run, batch), lambda: slots)
