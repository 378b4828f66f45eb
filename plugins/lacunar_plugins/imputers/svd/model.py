"""The fitted components, and filling rows from them."""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from lacunar.arrays import Floats, chunks
from lacunar.storage import storable
from lacunar.tables import Encoding, Table
from lacunar_plugins.imputers.svd.triangles import triangle
from lacunar_plugins.numerics.scaling import Scaling

_LEAST_ROWS_IN_BLOCK = 256
# However few its columns, a row's system takes some room.
_LEAST_WIDTH = 64


@storable("svd-components")
@attrs.frozen(eq=False)
class Components:
    """A standardised row is `(scores, 1) @ loadings` plus noise; scores are standard normal."""

    loadings: Floats
    """(rank + 1, columns). The last row holds the intercepts."""
    moments: Floats
    """The second moments of each column's loadings, as triangles."""
    noise: Floats
    """Each column's residual variance."""

    @property
    def rank(self) -> int:
        return len(self.loadings) - 1

    def score(self, values: Floats, seen: Floats) -> Floats:
        """The second moments of each row's `(scores, 1)`, which end with that vector's mean.

        Both arguments are (columns, rows), with zeros for holes.
        """
        from lacunar_plugins.imputers.svd.kernels import solve

        rank, (loadings, moments) = self.rank, self._weighted
        systems = moments @ seen
        np.subtract(loadings @ values, systems[-rank - 1 :], out=systems[-rank - 1 :])
        systems[triangle(rank).diagonal] += 1.0
        solve(systems, rank)
        return systems

    def predict(self, values: Floats, seen: Floats) -> Floats:
        return self.loadings.T @ self.score(values, seen)[-self.rank - 1 :]

    @functools.cached_property
    def _weighted(self) -> tuple[Floats, Floats]:
        return self.loadings / self.noise, self.moments / self.noise


@storable("svd-model")
@attrs.frozen(eq=False)
class LowRankModel:
    encoding: Encoding
    scaling: Scaling
    components: Components

    def fill(self, table: Table, rng: np.random.Generator) -> Floats:
        encoded = self.encoding.encode(table)
        filled = np.empty_like(encoded.values)
        for span in row_blocks(encoded):
            values = encoded.values[span]
            standardised, seen = self.scaling.zero_filled(values)
            guesses = self.components.predict(standardised, seen.astype(np.float64))
            filled[span] = np.where(seen.T, values, self.scaling.restore(guesses.T))
        return self.encoding.decode(filled, table)


def row_blocks(table: Table) -> Iterator[slice]:
    return chunks(table.n_rows, max(table.n_columns, _LEAST_WIDTH), least=_LEAST_ROWS_IN_BLOCK)
