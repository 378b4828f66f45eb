"""Statistics of predictions that evaluators share."""

from typing import Any

import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.errors import DataError


def auc(positive: Bools, scores: Floats) -> float:
    """The chance that a positive row outscores a negative one. NaN if either kind is absent."""
    return float(auc_rows(positive, scores).mean())


def auc_rows(positive: Bools, scores: Floats) -> Floats:
    """Each row's part in the AUC: their mean is the AUC, and their variance gives DeLong's."""
    positive = np.asarray(positive, dtype=bool)
    if positive.all() or not positive.any():
        return np.full(len(positive), np.nan)
    level = np.unique(scores, return_inverse=True)[1]
    cell = 2 * level + positive
    shares = np.bincount(cell, minlength=2 * level.max() + 2).reshape(-1, 2) / len(cell)
    negatives, positives = (shares / shares.sum(axis=0)).T
    # At each distinct score, the share of the other class that is beaten. A tie counts half.
    beaten = np.column_stack(
        [1 - positives.cumsum() + positives / 2, negatives.cumsum() - negatives / 2]
    )
    area = positives @ beaten[:, 1]
    return np.asarray(area + (beaten - area) / shares.sum(axis=0)).ravel()[cell]


def binomial_test(first_wrong: Any, second_wrong: Any) -> float:
    """The two-sided p-value that two classifiers err equally often on one test set.

    Each argument says which rows a classifier got wrong. Only rows where they differ count, and
    each is a fair coin under the hypothesis: the exact test of Feelders (1999), after McNemar.
    """
    from scipy.special import bdtr

    first, second = np.asarray(first_wrong), np.asarray(second_wrong)
    if first.shape != second.shape or not np.isin([first, second], (0, 1)).all():
        raise DataError("Give two lists of equal length, each true where that classifier erred.")
    only_first, only_second = int((first > second).sum()), int((second > first).sum())
    if only_first == only_second:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))
