"""The `median` imputer."""

from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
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
        return Constants.fit(table, np.median)


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [Median]
