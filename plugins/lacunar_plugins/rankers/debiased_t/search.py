"""Choosing each feature's helpers.

The best of many candidates fits a feature better than it should, which would shrink the standard
error. So the search works under the null hypothesis, on the feature about its overall mean. The
class gap is then one more direction of the data, overfitted just as the residuals are, and their
ratio keeps its t distribution however many candidates there were.
"""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints
from lacunar_plugins.rankers.columns import canonical_order
from lacunar_plugins.rankers.summaries import NO_VARIANCE, Residuals, Summary, blocks

Singles = NDArray[np.float32]

SHORTLIST = 10
_MAX_CANDIDATES = 20_000
_DF_PER_HELPER = 8
# The chance that a feature takes a helper when no column is related to it.
_BY_CHANCE, _BY_CHANCE_WITHIN_CLASSES = 0.02, 0.005
_LEAST_USE = 0.02
_NEARLY_COMPLETE = 0.9
_SHIFTED = 4.0
_SKETCH_CELLS, _SKETCH_ROWS = 1 << 18, 128
_SCREEN_CELLS, _GATHER_CELLS = 1 << 22, 1 << 19
_COLLINEAR = 1e-4


def find_helpers(summary: Summary, residuals: Residuals, most: int) -> Ints:
    """(features, most): the helpers in the order that they were taken, then -1."""
    n_features, n_rows = residuals.values.shape
    helpers = np.full((n_features, most), -1)
    df = (summary.df * summary.usable).sum(axis=1)
    wanting = (summary.count.sum(axis=1) < n_rows) & (df >= _DF_PER_HELPER) & ~summary.untested
    if not (most and wanting.any() and n_features > 1):
        return helpers
    order = canonical_order(residuals.values, -summary.count.sum(axis=1))
    candidates = _Candidates.of(summary, residuals, order[:_MAX_CANDIDATES])
    seekers = order[wanting[order]]
    for block in blocks(len(seekers), max(n_rows, len(candidates.positions)), _SCREEN_CELLS):
        own = seekers[block]
        helpers[own] = _search(own, summary, residuals, candidates, df[own], most)
    return helpers


