"""Which columns form the cells, and which restrictions and prior the table can support."""

import itertools
import math
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from lacunar import DataError, SettingsError
from lacunar.arrays import Bools, Floats, Ints
from lacunar.errors import listing
from lacunar.strategies import Note
from lacunar.tables import Table
from lacunar_plugins.imputers.general_location.column_plan import ColumnPlan, Indicators
from lacunar_plugins.imputers.general_location.posterior import Posterior
from lacunar_plugins.numerics.conditional_normal import MOST_HOLES_IN_LANES

MAX_NORMAL_COLUMNS = 2000
MAX_WORK = 3e10

_ROWS_A_PARAMETER = 4
_ROWS_A_CELL = 10
_SHARE_IN_THIN_CELLS = 0.02
# The work of a step grows with the number of cells that the average row may be in.
_CANDIDATES_A_ROW = 64
_CELLS_BESIDE_INDICATORS = 32
_INDICATORS_A_COLUMN, _INDICATORS_IN_ALL, _ROWS_AN_INDICATOR = 32, 256, 3
_CELL_PRIOR_ROWS = 4.0
_LEAST_RIDGE_A_ROW = 1e-9


class Restrictions(NamedTuple):
    """The imputer's settings that shape the model."""

    cells: str | tuple[tuple[str, ...], ...]
    means: str
    ridge: float | None
    zeros: tuple[dict[str, Hashable], ...]
    max_cells: int


def choose_posterior(table: Table, settings: Restrictions) -> tuple[Posterior, list[Note]]:
    """Settle whatever the settings leave open, and say what was chosen."""
    layout = _layout(table, settings)
    _check_work(table, layout)
    possible, notes = _possible_cells(table, layout, settings)
    margins, cells_said = _margins(table, layout, settings.cells)
    observed, sizes = _cell_counts(table, layout)
    design = None if _own_means(layout, observed, sizes, settings.means) else _main_effects(layout)
    ridge = _ridge(table, layout) if settings.ridge is None else float(settings.ridge)

    support = observed if design is None else design.T @ observed
    support = support.min(axis=1, initial=table.n_rows)
    needed = possible if design is None else design.T @ possible > 0
    effect_ridge = 1 / (1 + support) ** 2 if ridge else 1.0 * ~needed
    n_effects = int(possible.sum() if design is None else 1 + (layout.levels - 1).sum())
    p, degrees = len(layout.sources), max(table.n_rows - n_effects, 1) + ridge
    if not ridge and p and (degrees < p or not support[needed].all()):
        raise DataError(
            "With ridge=0 the model needs more rows than columns, and an observed value of every "
            "numeric column for every mean. Raise `ridge`, or leave it to be chosen."
        )

    # An indicator's extra row keeps the effect of a rare level within about one residual SD.
    extra_squares = np.where(layout.shape.groups >= 0, 1.0, _LEAST_RIDGE_A_ROW * table.n_rows)
    cell_prior = min(0.5, _CELL_PRIOR_ROWS / possible.sum()) if ridge else 0.5
    posterior = Posterior(
        layout=layout,
        slots=_slots(layout, margins),
        cell_prior=np.where(possible, cell_prior, 0.0),
        design=design,
        effect_ridge=effect_ridge + 0.1 * _LEAST_RIDGE_A_ROW * table.n_rows,
        ridge=ridge,
        variances=layout.variances,
        tunable=settings.ridge is None,
        extra_squares=extra_squares * (ridge > 0),
        # In a wide table, more degrees keep drawn variances within a quarter of the estimates.
        degrees=max(degrees, p + 1 + 0.8 * degrees) if ridge else degrees,
    )
    return posterior, [*_describe(table, posterior, cells_said), *notes]


