"""Starting components from the residuals' SVD, and choosing how many on held-out cells."""

import math

import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar_plugins.imputers.svd.alternating import refine
from lacunar_plugins.imputers.svd.cells import HeldOut, ObservedCells
from lacunar_plugins.imputers.svd.model import Components
from lacunar_plugins.imputers.svd.triangles import triangle

MOST_CHOSEN = 64

_FINAL, _TRIAL = (3e-3, 40), (2e-2, 8)  # Each a tolerance and a number of iterations.
_LEAST_GAIN = 0.003
_FIRST_PROPOSALS = 16
# With more rows, components too weak to improve a fill would stand clear of the noise.
_ROWS_TO_CHOOSE_ON = 20_000
# With this many columns a component, the residuals' spectrum shows whether any are left.
_COLUMNS_TO_TRUST_SPECTRUM = 8
_POWER_STEPS, _SPARE_DIRECTIONS = 3, 8


def fit_rank(cells: ObservedCells, rank: int, rng: np.random.Generator) -> Components:
    start = _no_components(cells)
    loadings, _ = _proposals(cells, start, rank, rng)
    return refine(cells, _extended(start, loadings), *_FINAL)


def choose_rank(
    cells: ObservedCells, most: int, sources: Ints, rng: np.random.Generator
) -> Components:
    """Add components in growing batches for as long as they predict held-out cells better."""
    held = HeldOut.take(cells.thinned(_ROWS_TO_CHOOSE_ON), sources, rng)
    best, least_error = _no_components(cells), math.inf
    while best.rank < most:
        count = min(max(best.rank, _FIRST_PROPOSALS), most - best.rank)
        loadings, n_clear = _proposals(held.rest, best, count, rng)
        trusted = len(sources) >= _COLUMNS_TO_TRUST_SPECTRUM * max(best.rank, 2)
        if best.rank and trusted and not n_clear:
            break
        batch = loadings[: max(n_clear, best.rank // 2, 1 if trusted else 2)]
        trial = _pruned(refine(held.rest, _extended(best, batch), *_TRIAL))
        if (error := _error(held, trial)) > (1 - _LEAST_GAIN) * least_error:
            break
        grew, best, least_error = trial.rank > best.rank, trial, error
        if not grew:
            break
    held.put_back()
    return _pruned(refine(cells, best, *_FINAL))


def _no_components(cells: ObservedCells) -> Components:
    p = len(cells.counts)
    return Components(np.zeros((1, p)), np.zeros((1, p)), cells.noise(cells.counts))


def _proposals(
    cells: ObservedCells, last: Components, count: int, rng: np.random.Generator
) -> tuple[Floats, int]:
    """Loadings for further components, best first, and how many stand clear of the noise."""
    residuals = cells.values
    if last.rank:
        residuals = [(values - last.predict(values, seen)) * seen for values, seen in cells]
    scales = np.sqrt(last.noise * cells.counts)
    strengths, directions = _leading(residuals, scales, count, rng)
    level = np.mean(sum(np.vecdot(block, block) for block in residuals) / scales**2)
    edge = level * (1 + math.sqrt(len(scales) / cells.n_rows)) ** 2  # Marchenko and Pastur's.
    loadings = directions.T * np.sqrt(np.abs(strengths[:, None]) * last.noise)
    return loadings, int(np.count_nonzero(strengths > edge))


def _leading(
    blocks: list[Floats], scales: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The largest squared singular values of the scaled blocks, and their left vectors."""
    p, width = len(scales), count + _SPARE_DIRECTIONS
    if p <= 2 * _POWER_STEPS * width:
        products = sum(block @ block.T for block in blocks) / np.outer(scales, scales)
        values, vectors = np.linalg.eigh(products)
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    image = rng.standard_normal((p, width))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(image).Q / scales[:, None]
        image = sum(block @ (block.T @ basis) for block in blocks) / scales[:, None]
    vectors, values, _ = np.linalg.svd(image, full_matrices=False)
    return values[:count], vectors[:, :count]


def _extended(last: Components, further: Floats) -> Components:
    loadings = np.vstack([further, last.loadings])
    shape = triangle(len(loadings))
    return Components(loadings, loadings[shape.rows] * loadings[shape.columns], last.noise / 2)


def _pruned(components: Components) -> Components:
    """Without the components whose loadings are smaller than their own uncertainty."""
    shape, weights = triangle(components.rank + 1), 1 / components.noise
    kept = 2 * components.loadings**2 @ weights > components.moments[shape.diagonal] @ weights
    kept[-2:] = True  # The strongest component, and the intercepts.
    moments = components.moments[kept[shape.rows] & kept[shape.columns]]
    return Components(components.loadings[kept], moments, components.noise)


def _error(held: HeldOut, components: Components) -> float:
    misses = [
        components.predict(*block).take(places) - values
        for block, places, values in zip(held.rest, held.places, held.values, strict=True)
    ]
    return float(sum(miss @ miss for miss in misses))
