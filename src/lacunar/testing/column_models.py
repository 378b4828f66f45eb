"""The contract of a column model, tried on one column at a time."""

import functools
from collections.abc import Iterator

import numpy as np

from lacunar.arrays import Floats
from lacunar.imputation.preparation import Preparation
from lacunar.strategies import ColumnModel, ColumnTask
from lacunar.tables import Column, Encoding, Table
from lacunar.testing.coverage import require_coverage, require_varying_draws, simulated
from lacunar.testing.properties import (
    Case,
    NothingToTest,
    Property,
    Violation,
    cases,
    common_properties,
    require,
)

_KINDS = (
    Column("x2"),
    Column("x2", "unordered", ("a", "b")),
    Column("x2", "unordered", ("a", "b", "c")),
    Column("x2", "ordered", ("a", "b", "c")),
)


def properties(model: ColumnModel) -> Iterator[Property]:
    generated = cases()
    yield from common_properties(
        lambda *given: np.concatenate([fills for _, fills in _runs(*given)]), generated
    )
    yield Property(valid_fills, generated)
    yield Property(follows_its_predictors, None, refusals_allowed=0)
    if model.suits(_KINDS[0]):
        yield Property(keeps_bounds, None, refusals_allowed=0)
    if model.traits.proper:
        yield Property(draws_vary, None, refusals_allowed=0)
        yield Property(intervals_cover, None, refusals_allowed=0)


def valid_fills(model: ColumnModel, case: Case) -> None:
    for column, fills in _runs(model, case):
        codes = range(len(column.levels))
        require(
            fills.shape == (case.table.n_rows,)
            and (np.isin(fills, codes) if column.categorical else np.isfinite(fills)).all(),
            f"Each row of {column.name!r} needs a finite number or a level's code, not {fills}.",
        )


def follows_its_predictors(model: ColumnModel) -> None:
    for column in _suited(model):
        table, truth = simulated(rng := np.random.default_rng(0), column, slope=5)
        fills, holes = _draws(model, table, 1, 1, rng)[0], table.holes[:, 1]
        require(
            np.ptp(fills[holes]) and np.corrcoef(fills[holes], truth[holes])[0, 1] > 0.4,
            f"Its fills of a column that is {column.kind} hardly follow a strong predictor.",
        )


def keeps_bounds(model: ColumnModel) -> None:
    table, _ = simulated(rng := np.random.default_rng(0))
    fills = _draws(model, table, 1, 5, rng, bounds=(-0.5, 1.0))
    require(fills.min() >= -0.5 and fills.max() <= 1, "Its fills leave the task's bounds.")


def draws_vary(model: ColumnModel) -> None:
    require_varying_draws(functools.partial(_completions, model), _suited(model)[0])


def intervals_cover(model: ColumnModel) -> None:
    remedy = "Add all the noise that is left, and declare `resamples` only if the fit does so."
    require_coverage(functools.partial(_completions, model), remedy, _suited(model)[0])


def _suited(model: ColumnModel) -> list[Column]:
    if not (columns := [column for column in _KINDS if model.suits(column)]):
        raise Violation("It suits neither numbers nor a category of two or three levels.")
    return columns


def _completions(model: ColumnModel, table: Table, m: int, rng: np.random.Generator) -> Floats:
    return np.where(table.holes[:, 1], _draws(model, table, 1, m, rng), table.values[:, 1])


def _runs(model: ColumnModel, case: Case) -> list[tuple[Column, Floats]]:
    table = Preparation.fit(case.table).narrow(case.table)
    suited = [j for j, column in enumerate(table.columns) if model.suits(column)]
    if not suited:
        raise NothingToTest
    return [(table.columns[j], _draws(model, table, j, 1, case.rng())[0]) for j in suited[:2]]


def _draws(
    model: ColumnModel,
    table: Table,
    position: int,
    m: int,
    rng: np.random.Generator,
    bounds: tuple[float, float] | None = None,
) -> Floats:
    """A draw for every row of one column, from each of m fits."""
    others = table.select(np.delete(np.arange(table.n_columns), position))
    terms = Encoding.fit(others).encode(others).z_scores().T if others.n_columns else ()
    x = np.array([np.ones(table.n_rows), *terms], dtype=np.float32)
    y, seen = table.observed(position), ~table.holes[:, position]
    task = ColumnTask(
        table=table,
        position=position,
        n_terms=len(terms),
        centre=float(np.median(y)),
        scale=float(y.std()),
        bounds=bounds,
    )
    method = model.prepare(task)
    fits = (method.fit(np.ascontiguousarray(x[:, seen]), y.copy(), rng, None) for _ in range(m))
    return np.array([fit.fill(x, rng) for fit in fits], dtype=np.float64)
