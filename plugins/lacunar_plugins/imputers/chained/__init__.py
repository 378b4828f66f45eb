"""The `chained` imputer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.strategies import Draw, FittedImputer, Imputer, ImputerTraits, boolean, whole
from lacunar.tables import Table
from lacunar_plugins.imputers.chained import settings
from lacunar_plugins.imputers.chained.methods import Methods
from lacunar_plugins.imputers.equations.chain import run_chains
from lacunar_plugins.imputers.equations.plan import Planner


@attrs.frozen
class Chained(Imputer):
    """Chained equations: each column is drawn in turn from a model of the others.

    It assumes that holes are missing at random. By default numbers borrow an observed value by
    predictive mean matching, and categories come from logistic, multinomial or ordinal
    regression. Priors carry it through collinearity, separation and more columns than rows, and
    exact linear identities among columns still hold after filling. See van Buuren, Brand,
    Groothuis-Oudshoorn and Rubin (2006), J. Stat. Comput. Simul. 76, 1049-1064.
    """

    name: ClassVar[str] = "chained"

    method: Any = attrs.field(default=None, validator=settings.check_method)
    predictors: Mapping[Any, Sequence[Any]] | None = attrs.field(
        default=None, validator=settings.check_predictors
    )
    bounds: Mapping[Any, Sequence[Any]] | None = attrs.field(
        default=None, validator=settings.check_bounds
    )
    sweeps: int = attrs.field(default=5, validator=whole(1, 10_000))
    donors: int = attrs.field(default=5, validator=whole(1, 10_000))
    proper: bool = attrs.field(default=True, validator=boolean())

    @property
    def traits(self) -> ImputerTraits:
        # Not quite scale equivariant: in an identity, whole numbers are kept whole.
        proper = self.proper and all(m.traits.proper for m in settings.models_of(self.method))
        return ImputerTraits(categories=True, draws=True, proper=proper)

    def fit(self, table: Table, rng: np.random.Generator) -> FittedImputer:
        return next(self.draws(table, 1, rng)).model

    def draws(self, table: Table, m: int, rng: np.random.Generator) -> Iterator[Draw]:
        bounds = settings.bounds_for(table, self.bounds)
        chosen = settings.methods_for(table, self.method)
        methods = Methods(table, chosen, bounds, self.donors, self.proper)
        planner = Planner(
            method=methods.build,
            uses_trees=methods.uses_trees,
            sweeps=self.sweeps,
            draws=True,
            predictors=settings.predictors_for(table, self.predictors),
            bounds=bounds,
        )
        for draw in run_chains(planner, table, m, rng):
            yield attrs.evolve(draw, notes=(*draw.notes, *methods.notes))


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [Chained]
