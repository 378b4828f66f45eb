"""Numbers that only name their rows. A table is often sorted by its target, so they leak it."""

import re

import numpy as np

from lacunar.arrays import Floats
from lacunar.tables.table import Column

_FEWEST = 20
_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|(row|case|record|serial)[\W_]?(no|num|number)))$|[a-z]I[Dd]$"
)


def is_numeric_identifier(column: Column, values: Floats) -> bool:
    """Whole numbers that never repeat although a measurement would, or that a name calls an id.

    Chance gives about one tie for every two neighbours that differ by one. So with 20 such pairs
    and no tie, a measurement has odds of about one in 20,000.
    """
    if column.kind != "numeric" or column.unit != "number" or len(values) < _FEWEST:
        return False
    if (values[:_FEWEST] % 1).any() or (values % 1).any():
        return False
    gaps, steps = np.diff(np.sort(values)), np.diff(values)
    if _NAME.search(column.name):
        return bool(np.count_nonzero(gaps) + 1 >= max(_FEWEST, len(values) / 50))
    in_order = (steps > 0).all() or (steps < 0).all()
    return bool(gaps.all() and (in_order or np.count_nonzero(gaps == 1) >= _FEWEST))
