"""What is set aside before a ranker sees a table."""

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Ints
from lacunar.errors import DataError
from lacunar.tables import Table, Target

MIN_OBSERVED = 4
TOO_FEW = "too few values"


def prepare(features: Table, target: Target) -> tuple[Table, Target, Ints]:
    """The features and target as `Ranker` promises them, and the positions of those features."""
    features, target = with_known_target(features, target)
    kept = np.flatnonzero(flags(features) == "")
    return features.select(kept), target, kept


def with_known_target(features: Table, target: Target) -> tuple[Table, Target]:
    """Drop the rows without a target, and the classes without a row."""
    if not target.known.all():
        features, target = features.take(target.known), target.take(target.known)
    present, codes = np.unique(target.values, return_inverse=True)
    if len(present) < 2:
        raise DataError(
            f"The target {target.column.name!r} does not vary in these rows, so no feature can "
            "be related to it. Add rows, or choose another target."
        )
    if len(present) < len(target.classes):
        levels = tuple(target.classes[int(code)] for code in present)
        target = Target(codes, attrs.evolve(target.column, levels=levels))
    return features, target


def flags(features: Table) -> NDArray[np.object_]:
    """For each feature, why it cannot be ranked, or "" if it can."""
    n_observed = features.n_rows - features.n_holes
    reasons = np.full(features.n_columns, "", dtype=object)
    reasons[n_observed < MIN_OBSERVED] = TOO_FEW
    constant = np.fmin.reduce(features.values) == np.fmax.reduce(features.values)
    reasons[constant & (n_observed > 1)] = "constant"
    reasons[n_observed == 0] = "empty"
    return reasons
