"""The one encoding of a mixed table as numbers only."""

import functools

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.storage import storable
from lacunar.tables.table import Column, Table

MAX_INDICATORS = 64
NUMBER = -1
"""In `Encoding.levels`: an encoded column that holds its source's own values."""


@storable("encoding")
@attrs.frozen(eq=False)
class Encoding:
    """A mixed table as numbers only: each column as it is, or as 0/1 indicators of some levels.

    Holes stay holes. `Encoding.fit` makes the usual choice of levels.

    Parameters
    ----------
    columns : tuple of Column
        The table's.
    indicated : dict
        By position: the codes of the levels that get an indicator.
    by_frequency : dict, optional
        By position: the order of those indicators from the commonest, which settles ties when
        decoding.
    """

    columns: tuple[Column, ...]
    indicated: dict[int, Ints]
    by_frequency: dict[int, Ints] = attrs.field(factory=dict)

    @classmethod
    def fit(cls, table: Table) -> "Encoding":
        """Indicators for the 64 commonest levels of each unordered column that has over two.

        Parameters
        ----------
        table : Table
            Its ordered and two-level columns, and its group, keep their codes.
        """
        indicated, by_frequency = {}, {}
        for j, column in enumerate(table.columns):
            if column.kind == "unordered" and len(column.levels) > 2 and column.role != "group":
                ranked = cls.ranked_levels(table, j)[0][:MAX_INDICATORS]
                indicated[j] = np.sort(ranked)
                by_frequency[j] = indicated[j].searchsorted(ranked)
        return cls(table.columns, indicated, by_frequency)

    @staticmethod
    def ranked_levels(table: Table, position: int) -> tuple[Ints, Ints]:
        """A column's codes from the commonest to the rarest, and each level's count.

        Parameters
        ----------
        table : Table
            The training table.
        position : int
            A categorical column.
        """
        codes = table.observed(position).astype(np.int64)
        counts = np.bincount(codes, minlength=table.n_levels[position])
        return np.argsort(-counts, kind="stable"), counts

    @functools.cached_property
    def widths(self) -> Ints:
        """For each column, how many encoded columns stand for it."""
        widths = np.ones(len(self.columns), dtype=np.int64)
        for j, codes in self.indicated.items():
            widths[j] = len(codes)
        return widths

    @functools.cached_property
    def sources(self) -> Ints:
        """For each encoded column, the position of the column that it comes from."""
        return np.repeat(np.arange(len(self.columns)), self.widths)

    @functools.cached_property
    def levels(self) -> Ints:
        """For each encoded column, the code that it indicates, or -1."""
        levels, starts = np.full(len(self.sources), NUMBER), np.cumsum(self.widths) - self.widths
        for j, codes in self.indicated.items():
            levels[starts[j] : starts[j] + len(codes)] = codes
        return levels

    @staticmethod
    def indicators(cells: Floats, codes: Ints) -> Floats:
        """One column's indicators, as codes by rows.

        Parameters
        ----------
        cells : array
            The column, with NaN for holes.
        codes : array of int
            The levels to indicate.
        """
        return np.where(np.isnan(cells), np.nan, cells == codes[:, None])

    def encode(self, table: Table) -> Table:
        """The table as numbers.

        Parameters
        ----------
        table : Table
            Any rows in the columns of the fit.
        """
        if not any(column.categorical for column in self.columns):
            return table
        encoded = table.values.T[self.sources]
        columns: list[Column] = []
        for j, column in enumerate(self.columns):
            if j in self.indicated:
                codes, start = self.indicated[j], len(columns)
                encoded[start : start + len(codes)] = self.indicators(table.values[:, j], codes)
                names = (f"{column.name}={column.levels[code]}" for code in codes)
                columns += [Column(name, role=column.role) for name in names]
            else:
                columns.append(attrs.evolve(column, kind="numeric", levels=()))
        return table.with_values(encoded.T, tuple(columns))

    def decode(self, encoded: Floats, original: Table) -> Floats:
        """The original's values, with each hole taken from the completed encoded values.

        Parameters
        ----------
        encoded : array
            The encoded values without holes. The largest indicator gives the level.
        original : Table
            The table that was encoded.
        """
        if not any(column.categorical for column in self.columns):
            return encoded
        starts = np.searchsorted(self.sources, np.arange(len(self.columns)))
        values = encoded[:, starts]
        for j, column in enumerate(self.columns):
            if j in self.indicated:
                codes = self.indicated[j]
                order = self.by_frequency.get(j, np.arange(len(codes)))
                values[:, j] = codes[order][encoded[:, starts[j] + order].argmax(axis=1)]
            elif column.categorical:
                values[:, j] = np.rint(values[:, j]).clip(0, len(column.levels) - 1)
        return np.where(original.holes, values, original.values)
