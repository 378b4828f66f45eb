"""Many small ridge regressions, solved side by side."""

import numpy as np

from lacunar.arrays import Floats
from lacunar.compiling import summing_kernel

_LANES = 64


def solve(systems: Floats, size: int) -> None:
    """Turn each system `[[A, b], [b', .]]` into the second moments of `(x, 1)`, in place.

    `x` has `size` entries, and is normal with precision `A` and mean `inv(A) @ b`. Each column
    of `systems` is one system's lower triangle, row after row.
    """
    lanes = min(_LANES, systems.shape[1])
    _solve(systems, np.empty((len(systems), lanes)), np.empty((2, size + 1, lanes)))


@summing_kernel
def _solve(systems: Floats, work: Floats, pivots: Floats) -> None:
    """The sweep operator. One system is too small for vector instructions, so each has a lane."""
    column, scaled = pivots[0], pivots[1]
    size = len(column) - 1
    last = len(work) - size - 1
    for first in range(0, systems.shape[1], work.shape[1]):
        lanes = min(work.shape[1], systems.shape[1] - first)
        for t in range(len(work)):
            source = systems[t, first:]
            for b in range(lanes):
                work[t, b] = source[b]
        for k in range(size):
            for i in range(size + 1):
                t = i * (i + 1) // 2 + k if i > k else k * (k + 1) // 2 + i
                for b in range(lanes):
                    column[i, b], work[t, b] = work[t, b], 0.0
            for b in range(lanes):
                scaled[k, b], column[k, b] = -1.0 / column[k, b], -1.0
            for i in range(size + 1):
                if i != k:
                    for b in range(lanes):
                        scaled[i, b] = -column[i, b] * scaled[k, b]
            for i in range(size + 1):
                for j in range(i + 1):
                    t = i * (i + 1) // 2 + j
                    for b in range(lanes):
                        work[t, b] -= column[i, b] * scaled[j, b]
        for i in range(size):
            for j in range(i + 1):
                t = i * (i + 1) // 2 + j
                result = systems[t, first:]
                for b in range(lanes):
                    result[b] = work[last + i, b] * work[last + j, b] - work[t, b]
            result = systems[last + i, first:]
            for b in range(lanes):
                result[b] = work[last + i, b]
        for b in range(lanes):
            systems[last + size, first + b] = 1.0
