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
    def fit(cls, table: Table, centre: Callable[[Floats], float]) -> "Constants":
        """`centre` for numbers; for categories the mode, and the first level among ties."""
        fills = np.empty(table.n_columns)
        for j, column in enumerate(table.columns):
            observed = table.observed(j)
            if column.categorical:
                fills[j] = np.bincount(observed.astype(np.int64)).argmax()
            else:
                fills[j] = centre(observed)
        return cls(fills)

    def fill(self, table: Table, rng: np.random.Generator) -> Floats:
        return np.where(table.holes, self.fills, table.values)
