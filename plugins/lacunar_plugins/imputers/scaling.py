"""Standardising columns, for the imputers that compare one column with another."""

from collections.abc import Iterator

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.storage import storable

_CELLS_AT_ONCE = 1 << 16
# A new value further out than this many SDs would overflow single precision when squared.
_FARTHEST = 1e15


def spans(count: int, width: int, least: int = 1) -> Iterator[slice]:
    """Cut `count` rows of `width` cells into pieces that stay in the processor's cache."""
    step = max(least, _CELLS_AT_ONCE // max(width, 1))
    return (slice(start, start + step) for start in range(0, count, step))


@storable("scaling")
@attrs.frozen(eq=False)
class Scaling:
    """Each column's centre and scale."""

    centres: Floats
    scales: Floats

    @classmethod
    def fit(cls, values: Floats) -> "Scaling":
        """The mean and SD of the observed values, of which each column has two that differ."""
        centres, scales = np.empty((2, values.shape[1]))
        for span in spans(values.shape[1], len(values)):
            part = values[:, span]
            counts = len(part) - np.isnan(part).sum(axis=0)
            low, high = np.fmin.reduce(part), np.fmax.reduce(part)
            # Measured from 0 to 1, no square overflows, and `fmax` turns the holes into zeros.
            unit = np.fmax((part - low) / (high - low), 0.0)
            means = unit.sum(axis=0) / counts
            variances = np.einsum("ij,ij->j", unit, unit) / counts - means**2
            centres[span] = low + means * (high - low)
            scales[span] = np.sqrt(variances) * (high - low)
        return cls(centres, scales)

    def standardise(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            standardised = values - self.centres
            standardised /= self.scales
        return standardised.clip(-_FARTHEST, _FARTHEST, out=standardised)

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
        return standardised * self.scales + self.centres
