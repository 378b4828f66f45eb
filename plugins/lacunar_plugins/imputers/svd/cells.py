"""The observed cells of a training table, some of which can be held out."""

import functools
import math
from collections.abc import Iterable, Iterator

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints

# The weight, in rows, that pulls each column's noise to the common level. With heavy tails it
# is more, or a component would be spent on a few outlying cells and extrapolate wildly.
_POOLING_ROWS = 10
_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 20_000
# Holding out from a column with fewer values would change what can be learnt about it.
_LEAST_VALUES_TO_SHARE = 5
_LEAST_VALUES_IN_SAMPLE = 1000


def _total(parts: Iterable[Floats]) -> Floats:
    return np.asarray(sum(parts), dtype=np.float64)


@attrs.frozen(eq=False)
class ObservedCells:
    """Standardised values in blocks of (columns, rows), with zeros for holes."""

    values: list[Floats]
    seen: list[Bools]

    def __iter__(self) -> Iterator[tuple[Floats, Floats]]:
        """Each block, and ones where it is observed."""
        ones = (seen.astype(np.float64) for seen in self.seen)
        return zip(self.values, ones, strict=True)

    @functools.cached_property
    def n_rows(self) -> int:
        return sum(values.shape[1] for values in self.values)

    @functools.cached_property
    def counts(self) -> Floats:
        return _total(seen.sum(axis=1) for seen in self.seen)

    @functools.cached_property
    def squares(self) -> Floats:
        return _total(np.vecdot(values, values) for values in self.values)

    def thinned(self, rows: int) -> "ObservedCells":
        """Evenly spaced blocks with about this many rows, unless a column would have too few."""
        step = max(1, self.n_rows // rows)
        sample = ObservedCells(self.values[::step], self.seen[::step]) if step > 1 else self
        return sample if sample.counts.min() >= _LEAST_VALUES_IN_SAMPLE else self

    def noise(self, residual_squares: Floats) -> Floats:
        """Each column's residual variance, pulled towards the common one."""
        common = residual_squares.sum() / self.counts.sum()
        pooled: Floats = residual_squares + _POOLING_ROWS * self._tails * common
        return pooled / (self.counts + _POOLING_ROWS)

    @functools.cached_property
    def _tails(self) -> Floats:
        """1 for a normal column. It grows with kurtosis, and steeply where a cell or two rule."""
        fourths = _total(np.vecdot(each, each) for each in map(np.square, self.values))
        excess = np.maximum(fourths / (3 * self.counts) - 1, 0.0)
        ruled = 1.5 * fourths / self.counts**2  # 1.5 where one cell holds all the variance.
        return np.asarray(1 + excess * (1 + ruled**4))


@attrs.frozen(eq=False)
class HeldOut:
    """Cells that were taken out of each block: their flat places, and their values."""

    places: list[Ints]
    values: list[Floats]
    rest: ObservedCells

    @classmethod
    def take(cls, cells: ObservedCells, sources: Ints, rng: np.random.Generator) -> "HeldOut":
        """Hide cells in place. A category's indicators go together, or each would give it away."""
        n_sources, spared = sources[-1] + 1, cells.counts[:, None] < _LEAST_VALUES_TO_SHARE
        share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / (cells.n_rows * n_sources))
        all_places, all_values = [], []
        for values, seen in zip(cells.values, cells.seen, strict=True):
            chosen = np.zeros((n_sources, values.shape[1]), dtype=bool)
            chosen.put(rng.integers(chosen.size, size=math.ceil(share * chosen.size)), True)
            places = np.flatnonzero(chosen[sources] & seen & ~spared)
            all_places.append(places)
            all_values.append(values.take(places))
            values.put(places, 0.0)
            seen.put(places, False)
        return cls(all_places, all_values, ObservedCells(cells.values, cells.seen))

    def put_back(self) -> None:
        for block, places in enumerate(self.places):
            self.rest.values[block].put(places, self.values[block])
            self.rest.seen[block].put(places, True)
