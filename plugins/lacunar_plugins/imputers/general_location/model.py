"""One value of the parameters, and filling rows from it."""

import functools

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar.tables import Table
from lacunar_plugins.imputers.general_location.column_plan import ColumnPlan
from lacunar_plugins.numerics.normal_arrays import FILL, Law, Shape

# Not minus infinity, so that a new row that fits no possible cell is still filled.
_LOG_OF_IMPOSSIBLE = -1e300
# The normal model's share of a rare level can stray below zero.
_LEAST_OF_OBSERVED_SHARE = 0.25


@storable("general-location-model")
@attrs.frozen(eq=False)
class LocationModel:
    """The parameters, for the standardised normal columns of `layout`."""

    layout: ColumnPlan
    probabilities: Floats
    """(cells,)"""
    means: Floats
    """(cells, normal columns)"""
    precision: Floats
    """The inverse of the covariance within cells."""

    @functools.cached_property
    def law(self) -> Law:
        natural = self.means @ self.precision
        baseline = np.full(len(natural), _LOG_OF_IMPOSSIBLE)
        np.log(self.probabilities, out=baseline, where=self.probabilities > 0)
        baseline -= 0.5 * np.vecdot(natural, self.means)
        return Law(baseline, natural, np.array(self.precision, order="C"))

    def fill(self, table: Table, rng: np.random.Generator) -> Floats:
        return self.fill_into(np.array(table.values), table, rng)

    def fill_into(self, values: Floats, table: Table, rng: np.random.Generator) -> Floats:
        """Draw the table's holes into `values`, which holds its observed cells already."""
        from lacunar_plugins.numerics.conditional_normal import complete, randomness

        layout = self.layout
        for piece in layout.pieces(np.flatnonzero(table.holes.any(axis=1))):
            rows, block = layout.block(table, piece)
            complete(
                block, self._shape, self.law, FILL, layout.no_totals(), *randomness(block, rng)
            )
            places = np.flatnonzero(table.holes.T.take(rows, axis=1))
            columns, within = np.divmod(places, len(rows))
            values[rows[within], columns] = layout.restore(block, rng).T.take(places)
        return values

    @functools.cached_property
    def _shape(self) -> Shape:
        """With the odds that trade the normal law of a column's indicators for its levels' shares.

        A level then gets its probability under linear discriminant analysis of the other columns.
        """
        shape, odds = self.layout.shape, np.zeros(len(self.precision))
        if not self.layout.indicators:
            return shape
        mean = self.probabilities @ self.means
        gaps = self.means - mean
        covariance = np.linalg.inv(self.precision) + gaps.T * self.probabilities @ gaps
        for _, span in self.layout.indicator_spans:
            observed, inverse = shape.shares[span], np.linalg.inv(covariance[span, span])
            expected = observed + mean[span]
            shares = np.maximum(expected, _LEAST_OF_OBSERVED_SHARE * observed)
            rest = max(1 - expected.sum(), _LEAST_OF_OBSERVED_SHARE * (1 - observed.sum()))
            odds[span] = np.log(shares / rest) + 0.5 * inverse.diagonal() - inverse @ expected
        return shape._replace(odds=odds)
