"""Ridge and logistic regression along the terms' principal axes, where both are nearly diagonal."""

from typing import Any

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar_plugins.learners.training_set import probabilities

_PENALTIES = 1e-3, 1e6
_ROUNDS = 12
_MEMORY = 8
_ROWS_A_PARAMETER = 100


class Penalised:
    """A solution is (1 + axes, outputs), with the intercept first."""

    def __init__(self, x: Floats, outcomes: Floats, weights: Floats, classes: bool) -> None:
        self._mean = weights @ x / weights.sum()
        rooted = (x - self._mean) * np.sqrt(weights)[:, None]
        wide = rooted.shape[1] > len(rooted)
        squares, vectors = np.linalg.eigh(rooted @ rooted.T if wide else rooted.T @ rooted)
        kept = squares > 1e-10 * squares.max(initial=1)
        squares, vectors = squares[kept], vectors[:, kept]
        self._axes = rooted.T @ vectors / np.sqrt(squares) if wide else vectors
        self._z = np.column_stack([np.ones(len(x)), (x - self._mean) @ self._axes])
        self._squares = np.append(weights.sum(), squares)[:, None]
        self._penalised = (np.arange(len(self._squares)) > 0)[:, None]
        self._y, self._weights, self._classes = outcomes, weights[:, None], classes

    def solve(self, given: float | None) -> tuple[Floats, float]:
        """The solution and its penalty: the given one, or that of most evidence (MacKay 1992)."""
        solution = np.zeros((len(self._squares), self._y.shape[1]))
        penalty = float(len(solution)) if given is None else given
        for _ in range(_ROUNDS if self._classes else 10 * _ROUNDS):
            curvature = self._curvature(solution)
            solution = self._minimise(solution, penalty, self._weights, curvature, 1e-3)
            last, penalty = penalty, self._evident(solution, penalty) if given is None else given
            if abs(penalty - last) <= 0.1 * last:
                break
        curvature = self._curvature(solution)
        return self._minimise(solution, penalty, self._weights, curvature, 1e-7), penalty

    def in_terms(self, solution: Floats) -> tuple[Floats, Floats]:
        slopes = self._axes @ solution[1:]
        return solution[0] - self._mean @ slopes, slopes

    def held_out(self, solution: Floats, penalty: float, folds: Ints) -> Floats:
        """Each row's scores from a fit without its fold, unless that could hardly differ."""
        scores, curvature = self._z @ solution, self._curvature(solution)
        if self._weights.sum() < _ROWS_A_PARAMETER * solution.size:
            for fold in np.unique(folds):
                weights = self._weights * (folds != fold)[:, None]
                without = self._minimise(solution, penalty, weights, curvature, 1e-2)
                scores[folds == fold] = self._z[folds == fold] @ without
        return scores

    def _evident(self, solution: Floats, penalty: float) -> float:
        curvature = self._curvature(solution)[1:]
        n_outputs = solution.shape[1]
        in_use = (curvature / (curvature + penalty)).sum() * max(n_outputs - 1, 1) / n_outputs
        noise = 1.0
        if not self._classes:
            left = self._weights * (self._y - self._z @ solution) ** 2
            noise = left.sum() / max(self._weights.sum() - 1 - in_use, 1)
        return float(np.clip(noise * in_use / ((solution[1:] ** 2).sum() + 1e-12), *_PENALTIES))

    def _means(self, scores: Floats) -> Floats:
        return probabilities(scores)[:, -scores.shape[1] :] if self._classes else scores

    def _curvature(self, solution: Floats) -> Floats:
        """The diagonal of the loss's second derivative."""
        if not self._classes:
            return self._squares
        shares = self._means(self._z @ solution)
        return np.asarray((self._z**2).T @ (self._weights * shares * (1 - shares)) + 1e-9)

    def _minimise(
        self, start: Floats, penalty: float, weights: Floats, curvature: Floats, tolerance: float
    ) -> Floats:
        from scipy.optimize import minimize

        ridge = penalty * self._penalised
        if not self._classes and weights is self._weights:
            return np.asarray(self._z.T @ (weights * self._y) / (self._squares + ridge))
        unit = 1 / np.sqrt(curvature + ridge)

        def loss_and_slope(flat: Floats) -> tuple[float, Any]:
            solution = start + flat.reshape(start.shape) * unit
            means = self._means(self._z @ solution)
            slope = self._z.T @ (weights * (means - self._y)) + ridge * solution
            if self._classes:
                own = (self._y * means).sum(axis=1, keepdims=True)
                own += (1 - self._y) * (1 - means) if means.shape[1] == 1 else 0
                loss = -np.vdot(weights, np.log(own + 1e-300))
            else:
                loss = np.vdot(weights, (means - self._y) ** 2) / 2
            return float(loss + (ridge * solution**2).sum() / 2), (slope * unit).ravel()

        options: Any = {"gtol": tolerance**0.5, "ftol": 0, "maxcor": _MEMORY, "maxiter": 200}
        found = minimize(
            loss_and_slope, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
        )
        return np.asarray(start + found.x.reshape(start.shape) * unit)
