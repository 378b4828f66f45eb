"""Names for the array types in signatures, and the one way to work on an array in pieces."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

__all__ = ["Bools", "Floats", "Ints", "chunks"]

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def chunks(count: int, width: int, cells: int = 1 << 16, least: int = 1) -> Iterator[slice]:
    """Cut a run of rows into pieces of bounded size.

    Parameters
    ----------
    count : int
        How many rows there are.
    width : int
        How many cells each takes.
    cells : int
        The most cells in a piece. The default stays in the processor's cache.
    least : int
        The fewest rows in a piece, however wide they are.
    """
    step = max(least, cells // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
