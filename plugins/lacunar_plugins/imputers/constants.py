"""What `median` and `mean` share: one fill for each column."""

from collections.abc import Callable

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar.strategies import ImputerTraits
from lacunar.tables import Table

TRAITS = ImputerTraits(categories=True, scale_equivariant=True, order_equivariant=True)


@storable("constants")
@attrs.frozen(eq=False)
class Constants:
    fills: Floats

    @classmethod
    def fit(cls, table: Table, centres: Callable[[Table], Floats]) -> "Constants":
        """`centres` for numbers; for categories the mode, and the first level among ties."""
        fills, numeric = np.empty(table.n_columns), np.flatnonzero(table.n_levels == 0)
        fills[numeric] = centres(table.select(numeric))
        for j in np.flatnonzero(table.n_levels).tolist():
            fills[j] = np.bincount(table.observed(j).astype(np.int64)).argmax()
        return cls(fills)

    def fill(self, table: Table, rng: np.random.Generator) -> Floats:
        return table.filled(self.fills.repeat(table.n_holes)).released()


def means(table: Table) -> Floats:
    # `fmax` and `fmin` turn a hole into zero without branching, which `nansum` does not.
    sums = np.fmax(table.values, 0).sum(axis=0) + np.fmin(table.values, 0).sum(axis=0)
    return np.asarray(sums / (table.n_rows - table.n_holes))
