"""Standardising columns."""

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints, chunks
from lacunar.storage import migration, storable

# A new value further out than this many SDs would overflow single precision when squared.
_FARTHEST = 1e15


@storable("scaling", version=2)
@attrs.frozen(eq=False)
class Scaling:
    """Each column's centre, standard deviation and observed range. Codes count as numbers."""

    centre: Floats
    scale: Floats
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, values: Floats, median: bool = False) -> "Scaling":
        """From the observed values, of which each column has two that differ.

        The centre is the mean. The `median` keeps single precision fine among the bulk of the
        values, however far a few lie.
        """
        centre, scale, low, high = summaries = np.empty((4, values.shape[1]))
        for some in chunks(values.shape[1], len(values)):
            part = values[:, some]
            counts = len(part) - np.isnan(part).sum(axis=0)
            low[some], high[some] = np.fmin.reduce(part), np.fmax.reduce(part)
            span = high[some] - low[some]
            # Measured from 0 to 1, no square overflows, and `fmax` turns the holes into zeros.
            unit = np.fmax((part - low[some]) / span, 0.0)
            means = unit.sum(axis=0) / counts
            variances = np.einsum("ij,ij->j", unit, unit) / counts - means**2
            scale[some] = np.maximum(np.sqrt(variances) * span, np.finfo(float).tiny)
            centre[some] = low[some] + means * span
            if median:
                centre[some] = np.sort(part, axis=0)[counts // 2, np.arange(len(counts))]
        return cls(*summaries)

    def standardise(self, values: Floats) -> Floats:
        """`values` is rows by columns."""
        with np.errstate(over="ignore"):
            standardised = values - self.centre
            standardised /= self.scale
        return standardised.clip(-_FARTHEST, _FARTHEST, out=standardised)

    def standardise_some(self, cells: Floats, columns: Ints) -> Floats:
        """`cells` is the given columns by rows."""
        return (cells - self.centre[columns, None]) / self.scale[columns, None]

    def zero_filled(self, values: Floats) -> tuple[Floats, Bools]:
        """The standardised values with zeros for holes, and where they are observed.

        Both are (columns, rows).
        """
        standardised = np.ascontiguousarray(self.standardise(values).T)
        seen = standardised == standardised
        # Clearing the bits is several times quicker than a masked write, which branches.
        standardised.view(np.int64)[...] *= seen
        return standardised, seen

    def restore(self, standardised: Floats) -> Floats:
        return standardised * self.scale + self.centre


@migration("scaling", version=1)
def _without_a_range(centres: Floats, scales: Floats) -> Scaling:
    unknown = np.full(len(centres), np.inf)
    return Scaling(centres, scales, -unknown, unknown)


migration("equations-scaling")(Scaling)
