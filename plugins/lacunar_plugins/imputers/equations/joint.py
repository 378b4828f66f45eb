"""A joint normal model of the terms, which regresses a row's holes on what that row has."""

import itertools

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.storage import storable
from lacunar_plugins.imputers.equations.neighbours import Neighbours
from lacunar_plugins.imputers.equations.terms import (
    NUMBER,
    Scaling,
    Terms,
    at_most,
    crowding,
    in_chunks,
)

BLOCK_TERMS = 128
_TOLERANCE = 1e-4
_SLIGHT_SHIFT = 0.25
_LEAST_VARIANCE = 1e-8


@storable("equations-block")
@attrs.frozen(eq=False)
class Block:
    terms: Terms
    mean: Floats
    precision: Floats

    def expect(self, x: Floats, rng: np.random.Generator | None) -> Floats:
        """Terms by rows, with conditional means in their holes, or draws given a generator."""
        from lacunar_plugins.imputers.equations.kernels import condition

        centred = np.subtract(x.T, self.mean, order="C")
        noise = rng.standard_normal(np.count_nonzero(np.isnan(x))) if rng else np.empty(0)
        condition(centred, self.precision, noise, np.empty((0, 0)))
        centred += self.mean
        return centred.T


@storable("equations-joint-normal")
@attrs.frozen(eq=False)
class JointNormal:
    """Fitted by EM. A wide table is cut into blocks of correlated columns, each fitted alone."""

    scaling: Scaling
    n_levels: Ints
    blocks: tuple[Block, ...]
    lean: Floats
    """By column: 1 or -1 if its holes clearly hide higher or lower values than those seen."""

    @classmethod
    def fit(cls, near: Neighbours, n_levels: Ints, iterations: int, max_rows: int) -> "JointNormal":
        # A fixed sample, so that a best guess does not depend on the seed.
        rows = at_most(max_rows, np.arange(near.values.shape[1]), np.random.default_rng(0))
        blocks, lean = [], np.zeros(len(n_levels))
        for columns in near.blocks(BLOCK_TERMS):
            terms = near.coding.terms(columns)
            x = terms.gather(near.values, rows, near.scaling)[1:].T.astype(np.float64, order="C")
            blocks.append(Block(terms, *_maximise(x, iterations)))
            lean[terms.columns] = _lean(x, blocks[-1].mean)
        return cls(near.scaling, n_levels, tuple(blocks), lean)

    def fill(self, values: Floats, rng: np.random.Generator | None = None) -> None:
        """Fill every hole in place: with its best guess, or with a draw given a generator."""
        for block in self.blocks:
            for rows in in_chunks(np.arange(values.shape[1]), 4 * len(block.terms)):
                x = block.terms.gather(values, rows, self.scaling)[1:]
                holed = np.asarray(np.isnan(x).any(axis=1))
                if holed.any():
                    chunk = values[:, rows[0] : rows[-1] + 1]
                    self._write(block.expect(x.astype(np.float64), rng), block.terms, holed, chunk)

    def _write(self, x: Floats, terms: Terms, holed: Bools, values: Floats) -> None:
        starts = np.flatnonzero(np.diff(terms.columns, prepend=-1, append=-1)).tolist()
        for first, last in itertools.pairwise(starts):
            if holed[first]:
                j = terms.columns[first]
                holes = np.flatnonzero(np.isnan(values[j]))
                values[j, holes] = self._decode(j, terms.levels[first:last], x[first:last, holes])

    def _decode(self, column: int, levels: Ints, x: Floats) -> Floats:
        n_levels = self.n_levels[column]
        if levels[0] == NUMBER:
            numbers: Floats = self.scaling.centre[column] + self.scaling.scale[column] * x[0]
            return np.rint(numbers).clip(0, n_levels - 1) if n_levels else numbers
        if len(levels) == n_levels - 1:
            reference = n_levels * (n_levels - 1) // 2 - levels.sum()
            levels, x = np.append(reference, levels), np.vstack([1 - x.sum(axis=0), x])
        # Rounding settles ties alike in any batch and on any scale.
        return np.asarray(levels[x.round(6).argmax(axis=0)], dtype=np.float64)


def inverse(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrix), dtype=np.float64)


def _lean(x: Floats, mean: Floats) -> Floats:
    """The sign of each term's hidden mean less its observed one, or zero if that is slight."""
    n_holes = np.isnan(x).sum(axis=0)
    hidden, seen = np.maximum(n_holes, 1), np.maximum(len(x) - n_holes, 1)
    shift = (mean - np.nansum(x, axis=0) / seen) * len(x) / hidden
    clear = np.abs(shift) > np.maximum(_SLIGHT_SHIFT, 3 * np.sqrt(1 / hidden + 1 / seen))
    lean: Floats = np.sign(shift) * clear
    return lean


def _maximise(x: Floats, iterations: int) -> tuple[Floats, Floats]:
    """The mean and precision of rows with holes.

    The prior adds rows in which the terms are unrelated and have their residual variances:
    two rows for each term where data are scarce, and next to none otherwise.
    """
    from lacunar_plugins.imputers.equations.kernels import condition

    n, q = x.shape
    mean, covariance, together = _pairwise(x)
    prior_rows = 2 * q * np.array([crowding(q, count) for count in together.mean(axis=0)])
    totals = np.sqrt(np.outer(n + prior_rows, n + prior_rows))
    precision = inverse(covariance)
    for _ in range(iterations):
        filled, spread = x - mean, np.zeros((q, q))
        condition(filled, precision, np.empty(0), spread)
        step = filled.mean(axis=0)
        products = filled.T @ filled - n * np.outer(step, step) + spread + np.tril(spread, -1).T
        products += np.diag(prior_rows / precision.diagonal() + n * _LEAST_VARIANCE)
        mean, previous, covariance = mean + step, covariance, products / totals
        precision = inverse(covariance)
        if max(np.abs(step).max(), np.abs(covariance - previous).max()) < _TOLERANCE:
            break
    return mean, (precision + precision.T) / 2


def _pairwise(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Moments from the available pairs, made positive definite, and the pairs' counts."""
    present = (~np.isnan(x)).astype(np.float64)
    together = present.T @ present
    filled = np.nan_to_num(x)
    mean = filled.sum(axis=0) / np.maximum(together.diagonal(), 1)
    filled = (filled - mean) * present
    squares = (filled**2).T @ present + 1e-12
    correlation = filled.T @ filled / np.sqrt(squares * squares.T) * together / (together + 2)
    np.fill_diagonal(correlation, 1)
    roots, vectors = np.linalg.eigh(correlation)
    # The most negative root shows how much noise the small positive ones carry.
    correlation = (vectors * np.maximum(roots, max(1e-3, -roots[0] / 2))) @ vectors.T
    variance = (squares.diagonal() + 0.1) / (together.diagonal() + 0.1)
    deviation = np.sqrt(variance / correlation.diagonal())
    return mean, correlation * np.outer(deviation, deviation), together
