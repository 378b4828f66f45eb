"""The column models `logistic`, `multinomial` and `ordinal`, by penalised likelihood."""

from typing import ClassVar, Protocol

import attrs
import numpy as np

from lacunar import SettingsError, hookimpl
from lacunar.arrays import Floats, Ints
from lacunar.storage import storable
from lacunar.strategies import ColumnModel, ColumnModelTraits, ColumnTask, FittedColumn
from lacunar.tables import Column
from lacunar_plugins.column_models.likelihoods import Multinomial, Ordinal
from lacunar_plugins.numerics.terms import Singles, crowding, n_parameters

# A prior SD near 3 on the log-odds keeps coefficients finite under separation.
_WEAK_PENALTY = 0.1
_LEAST_PRECISION = 1e-3
# The squared length of a last step, for each parameter. Sampling error alone is worth one.
_CLOSE_ENOUGH = 0.1
_MAX_STEPS = 30
_MAX_HALVINGS = 20
# Newton's method costs the cube of the parameters, and their square for each row.
_MAX_PARAMETERS = 3000
_NEWTON_CELLS = 4_000_000
_NEWTON_ROWS = 10_000


class Likelihood(Protocol):
    """A model for codes 0, 1, ..., all of which occur. `x` starts with a row of ones."""

    def start(self, shares: Floats, n_terms: int) -> Floats:
        """The parameters that give every row the same shares."""

    def prior(self, n_levels: int, n_terms: int) -> Floats:
        """The precision matrix of the parameters at unit penalty."""

    def probabilities(self, theta: Floats, x: Singles) -> Floats:
        """Levels by rows."""

    def gradient(self, x: Singles, codes: Ints, weights: Floats, probabilities: Floats) -> Floats:
        """Of the weighted log-likelihood."""

    def information(
        self, x: Singles, codes: Ints, weights: Floats, probabilities: Floats
    ) -> Floats:
        """Minus the second derivatives of the weighted log-likelihood."""


@storable("chained-categories")
@attrs.frozen
class Categories:
    """Draws a level from its fitted probabilities.

    If `proper`, each fit weights the rows at random (Newton and Raftery 1994). Unlike a normal
    approximation to the posterior, this keeps a rare level rare and a separated one separate.
    """

    likelihood: Likelihood
    proper: bool
    max_rows: int

    def fit(
        self, x: Singles, y: Floats, rng: np.random.Generator, previous: FittedColumn | None
    ) -> "FittedCategories":
        counts = np.bincount(y.astype(np.int64))
        levels = np.flatnonzero(counts)
        codes = (np.cumsum(counts > 0) - 1)[y.astype(np.int64)]
        if len(levels) == 1:
            return FittedCategories(self.likelihood, levels, np.empty(0), 0.0)
        weights = rng.standard_exponential(len(y)) if self.proper else np.ones(len(y))
        prior = self.likelihood.prior(len(levels), len(x))
        problem = _Problem(self.likelihood, x, codes, weights, prior)
        if isinstance(previous, FittedCategories) and np.array_equal(previous.levels, levels):
            theta, penalty = previous.theta, previous.penalty
        else:
            theta, penalty = self.likelihood.start(counts[levels] / len(y), len(x)), _WEAK_PENALTY
            if problem.trust:
                theta, penalty = problem.maximise(theta, penalty + problem.trust)
        return FittedCategories(self.likelihood, levels, *problem.maximise(theta, penalty))


@storable("chained-fitted-categories")
@attrs.frozen(eq=False)
class FittedCategories:
    likelihood: Likelihood
    levels: Ints
    theta: Floats
    penalty: float
    """The penalty for the next fit."""

    def fill(self, x: Singles, rng: np.random.Generator) -> Floats:
        if len(self.levels) == 1:
            return np.full(x.shape[1], float(self.levels[0]))
        below = self.likelihood.probabilities(self.theta, x)[:-1].cumsum(axis=0)
        codes: Ints = (below < rng.random(x.shape[1])).sum(axis=0)
        return self.levels[codes].astype(np.float64)

    def reduced(self, max_donors: int) -> "FittedCategories":
        return self


