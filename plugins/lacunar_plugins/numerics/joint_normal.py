"""A joint normal model of the terms, which regresses a row's holes on what that row has."""

import itertools

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints, chunks
from lacunar.em import run_em
from lacunar.storage import storable
from lacunar_plugins.numerics.normal_arrays import DRAW, EXPECT, Block, Law, Shape, Totals
from lacunar_plugins.numerics.related_columns import RelatedColumns
from lacunar_plugins.numerics.scaling import Scaling
from lacunar_plugins.numerics.terms import CELLS_AT_ONCE, NUMBER, Terms, at_most, crowding

BLOCK_TERMS = 128
_TOLERANCE = 1e-4
_SLIGHT_SHIFT = 0.25
_LEAST_VARIANCE = 1e-8


@storable("equations-block")
@attrs.frozen(eq=False)
class TermBlock:
    terms: Terms
    mean: Floats
    precision: Floats

    def expect(self, x: Floats, rng: np.random.Generator | None) -> Floats:
        """Terms by rows, with conditional means in their holes, or draws given a generator."""
        from lacunar_plugins.numerics.conditional_normal import complete

        holes, noise = np.isnan(x.T), np.zeros(x.T.shape)
        if rng:
            noise[holes] = rng.standard_normal(np.count_nonzero(holes))
        order, block = _in_one_cell(x.T - self.mean)
        shape, law = _one_normal(np.zeros(len(x)), self.precision)
        complete(block, shape, law, DRAW, Totals.zeros(len(x)), noise[order][holes[order]])
        return (block.values[np.argsort(order)] + self.mean).T


@storable("equations-joint-normal")
@attrs.frozen(eq=False)
class JointNormal:
    """Fitted by EM. A wide table is cut into blocks of correlated columns, each fitted alone."""

    scaling: Scaling
    n_levels: Ints
    blocks: tuple[TermBlock, ...]
    lean: Floats
    """By column: 1 or -1 if its holes clearly hide higher or lower values than those seen."""

    @classmethod
    def fit(
        cls, near: RelatedColumns, n_levels: Ints, iterations: int, max_rows: int
    ) -> "JointNormal":
        # A fixed sample, so that a best guess does not depend on the seed.
        rows = at_most(max_rows, np.arange(near.values.shape[1]), np.random.default_rng(0))
        blocks, lean = [], np.zeros(len(n_levels))
        for columns in near.blocks(BLOCK_TERMS):
            terms = Terms.of(near.encoding, columns)
            x = terms.gather(near.values, rows, near.scaling)[1:].T.astype(np.float64, order="C")
            blocks.append(TermBlock(terms, *_maximise(x, iterations)))
            lean[terms.columns] = _lean(x, blocks[-1].mean)
        return cls(near.scaling, n_levels, tuple(blocks), lean)

    def fill(self, values: Floats, rng: np.random.Generator | None = None) -> None:
        """Fill every hole in place: with its best guess, or with a draw given a generator."""
        rows = np.arange(values.shape[1])
        for block in self.blocks:
            for some in chunks(len(rows), 4 * len(block.terms), CELLS_AT_ONCE):
                x = block.terms.gather(values, rows[some], self.scaling)[1:]
                holed = np.asarray(np.isnan(x).any(axis=1))
                if holed.any():
                    chunk = values[:, some]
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


def _in_one_cell(x: Floats) -> tuple[Ints, Block]:
    """Rows by terms, as the general location model's kernel takes them, and their order."""
    order = Block.order_of(np.isnan(x))
    ordered, cells = np.ascontiguousarray(x[order]), np.zeros(len(x), dtype=np.int64)
    return order, Block.of(ordered, np.isnan(ordered), cells, cells)


def _one_normal(mean: Floats, precision: Floats) -> tuple[Shape, Law]:
    q = len(mean)
    shape = Shape(np.empty(0, dtype=np.int64), np.full(q, -1), np.zeros(q), np.zeros(q))
    return shape, Law(np.zeros(1), (mean @ precision)[None], np.array(precision, order="C"))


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
    from lacunar_plugins.numerics.conditional_normal import complete

    n, q = x.shape
    mean, covariance, together = _pairwise(x)
    prior_rows = 2 * q * np.array([crowding(q, count) for count in together.mean(axis=0)])
    weights, block = np.sqrt(np.outer(n + prior_rows, n + prior_rows)), _in_one_cell(x)[1]

    def step(last: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        precision, totals = _symmetric(inverse(last[1])), Totals.zeros(q)
        complete(block, *_one_normal(last[0], precision), EXPECT, totals)
        mean = totals.sums[0] / n
        scatter = _symmetric(totals.products) - n * np.outer(mean, mean)
        scatter += np.diag(prior_rows / precision.diagonal() + n * _LEAST_VARIANCE)
        return mean, scatter / weights

    found = run_em(step, (mean, covariance), lambda each: np.append(*each), _TOLERANCE, iterations)
    return found.model[0], _symmetric(inverse(found.model[1]))


def _symmetric(matrix: Floats) -> Floats:
    return (matrix + matrix.T) / 2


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
