"""The least that proper draws must do: cover a mean when holes are completely at random."""

from collections.abc import Callable

import numpy as np

from lacunar.arrays import Floats
from lacunar.pooling import rubin
from lacunar.tables import Column, Table
from lacunar.testing.properties import require, same

Completing = Callable[[Table, int, np.random.Generator], Floats]
"""From a table and m, to m completions of its second column."""

_SIMULATED_TABLES = 300
# Three standard errors below 92.5%. Draws that ignore parameter uncertainty cover about 82%.
_LEAST_COVERAGE = 0.88
_NUMBERS = Column("x2")


def simulated(
    rng: np.random.Generator, column: Column = _NUMBERS, slope: float = 0.3
) -> tuple[Table, Floats]:
    """A predictor and a column that is 80% holes, and that column's true values."""
    predictor, truth = rng.normal(size=(200, 2)).T
    truth = truth + slope * predictor
    if column.categorical:
        cuts = 0.5 * np.hypot(1, slope) * (2 * np.arange(1, n := len(column.levels)) - n)
        truth = np.digitize(truth, cuts).astype(np.float64)
    values = np.column_stack([predictor, truth])
    values[rng.permutation(200)[:160], 1] = np.nan
    return Table(values, (Column("x1"), column)), truth


def require_varying_draws(complete: Completing, column: Column = _NUMBERS) -> None:
    table, _ = simulated(np.random.default_rng(0), column)
    first, second = complete(table, 2, np.random.default_rng(1))
    other, _ = complete(table, 2, np.random.default_rng(2))
    require(not same(first, second), "It declares draws, but two imputations are the same.")
    require(not same(first, other), "It declares draws, but two seeds give the same fills.")


def require_coverage(complete: Completing, remedy: str, column: Column = _NUMBERS) -> None:
    rng, covered, mean = np.random.default_rng(0), 0, max(len(column.levels) - 1, 0) / 2
    for _ in range(_SIMULATED_TABLES):
        table, _ = simulated(rng, column)
        columns = complete(table, 5, rng)
        variances = columns.var(axis=1, ddof=1) / table.n_rows
        low, high = rubin(columns.mean(axis=1), variances, table.n_rows - 1).interval()
        covered += bool(low <= mean <= high)
    require(
        covered >= _LEAST_COVERAGE * _SIMULATED_TABLES,
        f"Its 95% intervals covered a mean in {covered} of {_SIMULATED_TABLES} tables. {remedy}",
    )
