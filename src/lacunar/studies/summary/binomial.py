"""The exact test between two classifiers on one test set."""

from typing import Any

import numpy as np

from lacunar.errors import DataError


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
