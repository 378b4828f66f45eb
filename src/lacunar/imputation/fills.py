"""The fills of m imputations, in memory that does not grow with m."""

import os
import tempfile
import threading
import weakref
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from lacunar.arrays import Floats

_ALWAYS_IN_MEMORY = 64 * 2**20


class Fills(Sequence[Floats]):
    """A list of equally long vectors. Those past the budget wait in a nameless private file."""

    def __init__(self, budget: int) -> None:
        self._budget = max(budget, _ALWAYS_IN_MEMORY)
        self._held: list[Floats] = []
        self._n_spilled = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def append(self, fills: Floats) -> None:
        if not self._held or (len(self) + 1) * fills.nbytes <= self._budget:
            self._held.append(fills)
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.seek(0, os.SEEK_END)
        self._file.write(fills.data)
        self._n_spilled += 1

    def __len__(self) -> int:
        return len(self._held) + self._n_spilled

    def __getitem__(self, index: Any) -> Any:
        position = range(len(self))[index]
        if self._file is None or position < len(self._held):
            return self._held[position]
        size = self._held[0].nbytes
        with self._lock:
            self._file.seek((position - len(self._held)) * size)
            return np.frombuffer(self._file.read(size))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)
