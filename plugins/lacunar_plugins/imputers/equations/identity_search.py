"""Finding exact linear identities among columns that may share no complete row."""

from collections.abc import Iterator

import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar_plugins.numerics.scaling import Scaling
from lacunar_plugins.numerics.terms import at_most

Relation = tuple[Ints, Floats, float]
"""Columns, weights and a constant: standardised, the weighted columns sum to the constant."""

# In standard deviations. It admits values that passed through single precision.
_TOLERANCE = 1e-5
_NEGLIGIBLE = 1e-7
_LEAST_EXPLAINED = 0.3
_SPARE_ROWS = 2
_CONVINCING_SPARE_ROWS = 10
_CHANCE = 1e-4
_SCANNED_CELLS = 1 << 20
_FITTED_ROWS = 500
_CHECKED_ROWS = 100_000


def relations(
    values: Floats, scaling: Scaling, columns: Ints, precision: Floats, explained: Floats
) -> Iterator[Relation]:
    """Independent identities among `columns`, guided by a rough precision matrix of theirs.

    Each column is regressed on as many of its closest partners as leave enough complete rows.
    A perfect fit is then checked on the rows that hold the columns that it really uses. Where
    too few rows are complete to fit any weights, a plain sum can still be recognised.
    """
    scanned = at_most(_SCANNED_CELLS // len(columns), np.arange(values.shape[1]), _fixed())
    x = scaling.standardise_some(values[np.ix_(columns, scanned)], columns)
    present = ~np.isnan(x)
    rounding = 4 * np.spacing(np.maximum(-scaling.low, scaling.high)) / scaling.scale
    tolerance = _TOLERANCE + rounding
    closeness = np.abs(precision) / np.sqrt(precision.diagonal())

    def candidates(j: int, ranked: Ints) -> Iterator[Relation | None]:
        depths = _complete_rows(present, j, ranked)
        for used in _perfect_fits(x, depths, j, ranked, tolerance[columns]):
            yield _fitted(values, scaling, columns[[j, *used]], tolerance)
        chosen = np.append(j, ranked[: len(depths)])
        logs = np.log(scaling.scale[columns[chosen]])  # Their ratios could overflow.
        weights = np.sign(precision[j, chosen]) * np.exp((logs - logs[0]).clip(-50, 50))
        for size in _plain_sums(x, depths, chosen, weights):
            yield _borne_out(values, scaling, columns[chosen[:size]], weights[:size], tolerance, 1)

    unexpressed = np.ones(len(columns), dtype=bool)
    # In a wide table the prior holds every column's share down.
    least = min(_LEAST_EXPLAINED, float(np.quantile(explained, 0.75)))
    for j in np.flatnonzero(explained >= least)[::-1].tolist():
        ranked = np.argsort(-closeness[j].round(6), kind="stable")
        ranked = ranked[unexpressed[ranked] & (ranked != j)]
        if relation := next(filter(None, candidates(j, ranked)), None):
            unexpressed[j] = False
            yield relation


def _complete_rows(present: Bools, j: int, ranked: Ints) -> list[Ints]:
    """The rows that hold column `j` and its first partner, its first two, and so on."""
    rows, depths = np.flatnonzero(present[j]), []
    for k in ranked.tolist():
        rows = rows.compress(present[k].take(rows))
        if len(rows) <= _SPARE_ROWS:
            break
        depths.append(rows)
    return depths


def _perfect_fits(
    x: Floats, depths: list[Ints], j: int, ranked: Ints, tolerance: Floats
) -> Iterator[Ints]:
    """Sets of partners that give column `j` exactly, on ever more rows with ever fewer partners."""
    size = sum(len(rows) >= k + 2 + _SPARE_ROWS or not k for k, rows in enumerate(depths))
    while size:
        partners, rows = ranked[:size], depths[size - 1]
        cells = x[np.ix_(np.append(j, partners), rows[:: -(-len(rows) // _FITTED_ROWS)])]
        cells -= cells.mean(axis=1, keepdims=True)
        gram = cells @ cells.T
        ridge = 1e-13 * (1 + gram.trace()) * np.eye(size)
        weights = np.linalg.solve(gram[1:, 1:] + ridge, gram[1:, 0])
        residual = np.abs(cells[0] - weights @ cells[1:]).max()
        if residual > tolerance[j] + np.abs(weights) @ tolerance[partners]:
            return
        if (used := np.abs(weights) > max(_NEGLIGIBLE, 10 * residual)).any():
            yield partners[used]
        size //= 2


def _plain_sums(x: Floats, depths: list[Ints], chosen: Ints, weights: Floats) -> list[int]:
    """How many of the chosen columns it takes for their weighted sum to look constant."""
    if not depths:
        return []
    rows = next((rows for rows in reversed(depths) if len(rows) > 20), depths[0])
    rows = np.concatenate([depths[-1][:50], rows[:50]])
    sums = np.cumsum(weights[:, None] * x[np.ix_(chosen, rows)], axis=0)
    spread = np.fmax.reduce(sums, axis=1) - np.fmin.reduce(sums, axis=1)
    # The tolerance of a far larger column would hide a whole smaller one.
    sizes = np.abs(weights)
    alike = np.maximum.accumulate(sizes) * 1000 * _TOLERANCE < np.minimum.accumulate(sizes)
    return [int(k) + 1 for k in np.flatnonzero(alike & (spread < 10 * _TOLERANCE)) if k]


def _fitted(values: Floats, scaling: Scaling, columns: Ints, tolerance: Floats) -> Relation | None:
    """The identity that gives the first column from the rest, if there is one."""
    rows = at_most(_CHECKED_ROWS, _holding(values, columns), _fixed())
    x = scaling.standardise_some(values[np.ix_(columns, rows)], columns)
    x -= x.mean(axis=1, keepdims=True)
    left, roots, right = np.linalg.svd(x[1:].T, full_matrices=False)
    rank = np.count_nonzero(roots > 1e-7 * max(roots[0], 1))
    left, roots, right = left[:, :rank], roots[:rank], right[:rank]
    weights = np.append(1, -(x[0] @ left / roots) @ right)
    kept = np.abs(weights) > _NEGLIGIBLE
    if 2 <= kept.sum() < len(columns):
        return _fitted(values, scaling, columns[kept], tolerance)
    # A row of full leverage is fitted whatever it holds, so it is no evidence.
    untested = (left**2).sum(axis=1).max() + 1 / x.shape[1] > 1 - 1e-9
    if untested or not kept.all():
        return None
    return _borne_out(values, scaling, columns, weights, tolerance, len(columns))


def _borne_out(
    values: Floats,
    scaling: Scaling,
    columns: Ints,
    weights: Floats,
    tolerance: Floats,
    n_fitted: int,
) -> Relation | None:
    """The identity, if it holds in every row that has its columns, and not by chance."""
    rows = _holding(values, columns)
    sums = np.zeros(len(rows))
    for j, weight in zip(columns, weights, strict=True):
        sums += weight * ((values[j, rows] - scaling.centre[j]) / scaling.scale[j])
    exact = np.abs(sums - sums.mean()).max() <= np.abs(weights) @ tolerance[columns]
    if exact and _enough_rows(values, scaling, columns, rows, n_fitted):
        return columns, weights, float(sums.mean())
    return None


def _enough_rows(
    values: Floats, scaling: Scaling, columns: Ints, rows: Ints, n_fitted: int
) -> bool:
    """A few rows can line up by chance, unless they are most of the table or finely measured."""
    if len(rows) - n_fitted >= _CONVINCING_SPARE_ROWS or 2 * len(rows) >= values.shape[1]:
        return True
    spare = np.unique(values[np.ix_(columns, rows)], axis=1).shape[1] - n_fitted
    step = max(np.nanmin(np.diff(np.unique(values[j]))) / scaling.scale[j] for j in columns)
    return bool(spare > 0 and np.clip(2 * step, 100 * _TOLERANCE, 1) ** spare < _CHANCE)


def _holding(values: Floats, columns: Ints) -> Ints:
    return np.flatnonzero(~np.any([np.isnan(values[j]) for j in columns], axis=0))


def _fixed() -> np.random.Generator:
    return np.random.default_rng(0)
