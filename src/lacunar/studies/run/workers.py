"""Worker processes, watched one by one, so that a crash or a hang costs only the fit at fault."""

import contextlib
import logging
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import cloudpickle

from lacunar.errors import LacunarError, PluginError
from lacunar.registry.catalogue import registered
from lacunar.studies.plan.arms import Fit
from lacunar.studies.plan.planning import Plan
from lacunar.studies.run.scoring import Outcome

_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _LIBRARIES} | {"VECLIB_MAXIMUM_THREADS": "1"}
# Unlike `multiprocessing`, this does not run the user's script again.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.serving import serve; serve()"
# The time limit is for the fit itself, and its trial must be cut from the data first.
_GRACE_SECONDS = 0.5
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
        self._hung: set[int] = set()
        """Arms that hung in a warm-up, and so get no other."""

    def run(self, batch: Sequence[Fit]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        suspect = None
        while len(outcomes) < len(batch):
            worker = self._take()
            try:
                for outcome in worker.run(batch[len(outcomes) :], frozenset(self._hung)):
                    outcomes.append(outcome)
                self._idle.append(worker)
            except TimeoutError:
                self._discard(worker)
                self._hung.update([batch[len(outcomes)].arm] * worker.warming)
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
                worker.process.wait()
                worker.dismiss()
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
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,  # Ctrl-C is for the parent, and its children die with it.
        )
        self._work, self._said, self._ready, self.warming = work, said, False, False
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self, batch: Sequence[Fit], hung: frozenset[int]) -> Iterator[Outcome]:
        """Raises `TimeoutError` if the next fit hangs, and `EOFError` if the process ends."""
        if not self._ready:
            self._send(self._work.payload)
            if refusal := self._receive(math.inf):
                raise refusal
            self._ready = True
        self._send((batch, hung))
        for fit in batch:
            limit = self._work.limits[fit.arm] or math.inf
            outcome = self._receive(limit + _GRACE_SECONDS)
            yield outcome if outcome.seconds <= limit else self.too_slow(fit)

    def too_slow(self, fit: Fit) -> Outcome:
        limit = self._work.limits[fit.arm] or math.inf
        failure = f"It ran past the time limit of {limit:g} s."
        return Outcome(fit, limit, failure=failure, exceeded=limit, fatal=True)

    def killed_by(self, fit: Fit) -> Outcome:
        code = self.process.returncode or 0
        how = f"exit code {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"
        if not self._ready:
            raise LacunarError(f"A worker died twice as it started ({how}). Try fewer jobs.")
        return Outcome(fit, 0.0, failure=f"It killed its worker ({how}).", fatal=True)

    def dismiss(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError):
            self.process.stdin.close()

    def kill(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_POLL_SECONDS / 10)  # One that is ending keeps its own exit code.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self.process.kill()
            else:
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _send(self, message: object) -> None:
        assert self.process.stdin
        if self.process.stdin.closed:
            raise EOFError
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._messages.put(pickle.load(pipe))
        self._messages.put(EOFError)

    def _receive(self, seconds: float) -> Any:
        """The next answer. A number from the worker starts the clock again, with that much more."""
        deadline, self.warming = time.monotonic() + seconds, False
        while True:
            try:
                message = self._messages.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # A child of its own may hold the pipe open.
                message = EOFError if self.process.poll() is not None else ""
            if message is EOFError:
                raise EOFError
            if isinstance(message, float):
                deadline, self.warming = time.monotonic() + seconds + message, message > 0
            elif not isinstance(message, str):
                return message
            elif message:
                self._say_once(message)
            if time.monotonic() > deadline:
                raise TimeoutError

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            logging.getLogger("lacunar").info(message)
