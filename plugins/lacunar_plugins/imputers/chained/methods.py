"""Each column's method: the user's choice, or the default for its kind and size."""

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import SettingsError
from lacunar.strategies import Note
from lacunar.tables import Table
from lacunar_plugins.imputers.chained.categories import Categories
from lacunar_plugins.imputers.chained.leaves import Leaves
from lacunar_plugins.imputers.chained.likelihoods import Multinomial, Ordinal
from lacunar_plugins.imputers.chained.linear import Normal, Regression
from lacunar_plugins.imputers.chained.matching import Matching
from lacunar_plugins.imputers.chained.support import beyond, support_of
from lacunar_plugins.imputers.equations.equation import Method
from lacunar_plugins.imputers.equations.identities import Bounds
from lacunar_plugins.imputers.equations.joint import JointNormal
from lacunar_plugins.imputers.equations.terms import MAX_INDICATED

# Newton's method costs the cube of the parameters.
_DEFAULT_PARAMETERS = 600
_MAX_PARAMETERS = 3000
_NEWTON_CELLS = 4_000_000
_NEWTON_ROWS = 10_000


@attrs.frozen(eq=False)
class Methods:
    table: Table
    chosen: dict[int, str]
    bounds: Bounds
    donors: int
    proper: bool
    notes: list[Note] = attrs.field(factory=list)

    def uses_trees(self, j: int) -> bool:
        column = self.table.columns[j]
        crowded = column.kind == "unordered" and len(column.levels) > MAX_INDICATED
        return self.chosen[j] == "leaves" if j in self.chosen else crowded

    def build(self, j: int, n_terms: int, start: JointNormal) -> Method:
        name = self.chosen.get(j) or self._default(j, n_terms)
        centre, scale = float(start.scaling.centre[j]), float(start.scaling.scale[j])
        bounds = self.bounds.get(j)
        regression = Regression(centre, scale, self.proper)
        n_levels = int(self.table.n_levels[j])
        if name == "matching":
            return Matching(regression, self.donors, bounds, self._support(j, start.lean[j]))
        if name == "normal":
            return Normal(regression, bounds)
        if name == "leaves":
            return Leaves(centre, scale, n_levels, self.donors, bounds, self.proper)
        size = _parameters(name, n_levels, n_terms)
        if size > _MAX_PARAMETERS:
            raise SettingsError(
                f"The method {name!r} would need {size:,} parameters for column "
                f"{self.table.names[j]!r}; the limit is {_MAX_PARAMETERS:,}. Choose 'leaves', or "
                "fewer predictors."
            )
        likelihood = Ordinal() if name == "ordinal" else Multinomial()
        return Categories(likelihood, self.proper, max(_NEWTON_ROWS, _NEWTON_CELLS // size))

    def _support(self, j: int, lean: float) -> Floats:
        column, values = self.table.columns[j], self.table.observed(j)
        plain = not column.categorical and column.unit == "number"
        if plain and lean and len(further := beyond(values, lean)):
            values = np.concatenate([values, further])
            message = (
                f"The holes in {column.name!r} seem to hide its {'high' if lean > 0 else 'low'} "
                "values, so fills may pass the observed range. Set bounds to prevent it."
            )
            self.notes.append(Note(message))
        return support_of(values, self.bounds.get(j))

    def _default(self, j: int, n_terms: int) -> str:
        column = self.table.columns[j]
        n_levels = len(column.levels)
        if n_levels <= 2:
            return "logistic" if n_levels else "matching"
        usual, instead = (
            ("ordinal", "matching") if column.kind == "ordered" else ("multinomial", "leaves")
        )
        if (
            n_levels <= MAX_INDICATED
            and _parameters(usual, n_levels, n_terms) <= _DEFAULT_PARAMETERS
        ):
            return usual
        if self.table.holes[:, j].any():
            message = (
                f"Column {column.name!r} has too many levels for {usual!r}, so it uses {instead!r}."
            )
            self.notes.append(Note(message))
        return instead


def _parameters(method: str, n_levels: int, n_terms: int) -> int:
    return n_levels - 1 + n_terms if method == "ordinal" else (n_levels - 1) * (n_terms + 1)
