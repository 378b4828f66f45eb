"""The `general-location` imputer."""

import math
from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from lacunar import SettingsError, hookimpl
from lacunar.arrays import Floats
from lacunar.errors import listing
from lacunar.strategies import Draw, Imputer, ImputerTraits, Note, number, one_of, whole
from lacunar.tables import Table
from lacunar_plugins.imputers.general_location.model import LocationModel

if TYPE_CHECKING:
    from lacunar_plugins.imputers.general_location.chain import Chain, Estimate

_CELL_MODELS = ("auto", "saturated", "two-way", "independent")
_FEWEST_STEPS, _MOST_STEPS = 10, 100
_AUTOCORRELATION = 0.05


def _as_margins(cells: Any) -> str | tuple[tuple[str, ...], ...]:
    if isinstance(cells, str) and cells in _CELL_MODELS:
        return cells
    if isinstance(cells, list | tuple) and all(isinstance(m, list | tuple) and m for m in cells):
        return tuple(tuple(map(str, margin)) for margin in cells)
    raise SettingsError(
        f"cells must be one of {listing(_CELL_MODELS)}, or a list of margins such as "
        f"[['a', 'b'], ['b', 'c']], not {cells!r}."
    )


def _as_zeros(zeros: Any) -> tuple[dict[str, Hashable], ...]:
    if isinstance(zeros, list | tuple) and all(isinstance(z, Mapping) and z for z in zeros):
        return tuple({str(name): level for name, level in zero.items()} for zero in zeros)
    raise SettingsError(
        "zeros must be a list of impossible combinations such as "
        f"[{{'sex': 'male', 'pregnant': 'yes'}}], not {zeros!r}."
    )


@attrs.frozen(kw_only=True)
class GeneralLocation(Imputer):
    """Draws from one joint model: cells for the categories, a normal within each cell.

    The categorical columns cross to form cells. Each cell has a probability and a mean of the
    numeric columns, and all cells share one covariance. Values are assumed missing at random.
    EM finds an estimate, and data augmentation started there draws the parameters behind each
    imputation (Olkin and Tate 1961; Schafer 1997, chapter 9; as used by Feelders 1999).
    """

    name: ClassVar[str] = "general-location"

    cells: str | tuple[tuple[str, ...], ...] = attrs.field(default="auto", converter=_as_margins)
    """The log-linear model for the cells, by name or as a list of margins."""
    means: str = attrs.field(default="auto", validator=one_of("auto", "cells", "main"))
    """A mean for each cell, or main effects only."""
    ridge: float | None = attrs.field(default=None, validator=number(0, optional=True))
    """The weight, in rows, of a prior of no correlation. 0 gives noninformative priors."""
    zeros: tuple[dict[str, Hashable], ...] = attrs.field(
        default=(), converter=_as_zeros, hash=False
    )
    """Structural zeros: combinations of levels that cannot occur."""
    max_cells: int = attrs.field(default=1024, validator=whole(1, 100_000))
    parameters: str = attrs.field(default="posterior", validator=one_of("posterior", "em"))
    """Draw each imputation's parameters, or use the EM estimate for all (which is not proper)."""
    schedule: str = attrs.field(default="auto", validator=one_of("auto", "paper"))
    """Space the imputations by EM's rate of convergence, or by twice its iterations."""
    steps: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    """The steps before each imputation, in place of the schedule's."""
    tolerance: float | None = attrs.field(default=None, validator=number(0, optional=True))
    max_iterations: int | None = attrs.field(default=None, validator=whole(1, optional=True))

    @property
    def traits(self) -> ImputerTraits:
        proper = self.parameters == "posterior"
        return ImputerTraits(categories=True, draws=True, proper=proper, scale_equivariant=True)

    def fit(self, table: Table, rng: np.random.Generator) -> LocationModel:
        return self._models(table, 1, rng)[0][0][0]

    def draws(self, table: Table, m: int, rng: np.random.Generator) -> Iterator[Draw]:
        # The chain's copy of the table is freed before the completed values are built.
        models, notes = self._models(table, m, rng)
        values = np.array(table.values)
        for model, trace in models:
            yield Draw(model.fill_into(values, table, rng), model, tuple(notes), trace)

    def _models(
        self, table: Table, m: int, rng: np.random.Generator
    ) -> tuple[list[tuple[LocationModel, Floats | None]], list[Note]]:
        from lacunar_plugins.imputers.general_location.chain import Chain
        from lacunar_plugins.imputers.general_location.choosing import (
            Restrictions,
            choose_posterior,
        )

        posterior, notes = choose_posterior(
            table, Restrictions(self.cells, self.means, self.ridge, self.zeros, self.max_cells)
        )
        chain = Chain(table, posterior, rng)
        estimate = self._estimate(chain)
        ending = "converged in" if estimate.converged else "was stopped after"
        said = f"EM {ending} {estimate.iterations:,} iterations"
        if self.parameters == "em":
            note = Note(f"{said}; every imputation uses its estimate.", not estimate.converged)
            return [(estimate.model[0], None)] * m, [*notes, note]

        steps = self._steps(table, estimate)
        notes.append(Note(f"{said}; imputations are {steps:,} steps of data augmentation apart."))
        models: list[tuple[LocationModel, Floats | None]] = []
        model = estimate.model[0]
        for _ in range(m):
            model, fills = chain.augment(model, steps)
            models.append((model, model.layout.trace(fills, table.holes)))
        return models, notes

    def _estimate(self, chain: "Chain") -> "Estimate":
        only_a_start = self.parameters == "posterior" and self.schedule == "auto"
        tolerance, iterations = (1e-3, 100) if only_a_start else (1e-4, 1000)
        tolerance = tolerance if self.tolerance is None else self.tolerance
        return chain.estimate(tolerance, self.max_iterations or iterations)

    def _steps(self, table: Table, estimate: "Estimate") -> int:
        """The chain forgets at the rate at which EM converges (Schafer 1997, section 4.4)."""
        if self.steps or self.schedule == "paper":
            return self.steps or 2 * estimate.iterations
        # EM shows no slow direction that it happened to start in, so count the holes too.
        least_observed = np.sort(1 - table.holes.mean(axis=0))[:2]
        rate = min(max(estimate.rate, 1 - least_observed.prod(), 0.01), 0.999)
        steps = math.ceil(math.log(_AUTOCORRELATION) / math.log(rate))
        return min(max(steps, _FEWEST_STEPS), _MOST_STEPS)


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [GeneralLocation]
