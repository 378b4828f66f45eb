"""Doing whatever of a plan is not yet in the store."""

import functools
import itertools
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import attrs
import numpy as np
from tqdm import tqdm

from lacunar.arrays import Bools
from lacunar.errors import SettingsError
from lacunar.strategies import Note
from lacunar.studies.plan.arms import Fit
from lacunar.studies.plan.contents import Contents
from lacunar.studies.plan.planning import Plan
from lacunar.studies.run import backends
from lacunar.studies.run.backends import Backend
from lacunar.studies.run.scoring import Outcome
from lacunar.studies.run.store import Store

_BATCH_SECONDS = 0.2
_OVERHEAD_SECONDS = 0.0005
_SECONDS_WORTH_A_WORKER = 0.5
_CHANCES = 3
_ABANDONED = Note(f"After {_CHANCES} fits in a row hung or crashed, the rest were not run.", True)


def run_missing_fits(
    plan: Plan,
    store: Store,
    narrow: Callable[[Contents, Store], Contents],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    retry: bool = False,
    isolate: bool = False,
) -> Contents:
    """Run the first round of any search, let `narrow` choose who goes on, and run the rest.

    One job runs in this process, unless there is a time limit or `isolate` is set.
    """
    if jobs is not None and (not isinstance(jobs, int | np.integer) or jobs == 0 or jobs < -1):
        raise SettingsError(f"jobs must be 1 or more, or None for every core, not {jobs!r}.")
    with ExitStack() as stack:
        how = plan, None if jobs == -1 else jobs, scheduler, isolate
        backend = functools.cache(lambda: stack.enter_context(_backend(*how)))
        if any(setting.searched for setting in plan.layout.settings):
            _run_round(plan.first_round, plan.layout, store, retry, backend)
            plan = attrs.evolve(plan, layout=narrow(plan.layout, store))
        _run_round(plan, plan.layout, store, retry, backend)
    return plan.layout


def _run_round(
    plan: Plan, layout: Contents, store: Store, retry: bool, backend: Callable[[], Backend]
) -> None:
    missing = missing_fits(plan, store, retry)
    total = sum(int(each.sum()) for each in missing)
    earlier = (
        plan.first_round.shapes
        if any(e.dropped for s in layout.settings for e in s.entries)
        else ()
    )
    if (stored := sum(each.size for each in missing) - total) > sum(map(math.prod, earlier)):
        logging.getLogger("lacunar").info(f"{stored:,} fits are stored already; {total:,} to run.")
    running = backend() if total else None
    store.begin(layout)
    if running:
        with tqdm(total=total, unit="fit", disable=None, leave=False, smoothing=0.05) as progress:
            _Run(plan, store, missing, running, progress).finish()


def missing_fits(plan: Plan, store: Store, retry: bool = False) -> list[Bools]:
    """For each arm, by repeat and fold. A fit that ran out of time is redone if it has more."""
    missing = [np.ones(shape, dtype=bool) for shape in plan.shapes]
    for key, limit, flags in zip(plan.keys, plan.limits, missing, strict=True):
        for repeat, fold, _, failure, exceeded in store.fits(key, len(flags)):
            flags[repeat, fold] = failure is not None and (retry or exceeded < (limit or math.inf))
    return missing


def _backend(
    plan: Plan, jobs: int | None, scheduler: str | None, isolate: bool
) -> AbstractContextManager[Backend]:
    if scheduler is not None:
        from lacunar.studies.run.cluster import on_cluster

        return on_cluster(plan, scheduler)
    if jobs == 1 and not isolate and not any(plan.limits):
        return backends.in_this_process(plan)
    return backends.on_this_machine(plan, jobs)


class _Run:
    def __init__(
        self, plan: Plan, store: Store, missing: list[Bools], backend: Backend, progress: Any
    ) -> None:
        self.plan, self.store, self.backend, self.progress = plan, store, backend, progress
        self.missing = missing
        self.latest: dict[int, Outcome] = {}

    def finish(self) -> None:
        self._try_each_arm()
        seconds = sum(self.missing[arm].sum() * self._cost(arm) for arm in self.latest)
        fits = (fit for fit in self.plan.fits() if self.missing[fit.arm][fit.repeat, fit.fold])
        self._drain(self._batches(fits), max(2, seconds / _SECONDS_WORTH_A_WORKER))

    def _try_each_arm(self) -> None:
        """Run one fit of each arm, which fills the compile cache and shows what a fit costs.

        An arm that only ever hangs or crashes is given up, since each such fit costs a worker.
        """
        arms = _from_both_ends(range(len(self.missing)))
        for _ in range(_CHANCES):
            arms = [arm for arm in arms if self.missing[arm].any()]
            self._drain([next(self._left(arm))] for arm in arms)
            arms = [arm for arm in arms if self.latest[arm].fatal]
        for arm in arms:
            fits = self.store.fits(self.plan.keys[arm], len(self.missing[arm]))
            if all(failure for _, _, _, failure, _ in fits):
                last = self.latest[arm]._replace(notes=(_ABANDONED,))
                self._record([last._replace(fit=fit) for fit in self._left(arm)])

    def _left(self, arm: int) -> Iterator[Fit]:
        return (Fit(arm, int(repeat), int(fold)) for repeat, fold in np.argwhere(self.missing[arm]))

    def _cost(self, arm: int) -> float:
        return self.latest[arm].seconds + _OVERHEAD_SECONDS

    def _batches(self, fits: Iterable[Fit]) -> Iterator[list[Fit]]:
        batch, seconds = [], 0.0
        for fit in fits:
            batch.append(fit)
            if (seconds := seconds + self._cost(fit.arm)) >= _BATCH_SECONDS:
                yield batch
                batch, seconds = [], 0.0
        if batch:
            yield batch

    def _drain(self, batches: Iterable[list[Fit]], most: float = math.inf) -> None:
        """Keep a batch waiting behind each one that runs, and no more, so memory stays flat."""
        running: set[Future[list[Outcome]]] = set()
        for batch in batches:
            running.add(self.backend.submit(batch))
            full = len(running) >= min(most, 2 * self.backend.slots())
            running = self._collect(running, None if full else 0)
        while running:
            running = self._collect(running, None)

    def _collect(self, running: set[Any], timeout: float | None) -> set[Any]:
        finished, running = wait(running, timeout, FIRST_COMPLETED)
        for future in finished:
            self._record(future.result())
        return running

    def _record(self, outcomes: list[Outcome]) -> None:
        self.store.add(outcomes, self.plan.keys)
        for outcome in outcomes:
            arm, repeat, fold = outcome.fit
            self.missing[arm][repeat, fold] = False
            self.latest[arm] = outcome._replace(scores=())
        self.progress.update(len(outcomes))


def _from_both_ends(arms: Sequence[int]) -> list[int]:
    """Neighbours tend to share kernels, so this lets two workers compile different ones."""
    return list(dict.fromkeys(itertools.chain(*zip(arms, reversed(arms), strict=True))))