@attrs.frozen(eq=False)
class _Problem:
    likelihood: Likelihood
    x: Singles
    codes: Ints
    weights: Floats
    prior: Floats

    @property
    def trust(self) -> float:
        trust = crowding(len(self.prior), len(self.codes))
        return trust if trust > 0.01 else 0.0

    def maximise(self, theta: Floats, penalty: float) -> tuple[Floats, float]:
        """Newton's method with step halving. It returns the optimum and the next penalty."""
        from scipy.linalg.lapack import dpotrf, dpotrs

        precision = penalty * self.prior
        precision.flat[:: len(theta) + 1] += _LEAST_PRECISION
        data = self.x, self.codes, self.weights
        score, probabilities = self._score(theta, precision)
        factor = np.empty(0)
        for _ in range(_MAX_STEPS):
            gradient = self.likelihood.gradient(*data, probabilities) - precision @ theta
            # The information costs most, and the last step does well with the one before.
            step = dpotrs(factor, gradient, lower=True)[0] if factor.size else None
            if step is None or gradient @ step > _CLOSE_ENOUGH * len(theta):
                information = self.likelihood.information(*data, probabilities) + precision
                factor, failed = dpotrf(information.T, lower=True, overwrite_a=True)
                if failed:
                    return theta, 10 * penalty
                step = dpotrs(factor, gradient, lower=True)[0]
            for halvings in range(_MAX_HALVINGS):
                trial = theta + step / 2**halvings
                if (scored := self._score(trial, precision))[0] >= score:
                    theta, (score, probabilities) = trial, scored
                    break
            if gradient @ step <= _CLOSE_ENOUGH * len(theta):
                break
        return theta, self._next_penalty(theta, penalty, factor)

    def _score(self, theta: Floats, precision: Floats) -> tuple[float, Floats]:
        probabilities = self.likelihood.probabilities(theta, self.x)
        own = probabilities[self.codes, np.arange(len(self.codes))]
        fit = self.weights @ np.log(np.maximum(own, 1e-300))
        return float(fit - theta @ precision @ theta / 2), probabilities

    def _next_penalty(self, theta: Floats, penalty: float, factor: Floats) -> float:
        """MacKay's evidence update: the parameters in effective use, over their squared length."""
        from scipy.linalg.lapack import dtrtri

        if not self.trust:
            return _WEAK_PENALTY
        # Not `dpotri`, which at any size wakes SciPy's BLAS threads to fight with NumPy's.
        root = dtrtri(factor, lower=True)[0]
        unused = penalty * np.vdot(root @ self.prior, root)
        used = max(np.count_nonzero(self.prior.diagonal()) - unused, 0)
        evidence = min(used / (theta @ self.prior @ theta + 1e-12), len(self.codes))
        return float(_WEAK_PENALTY + self.trust * evidence)


def _prepared(model: ColumnModel, task: ColumnTask, ordinal: bool) -> Categories:
    size = n_parameters(len(task.column.levels), task.n_terms, ordinal)
    if size > _MAX_PARAMETERS:
        raise SettingsError(
            f"The method {model.name!r} would need {size:,} parameters for column "
            f"{task.column.name!r}; the limit is {_MAX_PARAMETERS:,}. Choose 'leaves', or fewer "
            "predictors."
        )
    likelihood = Ordinal() if ordinal else Multinomial()
    return Categories(likelihood, task.proper, max(_NEWTON_ROWS, _NEWTON_CELLS // size))


@attrs.frozen
class MultinomialModel(ColumnModel):
    """Multinomial regression, for any levels."""

    name: ClassVar[str] = "multinomial"
    traits = ColumnModelTraits(proper=True, resamples=True)

    def suits(self, column: Column) -> bool:
        return column.categorical

    def prepare(self, task: ColumnTask) -> Categories:
        return _prepared(self, task, ordinal=False)


@attrs.frozen
class LogisticModel(MultinomialModel):
    """Logistic regression, for two levels."""

    name: ClassVar[str] = "logistic"

    def suits(self, column: Column) -> bool:
        return len(column.levels) == 2


@attrs.frozen
class OrdinalModel(ColumnModel):
    """Proportional-odds regression, for ordered levels or two levels."""

    name: ClassVar[str] = "ordinal"
    traits = ColumnModelTraits(proper=True, resamples=True)

    def suits(self, column: Column) -> bool:
        return column.kind == "ordered" or len(column.levels) == 2

    def prepare(self, task: ColumnTask) -> Categories:
        return _prepared(self, task, ordinal=True)


@hookimpl
def lacunar_column_models() -> list[type[ColumnModel]]:
    return [LogisticModel, MultinomialModel, OrdinalModel]
