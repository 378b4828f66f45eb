"""Columns as the standardised numbers and indicators that models are fitted to."""

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats, Ints
from lacunar.storage import storable
from lacunar.tables import Table

Singles = NDArray[np.float32]

NUMBER = -1
"""The `level` of a term that is the column's own value."""
MAX_INDICATED = 64
_MAX_INDICATED_IF_ORDERED = 12
_CELLS_AT_ONCE = 1 << 21


@storable("equations-scaling")
@attrs.frozen(eq=False)
class Scaling:
    """Each column's median, standard deviation and observed range. Codes count as numbers."""

    centre: Floats
    scale: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, table: Table) -> "Scaling":
        summaries = [_summary(np.sort(table.observed(j))) for j in range(table.n_columns)]
        return cls(*np.array(summaries).T.copy())

    def standardise(self, cells: Floats, columns: Ints) -> Floats:
        return (cells - self.centre[columns, None]) / self.scale[columns, None]


def _summary(ordered: Floats) -> tuple[float, float, float, float]:
    centre, low, high = ordered[len(ordered) // 2], ordered[0], ordered[-1]
    unit = max(-low, high)  # Squares of the raw values could overflow or vanish.
    scale = unit * (ordered / unit - centre / unit).std()
    return centre, max(scale, np.finfo(float).tiny), low, high


@storable("equations-terms")
@attrs.frozen(eq=False)
class Terms:
    """A list of terms. Each is a column's value, or the indicator of one of its levels."""

    columns: Ints
    levels: Ints

    def __len__(self) -> int:
        return len(self.columns)

    def gather(self, values: Floats, rows: Ints, scaling: Scaling) -> Singles:
        """A row of ones, then a row for each term, by the given rows. Holes stay holes."""
        from lacunar_plugins.imputers.equations.kernels import gather

        x = np.empty((1 + len(self), len(rows)), dtype=np.float32)
        unsigned = rows.view(np.uint64)
        gather(values, unsigned, self.columns, self.levels, scaling.centre, scaling.scale, x)
        return x


@attrs.frozen(eq=False)
class Coding:
    """The terms that stand for each column of a table."""

    levels: list[Ints]
    widths: Ints
    crowded: frozenset[int]
    """The columns with too many levels to give each an indicator. The commonest have one."""

    @classmethod
    def of(cls, table: Table, max_levels: int = MAX_INDICATED) -> "Coding":
        levels, crowded = [], set()
        for j, column in enumerate(table.columns):
            many = len(column.levels) > min(max_levels, _MAX_INDICATED_IF_ORDERED)
            if len(column.levels) <= 2 or (column.kind == "ordered" and many):
                levels.append(np.array([1 if len(column.levels) == 2 else NUMBER]))
                continue
            counts = np.bincount(table.observed(j).astype(np.int64), minlength=len(column.levels))
            commonest = np.argsort(-counts, kind="stable")
            if len(commonest) > max_levels:
                crowded.add(j)
            levels.append(commonest[:max_levels] if j in crowded else commonest[1:])
        return cls(levels, np.array([len(each) for each in levels]), frozenset(crowded))

    def terms(self, columns: Ints) -> Terms:
        levels = [self.levels[j] for j in columns.tolist()]
        return Terms(
            np.repeat(columns, self.widths[columns]), np.concatenate([columns[:0], *levels])
        )


def crowding(n_terms: int, n_rows: float) -> float:
    """How far to trust a prior fitted to the data: fully below four rows a term, and hardly at
    all where rows abound, since shrinkage would then only bias the analysis.
    """
    return min(1.0, (4 * n_terms / max(n_rows, 1)) ** 2)


def in_chunks(rows: Ints, width: int) -> list[Ints]:
    """Runs of rows that take little memory at `width` cells each."""
    size = max(1, _CELLS_AT_ONCE // max(width, 1))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def at_most(limit: int, rows: Ints, rng: np.random.Generator) -> Ints:
    """The rows, or a random `limit` of them, in order."""
    if len(rows) <= limit:
        return rows
    return rows[np.sort(rng.choice(len(rows), limit, replace=False, shuffle=False))]
