"""The parameters given completed rows: the M-step and the P-step."""

import functools
from collections.abc import Callable

import attrs
import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf

from lacunar import DataError
from lacunar.arrays import Bools, Floats, Ints
from lacunar_plugins.imputers.general_location.column_plan import ColumnPlan
from lacunar_plugins.imputers.general_location.model import LocationModel
from lacunar_plugins.numerics.conditional_normal import scale_to_margins
from lacunar_plugins.numerics.normal_arrays import Totals

_FITTING_CYCLES = 3
# Proportional fitting can never revive a margin that has underflowed to zero.
_LEAST_MARGIN = 1e-8
_LEAST_RESIDUAL_SD = 1e-6


@attrs.frozen(eq=False, kw_only=True)
class Posterior:
    """A model's restrictions and its conjugate prior (Schafer 1997, sections 9.2 and 9.3)."""

    layout: ColumnPlan
    slots: Ints | None
    """(margins, cells): each cell's place in each log-linear margin. `None` is saturated."""
    cell_prior: Floats
    """Dirichlet counts, which are 0 for structural zeros."""
    design: Floats | None
    """(cells, effects) for the means. `None` gives each cell its own."""
    effect_ridge: Floats
    """The prior weight, in rows, that pulls each effect to 0."""
    ridge: float
    """The prior weight, in rows, of an uncorrelated covariance. At 0, EM ignores every prior."""
    variances: Floats
    """The diagonal of that covariance."""
    tunable: bool
    """EM estimates `variances` too."""
    extra_squares: Floats
    """Added to each column's residual sum of squares, beside the ridge."""
    degrees: float
    """The degrees of freedom of the covariance's posterior."""

    def start(self) -> LocationModel:
        possible = self.cell_prior > 0
        means = np.zeros((len(possible), len(self.layout.sources)))
        precision = np.diag(1 / self.layout.variances)
        return LocationModel(self.layout, possible / possible.sum(), means, precision)

    def tuned_to(self, model: LocationModel) -> "Posterior":
        """Give the prior each column's variance given the others.

        The whole variances would swamp the residuals of columns that are closely related.
        """
        if not self.tunable:
            return self
        variances = np.minimum(1 / model.precision.diagonal(), self.layout.variances)
        return attrs.evolve(self, variances=variances)

    def maximise(self, totals: Totals, last: LocationModel) -> tuple[LocationModel, Floats]:
        """The next estimate, and its covariance."""
        counts = totals.counts + self.cell_prior if self.ridge else totals.counts
        probabilities = self._probabilities(counts, last, np.asarray)
        effects, to_means, scatter = self._regress(totals)
        covariance = scatter / (totals.counts.sum() + self.ridge)
        root = _solve(_cholesky(covariance), np.eye(len(covariance)), transposed=True)
        model = LocationModel(self.layout, probabilities, to_means(effects), root @ root.T)
        return model, covariance

    def draw(self, totals: Totals, last: LocationModel, rng: np.random.Generator) -> LocationModel:
        counts = totals.counts + self.cell_prior
        probabilities = self._probabilities(counts, last, rng.standard_gamma)
        effects, to_means, scatter = self._regress(totals)
        p, lower = len(scatter), _cholesky(scatter)
        bartlett = np.zeros((p, p))
        bartlett[_below_diagonal(p)] = rng.standard_normal(p * (p - 1) // 2)
        bartlett.flat[:: p + 1] = np.sqrt(rng.chisquare(self.degrees - np.arange(p)))
        root = _solve(lower, bartlett, transposed=True)
        noise = _solve(bartlett, rng.standard_normal(effects.T.shape), transposed=True)
        means = to_means(effects + (lower @ noise).T)
        return LocationModel(self.layout, probabilities, means, root @ root.T)

    def _probabilities(
        self, counts: Floats, last: LocationModel, weigh: Callable[[Floats], Floats]
    ) -> Floats:
        """Proportional fitting, which is Bayesian if `weigh` draws gamma variates."""
        if self.slots is None:
            weights = weigh(counts)
        else:
            margins = np.bincount(self.slots.ravel(), np.tile(counts, len(self.slots)))
            targets = np.maximum(weigh(np.tile(margins, (_FITTING_CYCLES, 1))), _LEAST_MARGIN)
            weights = last.probabilities.copy()
            scale_to_margins(weights, self.slots, targets)
        return weights / float(weights.sum())

    def _regress(self, totals: Totals) -> tuple[Floats, Callable[[Floats], Floats], Floats]:
        """Whitened effects, the map from those to cell means, and the residual scatter."""
        design = self.design
        if design is None:
            roots = np.sqrt(totals.counts + self.effect_ridge)[:, None]
            effects = totals.sums / roots
        else:
            lower = _cholesky(design.T * totals.counts @ design + np.diag(self.effect_ridge))
            effects = _solve(lower, design.T @ totals.sums)

        def to_means(whitened: Floats) -> Floats:
            if design is None:
                return whitened / roots
            return design @ _solve(lower, whitened, transposed=True)

        products = 0.5 * (totals.products + totals.products.T)
        return effects, to_means, products - effects.T @ effects + self._scatter

    @functools.cached_property
    def _scatter(self) -> Floats:
        return np.diag(self.ridge * self.variances + self.extra_squares)


@functools.lru_cache(maxsize=1)
def _below_diagonal(size: int) -> Bools:
    return np.tri(size, k=-1, dtype=bool)


def _cholesky(matrix: Floats) -> Floats:
    lower, failed = dpotrf(matrix, lower=True)
    if failed or not lower.diagonal().min(initial=1.0) > _LEAST_RESIDUAL_SD:
        raise DataError(
            "The covariance of the numeric columns became singular: they are collinear, or too "
            "seldom observed together. Raise `ridge`, or leave it to be chosen."
        )
    return np.asarray(lower)


def _solve(lower: Floats, right: Floats, transposed: bool = False) -> Floats:
    if not right.size:
        return right
    return np.asarray(dtrsm(1.0, lower, right, lower=True, trans_a=transposed))
