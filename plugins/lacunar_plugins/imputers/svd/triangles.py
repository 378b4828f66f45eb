"""Symmetric matrices kept as lower triangles, row after row, with one matrix a column."""

import functools

import attrs
import numpy as np

from lacunar.arrays import Ints


@attrs.frozen(eq=False)
class Triangle:
    rows: Ints
    columns: Ints
    diagonal: Ints
    square: Ints
    """The place of each entry of the full matrix."""


@functools.lru_cache(maxsize=128)
def triangle(size: int) -> Triangle:
    rows, columns = np.tril_indices(size)
    square = np.empty((size, size), dtype=np.int64)
    square[rows, columns] = square[columns, rows] = np.arange(len(rows))
    return Triangle(rows, columns, square.diagonal().copy(), square)
