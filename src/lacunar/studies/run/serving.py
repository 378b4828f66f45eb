"""The inside of a worker process. It imports little before it can take its orders."""

import logging
import os
import pickle
import threading
import time
from typing import IO

from lacunar.errors import PluginError

WARM_UP_SECONDS = 20.0
"""Added to the time limit during a warm-up, and again as each kernel starts to compile."""
# Only a cluster's worker waits this long, and only when its client has gone.
_IDLE_SECONDS = 600
_WATCH_SECONDS = 0.1


class _Channel(logging.Handler):
    """Sends outcomes, more time for a fit, and log records to the parent, from any thread."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__()
        self._pipe, self._sending = pipe, threading.Lock()
        self.idle_since: float | None = None

    def send(self, message: object) -> None:
        with self._sending:
            try:
                pickle.dump(message, self._pipe)
                self._pipe.flush()
            except OSError:
                os._exit(1)

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "lacunar.compiling":
            self.send(WARM_UP_SECONDS)
        elif record.levelno >= logging.INFO:
            self.send(record.getMessage())

    def watch(self, parent: int) -> None:
        """End the process once its parent has gone, or has long had nothing for it."""
        while os.getppid() == parent:
            if (since := self.idle_since) and time.monotonic() - since > _IDLE_SECONDS:
                break
            time.sleep(_WATCH_SECONDS)
        os._exit(1)


def serve() -> None:
    """Take a plan's arms, then run each batch of fits that comes, until the parent hangs up."""
    orders, channel = os.fdopen(os.dup(0), "rb"), _Channel(os.fdopen(os.dup(1), "wb"))
    # A plugin that reads or prints, even in compiled code, must not touch the two pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=channel.watch, args=(os.getppid(),), daemon=True).start()
    logger = logging.getLogger("lacunar")
    logger.addHandler(channel)
    logger.setLevel(logging.DEBUG)
    try:
        _run_batches(orders, channel)
    except EOFError:
        os._exit(0)  # Tearing the interpreter down would only keep the parent waiting.


def _run_batches(orders: IO[bytes], channel: _Channel) -> None:
    payload = pickle.load(orders)
    from lacunar.registry import register
    from lacunar.studies.run.scoring import Fitter

    try:
        arms, registered = pickle.loads(payload)
        for cls in registered:
            register(pickle.loads(cls))
    except Exception as error:
        remedy = "Install the same packages wherever workers run, or use one job."
        channel.send(PluginError(f"A worker cannot load the study: {error!r}. {remedy}"))
        return
    del payload
    fitter = Fitter(arms)
    channel.send(None)
    while True:
        channel.idle_since = time.monotonic()
        batch, hung = pickle.load(orders)
        channel.idle_since = None
        for fit in batch:
            if fit.arm not in hung and fitter.is_cold(fit):
                channel.send(WARM_UP_SECONDS)
                fitter.warm_up(fit)
                channel.send(0.0)
            channel.send(fitter.run(fit))
