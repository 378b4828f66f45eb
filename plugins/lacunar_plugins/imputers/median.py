"""The `median` imputer."""

from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.strategies import Imputer
from lacunar.tables import Table
from lacunar_plugins.imputers.constants import TRAITS, Constants


@attrs.frozen
class Median(Imputer):
    """Each column's median, or its commonest category.

    It ignores the other columns, so it shrinks variances and weakens associations.
    """

    name: ClassVar[str] = "median"
    traits = TRAITS

    def fit(self, table: Table, rng: np.random.Generator) -> Constants:
        return Constants.fit(table, _medians)


def _medians(table: Table) -> Floats:
    rising = np.sort(table.values, axis=0)  # Holes come last.
    counts, columns = table.n_rows - table.n_holes, np.arange(table.n_columns)
    return np.asarray(rising[(counts - 1) // 2, columns] / 2 + rising[counts // 2, columns] / 2)


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [Median]
