"""The method `matching`: predictive mean matching."""

import sys

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.storage import storable
from lacunar_plugins.imputers.chained.donors import donor_rows, reweighted
from lacunar_plugins.imputers.chained.linear import Line, Regression
from lacunar_plugins.imputers.equations.equation import Conditional
from lacunar_plugins.imputers.equations.terms import Singles

# In residual standard deviations.
_CLOSE_ENOUGH = 0.5


@storable("chained-matching")
@attrs.frozen(eq=False)
class Matching:
    """A hole borrows the value of a row with a similar prediction (Little 1988).

    Where no donor is close, as at the edge of the data, plain matching pulls fills towards the
    middle. There a donor comes from a wider pool, and its value is moved by the gap between the
    two predictions, and then to the nearest value in `support`.
    """

    regression: Regression
    n_donors: int
    bounds: tuple[float, float] | None
    support: Floats
    max_rows = sys.maxsize

    def fit(
        self, x: Singles, y: Floats, rng: np.random.Generator, previous: Conditional | None
    ) -> "Donors":
        (donor_line, line), proper = self.regression.fit(x, y, rng), self.regression.proper
        rows = donor_rows(y, self.bounds, proper and len(x) > 1, rng)
        if proper and len(x) == 1:  # With no predictor, a draw is from all donors at once.
            rows = reweighted(rows, rng)
        return Donors(self, line, *_in_order(donor_line.predict(x), rows, y))


def _in_order(predictions: Singles, rows: Ints, y: Floats) -> tuple[Singles, Floats]:
    """The predictions and values of the given rows, by rising prediction."""
    from lacunar_plugins.imputers.chained.kernels import pack, unpack

    packed = pack(predictions, rows)
    packed.sort()
    return unpack(packed, y)


@storable("chained-donors")
@attrs.frozen(eq=False)
class Donors:
    method: Matching
    line: Line
    predictions: Singles
    """Rising."""
    values: Floats

    def fill(self, x: Singles, rng: np.random.Generator) -> Floats:
        from lacunar_plugins.imputers.chained.kernels import match

        method, close = self.method, _CLOSE_ENOUGH * self.line.deviation
        rows = np.arange(x.shape[1])
        fills = match(
            *_in_order(self.line.predict(x), rows, rows.astype(np.float64)),
            rng.random(len(rows)),
            self.predictions,
            self.values,
            method.n_donors,
            close,
            method.regression.scale,
            method.support,
        )
        return fills.clip(*method.bounds) if method.bounds else fills

    def reduced(self, max_donors: int) -> "Donors":
        if len(self.values) <= max_donors:
            return self
        step = -(-len(self.values) // max_donors)
        kept = slice(step // 2, None, step)
        return Donors(
            self.method, self.line, self.predictions[kept].copy(), self.values[kept].copy()
        )
