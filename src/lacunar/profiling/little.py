"""Little's test that holes are missing completely at random.

It asks whether the patterns of holes share one mean, measured by the normal maximum-likelihood
estimate from EM. Little (1988), Journal of the American Statistical Association 83, 1198-1202.
"""

from typing import Any

import attrs
import numpy as np
from scipy.special import chdtrc

from lacunar.arrays import Bools, Floats, Ints
from lacunar.em import run_em
from lacunar.profiling.patterns import Patterns
from lacunar.tables.table import Table

MAX_COLUMNS = 200
# Work is counted, in rough microseconds, and never timed, so that results repeat.
_WORK_A_STEP, _WORK_IN_ALL = 60_000, 4_000_000
_MAX_STEPS = 500
_TOLERANCE, _ROUGH = 1e-7, 1e-3
_RIDGE = 1e-9  # Lets collinear columns through.


@attrs.frozen
class LittleTest:
    statistic: float
    df: int
    p_value: float
    columns: tuple[str, ...]
    n_rows: int
    n_patterns: int
    all_patterns: bool
    """False where there were too many, so that the commonest were tested."""
    converged: bool


def little_test(table: Table) -> LittleTest | None:
    """The test on the numeric, ordered and two-level columns, or `None` if it has no freedom.

    Under the hypothesis the values are independent of the holes, so the test stays valid on
    columns and patterns that are chosen by their holes alone.
    """
    usable = _usable(table)
    width = min(len(usable), MAX_COLUMNS, table.n_rows // 2)
    while width >= 2:
        chosen = table.select(np.sort(usable[:width]))
        patterns = Patterns.of(chosen.holes)
        work = np.cumsum(_work(chosen.holes[patterns.examples].sum(axis=1), patterns.counts, width))
        n_kept = max(int(np.searchsorted(work, _WORK_A_STEP)), 1)
        if patterns.counts[:n_kept].sum() >= min(table.n_rows, 10 * width):
            n_steps = min(_MAX_STEPS, int(_WORK_IN_ALL / work[n_kept - 1]))
            return _test(chosen, patterns, n_kept, n_steps)
        width //= 2
    return None


def _usable(table: Table) -> Ints:
    """The columns that have a mean and vary, those with most holes first."""
    has_mean = np.array([c.kind != "unordered" or len(c.levels) == 2 for c in table.columns])
    varies = np.fmin.reduce(table.values) < np.fmax.reduce(table.values)
    order = np.argsort(-table.holes.sum(axis=0), kind="stable")
    return np.extract((has_mean & varies)[order], order)


def _work(n_holes: Ints, counts: Ints, width: int) -> Floats:
    n_rows = np.where(_is_large(counts, width), width + 1, counts)
    a_row = 0.006 * n_holes**2 + 0.01 * width + 0.0002 * width**2
    work: Floats = 0.5 + 0.04 * n_holes**2 + 0.0001 * n_holes**3 + n_rows * a_row
    return work


def _is_large(counts: Ints, width: int) -> Bools:
    return counts > 3 * (width + 1)


def _test(table: Table, patterns: Patterns, n_kept: int, n_steps: int) -> LittleTest | None:
    holes = table.holes[patterns.examples[:n_kept]]
    kept = np.flatnonzero(~holes.all(axis=1))
    holes, counts = holes[kept], patterns.counts[kept]
    df = int((~holes).sum() - (~holes).any(axis=0).sum())
    if not df:
        return None
    rows, of_row = _condensed(_rows_by_pattern(table, patterns, kept), counts)
    completion = _Completion(rows, of_row, holes, counts)
    found = run_em(completion.step, np.eye(table.n_columns + 1), np.ravel, _TOLERANCE, n_steps)
    statistic = completion.distance(found.model)
    facts = (int(counts.sum()), len(kept), n_kept == len(patterns.counts), found.change < _ROUGH)
    return LittleTest(statistic, df, float(chdtrc(df, statistic)), table.names, *facts)


def _rows_by_pattern(table: Table, patterns: Patterns, kept: Ints) -> Floats:
    """The kept patterns' rows in turn: a leading 1, then standardised values with 0 in holes."""
    chosen = np.flatnonzero(np.isin(patterns.of_row, kept))
    chosen = chosen[np.argsort(patterns.of_row[chosen].astype(np.uint32), kind="stable")]
    columns = np.ones((table.n_columns + 1, len(chosen)))
    for values, column in zip(table.values.T, columns[1:], strict=True):
        values.take(chosen, out=column, mode="clip")
        holes = np.isnan(column)
        n_observed = max(len(column) - np.count_nonzero(holes), 1)
        column[holes] = 0
        column /= max(column.max(), -column.min()) or 1  # Squares must not overflow.
        column -= column.sum() / n_observed
        column *= ~holes
        column /= np.sqrt(column @ column / n_observed) or 1
    return columns.T


def _condensed(rows: Floats, counts: Ints) -> tuple[Floats, Ints]:
    """Swap each large pattern's rows for a few with the same cross-products, all that EM uses."""
    size, ends = rows.shape[1], np.cumsum(counts)
    n_large = np.count_nonzero(_is_large(counts, size - 1))  # They come first.
    *large, others = np.split(rows, ends[:n_large])
    products = np.reshape([block.T @ block for block in large], (-1, size, size))
    squares, axes = np.linalg.eigh(products)
    roots = (axes * np.sqrt(squares.clip(0))[:, None, :]).mT
    lengths = np.concatenate([np.full(n_large, size), counts[n_large:]])
    return np.vstack([*roots, others]), np.repeat(np.arange(len(counts)), lengths)


class _Completion:
    """EM on the second moments of (1, x), whose inverse gives every regression of holes.

    Patterns with equally many holes are solved in one batch. The imputers have a compiled step
    for rows with many patterns, but a profile must not wait for a compiler.
    """

    def __init__(self, rows: Floats, of_row: Ints, holes: Bools, counts: Ints) -> None:
        self._rows, self._of_row, self._counts = np.ascontiguousarray(rows), of_row, counts
        self._batches = []
        n_holes, size = holes.sum(axis=1), rows.shape[1]
        for k in np.unique(n_holes[n_holes > 0]):
            members = np.flatnonzero(n_holes == k)
            columns = 1 + np.nonzero(holes[members])[1].reshape(-1, k)
            blocks = columns[:, :, None] * size + columns[:, None, :]
            own_rows = np.flatnonzero(n_holes[of_row] == k)
            member = np.searchsorted(members, of_row[own_rows])
            cells = own_rows[:, None] * size + columns[member]
            self._batches.append((blocks, counts[members, None, None], member, cells))

    def step(self, moments: Floats) -> Floats:
        completed, spread = self._completed(np.linalg.inv(moments))
        updated: Floats = (completed.T @ completed + spread) / self._counts.sum()
        return (updated + updated.T) / 2 + _RIDGE * np.eye(len(moments))

    def distance(self, moments: Floats) -> float:
        """The patterns' squared distances from the common mean, weighted by their sizes.

        A mean that is completed by regression lies as far off as its observed part does.
        """
        precision = np.linalg.inv(moments)
        completed, _ = self._completed(precision)
        starts = np.searchsorted(self._of_row, np.arange(len(self._counts)))
        means = np.add.reduceat(completed * completed[:, :1], starts) / self._counts[:, None]
        offsets = means - moments[0] / moments[0, 0]
        return max(float(self._counts @ ((offsets @ precision) * offsets).sum(axis=1)), 0.0)

    def _completed(self, precision: Any) -> tuple[Floats, Floats]:
        """The rows with their holes' expected values, and the holes' summed covariance."""
        completed, pulls = self._rows.copy(), self._rows @ precision
        spread = np.zeros(precision.size)
        for blocks, counts, member, cells in self._batches:
            covariances = np.linalg.inv(precision.take(blocks))
            completed.put(cells, -np.einsum("rij,rj->ri", covariances[member], pulls.take(cells)))
            spread += np.bincount(blocks.ravel(), (covariances * counts).ravel(), len(spread))
        return completed, spread.reshape(precision.shape)
