"""Time spent importing and compiling, which is no part of a fit's own time."""

import sys
import threading
import time
from collections.abc import Callable
from types import FrameType

_TICK = 0.02


class LoadingTime:
    """Samples the stack of the thread that made it, since imports announce themselves nowhere.

    `on_tick` gets the seconds of loading since the last tick, which are mostly zero.
    """

    def __init__(self, on_tick: Callable[[float], None] | None = None) -> None:
        self.seconds = 0.0
        self._watched, self._on_tick = threading.get_ident(), on_tick
        self._stopped = threading.Event()
        threading.Thread(target=self._sample, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _sample(self) -> None:
        last = time.perf_counter()
        while not self._stopped.wait(_TICK):
            now = time.perf_counter()
            loading = (now - last) * _is_loading(sys._current_frames().get(self._watched))
            self.seconds, last = self.seconds + loading, now
            if self._on_tick:
                self._on_tick(loading)


def _is_loading(frame: FrameType | None) -> bool:
    while frame:
        in_numba = str(frame.f_globals.get("__name__")).startswith("numba.core.")
        if in_numba or frame.f_code.co_name == "_find_and_load":
            return True
        frame = frame.f_back
    return False
