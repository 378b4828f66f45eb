"""The one form in which strategies see data."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any, Literal

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.errors import DataError, unknown
from lacunar.storage import storable

Kind = Literal["numeric", "ordered", "unordered", "identifier"]
Unit = Literal["number", "date", "duration", "time", "presence"]


@storable("column")
@attrs.frozen
class Column:
    """What a column's numbers mean.

    An ordered or unordered column holds positions in `levels`. A numeric one holds numbers, or
    seconds if its `unit` is a date, a duration or a time of day. The unit `presence` marks a
    column that only says whether the user's had a value. Strategies never see an identifier.
    """

    name: str
    kind: Kind = "numeric"
    levels: tuple[Hashable, ...] = ()
    unit: Unit = "number"
    day_starts: float = 0.0
    """For times of day: the second at which the day is cut, so that 23:30 is near 00:30."""

    @property
    def categorical(self) -> bool:
        return self.kind in ("ordered", "unordered")


def _frozen(values: Any) -> Floats:
    view: Floats = np.asfortranarray(values, dtype=np.float64).view()
    view.flags.writeable = False
    return view


@storable("table")
@attrs.frozen(eq=False)
class Table:
    """Rows by columns of float64, with NaN for holes and codes for categories.

    `values` is read-only and stored column by column. Hand `values.T` to a kernel: numba sees
    one type for it whatever the shape, so a single row does not compile again.
    """

    values: Floats = attrs.field(converter=_frozen)
    columns: tuple[Column, ...]

    def __attrs_post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.shape[1] != len(self.columns):
            raise DataError(
                f"Values of shape {self.values.shape} do not fit {len(self.columns)} columns."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.values, self.columns)  # Stays read-only in a worker.

    @classmethod
    def of_numbers(cls, values: Any) -> "Table":
        """A table of numeric columns named `x1`, `x2` and so on."""
        return cls(values, tuple(Column(f"x{j + 1}") for j in range(np.shape(values)[1])))

    @property
    def n_rows(self) -> int:
        return len(self.values)

    @property
    def n_columns(self) -> int:
        return len(self.columns)

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @functools.cached_property
    def holes(self) -> Bools:
        holes = np.isnan(self.values)
        holes.flags.writeable = False
        return holes

    @functools.cached_property
    def n_holes(self) -> Ints:
        """Each column's number of holes."""
        # Packing first is several times quicker than summing booleans.
        packed = np.bitwise_count(np.packbits(self.holes.T, axis=1))
        return np.asarray(packed.sum(axis=1, dtype=np.int64))

    @functools.cached_property
    def n_levels(self) -> Ints:
        """Each column's number of levels; 0 for a numeric column."""
        return np.array([len(column.levels) for column in self.columns], dtype=np.int64)

    @property
    def single_valued(self) -> Bools:
        """The columns whose observed values are all the same."""
        return np.asarray(np.fmin.reduce(self.values) == np.fmax.reduce(self.values))

    def position(self, name: Hashable) -> int:
        if str(name) not in self.names:
            raise unknown("column", name, self.names)
        return self.names.index(str(name))

    def observed(self, position: int) -> Floats:
        """One column without its holes."""
        return self.values[:, position].compress(~self.holes[:, position])

    def take(self, rows: Ints | Bools) -> "Table":
        """The given rows, by position or by mask."""
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Table(self.values.T.take(positions, axis=1).T, self.columns)

    def select(self, positions: Sequence[int] | Ints) -> "Table":
        """The given columns, by position."""
        chosen = np.asarray(positions, dtype=np.int64)
        if len(chosen) == self.n_columns and (chosen == np.arange(len(chosen))).all():
            return self
        return Table(self.values.T[chosen].T, tuple(self.columns[j] for j in chosen))

    def with_values(self, values: Floats) -> "Table":
        return Table(values, self.columns)

    def filled(self, fills: Floats) -> "Table":
        """A copy with its holes set to `fills`, which are listed column after column."""
        values = self.values.T.copy()
        values.ravel()[np.flatnonzero(self.holes.T)] = fills
        return self.with_values(values.T)

    def released(self) -> Floats:
        """The values, writable and not copied. Only for a table whose values are not shared."""
        values = self.values.view()
        values.flags.writeable = True
        return values

    def join(self, other: "Table") -> "Table":
        """This table's columns, then the other's."""
        values = np.concatenate([self.values.T, other.values.T]).T
        return Table(values, self.columns + other.columns)


@storable("target")
@attrs.frozen(eq=False)
class Target:
    """The column to predict: class codes or numbers, with NaN where it is unknown."""

    values: Floats = attrs.field(converter=_frozen)
    column: Column

    @property
    def is_classes(self) -> bool:
        return self.column.categorical

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The original labels, in code order; empty for regression."""
        return self.column.levels

    @property
    def known(self) -> Bools:
        return ~np.isnan(self.values)

    def take(self, rows: Ints | Bools) -> "Target":
        return Target(self.values[rows], self.column)

    def as_table(self) -> Table:
        return Table(self.values[:, None], (self.column,))

    @classmethod
    def taken_from(cls, table: Table, position: int) -> tuple[Table, "Target"]:
        """A table's other columns, and this one as the target, with its kind unchanged."""
        others = table.select(np.delete(np.arange(table.n_columns), position))
        return others, cls(table.values[:, position], table.columns[position])
