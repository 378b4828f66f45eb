"""Copies of the training rows with more holes, so that a model survives holes that it never saw."""

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.tables import Column, Table, Target
from lacunar.tables.table import Role

_MOST_LOST = 0.6
_ROWS_FOR_TWO_COPIES = 5000
_COPIES_SHARE_OF_WEIGHT = 0.25


def with_more_holes(table: Table, shares: float | Floats, rng: np.random.Generator) -> Table:
    """The table with a share of its cells hidden at random.

    Parameters
    ----------
    table : Table
        The predictors.
    shares : float or array
        One for all the rows, or a column with one for each.
    rng : numpy.random.Generator
        The source of all randomness.
    """
    hidden = shares > rng.random(table.values.shape[::-1], np.float32).T
    # A column that says whether a value was there has no holes of its own.
    hidden &= np.array([column.unit != "presence" for column in table.columns], dtype=bool)
    return table.with_values(np.where(hidden, np.nan, table.values))


@attrs.frozen(eq=False)
class Copies:
    table: Table
    originals: Ints

    @classmethod
    def of(cls, table: Table, rng: np.random.Generator) -> "Copies":
        """Each loses a random share of its cells, from none to most."""
        rows = np.tile(np.arange(table.n_rows), 2 if table.n_rows <= _ROWS_FOR_TWO_COPIES else 1)
        lost = rng.uniform(0, _MOST_LOST, (len(rows), 1))
        return cls(with_more_holes(table.take(rows), lost, rng), rows)


def with_copies(
    table: Table,
    target: Target,
    weights: Floats | None,
    copies: Copies | None,
    honoured: frozenset[str],
) -> tuple[Table, Target]:
    """The rows and any copies, followed by the columns of weights and groups that they need."""
    by_role: dict[Role, Floats] = {} if weights is None else {"weight": weights}
    if copies:
        rows, share = np.append(np.arange(table.n_rows), copies.originals), _COPIES_SHARE_OF_WEIGHT
        each_copy = share * table.n_rows / len(copies.originals)
        own = np.where(np.arange(len(rows)) < table.n_rows, 1 - share, each_copy)
        if weights is not None or "weight" in honoured:
            by_role["weight"] = own if weights is None else own * weights[rows]
        if "group" in honoured:  # A learner that holds rows out must hold their copies out too.
            by_role["group"] = rows.astype(np.float64)
        values = np.concatenate([table.values.T, copies.table.values.T], axis=1).T
        table, target = Table(values, table.columns), target.take(rows)
    for role, values in by_role.items():
        table = table.join(Table(values[:, None], (Column(f"({role})", role=role),)))
    return table, target
