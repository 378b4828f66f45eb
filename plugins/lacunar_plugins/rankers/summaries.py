"""Each feature's class means, or its slope on a numeric target, from its observed rows."""

from collections.abc import Iterator

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.tables import Table, Target

# In units of a feature's range, a variance this small is rounding error.
NO_VARIANCE = 1e-26
_CELLS_IN_CACHE = 1 << 16


@attrs.frozen(eq=False)
class RowGroups:
    """The rows in groups: one a class, or all together for a numeric target.

    Groups stand in the order of their first rows, so renaming classes changes no rounding.
    """

    target: Target
    rows: Ints
    bounds: Ints
    """Group g is `rows[bounds[g] : bounds[g + 1]]`."""
    codes: Ints
    """Each group's class."""
    regressor: Floats
    """What the estimate multiplies in each of `rows`: 1, or the target in units of its range."""
    span: float = 1.0

    @classmethod
    def of(cls, target: Target) -> "RowGroups":
        values, n = target.values, len(target.values)
        if not target.is_classes:
            span = float(np.ptp(values))
            scaled = (values - values.min()) / span
            bounds, codes = np.array([0, n]), np.array([0])
            return cls(target, np.arange(n), bounds, codes, scaled - scaled.mean(), span)
        groups = [np.flatnonzero(values == code) for code in range(len(target.classes))]
        codes = np.argsort([rows[0] for rows in groups])
        bounds = np.cumsum([0, *(len(groups[code]) for code in codes)])
        return cls(
            target, np.concatenate([groups[code] for code in codes]), bounds, codes, np.ones(n)
        )

    @property
    def n_terms(self) -> int:
        """The coefficients that each group fits: a mean, or an intercept and a slope."""
        return 1 if self.target.is_classes else 2

    def groups(self) -> Iterator[tuple[int, slice]]:
        return enumerate(map(slice, self.bounds[:-1].tolist(), self.bounds[1:].tolist()))

    def sums(self, values: Floats) -> Floats:
        """From (..., rows) to (..., groups)."""
        return np.add.reduceat(values, self.bounds[:-1], axis=-1)

    def spread(self, values: Floats) -> Floats:
        """From (..., groups) to (..., rows)."""
        return np.repeat(values, self.bounds[1:] - self.bounds[:-1], axis=-1)

    def fit(self, values: Floats, seen: Bools) -> Floats:
        """Fit (..., rows), 0 where not `seen`, by least squares, and leave the residuals there.

        Gives count, estimate, scatter, centre and information as in `GroupMoments`, stacked.
        """
        fits = np.empty((5, *values.shape[:-1], len(self.codes)))
        regressor = None if self.target.is_classes else self.regressor
        for g, rows in self.groups():
            parts = _fit(values[..., rows], seen[..., rows].astype(np.float64), regressor)
            for fit, part in zip(fits, parts, strict=True):
                fit[..., g] = part
        return fits


@attrs.frozen(eq=False)
class GroupMoments:
    """Arrays of (features, groups), with each feature measured in units of its range."""

    design: RowGroups
    span: Floats
    """Each feature's range."""
    count: Floats
    estimate: Floats
    variance: Floats
    """Of the estimate."""
    df: Floats
    """Of the variance. A group takes part in a test only where this is positive."""
    scatter: Floats
    """The sum of squared residuals."""
    centre: Floats
    information: Floats
    """The regressor's sum of squares about `centre`: for a class, its count."""

    @property
    def usable(self) -> Bools:
        return self.df > 0

    @property
    def untested(self) -> Bools:
        return np.asarray(self.usable.sum(axis=1) < min(2, len(self.design.codes)))

    @property
    def departure(self) -> Floats:
        """Each estimate less what it would be if the feature were unrelated to the target."""
        if not self.design.target.is_classes:
            return self.estimate
        return self.estimate - weighted_mean(self.estimate, self.count)

    def regressors(self, features: Ints | slice, seen: Bools) -> Floats:
        """The regressor about these features' centres, and 0 where they are not `seen`."""
        if self.design.target.is_classes:
            return seen.astype(np.float64)
        return (self.design.regressor - self.centre[features]) * seen


@attrs.frozen(eq=False)
class Residuals:
    """Arrays of (features, the design's rows). `values` is 0 in the holes."""

    values: Floats
    seen: Bools


def summarise(
    features: Table, design: RowGroups, residuals: Residuals | None = None
) -> GroupMoments:
    """Fit every feature on its observed rows, and fill in `residuals` if given."""
    span = np.empty(features.n_columns)
    fits = np.empty((5, features.n_columns, len(design.codes)))
    for block in blocks(*features.values.T.shape):
        values = features.values.T[block].take(design.rows, axis=1)
        seen = ~np.isnan(values)
        low = np.fmin.reduce(values, axis=1, keepdims=True)
        np.fmax(values, low, out=values)  # Turns holes into `low` without a branch, then into 0.
        values -= low
        highest = values.max(axis=1)
        span[block] = np.where(highest > 0, highest, 1.0)
        values *= 1 / span[block, None]
        fits[:, block] = design.fit(values, seen)
        if residuals:
            residuals.values[block], residuals.seen[block] = values, seen
    count, estimate, scatter, centre, information = fits
    df = np.where(information > NO_VARIANCE, count - design.n_terms, 0.0)
    variance = (scatter / df.clip(min=1)).clip(min=NO_VARIANCE) / information
    return GroupMoments(design, span, count, estimate, variance, df, scatter, centre, information)


def with_residuals(features: Table, design: RowGroups) -> tuple[GroupMoments, Residuals]:
    shape = features.values.T.shape
    residuals = Residuals(np.empty(shape), np.empty(shape, dtype=bool))
    return summarise(features, design, residuals), residuals


def blocks(n_features: int, n_rows: int, cells: int = _CELLS_IN_CACHE) -> Iterator[slice]:
    """Runs of features with about `cells` values in all."""
    step = max(1, cells // n_rows)
    return (slice(start, start + step) for start in range(0, n_features, step))


def row_dots(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.vecdot(left, right))


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Of each row, as a column. 0 where it has no weight."""
    total = weights.sum(axis=1, keepdims=True)
    return np.asarray((values * weights).sum(axis=1, keepdims=True) / np.where(total, total, 1))


def _fit(values: Floats, seen: Floats, regressor: Floats | None) -> tuple[Floats, ...]:
    """Least squares for each row of `values`, which become the residuals."""
    count = row_dots(seen, seen)
    divisor = count.clip(min=1)
    mean = row_dots(values, seen) / divisor
    values -= mean[..., None]
    values *= seen
    if regressor is None:
        return count, mean, row_dots(values, values), np.zeros_like(count), divisor
    centre = row_dots(seen, regressor) / divisor
    centred = (regressor - centre[..., None]) * seen
    information = row_dots(centred, centred).clip(min=NO_VARIANCE)
    slope = row_dots(values, centred) / information
    values -= slope[..., None] * centred
    return count, slope, row_dots(values, values), centre, information
