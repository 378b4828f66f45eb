"""Alternating ridge regressions for the scores and the loadings.

Each side is regressed on the other's second moments, not only its means, and the penalties are
estimated too. That is variational Bayesian PCA (Ilin and Raiko 2010).
"""

import numpy as np

from lacunar.arrays import Floats
from lacunar_plugins.imputers.svd.cells import ObservedCells
from lacunar_plugins.imputers.svd.kernels import solve
from lacunar_plugins.imputers.svd.model import Components
from lacunar_plugins.imputers.svd.triangles import triangle

_LEAST_NOISE = 1e-9


def refine(
    cells: ObservedCells, components: Components, tolerance: float, iterations: int
) -> Components:
    """Iterate until the columns' residual variances change by less than a share `tolerance`."""
    for _ in range(iterations):
        last, components = components, _step(cells, components)
        if np.abs(components.noise - last.noise).sum() < tolerance * last.noise.sum():
            break
    return components


def _step(cells: ObservedCells, last: Components) -> Components:
    size, shape = last.rank + 1, triangle(last.rank + 1)
    systems = np.zeros((len(shape.rows) + size + 1, len(last.noise)))
    moments, loadings = systems[: -size - 1], systems[-size - 1 : -1]
    spread = np.zeros(len(moments))
    for values, seen in cells:
        scores = last.score(values, seen)
        moments += scores @ seen.T
        loadings += scores[-size:] @ values.T
        spread += scores.sum(axis=1)

    products = loadings.copy()
    penalties = len(last.noise) / (last.moments[shape.diagonal].sum(axis=1) + _LEAST_NOISE)
    penalties[-1] = 1.0
    systems /= last.noise
    moments[shape.diagonal] += penalties[:, None]
    solve(systems, size)

    # The expected sum of squared residuals, simplified by the equations just solved.
    residuals = cells.squares - np.vecdot(loadings.T, products.T)
    residuals += last.noise * (size - penalties @ moments[shape.diagonal])
    noise = np.maximum(cells.noise(residuals), _LEAST_NOISE)
    return _to_principal_axes(loadings, moments, noise, spread[shape.square] / cells.n_rows)


def _to_principal_axes(
    loadings: Floats, moments: Floats, noise: Floats, spread: Floats
) -> Components:
    """Make the scores standard and the loadings orthogonal, which saves most iterations.

    `spread` holds the mean products of the rows' `(scores, 1)`.
    """
    shape = triangle(len(loadings))
    turn = np.linalg.cholesky(spread[::-1, ::-1]).T[::-1, ::-1].copy()
    strengths = turn[:-1] @ (moments @ (1 / noise))[shape.square] @ turn[:-1].T
    turn[:-1] = np.linalg.eigh(strengths).eigenvectors.T @ turn[:-1]
    squares = moments[shape.square]
    squares = turn @ (turn @ squares.reshape(len(turn), -1)).reshape(squares.shape)
    return Components(turn @ loadings, squares[shape.rows, shape.columns], noise)
