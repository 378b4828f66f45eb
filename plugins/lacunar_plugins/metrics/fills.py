"""Metrics for completed tables."""

from collections.abc import Iterable
from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Bools, Floats
from lacunar.strategies import Scorer
from lacunar.tables import Encoding, Table

# The energy distance compares all pairs, so it is taken on a random subset of the rows.
_ENERGY_ROWS = 500


@attrs.frozen
class Energy(Scorer):
    """The energy distance between completed and true rows (Szekely and Rizzo, 2013).

    It is zero only if their joint distributions agree, so fills that shrink gain nothing.
    """

    name: ClassVar[str] = "energy"
    judges = ("fills",)

    def score_fills(
        self, truth: Table, completions: Iterable[Table], hidden: Bools, rng: np.random.Generator
    ) -> float:
        rows = rng.permutation(np.flatnonzero(hidden.any(axis=1)))[:_ENERGY_ROWS]
        geometry = _Geometry.of(truth)
        true = geometry.points(truth.take(rows))
        points = (geometry.points(table.take(rows)) for table in completions)
        return float(np.mean([energy_distance(each, true) for each in points]))


@attrs.frozen
class CategoryError(Scorer):
    """The share of hidden categories that were filled with another level."""

    name: ClassVar[str] = "category_error"
    judges = ("fills",)

    def suits_fills(self, truth: Table) -> bool:
        return bool(truth.n_levels.any())

    def score_fills(
        self, truth: Table, completions: Iterable[Table], hidden: Bools, rng: np.random.Generator
    ) -> float:
        if not (cells := hidden & (truth.n_levels > 0)).any():
            return np.nan
        return float(
            np.mean([np.mean(t.values[cells] != truth.values[cells]) for t in completions])
        )


def energy_distance(first: Floats, second: Floats) -> float:
    """The unbiased estimate for paired rows. Chance can put it just below zero.

    A row is never compared with its own partner, whose observed cells it shares.
    """
    n = len(first)
    if n < 2:
        return np.nan

    def mean_distance(a: Floats, b: Floats) -> float:
        squares = a @ (-2 * b.T)
        squares += (a * a).sum(axis=1)[:, None]
        squares += (b * b).sum(axis=1)
        np.fill_diagonal(squares, 0)
        return float(np.sqrt(np.abs(squares, out=squares), out=squares).sum()) / (n * (n - 1))

    across = mean_distance(first, second)
    return 2 * across - mean_distance(first, first) - mean_distance(second, second)


@attrs.frozen
class _Geometry:
    """Rows as points: each column spans one SD, and an unknown cell sits at the centre."""

    encoding: Encoding
    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, truth: Table) -> "_Geometry":
        encoding = Encoding.fit(truth)
        centre, variance = encoding.encode(truth).moments
        total = np.bincount(encoding.sources, variance)[encoding.sources]
        return cls(encoding, centre, np.sqrt(np.where(total > 0, total, 1)))

    def points(self, table: Table) -> Floats:
        standardised = (self.encoding.encode(table).values - self.centre) / self.scale
        return np.asarray(np.nan_to_num(standardised))


@hookimpl
def lacunar_metrics() -> list[type[Scorer]]:
    return [Energy, CategoryError]