@attrs.frozen(eq=False)
class _Candidates:
    positions: Ints
    values: Singles
    """(candidates, rows): residuals from the target, of length 1, and 0 in the holes."""
    count: Floats
    packed: NDArray[np.uint8]
    sketch_rows: Ints
    sketch: Singles
    """Where each is observed in `sketch_rows`, scaled to sum to 1."""

    @classmethod
    def of(cls, summary: Summary, residuals: Residuals, positions: Ints) -> "_Candidates":
        seen = residuals.seen[positions]
        values = np.empty(seen.shape, dtype=np.float32)
        for block in blocks(*seen.shape):
            values[block] = _of_length_one(residuals.values[positions[block]])
        # A fixed shuffle, since evenly spaced rows could miss a pattern that repeats.
        rows = np.random.default_rng(0).permutation(seen.shape[1])
        rows = rows[: max(_SKETCH_ROWS, _SKETCH_CELLS // len(positions))]
        sketch = seen[:, rows].astype(np.float32)
        sketch /= sketch.sum(axis=1, keepdims=True).clip(min=1)
        count = summary.count[positions].sum(axis=1)
        return cls(positions, values, count, np.packbits(seen, axis=1), rows, sketch)

    def shortlist(self, centred: Singles, seen: Bools) -> Ints:
        """The candidates that follow each feature most closely and are observed in its holes."""
        promise = centred @ self.values.T
        promise *= promise
        promise *= (~seen[:, self.sketch_rows]).astype(np.float32) @ self.sketch.T
        best = np.empty((len(centred), min(SHORTLIST, len(self.positions))), dtype=np.int64)
        for place in best.T:
            place[:] = promise.argmax(axis=1)
            promise[np.arange(len(place)), place] = -1
        return best

    def use(self, shortlist: Ints, seen: Bools, sums: Floats) -> Floats:
        """What each could do for its feature, given its `sums` over the feature's observed rows.

        That is the share of its values that lie in the feature's holes. It counts for more if
        the holes depend on it, since it then removes a bias. But then it must be nearly complete:
        holes of its own, such as values under a detection limit, would put a bias in.
        """
        count = self.count[shortlist]
        in_holes = self.packed[shortlist] & np.packbits(~seen, axis=1)[:, None]
        share = np.bitwise_count(in_holes).sum(axis=2) / count.clip(min=1)
        shift = sums**2 / (share * (1 - share)).clip(min=_COLLINEAR) / _SHIFTED
        trusted = (shift < 1) | (count >= _NEARLY_COMPLETE * seen.shape[1])
        use = share * shift.clip(min=1)
        return np.where(trusted & (use >= _LEAST_USE), use, 0.0)


def _search(
    own: Ints, summary: Summary, residuals: Residuals, pool: _Candidates, df: Floats, most: int
) -> Ints:
    design, seen = summary.design, residuals.seen[own]
    regressors = summary.regressors(own, seen)
    centred = residuals.values[own] + regressors * design.spread(summary.departure[own])
    singles = _of_length_one(centred).astype(np.float32)
    shortlist = pool.shortlist(singles, seen)
    count = summary.count[own].sum(axis=1)
    products, sums, loadings = _products(singles, seen, regressors, shortlist, pool, summary)
    use = pool.use(shortlist, seen, sums[:, 1:])

    level = sums[:, :, None] * sums[:, None] / count[:, None, None]
    allowed, rivals = np.minimum(df // _DF_PER_HELPER, most), len(pool.positions) - 1
    taken = _stepwise(products - level, use, count - 1, allowed, _BY_CHANCE / rivals, most)
    # A wide class gap hides a helper from that search, so overwhelming evidence within the
    # classes is accepted too.
    within = products - (loadings / summary.information[own][:, None]) @ loadings.mT
    within -= 0 if design.target.is_classes else level
    allowed[taken[:, 0] >= 0] = 0
    late = _stepwise(within, use, df, allowed.clip(max=1), _BY_CHANCE_WITHIN_CLASSES / rivals, most)
    taken = np.maximum(taken, late)
    return np.where(taken >= 0, pool.positions[np.take_along_axis(shortlist, taken, axis=1)], -1)


def _products(
    centred: Singles,
    seen: Bools,
    regressors: Floats,
    shortlist: Ints,
    pool: _Candidates,
    summary: Summary,
) -> tuple[Floats, Floats, Floats]:
    """Of each feature and its shortlist on its observed rows: their cross-products, their sums,
    and their products with each group's regressor.
    """
    n, width = len(centred), 1 + shortlist.shape[1]
    products, sums = np.empty((n, width, width)), np.empty((n, width))
    loadings = np.empty((n, width, len(summary.design.codes)))
    for block in blocks(n, width * seen.shape[1], _GATHER_CELLS):
        mask = seen[block, None].astype(np.float32)
        columns: Any = np.concatenate([centred[block, None], pool.values[shortlist[block]]], axis=1)
        columns *= mask
        products[block], sums[block] = columns @ columns.mT, np.vecdot(columns, mask)
        regressor = regressors[block, None].astype(np.float32)
        for g, rows in summary.design.groups():
            loadings[block, :, g] = np.vecdot(columns[..., rows], regressor[..., rows])
    return products, sums, loadings


def _stepwise(
    products: Floats, use: Floats, df: Floats, allowed: Floats, level: float, most: int
) -> Ints:
    """Forward selection for column 0 of each matrix: the most useful of the significant ones."""
    from scipy import special

    taken, live = np.full((len(products), most), -1), np.arange(len(products))
    least = _COLLINEAR * products.diagonal(axis1=1, axis2=2).clip(min=_COLLINEAR**2)
    for step in range(int(allowed.max())):
        left = products.diagonal(axis1=1, axis2=2)
        left = np.where(left > least[live], left, np.inf)
        explained = products[:, 0, 1:] ** 2 / left[:, :1] / left[:, 1:]
        spare = (df[live] - step - 1).clip(min=1)
        needed = 1 / (1 + spare / special.stdtrit(spare, level / 2) ** 2)
        worth = np.where(explained > needed[:, None], explained * use[live], 0.0)
        going = (worth.max(axis=1) > 0) & (allowed[live] > step)
        live, products, best = live[going], products[going], worth[going].argmax(axis=1)
        if not len(live):
            break
        taken[live, step] = best
        pivot = products[np.arange(len(live)), best + 1]
        products -= pivot[:, :, None] * (pivot / left[going, best + 1, None])[:, None]
    return taken


def _of_length_one(values: Floats) -> Floats:
    squares = np.vecdot(values, values)
    return np.asarray(values * (np.where(squares > NO_VARIANCE, squares, np.inf) ** -0.5)[:, None])
