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
Role = Literal["feature", "target", "group", "time", "weight"]
DECLARED_ROLES = ("group", "time", "weight", "limits")
"""What a strategy must declare before it is given a table that has it."""


@storable("column")
@attrs.frozen
class Column:
    """What a column's numbers mean.

    Parameters
    ----------
    name : str
        Unique in its table.
    kind : {"numeric", "ordered", "unordered", "identifier"}
        An ordered or unordered column holds positions in `levels`. Strategies never see an
        identifier.
    levels : tuple
        The user's own labels.
    unit : {"number", "date", "duration", "time", "presence"}
        Dates, durations and times of day are in seconds. "presence" marks a column that only
        says whether the user's had a value.
    day_starts : float
        For times of day: the second at which the day is cut, so that 23:30 is near 00:30.
    role : {"feature", "target", "group", "time", "weight"}
        Its part in the table. Nothing follows from a column's position.
    """

    name: str
    kind: Kind = "numeric"
    levels: tuple[Hashable, ...] = ()
    unit: Unit = "number"
    day_starts: float = 0.0
    role: Role = "feature"

    @property
    def categorical(self) -> bool:
        """Whether it holds the codes of levels."""
        return self.kind in ("ordered", "unordered")


def _frozen(values: Any) -> Floats:
    view: Floats = np.asfortranarray(values, dtype=np.float64).view()
    view.flags.writeable = False
    return view


