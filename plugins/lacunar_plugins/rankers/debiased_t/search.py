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
from lacunar_plugins.rankers.summaries import (
    NO_VARIANCE,
    GroupMoments,
    Residuals,
    RowGroups,
    blocks,
)

Singles = NDArray[np.float32]

SHORTLIST = 10
_MAX_CANDIDATES = 20_000
_DF_PER_HELPER = 8
# The chance that a feature takes a helper when no column is related to it.
_BY_CHANCE = 0.02
# The same within classes, for all the table's features together, as if it had 10 or more.
_BY_CHANCE_WITHIN, _FEWEST_FEATURES = 0.05, 10
_LEAST_USE = 0.02
_NEARLY_COMPLETE = 0.9
_SHIFTED = 4.0
_SKETCH_CELLS, _SKETCH_ROWS = 1 << 18, 128
_SCREEN_CELLS, _GATHER_CELLS = 1 << 22, 1 << 19
_COLLINEAR = 1e-4


def find_helpers(summary: GroupMoments, residuals: Residuals, most: int) -> Ints:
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
    def of(cls, summary: GroupMoments, residuals: Residuals, positions: Ints) -> "_Candidates":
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


@attrs.frozen(eq=False)
class _Moments:
    """Of each feature and then its shortlist, over the feature's observed rows."""

    products: Floats
    sums: Floats
    loadings: Floats
    """Their products with each group's regressor."""
    clumping: Floats
    """How far a product rests on a few rows: 1 + 2 r^2 for normal columns that correlate r."""

    @classmethod
    def of(
        cls,
        centred: Singles,
        seen: Bools,
        regressors: Floats,
        others: Singles,
        shortlist: Ints,
        design: RowGroups,
    ) -> "_Moments":
        n, width = len(centred), 1 + shortlist.shape[1]
        products, loadings = np.empty((n, width, width)), np.empty((n, width, len(design.codes)))
        sums, fourth = np.empty((2, n, width))
        for block in blocks(n, width * seen.shape[1], _GATHER_CELLS):
            mask, regressor = (each[block, None].astype(np.float32) for each in (seen, regressors))
            columns: Any = np.concatenate([centred[block, None], others[shortlist[block]]], axis=1)
            columns *= mask
            products[block], sums[block] = columns @ columns.mT, np.vecdot(columns, mask)
            for g, rows in design.groups():
                loadings[block, :, g] = np.vecdot(columns[..., rows], regressor[..., rows])
            columns *= columns
            fourth[block] = np.vecdot(columns, columns[:, :1])
        squares = products.diagonal(axis1=1, axis2=2).clip(min=NO_VARIANCE)
        clumping = fourth / squares * np.count_nonzero(seen, axis=1, keepdims=True)
        return cls(products, sums, loadings, clumping[:, 1:])


def _search(
    own: Ints, summary: GroupMoments, residuals: Residuals, pool: _Candidates, df: Floats, most: int
) -> Ints:
    design, seen = summary.design, residuals.seen[own]
    regressors = summary.regressors(own, seen)
    centred = residuals.values[own] + regressors * design.spread(summary.departure[own])
    singles = _of_length_one(centred).astype(np.float32)
    shortlist = pool.shortlist(singles, seen)
    moments = _Moments.of(singles, seen, regressors, pool.values, shortlist, design)
    stepwise = _Stepwise(pool.use(shortlist, seen, moments.sums[:, 1:]), moments.clumping, most)

    count, rivals = summary.count[own].sum(axis=1), len(pool.positions) - 1
    level = moments.sums[:, :, None] * moments.sums[:, None] / count[:, None, None]
    allowed = np.minimum(df // _DF_PER_HELPER, most)
    taken = stepwise.take(moments.products - level, count - 1, allowed, _BY_CHANCE / rivals)
    # A wide class gap hides a helper from that search, so evidence within the classes counts
    # too. A chance find there does shrink the standard error, so it has to be overwhelming.
    between = (moments.loadings / summary.information[own][:, None]) @ moments.loadings.mT
    within = moments.products - between - (0 if design.target.is_classes else level)
    chance = _BY_CHANCE_WITHIN / max(rivals, _FEWEST_FEATURES) / rivals
    late = stepwise.take(within, df, allowed.clip(max=1) * (taken[:, 0] < 0), chance)
    taken = np.maximum(taken, late)
    return np.where(taken >= 0, pool.positions[np.take_along_axis(shortlist, taken, axis=1)], -1)


@attrs.frozen(eq=False)
class _Stepwise:
    """Forward selection from each shortlist: the most useful of the significant ones."""

    use: Floats
    clumping: Floats
    most: int

    def take(self, products: Floats, df: Floats, allowed: Floats, chance: float) -> Ints:
        taken, live = np.full((len(products), self.most), -1), np.arange(len(products))
        least = _COLLINEAR * products.diagonal(axis1=1, axis2=2).clip(min=_COLLINEAR**2)
        for step in range(int(allowed.max())):
            left = products.diagonal(axis1=1, axis2=2)
            left = np.where(left > least[live], left, np.inf)
            explained = products[:, 0, 1:] ** 2 / left[:, :1] / left[:, 1:]
            needed = _needed(df[live] - step - 1, chance, self.clumping[live])
            worth = np.where(explained > needed, explained * self.use[live], 0.0)
            going = (worth.max(axis=1) > 0) & (allowed[live] > step)
            live, products, best = live[going], products[going], worth[going].argmax(axis=1)
            if not len(live):
                break
            taken[live, step] = best
            pivot = products[np.arange(len(live)), best + 1]
            products -= pivot[:, :, None] * (pivot / left[going, best + 1, None])[:, None]
        return taken


def _needed(df: Floats, chance: float, clumping: Floats) -> Floats:
    """The squared correlation that is significant.

    Long tails and rare values meet by accident far more often than normal theory says, so the
    bar rises once the clumping is over twice that of normal columns.
    """
    from scipy import special

    df = df.clip(min=1)[:, None]
    normal = 1 / (1 + df / special.stdtrit(df, chance / 2) ** 2)
    return np.asarray(normal * (clumping / (1 + 2 * normal) / 2).clip(min=1))


def _of_length_one(values: Floats) -> Floats:
    squares = np.vecdot(values, values)
    return np.asarray(values * (np.where(squares > NO_VARIANCE, squares, np.inf) ** -0.5)[:, None])
