"""What is set aside or recoded before an imputer sees a table, and how it is put back."""

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.storage import storable
from lacunar.tables import Column, Table

# With fewer observed values, two distinct ones say nothing about a column being binary.
_ROWS_TO_TELL_BINARY = 10
_ROWS_TO_TRY = 32


@storable("preparation")
@attrs.frozen(eq=False)
class Preparation:
    """Drops identifiers and empty or constant columns, and levels that were never observed.
    A two-valued numeric column becomes categorical, so its fills are one of its values.
    """

    kept: Ints
    columns: tuple[Column, ...]
    """The kept columns, as the imputer sees them."""
    recoded: dict[int, Floats]
    """By position among the kept columns: the sorted original value of each code."""
    constants: Floats
    """By original position: the value of a constant column without holes, otherwise NaN.
    One value beside holes is often a tick box, so it is no evidence for them."""

    @classmethod
    def fit(cls, table: Table) -> "Preparation":
        low, high = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
        modelled = np.array([column.kind != "identifier" for column in table.columns])
        kept = np.flatnonzero(modelled & (low < high))
        telling = (low == 0) & (high == 1) | (table.n_rows - table.n_holes >= _ROWS_TO_TELL_BINARY)
        telling &= [
            c.role in ("feature", "target") and c.name not in table.limits for c in table.columns
        ]
        # The first rows rule out most columns.
        binary = telling & _nothing_between(table.values[:_ROWS_TO_TRY], low, high)
        binary[binary] = _nothing_between(table.values[:, binary], low[binary], high[binary])
        columns, recoded = [], {}
        for position, j in enumerate(kept.tolist()):
            column = table.columns[j]
            if column.categorical:
                seen = np.flatnonzero(np.bincount(table.observed(j).astype(np.int64)))
                if len(seen) < len(column.levels):
                    recoded[position] = seen.astype(np.float64)
                    column = attrs.evolve(column, levels=tuple(column.levels[c] for c in seen))
            elif binary[j]:
                recoded[position] = np.array([low[j], high[j]])
                levels = tuple(recoded[position].tolist())
                column = Column(column.name, "unordered", levels, role=column.role)
            columns.append(column)
        constant = modelled & (low == high) & (table.n_holes == 0)
        return cls(kept, tuple(columns), recoded, np.where(constant, low, np.nan))

    @property
    def changes_nothing(self) -> bool:
        return len(self.kept) == len(self.constants) and not self.recoded

    def narrow(self, table: Table) -> Table:
        """The table as the imputer sees it. A value that has no code becomes a hole."""
        if self.changes_nothing:
            return table
        values = table.select(self.kept).values
        for position, originals in self.recoded.items():
            column = values[:, position]
            codes = np.searchsorted(originals, column).clip(max=len(originals) - 1)
            recoded = np.where(originals[codes] == column, codes, np.nan)
            if not np.array_equal(recoded, column, equal_nan=True):
                values = values if values.flags.writeable else values.copy(order="F")
                values[:, position] = recoded
        return table.with_values(values, self.columns)

    def fills(self, completed: Floats, table: Table) -> Floats:
        """The values for the holes of the original `table`, column after column.

        A hole in a column that was set aside gets NaN, or else its constant. So does a cell
        that does not apply.
        """
        counts = table.n_holes
        kept_fills = completed.T.compress(table.holes.T[self.kept].ravel())
        ends = np.cumsum(counts[self.kept])
        for position, originals in self.recoded.items():
            span = slice(ends[position] - counts[self.kept[position]], ends[position])
            kept_fills[span] = originals[kept_fills[span].astype(np.int64)]
        fills = kept_fills
        if len(self.kept) < table.n_columns:
            fills = np.repeat(self.constants, counts)
            fills[np.repeat(np.isin(np.arange(table.n_columns), self.kept), counts)] = kept_fills
        for name, skipped in table.inapplicable.items():
            j = table.position(name)
            fills[counts[:j].sum() + np.flatnonzero(skipped[table.holes[:, j]])] = np.nan
        return fills


def _nothing_between(values: Floats, low: Floats, high: Floats) -> Bools:
    return np.asarray(~((values > low) & (values < high)).any(axis=0))
