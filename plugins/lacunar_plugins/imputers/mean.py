"""The `mean` imputer."""

from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.strategies import Imputer
from lacunar.tables import Table
from lacunar_plugins.imputers.constants import TRAITS, Constants, means


@attrs.frozen
class Mean(Imputer):
    """Each column's mean, or its commonest category.

    It ignores the other columns, so it shrinks variances and weakens associations.
    """

    name: ClassVar[str] = "mean"
    traits = TRAITS

    def fit(self, table: Table, rng: np.random.Generator) -> Constants:
        return Constants.fit(table, means)


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [Mean]
