"""Worker processes, watched one by one, so that a crash or a hang costs only the fit at fault."""

import contextlib
import logging
import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import cloudpickle
from loky.backend import get_context
from loky.backend.utils import kill_process_tree

from lacunar.errors import LacunarError, PluginError
from lacunar.registry import registered
from lacunar.studies.fitting import Fit, Outcome
from lacunar.studies.planning import Plan
from lacunar.studies.serving import serve

_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _LIBRARIES} | {"VECLIB_MAXIMUM_THREADS": "1"}
# A worker that is loading a library can be this late in saying so.
_GRACE_SECONDS = 0.5
_MOST_LOADING_SECONDS = 600
_POLL_SECONDS = 0.1


class Stopped(Exception):
    """The workers were closed with part of a batch still to run."""


@attrs.frozen
class Work:
    """What every worker needs."""

    payload: bytes
    limits: tuple[float | None, ...]

    @classmethod
    def of(cls, plan: Plan) -> "Work":
        classes = []
        for each in registered():
            with contextlib.suppress(Exception):  # If the study uses it, the arms will fail too.
                classes.append(cloudpickle.dumps(each))
        try:
            return cls(cloudpickle.dumps((plan.arms, classes)), plan.limits)
        except Exception as error:
            raise PluginError(
                f"The study cannot be sent to a worker: {error}. Keep locks, connections and open "
                "files out of strategies, or use one job and no time limit."
            ) from error


class Workers:
    """Runs each batch in an idle worker, or else in a new one. Threads may share it."""

    def __init__(self, work: Work) -> None:
        self._work, self._lock, self._closed = work, threading.Lock(), False
        self._idle: list[_Worker] = []
        self._started: set[_Worker] = set()
        self._said: set[str] = set()

    def run(self, batch: Sequence[Fit]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        suspect = None
        while len(outcomes) < len(batch):
            worker = self._take()
            try:
                for outcome in worker.run(batch[len(outcomes) :]):
                    outcomes.append(outcome)
                self._idle.append(worker)
            except TimeoutError:
                self._discard(worker)
                outcomes.append(worker.too_slow(batch[len(outcomes)]))
            except (EOFError, OSError):
                self._discard(worker)
                # The first death may have come from outside, so the fit gets a fresh worker.
                if suspect == (fit := batch[len(outcomes)]):
                    outcomes.append(worker.killed_by(fit))
                suspect = fit
        return outcomes

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._started:
                worker.dismiss() if worker in self._idle else worker.kill()
            for worker in self._started:
                worker.process.join()
            self._started.clear()

    def _take(self) -> "_Worker":
        with self._lock:
            if self._closed:
                raise Stopped
            if self._idle:
                return self._idle.pop()
            self._started.add(worker := _Worker(self._work, self._said))
            return worker

    def _discard(self, worker: "_Worker") -> None:
        with self._lock:
            worker.kill()
            worker.dismiss()
            self._started.discard(worker)


class _Worker:
    def __init__(self, work: Work, said: set[str]) -> None:
        context = get_context("loky")  # Unlike `spawn`, it does not run the user's script again.
        self._connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs,), env=_ONE_THREAD)
        self.process.start()
        theirs.close()
        self._work, self._said, self._ready = work, said, False

    def run(self, batch: Sequence[Fit]) -> Iterator[Outcome]:
        """Raises `TimeoutError` if the next fit hangs, and `EOFError` if the process ends."""
        if not self._ready:
            self._connection.send_bytes(self._work.payload)
            if refusal := self._receive(math.inf):
                raise refusal
            self._ready = True
        self._connection.send(batch)
        for fit in batch:
            limit = self._work.limits[fit.arm] or math.inf
            outcome = self._receive(limit + _GRACE_SECONDS)
            yield outcome if outcome.seconds <= limit else self.too_slow(fit)

    def too_slow(self, fit: Fit) -> Outcome:
        limit = self._work.limits[fit.arm] or math.inf
        failure = f"It ran past the time limit of {limit:g} s."
        return Outcome(fit, limit, failure=failure, exceeded=limit, fatal=True)

    def killed_by(self, fit: Fit) -> Outcome:
        code = self.process.exitcode or 0
        how = f"exit code {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"
        if not self._ready:
            raise LacunarError(f"A worker died twice as it started ({how}). Try fewer jobs.")
        return Outcome(fit, 0.0, failure=f"It killed its worker ({how}).", fatal=True)

    def dismiss(self) -> None:
        self._connection.close()

    def kill(self) -> None:
        self.process.join(_POLL_SECONDS / 10)
        if self.process.is_alive():
            kill_process_tree(self.process)

    def _receive(self, seconds: float) -> Any:
        """The next answer. Time that the worker spends importing and compiling is added."""
        deadline, loading = time.monotonic() + seconds, 0.0
        while True:
            if self._connection.poll(_POLL_SECONDS):
                message = self._connection.recv()
                if isinstance(message, float):
                    loading += message
                elif isinstance(message, str):
                    self._say_once(message)
                else:
                    return message
            elif not self.process.is_alive():  # A child of its own may hold the pipe open.
                raise EOFError
            if time.monotonic() > deadline + min(loading, _MOST_LOADING_SECONDS):
                raise TimeoutError

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            logging.getLogger("lacunar").info(message)
