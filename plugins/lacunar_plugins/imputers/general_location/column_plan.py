"""The part that each column plays, and the way from a table to blocks and back."""

import functools
import math
from collections.abc import Sequence

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints, chunks
from lacunar.storage import storable
from lacunar.tables import Encoding, Table
from lacunar_plugins.numerics.normal_arrays import Block, Shape, Totals
from lacunar_plugins.numerics.scaling import Scaling

_LEAST_ROWS_IN_BLOCK = 512


@storable("general-location-indicators")
@attrs.frozen(eq=False)
class Indicators:
    """A categorical column that stays out of the cells, as 0/1 columns among the numbers."""

    position: int
    shares: Floats
    """Each level's share of the observed values."""
    codes: Ints
    """The levels that have an indicator. The others are told apart by their shares alone."""

    @classmethod
    def fit(cls, table: Table, position: int, most: int, least_rows: int) -> "Indicators":
        ranked, counts = Encoding.ranked_levels(table, position)
        size = np.clip((counts >= least_rows).sum(), 1, min(most, len(counts) - 1))
        return cls(position, counts / counts.sum(), ranked[:size])

    @functools.cached_property
    def others(self) -> Floats:
        """The probability of each level where every indicator is 0."""
        shares = self.shares.copy()
        shares[self.codes] = 0.0
        return shares / float(shares.sum())

    def decode(self, indicators: Floats, rng: np.random.Generator) -> Ints:
        steps = self.others.cumsum()
        other = steps.searchsorted(rng.random(len(indicators)) * steps[-1], side="right")
        indicated = self.codes[indicators.argmax(axis=1)]
        return np.asarray(np.where(indicators.max(axis=1) > 0.5, indicated, other))


@storable("general-location-layout")
@attrs.frozen(eq=False)
class ColumnPlan:
    """Cell columns cross to form the cells. The normal columns are the numbers, standardised,
    followed by the centred indicators of the other categorical columns.
    """

    crossed: Ints
    levels: Ints
    numbers: Ints
    indicators: tuple[Indicators, ...]
    scaling: Scaling

    @classmethod
    def fit(cls, table: Table, crossed: Ints, indicators: Sequence[Indicators]) -> "ColumnPlan":
        numbers = np.flatnonzero(table.n_levels == 0)
        scaling = Scaling.fit(table.select(numbers).values)
        shares = np.concatenate([[], *(each.shares[each.codes] for each in indicators)])
        ones = np.ones(len(shares))
        scaling = Scaling(*np.hstack([attrs.astuple(scaling), [shares, ones, 0 * ones, ones]]))
        return cls(crossed, table.n_levels[crossed], numbers, tuple(indicators), scaling)

    @functools.cached_property
    def n_cells(self) -> int:
        return math.prod(self.levels.tolist())

    @functools.cached_property
    def strides(self) -> Ints:
        return np.cumprod(self.levels) // self.levels

    @functools.cached_property
    def sources(self) -> Ints:
        """The table's column behind each normal column."""
        repeated = (np.full(len(each.codes), each.position) for each in self.indicators)
        return np.concatenate([self.numbers, *repeated])

    @functools.cached_property
    def shape(self) -> Shape:
        groups = np.full(len(self.sources), -1)
        for _, span in self.indicator_spans:
            groups[span] = span.start
        return Shape(np.array(self.levels), groups, np.array(self.scaling.centre), 0.0 * groups)

    @functools.cached_property
    def variances(self) -> Floats:
        """The variance of each normal column's observed values."""
        shares = self.shape.shares * (self.shape.groups >= 0)
        return np.where(self.shape.groups < 0, 1.0, shares * (1 - shares))

    def codes(self, cells: Ints) -> Ints:
        """The level of each cell column in the given cells."""
        return cells[:, None] // self.strides % self.levels

    def cells(self, values: Floats) -> tuple[Ints, Ints]:
        """Each row's cell, taking the first level where it has none, and bits for those places."""
        codes = values[:, self.crossed]
        unknown = np.isnan(codes) @ (1 << np.arange(len(self.crossed)))
        return (np.fmax(codes, 0.0) @ self.strides).astype(np.int64), unknown

    def pieces(self, rows: Ints) -> list[Ints]:
        """The rows in groups that each make one block."""
        return [
            rows[span] for span in chunks(len(rows), len(self.sources), least=_LEAST_ROWS_IN_BLOCK)
        ]

    def block(self, table: Table, rows: Ints) -> tuple[Ints, Block]:
        """The rows in the block's order, and the block."""
        holes = table.holes.T.take(rows, axis=1)[self.sources].T
        order = Block.order_of(holes)
        rows, holes = rows[order], holes[order]
        values = table.values.T.take(rows, axis=1).T
        normal = values[:, self.sources]
        for each, span in self.indicator_spans:
            normal[:, span] = Encoding.indicators(values[:, each.position], each.codes).T
        normal = np.ascontiguousarray(self.scaling.standardise(normal))
        return rows, Block.of(normal, holes, *self.cells(values))

    def restore(self, block: Block, rng: np.random.Generator) -> Floats:
        """The completed block as the table's columns. Only the fills are meant to be used."""
        normal = self.scaling.restore(block.values)
        n_columns = len(self.crossed) + len(self.numbers) + len(self.indicators)
        values = np.empty((n_columns, len(normal))).T
        values[:, self.numbers] = normal[:, : len(self.numbers)]
        values[:, self.crossed] = self.codes(block.cells)
        for each, span in self.indicator_spans:
            values[:, each.position] = each.decode(normal[:, span], rng)
        return values

    def no_totals(self) -> Totals:
        return Totals.zeros(len(self.sources), self.n_cells, len(self.crossed))

    def trace(self, fills: Floats, holes: Bools) -> Floats:
        """The mean and SD of each column's fills, from the `Totals.fills` of some steps."""
        counts = np.maximum(holes.sum(axis=0), 1)
        moments = np.empty((len(fills), len(counts), 2))
        moments[:, self.numbers] = fills[:, : len(self.numbers)]
        moments[:, self.crossed] = fills[:, len(self.sources) :]
        for each, span in self.indicator_spans:
            powers = np.arange(len(each.shares))[:, None] ** [1, 2]
            count, otherwise = counts[each.position], each.others @ powers
            indicated = fills[:, span, 0] + count * each.shares[each.codes]
            moments[:, each.position] = count * otherwise + indicated @ (
                powers[each.codes] - otherwise
            )
        moments /= counts[:, None]
        moments[..., 1] = np.sqrt(np.maximum(moments[..., 1] - moments[..., 0] ** 2, 0.0))
        moments[:, self.numbers] *= self.scaling.scale[: len(self.numbers), None]
        moments[:, self.numbers, 0] += self.scaling.centre[: len(self.numbers)]
        return np.asarray(moments)

    @functools.cached_property
    def indicator_spans(self) -> list[tuple[Indicators, slice]]:
        found, start = [], len(self.numbers)
        for each in self.indicators:
            found.append((each, slice(start, start := start + len(each.codes))))
        return found
