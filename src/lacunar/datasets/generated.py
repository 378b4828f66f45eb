"""The synthetic tables of the two papers. All are complete: make holes with `ampute`."""

import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.seeding import generator

_NOISE_SD = 0.5


def waveform(rows: int = 300, seed: int = 0) -> pd.DataFrame:
    """Breiman's waveforms as in Feelders (1999), section 4.1: 21 numbers, 3 equal classes.

    Parameters
    ----------
    rows : int
        How many to make.
    seed : int
        Each gives a fresh sample.
    """
    rng = generator(seed, "waveform")
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[7], [15], [11]])), 0)
    classes = rng.permutation(np.arange(rows) % 3)
    first, second = np.array([[0, 0, 1], [1, 2, 2]])[:, classes]
    share = rng.random((rows, 1))
    values = share * waves[first] + (1 - share) * waves[second] + rng.normal(size=(rows, 21))
    frame = pd.DataFrame(values, columns=[f"x{j}" for j in range(1, 22)])
    frame["class"] = pd.Categorical.from_codes(classes, pd.Index(["1", "2", "3"]))
    return frame


def masked(rows: int = 100, seed: int = 0) -> pd.DataFrame:
    """Seijo-Pardo et al. (2018), Figure 2: S = T + H + noise. S matters, and H hides it.

    Parameters
    ----------
    rows : int
        How many to make.
    seed : int
        Each gives a fresh sample.
    """
    target, normal, noise = _ingredients("masked", rows, seed)
    return _frame(target + normal + noise, normal, target)


def collider(rows: int = 100, seed: int = 0) -> pd.DataFrame:
    """Seijo-Pardo et al. (2018), Figure 3: H = T + S + noise. S is independent of T.

    Parameters
    ----------
    rows : int
        How many to make.
    seed : int
        Each gives a fresh sample.
    """
    target, normal, noise = _ingredients("collider", rows, seed)
    return _frame(normal, target + normal + noise, target)


def chain(rows: int = 100, seed: int = 0) -> pd.DataFrame:
    """S = 0.5 T + N(0, 1) and H = S + noise. S matters, and H is its noisy copy.

    Parameters
    ----------
    rows : int
        How many to make.
    seed : int
        Each gives a fresh sample.
    """
    target, normal, noise = _ingredients("chain", rows, seed)
    source = 0.5 * target + normal
    return _frame(source, source + noise, target)


def _ingredients(name: str, rows: int, seed: int) -> tuple[Floats, Floats, Floats]:
    rng = generator(seed, name)
    return rng.choice([-1.0, 1.0], rows), rng.normal(size=rows), rng.normal(0, _NOISE_SD, rows)


def _frame(source: Floats, helper: Floats, target: Floats) -> pd.DataFrame:
    return pd.DataFrame({"S": source, "H": helper, "T": target.astype(np.int64)})
