"""Benjamini and Hochberg's adjustment, without the slow import of `scipy.stats`."""

import numpy as np

from lacunar.arrays import Floats


def q_values(p_values: Floats) -> Floats:
    """For each test, the lowest false discovery rate at which it is a discovery."""
    falling = np.argsort(-p_values, kind="stable")
    bounds = p_values[falling] * len(falling) / np.arange(len(falling), 0, -1)
    adjusted = np.empty(len(falling))
    adjusted[falling] = np.minimum.accumulate(bounds)
    return adjusted
