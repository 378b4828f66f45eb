"""Finding exact linear identities among columns that may share no complete row."""

from collections.abc import Iterator

import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar_plugins.imputers.equations.terms import Scaling, at_most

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
    A perfect fit is then checked on the rows that hold the columns that it really uses.
    """
    scanned = at_most(_SCANNED_CELLS // len(columns), np.arange(values.shape[1]), _fixed())
    x = scaling.standardise(values[np.ix_(columns, scanned)], columns)
    present = ~np.isnan(x)
    rounding = 4 * np.spacing(np.maximum(-scaling.low, scaling.high)) / scaling.scale
    tolerance = _TOLERANCE + rounding
    closeness = np.abs(precision) / np.sqrt(precision.diagonal())
    unexpressed = np.ones(len(columns), dtype=bool)
    for j in np.flatnonzero(explained > _LEAST_EXPLAINED)[::-1]:
        ranked = np.argsort(-closeness[j].round(6), kind="stable")
        ranked = ranked[unexpressed[ranked] & (ranked != j)]
        for used in _perfect_fits(x, present, j, ranked, tolerance[columns]):
            if relation := _checked(values, scaling, columns[[j, *used]], tolerance):
                unexpressed[j] = False
                yield relation
                break


def _perfect_fits(
    x: Floats, present: Bools, j: int, ranked: Ints, tolerance: Floats
) -> Iterator[Ints]:
    """Sets of partners that give column `j` exactly, on ever more rows with ever fewer partners."""
    complete, depth = present[j], []
    for k in ranked:
        complete = complete & present[k]
        if np.count_nonzero(complete) < len(depth) + 2 + _SPARE_ROWS - (not depth):
            break
        depth.append(complete)
    size = len(depth)
    while size:
        partners, rows = ranked[:size], np.flatnonzero(depth[size - 1])
        cells = x[np.ix_([j, *partners], rows[:: -(-len(rows) // _FITTED_ROWS)])]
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


def _checked(values: Floats, scaling: Scaling, columns: Ints, tolerance: Floats) -> Relation | None:
    """The identity that gives the first column from the rest, if the table bears it out."""
    rows = np.flatnonzero(~np.any([np.isnan(values[j]) for j in columns], axis=0))
    if not _enough_rows(values, scaling, columns, rows):
        return None
    x = scaling.standardise(
        values[np.ix_(columns, at_most(_CHECKED_ROWS, rows, _fixed()))], columns
    )
    mean = x.mean(axis=1)
    x -= mean[:, None]
    left, roots, right = np.linalg.svd(x[1:].T, full_matrices=False)
    rank = np.count_nonzero(roots > 1e-7 * max(roots[0], 1))
    left, roots, right = left[:, :rank], roots[:rank], right[:rank]
    weights = np.append(1, -(x[0] @ left / roots) @ right)
    kept = np.abs(weights) > _NEGLIGIBLE
    if 2 <= kept.sum() < len(columns):
        return _checked(values, scaling, columns[kept], tolerance)
    # A row of full leverage is fitted whatever it holds, so it is no evidence.
    untested = (left**2).sum(axis=1).max() + 1 / x.shape[1] > 1 - 1e-9
    if untested or not kept.all():
        return None
    misfit = np.full(len(rows), -(weights @ mean))
    for j, weight in zip(columns, weights, strict=True):
        misfit += weight * ((values[j, rows] - scaling.centre[j]) / scaling.scale[j])
    exact = np.abs(misfit).max() <= np.abs(weights) @ tolerance[columns]
    return (columns, weights, float(weights @ mean)) if exact else None


def _enough_rows(values: Floats, scaling: Scaling, columns: Ints, rows: Ints) -> bool:
    """A few rows can line up by chance, unless they are most of the table or finely measured."""
    if len(rows) - len(columns) >= _CONVINCING_SPARE_ROWS or 2 * len(rows) >= values.shape[1]:
        return True
    spare = np.unique(values[np.ix_(columns, rows)], axis=1).shape[1] - len(columns)
    step = max(np.nanmin(np.diff(np.unique(values[j]))) / scaling.scale[j] for j in columns)
    return bool(spare > 0 and np.clip(4 * step, 100 * _TOLERANCE, 1) ** spare < _CHANCE)


def _fixed() -> np.random.Generator:
    return np.random.default_rng(0)