@storable("table")
@attrs.frozen(eq=False)
class Table:
    """Rows by columns of float64, with NaN for holes and codes for categories.

    Parameters
    ----------
    values : array
        It becomes read-only, and is stored column by column. Hand `values.T` to a kernel: numba
        sees one type for it whatever the shape, so a single row does not compile again.
    columns : tuple of Column
        What each column holds, and its role.
    inapplicable : dict, optional
        By column name: true in each row where the cell does not apply. Such a cell is NaN, and
        is never filled.
    limits : dict, optional
        By column name: (rows, 2) lowest and highest values between which each hole is known to
        lie. They are infinite where nothing is known.
    """

    values: Floats = attrs.field(converter=_frozen)
    columns: tuple[Column, ...]
    inapplicable: dict[str, Bools] = attrs.field(factory=dict)
    limits: dict[str, Floats] = attrs.field(factory=dict)

    def __attrs_post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.shape[1] != len(self.columns):
            raise DataError(
                f"Values of shape {self.values.shape} do not fit {len(self.columns)} columns."
            )
        for by_name, shape in ((self.inapplicable, ()), (self.limits, (2,))):
            for name, cells in by_name.items():
                if name not in self.names or np.shape(cells) != (self.n_rows, *shape):
                    raise DataError(
                        f"What is said of the cells of {name!r} does not fit the table."
                    )

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that it stays read-only in a worker.
        return Table, (self.values, self.columns, self.inapplicable, self.limits)

    @classmethod
    def of_numbers(cls, values: Any) -> "Table":
        """A table of numeric columns named `x1`, `x2` and so on.

        Parameters
        ----------
        values : array
            Rows by columns.
        """
        return cls(values, tuple(Column(f"x{j + 1}") for j in range(np.shape(values)[1])))

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.values)

    @property
    def n_columns(self) -> int:
        """The number of columns."""
        return len(self.columns)

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """The columns' names."""
        return tuple(column.name for column in self.columns)

    @functools.cached_property
    def holes(self) -> Bools:
        """True for each cell without a value."""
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

    @functools.cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """Each column's observed mean and variance, or zeros if it is empty."""
        counts = np.maximum(self.n_rows - self.n_holes, 1)
        mean = np.nansum(self.values, axis=0) / counts
        variance = np.nansum((self.values - mean) ** 2, axis=0) / counts
        return mean, np.where(self.single_valued, 0.0, variance)

    def z_scores(self) -> Floats:
        """The values in standard deviations from their column's mean. A hole counts as average."""
        mean, variance = self.moments
        return np.nan_to_num((self.values - mean) / np.sqrt(np.where(variance, variance, np.inf)))

    @functools.cached_property
    def _role_positions(self) -> dict[str, int]:
        return {c.role: j for j, c in enumerate(self.columns) if c.role != "feature"}

    @property
    def roles(self) -> frozenset[str]:
        """Which of "target", "group", "time", "weight" and "limits" it has."""
        return frozenset([*self._role_positions, *["limits"] * bool(self.limits)])

    def position_of(self, role: Role) -> int | None:
        """Where the column with a role stands, or `None` if no column has it.

        Parameters
        ----------
        role : {"target", "group", "time", "weight"}
            The role to look for.
        """
        return self._role_positions.get(role)

    @property
    def weights(self) -> Floats | None:
        """Each row's weight, if a column has that role."""
        position = self.position_of("weight")
        return None if position is None else self.values[:, position]

    def features(self) -> "Table":
        """The columns that have no other role."""
        if not self._role_positions:
            return self
        return self.select([j for j, c in enumerate(self.columns) if c.role == "feature"])

    def position(self, name: Hashable) -> int:
        """Where a column stands.

        Parameters
        ----------
        name : str
            Its name. An unknown one is refused with the known ones.
        """
        if str(name) not in self.names:
            raise unknown("column", name, self.names)
        return self.names.index(str(name))

    def observed(self, position: int) -> Floats:
        """One column without its holes.

        Parameters
        ----------
        position : int
            The column.
        """
        return self.values[:, position].compress(~self.holes[:, position])

    def take(self, rows: Ints | Bools) -> "Table":
        """Some of the rows.

        Parameters
        ----------
        rows : array
            Their positions, or a mask.
        """
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Table(
            self.values.T.take(positions, axis=1).T,
            self.columns,
            {name: cells[positions] for name, cells in self.inapplicable.items()},
            {name: cells[positions] for name, cells in self.limits.items()},
        )

    def select(self, positions: Sequence[int] | Ints) -> "Table":
        """Some of the columns.

        Parameters
        ----------
        positions : sequence of int
            Their positions, in the order wanted.
        """
        chosen = np.asarray(positions, dtype=np.int64)
        if len(chosen) == self.n_columns and (chosen == np.arange(len(chosen))).all():
            return self
        return self.with_values(self.values.T[chosen].T, tuple(self.columns[j] for j in chosen))

    def with_values(self, values: Floats, columns: tuple[Column, ...] | None = None) -> "Table":
        """The same rows with other values. What is known of their cells goes with each name.

        Parameters
        ----------
        values : array
            Rows by columns.
        columns : tuple of Column, optional
            Other columns, in place of this table's.
        """
        if columns is None or not (self.inapplicable or self.limits):
            return Table(
                values, self.columns if columns is None else columns, self.inapplicable, self.limits
            )
        names = {column.name for column in columns}
        return Table(
            values,
            columns,
            {name: cells for name, cells in self.inapplicable.items() if name in names},
            {name: cells for name, cells in self.limits.items() if name in names},
        )

    def filled(self, fills: Floats) -> "Table":
        """A copy with its holes filled.

        Parameters
        ----------
        fills : array
            A value for each hole, column after column.
        """
        values = self.values.T.copy()
        values.ravel()[np.flatnonzero(self.holes.T)] = fills
        return self.with_values(values.T)

    def released(self) -> Floats:
        """The values, writable and not copied. Only for a table whose values are not shared."""
        values = self.values.view()
        values.flags.writeable = True
        return values

    def join(self, other: "Table") -> "Table":
        """This table's columns, then another's.

        Parameters
        ----------
        other : Table
            With the same rows.
        """
        values = np.concatenate([self.values.T, other.values.T]).T
        known = self.inapplicable | other.inapplicable, self.limits | other.limits
        return Table(values, self.columns + other.columns, *known)


@storable("target")
@attrs.frozen(eq=False)
class Target:
    """The column to predict.

    Parameters
    ----------
    values : array
        Class codes or numbers, with NaN where it is unknown.
    column : Column
        Its name, and for classes their labels.
    """

    values: Floats = attrs.field(converter=_frozen)
    column: Column

    @property
    def is_classes(self) -> bool:
        """Whether it holds classes, and not numbers."""
        return self.column.categorical

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The original labels, in code order; empty for regression."""
        return self.column.levels

    @property
    def known(self) -> Bools:
        """The rows that have a value."""
        return ~np.isnan(self.values)

    def take(self, rows: Ints | Bools) -> "Target":
        """Some of the rows.

        Parameters
        ----------
        rows : array
            Their positions, or a mask.
        """
        return Target(self.values[rows], self.column)

    def as_table(self) -> Table:
        """A table of this one column, in the role of the target."""
        return Table(self.values[:, None], (attrs.evolve(self.column, role="target"),))

    @classmethod
    def taken_from(cls, table: Table, position: int) -> tuple[Table, "Target"]:
        """A table's other columns, and one as the target, with its kind unchanged.

        Parameters
        ----------
        table : Table
            All the columns.
        position : int
            The target's.
        """
        others = table.select(np.delete(np.arange(table.n_columns), position))
        return others, cls(table.values[:, position], table.columns[position])
