"""The donors, and filling rows from them."""

import functools

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, chunks
from lacunar.storage import storable
from lacunar.tables import Table
from lacunar_plugins.imputers.constants import Constants
from lacunar_plugins.numerics.scaling import Scaling

_LEAST_ROWS_AT_ONCE = 16


@storable("knn-metric")
@attrs.frozen(eq=False)
class Distance:
    """Scales each column so that two random rows differ in it by a mean square of 2."""

    scaling: Scaling
    caps: Floats
    """The square that any two unordered levels differ by; infinite for other columns."""

    @classmethod
    def fit(cls, table: Table) -> "Distance":
        scaling, caps = Scaling.fit(table.values), np.full(table.n_columns, np.inf)
        for j, column in enumerate(table.columns):
            if column.kind == "unordered":
                counts = np.bincount(table.observed(j).astype(np.int64))
                caps[j] = 2 / (1 - counts @ counts / counts.sum() ** 2)
                # Neighbouring codes lie beyond the cap, so every mismatch counts the same.
                scaling.scale[j] = 0.5 / np.sqrt(caps[j])
        return cls(scaling, caps)

    def place(self, values: Floats) -> NDArray[np.float32]:
        return self.scaling.standardise(values).astype(np.float32)


@storable("knn-model")
@attrs.frozen(eq=False)
class Neighbours:
    donors: Floats
    """(donors, columns), with their holes."""
    metric: Distance
    ordered: Bools
    fallback: Constants
    """For a hole whose row shares no column with any donor."""
    k: int
    by_distance: bool

    def fill(self, table: Table, rng: np.random.Generator) -> Floats:
        from lacunar_plugins.imputers.knn.kernels import fill_rows, measure

        values, holed = np.array(table.values), np.flatnonzero(table.holes.any(axis=1))
        (n, p), caps = self.donors.shape, self.metric.caps.astype(np.float32)
        shared = np.empty(n, np.float32)
        scratch = (
            np.empty((p, min(self.k, n)), np.float32), np.empty(p, np.int64),
            np.empty(n, np.int64), np.empty(table.n_levels.max()),
        )  # fmt: skip
        for span in chunks(len(holed), n, least=_LEAST_ROWS_AT_ONCE):
            rows = np.ascontiguousarray(values[holed[span]])
            distances = np.empty((len(rows), n), np.float32)
            measure(self.metric.place(rows), self._places, caps, distances, shared)
            fill_rows(
                rows, distances, self.donors, table.n_levels, self.ordered, self.by_distance,
                *scratch,
            )  # fmt: skip
            values[holed[span]] = np.where(np.isnan(rows), self.fallback.fills, rows)
        return values

    @functools.cached_property
    def _places(self) -> NDArray[np.float32]:
        return np.ascontiguousarray(self.metric.place(self.donors).T)
