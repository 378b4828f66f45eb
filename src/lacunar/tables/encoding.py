"""The one encoding of a mixed table as numbers only."""

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.storage import storable
from lacunar.tables.table import Column, Table

MAX_INDICATORS = 64


@storable("encoding")
@attrs.frozen(eq=False)
class Encoding:
    """Numbers stay. Ordered and two-level columns keep their codes. Any other column becomes
    one 0/1 indicator a level, for its `MAX_INDICATORS` commonest levels. Holes stay holes.
    """

    columns: tuple[Column, ...]
    indicated: dict[int, Ints]
    by_frequency: dict[int, Ints] = attrs.field(factory=dict)
    """Each column's indicators, commonest first. That order settles ties when decoding."""

    @classmethod
    def fit(cls, table: Table) -> "Encoding":
        indicated, by_frequency = {}, {}
        for j, column in enumerate(table.columns):
            if column.kind == "unordered" and len(column.levels) > 2:
                counts = np.bincount(table.observed(j).astype(int), minlength=len(column.levels))
                indicated[j] = np.sort(np.argsort(-counts, kind="stable")[:MAX_INDICATORS])
                by_frequency[j] = np.argsort(-counts[indicated[j]], kind="stable")
        return cls(table.columns, indicated, by_frequency)

    @property
    def sources(self) -> Ints:
        """For each encoded column, the position of the column that it comes from."""
        widths = np.ones(len(self.columns), dtype=np.int64)
        for j, codes in self.indicated.items():
            widths[j] = len(codes)
        return np.repeat(np.arange(len(widths)), widths)

    def encode(self, table: Table) -> Table:
        if not any(column.categorical for column in self.columns):
            return table
        sources = self.sources
        encoded = table.values.T[sources]
        columns: list[Column] = []
        for j, column in enumerate(self.columns):
            if j in self.indicated:
                codes = self.indicated[j]
                block = encoded[len(columns) : len(columns) + len(codes)]
                block[:] = np.where(table.holes[:, j], np.nan, table.values[:, j] == codes[:, None])
                columns += [Column(f"{column.name}={column.levels[code]}") for code in codes]
            else:
                columns.append(Column(column.name, unit=column.unit))
        return Table(encoded.T, tuple(columns))

    def decode(self, encoded: Floats, original: Table) -> Floats:
        """The original's values, with each hole taken from the completed `encoded` values."""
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