def _layout(table: Table, settings: Restrictions) -> ColumnPlan:
    categorical = np.flatnonzero(table.n_levels).tolist()
    named = _named_columns(table, settings)
    crossed = named if settings.cells == "auto" else categorical
    if (n_cells := math.prod(table.n_levels[crossed].tolist())) > settings.max_cells:
        raise DataError(
            f"The columns {listing(table.names[j] for j in crossed)} cross to form {n_cells:,} "
            f"cells, and the limit is {settings.max_cells:,}. Leave `cells` to be chosen, name "
            "fewer columns in `zeros`, or raise `max_cells`."
        )
    if settings.cells == "auto":
        crossed = _supportable(table, categorical, named, settings.max_cells)

    left = [j for j in categorical if j not in crossed]
    budget = min(_INDICATORS_IN_ALL, table.n_rows // 2)
    most = _INDICATORS_A_COLUMN
    while most > 1 and np.minimum(table.n_levels[left] - 1, most).sum() > budget:
        most -= 1
    indicators = [Indicators.fit(table, j, most, _ROWS_AN_INDICATOR) for j in left]
    p = table.n_columns - len(categorical) + sum(len(each.codes) for each in indicators)
    if p > MAX_NORMAL_COLUMNS:
        raise DataError(
            f"general-location keeps a covariance for at most {MAX_NORMAL_COLUMNS:,} columns, and "
            f"this table needs {p:,}. Use the imputer 'svd', or fewer columns."
        )
    return ColumnPlan.fit(table, np.array(sorted(crossed), dtype=np.int64), indicators)


def _check_work(table: Table, layout: ColumnPlan) -> None:
    """Each step solves one system for each row, at a cost of the cube of its number of holes."""
    if len(layout.sources) <= MOST_HOLES_IN_LANES:
        return
    sizes = table.holes[:, layout.sources].sum(axis=1, dtype=np.float64)
    if (work := (sizes[sizes > MOST_HOLES_IN_LANES] ** 3).sum()) > MAX_WORK:
        raise DataError(
            f"general-location would take too long on rows with up to {sizes.max():,.0f} holes: "
            f"the cubes of their numbers of holes sum to {work:.1e}, and the limit is "
            f"{MAX_WORK:.0e}. Use the imputer 'svd' or 'chained', or fewer columns."
        )


def _named_columns(table: Table, settings: Restrictions) -> list[int]:
    margins = () if isinstance(settings.cells, str) else settings.cells
    named = sorted({table.position(name) for each in (*settings.zeros, *margins) for name in each})
    if numeric := [table.names[j] for j in named if not table.n_levels[j]]:
        raise SettingsError(
            f"`cells` and `zeros` take categorical columns only, not {listing(numeric)}."
        )
    return named


def _supportable(table: Table, categorical: list[int], named: list[int], limit: int) -> list[int]:
    """All the categorical columns if they can be crossed; otherwise a few of the smallest."""

    def fits(columns: list[int], most_cells: int) -> bool:
        levels = table.n_levels[columns]
        if math.prod(levels.tolist()) > most_cells:
            return False
        free = levels - 1
        two_way = free.sum() + (free.sum() ** 2 - free @ free) // 2
        candidates = np.prod(1 + table.holes[:, columns].mean(axis=0) * free)
        affordable = candidates <= _CANDIDATES_A_ROW
        return bool(affordable and two_way <= max(3, table.n_rows / _ROWS_A_PARAMETER))

    if fits(categorical, limit):
        return categorical
    crossed = list(named)
    # Among equals the target comes first. Names settle the rest, whatever the columns' order.
    ranks = {
        j: (table.n_levels[j], j != table.position_of("target"), table.names[j])
        for j in categorical
    }
    for j in sorted(set(categorical) - set(named), key=ranks.__getitem__):
        if fits([*crossed, j], min(limit, _CELLS_BESIDE_INDICATORS)):
            crossed.append(j)
    return crossed


def _possible_cells(
    table: Table, layout: ColumnPlan, settings: Restrictions
) -> tuple[Bools, list[Note]]:
    possible, notes = np.ones(layout.n_cells, dtype=bool), []
    for zero in settings.zeros:
        columns = [table.position(name) for name in zero]
        pairs = [
            (table.columns[j].levels, at) for j, at in zip(columns, zero.values(), strict=True)
        ]
        if any(level not in levels for levels, level in pairs):
            said = f"The structural zero {zero} names a level that is never observed, so it is "
            notes.append(Note(said + "ignored. Check its spelling.", warn=True))
            continue
        codes = [levels.index(level) for levels, level in pairs]
        if count := (table.values[:, columns] == codes).all(axis=1).sum():
            raise DataError(
                f"The structural zero {zero} is observed in {count:,} rows. Correct them, or "
                "take it out of `zeros`."
            )
        among = layout.codes(np.arange(layout.n_cells))[:, layout.crossed.searchsorted(columns)]
        possible &= (among != codes).any(axis=1)
    if not possible.any():
        raise SettingsError("The structural zeros rule out every cell. Take some out of `zeros`.")
    return possible, notes


def _margins(
    table: Table, layout: ColumnPlan, cells: str | tuple[tuple[str, ...], ...]
) -> tuple[list[tuple[int, ...]], str]:
    """The log-linear model's margins, by position among the cell columns, and its name."""
    everything = range(len(layout.crossed))
    if not isinstance(cells, str):
        place = {table.names[j]: c for c, j in enumerate(layout.crossed)}
        given = [tuple(sorted({place[name] for name in margin})) for margin in cells]
        return [*((c,) for c in everything), *given], "the given margins"
    if cells == "auto":
        supported = len(everything) <= 2 or table.n_rows >= _ROWS_A_CELL * layout.n_cells
        cells = "saturated" if supported else "two-way"
    order = min({"independent": 1, "two-way": 2}.get(cells, len(everything)), len(everything))
    return list(itertools.combinations(everything, order)), cells


def _slots(layout: ColumnPlan, margins: list[tuple[int, ...]]) -> Ints | None:
    if not margins or any(len(margin) == len(layout.levels) for margin in margins):
        return None
    codes, slots, taken = layout.codes(np.arange(layout.n_cells)).T, [], 0
    for margin in map(list, margins):
        slots.append(taken + np.ravel_multi_index(tuple(codes[margin]), layout.levels[margin]))
        taken += layout.levels[margin].prod()
    return np.array(slots, dtype=np.int64)


def _cell_counts(table: Table, layout: ColumnPlan) -> tuple[Floats, Ints]:
    """Among rows whose cell is known: the observed values by cell and column, and the rows."""
    cells, unknown = layout.cells(table.values)
    cells[unknown > 0] = layout.n_cells
    sizes = np.bincount(cells, minlength=layout.n_cells + 1)
    columns = np.unique(layout.sources)
    observed = np.empty((len(columns), len(sizes)))
    for counts, j in zip(observed, columns, strict=True):
        counts[:] = sizes - np.bincount(cells, table.holes[:, j], len(sizes))
    return observed.T[:-1], sizes[:-1]


def _own_means(layout: ColumnPlan, observed: Floats, sizes: Ints, means: str) -> bool:
    if len(layout.crossed) <= 1 or not len(layout.sources) or means == "cells":
        return True
    in_thin_cells = sizes[observed.min(axis=1) < _ROWS_A_CELL].sum()
    return means == "auto" and bool(in_thin_cells < _SHARE_IN_THIN_CELLS * sizes.sum())


def _main_effects(layout: ColumnPlan) -> Floats:
    """An intercept and an effect for every level, so that the ridge favours no reference."""
    codes = layout.codes(np.arange(layout.n_cells))
    effects = [codes[:, [c]] == np.arange(count) for c, count in enumerate(layout.levels)]
    return np.hstack([np.ones((layout.n_cells, 1)), *effects])


def _ridge(table: Table, layout: ColumnPlan) -> float:
    """A weight that grows with columns per observed pair, and fades as complete rows mount."""
    p, holes = max(len(layout.sources), 1), table.holes[:, np.unique(layout.sources)]
    pairs = table.n_rows * (1 - np.count_nonzero(holes) / max(holes.size, 1)) ** 2
    n_complete = table.n_rows - int(holes.any(axis=1).sum())
    weight = 4 * p * p / (pairs + 2 * p) * math.exp(-max(n_complete - p, 0) / (2 * p))
    return float(max(weight, _LEAST_RIDGE_A_ROW * table.n_rows))


def _describe(table: Table, posterior: Posterior, cells: str) -> list[Note]:
    layout, parts = posterior.layout, []
    if len(layout.crossed):
        names = listing(table.names[j] for j in layout.crossed)
        parts.append(f"{layout.n_cells:,} cells of {names} ({cells})")
    if len(layout.sources):
        means = "a mean for each cell" if posterior.design is None else "main effects for the means"
        parts.append(means if len(layout.crossed) else "one multivariate normal")
        parts.append(f"a ridge prior worth {posterior.ridge:.2g} rows")
    notes = [Note(f"The general location model has {', '.join(parts)}.")]
    if layout.indicators:
        names = listing(table.names[each.position] for each in layout.indicators)
        said = f"Crossing every categorical column would make too many cells, so {names} "
        notes.append(Note(said + "joined the numeric columns as indicators."))
    return notes
