"""The values that predictive mean matching may fill with."""

import numpy as np

from lacunar.arrays import Floats
from lacunar_plugins.column_models.donors import eligible

_MAX_SUPPORT = 1000
# With fewer distinct values, a column may be a rating with fixed ends.
_LEAST_DISTINCT = 20


def support_of(values: Floats, bounds: tuple[float, float] | None) -> Floats:
    """The values within the bounds: distinct, rising, and thinned if they are many."""
    distinct = np.unique(values)
    distinct = distinct[eligible(distinct, bounds)] if bounds else distinct
    if len(distinct) <= _MAX_SUPPORT:
        return distinct
    # Cosine spacing keeps the tails, where values are far apart and most moves end.
    shares = (1 - np.cos(np.linspace(0, np.pi, _MAX_SUPPORT))) / 2
    return np.unique(distinct[np.rint(shares * (len(distinct) - 1)).astype(np.int64)])


def beyond(observed: Floats, direction: float) -> Floats:
    """Plausible values past one end of the observed range: its last quarter, mirrored.

    Mirroring keeps whole numbers whole. There are none where values pile up at the end, and none
    that change the column's sign or pass the limit of a proportion or a percentage.
    """
    ordered = np.sort(observed)[:: int(direction)]
    end, tail = ordered[-1], ordered[3 * len(ordered) // 4 : -1]
    if len(np.unique(ordered)) < _LEAST_DISTINCT or ordered[-2] == end:
        return tail[:0]
    further: Floats = end + (end - tail)
    for limit in (0, 1, 100) if direction > 0 and ordered[0] >= 0 else (0,):
        if direction * end <= direction * limit:
            further = further[direction * further < direction * limit]
    return further
