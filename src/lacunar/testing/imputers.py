"""The contract of an imputer. It is called directly, so no guard of the host hides a fault."""

from collections.abc import Iterator

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.imputation import rubin
from lacunar.imputation.checks import invalid_codes
from lacunar.imputation.model import View
from lacunar.strategies import Draw, Imputer
from lacunar.tables import Table
from lacunar.testing.properties import (
    Case,
    NothingToTest,
    Property,
    cases,
    common_properties,
    require,
    same,
    untouched,
)

_TOLERANCE = 1e-6
_SIMULATED_TABLES = 300
# Three standard errors below 92.5%. Draws that ignore parameter uncertainty cover about 82%.
_LEAST_COVERAGE = 0.88


def properties(imputer: Imputer) -> Iterator[Property]:
    traits, generated = imputer.traits, cases()
    yield from common_properties(lambda *given: np.vstack([v for _, v in _runs(*given)]), generated)
    for test, applies in (
        (no_holes_left, True),
        (observed_cells_untouched, True),
        (valid_levels, traits.categories),
        (new_rows_without_refitting, True),
        (scale_equivariant, traits.scale_equivariant),
        (order_equivariant, traits.order_equivariant),
    ):
        if applies:
            yield Property(test, generated)
    if traits.draws or traits.proper:
        yield Property(draws_vary, None, refusals_allowed=0)
    if traits.proper:
        yield Property(intervals_cover, None, refusals_allowed=0)


def no_holes_left(imputer: Imputer, case: Case) -> None:
    for table, values in _runs(imputer, case):
        require(values.shape == table.values.shape, f"It returned the shape {values.shape}.")
        require(np.isfinite(values).all(), f"It returned NaN or infinity:\n{values}")


def observed_cells_untouched(imputer: Imputer, case: Case) -> None:
    for table, values in _runs(imputer, case):
        require(
            same(np.where(table.holes, np.nan, values), table.values),
            f"It turned\n{table.values}\ninto\n{values}",
        )


def valid_levels(imputer: Imputer, case: Case) -> None:
    for table, values in _runs(imputer, case):
        invalid = values[invalid_codes(values, table) & ~np.isnan(values)]
        require(not len(invalid), f"It filled codes that are no level's: {invalid}.")


def new_rows_without_refitting(imputer: Imputer, case: Case) -> None:
    table = _shown(imputer, case)
    rows = _new_rows(table).values
    model = _draw(imputer, table, case).model

    def fill(values: Floats) -> Floats:
        return np.array(model.fill(table.with_values(values), case.rng()))[: len(rows)]

    extremes = (np.nanmin(table.values, axis=0), np.nanmax(table.values, axis=0))
    low, high = (np.vstack([rows, np.tile(row, (len(rows), 1))]) for row in extremes)
    first, tolerance = fill(low), _tolerance(table)
    require(same(fill(high), first, tolerance), "A new row's fills depend on the other new rows.")
    require(same(fill(low), first, tolerance), "Filling new rows changed the model.")
    if not imputer.traits.draws:
        alone = np.vstack([fill(rows[i : i + 1]) for i in range(len(rows))])
        require(same(alone, first, tolerance), "A row alone is filled otherwise than in a batch.")


def scale_equivariant(imputer: Imputer, case: Case) -> None:
    table = _shown(imputer, case)
    # Powers of two rescale without rounding.
    factors = np.where(table.n_levels, 1.0, 2.0 ** np.resize([30, 0, -20], table.n_columns))
    plain = _draw(imputer, table, case).values
    scaled = _draw(imputer, table.with_values(table.values * factors), case).values / factors
    require(same(scaled, plain, _tolerance(table)), f"Rescaling turned\n{plain}\ninto\n{scaled}")


def order_equivariant(imputer: Imputer, case: Case) -> None:
    table = _shown(imputer, case)
    plain = _draw(imputer, table, case).values
    moved = _draw(imputer, table.select(np.arange(table.n_columns)[::-1]), case).values[:, ::-1]
    require(same(moved, plain, _tolerance(table)), f"Reordering turned\n{plain}\ninto\n{moved}")


def draws_vary(imputer: Imputer) -> None:
    table = _simulated(np.random.default_rng(0))
    first, second = _completions(imputer, table, 2, np.random.default_rng(1))
    other, _ = _completions(imputer, table, 2, np.random.default_rng(2))
    require(not same(first, second), "It declares draws, but two imputations are the same.")
    require(not same(first, other), "It declares draws, but two seeds give the same fills.")


def intervals_cover(imputer: Imputer) -> None:
    """The least that proper draws must do: cover a mean when holes are completely at random."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(_SIMULATED_TABLES):
        table = _simulated(rng)
        column = np.array(_completions(imputer, table, 5, rng))[:, :, 1]
        variances = column.var(axis=1, ddof=1) / table.n_rows
        low, high = rubin(column.mean(axis=1), variances, table.n_rows - 1).interval()
        covered += bool(low <= 0 <= high)
    require(
        covered >= _LEAST_COVERAGE * _SIMULATED_TABLES,
        f"Its 95% intervals covered a mean in {covered} of {_SIMULATED_TABLES} tables. Draw the "
        "model's parameters afresh for each imputation, or fit it to a bootstrap sample.",
    )


def _simulated(rng: np.random.Generator) -> Table:
    values = rng.normal(size=(200, 2))
    values[:, 1] += 0.3 * values[:, 0]
    values[rng.permutation(200)[:160], 1] = np.nan
    return Table.of_numbers(values)


def _completions(imputer: Imputer, table: Table, m: int, rng: np.random.Generator) -> list[Floats]:
    return [np.array(draw.values) for draw in imputer.draws(table, m, rng)]


def _shown(imputer: Imputer, case: Case) -> Table:
    view, prepared = View.fit(case.table, imputer)
    if not prepared.n_columns:
        raise NothingToTest
    return view.shown(prepared)


def _draw(imputer: Imputer, table: Table, case: Case) -> Draw:
    draw: Draw = untouched(table, lambda copy: next(iter(imputer.draws(copy, 1, case.rng()))))
    return attrs.evolve(draw, values=np.array(draw.values))


def _new_rows(table: Table) -> Table:
    """Training rows with holes in columns that may have had none, and a row of nothing else."""
    values = np.resize(table.values, (4, table.n_columns))
    values[0, ::2] = values[1, 1::2] = values[2] = np.nan
    return table.with_values(values)


def _runs(imputer: Imputer, case: Case) -> list[tuple[Table, Floats]]:
    """The training table and some new rows, each with what the imputer made of it."""
    table = _shown(imputer, case)
    draw, rows = _draw(imputer, table, case), _new_rows(table)
    filled = untouched(rows, lambda copy: draw.model.fill(copy, case.rng()))
    return [(table, draw.values), (rows, np.asarray(filled))]


def _tolerance(table: Table) -> Floats:
    low, high = np.nanmin(table.values, axis=0), np.nanmax(table.values, axis=0)
    return np.asarray(_TOLERANCE * (high - low) + 1e-14 * np.abs(high))
