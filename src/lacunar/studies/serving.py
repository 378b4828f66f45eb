"""The inside of a worker process. It imports little, so that it ignores Ctrl-C from the start."""

import logging
import os
import pickle
import signal
import threading
from multiprocessing.connection import Connection

from lacunar.errors import PluginError
from lacunar.studies.loading_time import LoadingTime

# Only a cluster's worker waits this long, and only when its client has gone.
_IDLE_SECONDS = 600


class _Channel(logging.Handler):
    """Sends outcomes, seconds of loading and log records to the parent, from any thread."""

    def __init__(self, connection: Connection, parent: int) -> None:
        super().__init__()
        self._connection, self._parent, self._sending = connection, parent, threading.Lock()

    def send(self, message: object) -> None:
        with self._sending:
            try:
                self._connection.send(message)
            except OSError:
                os._exit(1)

    def emit(self, record: logging.LogRecord) -> None:
        self.send(record.getMessage())

    def tick(self, loading: float) -> None:
        if os.getppid() != self._parent:
            os._exit(1)
        if loading:
            self.send(loading)


def serve(connection: Connection) -> None:
    """Take a plan's arms, then run each batch of fits that comes, until the parent hangs up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # Even compiled code that prints must not spoil results on standard output.
    channel = _Channel(connection, os.getppid())
    logger = logging.getLogger("lacunar")
    logger.addHandler(channel)
    logger.setLevel(logging.INFO)
    try:
        _run_batches(connection, channel)
    except (EOFError, ConnectionError):
        os._exit(0)  # Tearing the interpreter down would only keep the parent waiting.


def _run_batches(connection: Connection, channel: _Channel) -> None:
    payload, loading = connection.recv_bytes(), LoadingTime(channel.tick)
    from lacunar.registry import register
    from lacunar.studies.fitting import Fitter

    try:
        arms, registered = pickle.loads(payload)
        for cls in registered:
            register(pickle.loads(cls))
    except Exception as error:
        remedy = "Install the same packages wherever workers run, or use one job."
        channel.send(PluginError(f"A worker cannot load the study: {error!r}. {remedy}"))
        return
    del payload
    fitter = Fitter(arms, loading)
    channel.send(None)
    while connection.poll(_IDLE_SECONDS):
        for fit in connection.recv():
            channel.send(fitter.run(fit))
