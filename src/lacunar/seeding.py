"""Random generators that depend on names, never on positions or global state."""

import hashlib
import numbers

import numpy as np

from lacunar.errors import SettingsError

__all__ = ["draw_seed", "generator"]


def generator(seed: int | None, *names: object) -> np.random.Generator:
    """The generator for one named purpose under a seed.

    Parameters
    ----------
    seed : int or None
        The user's seed. `None` draws a fresh one.
    *names
        What it is for. Other names give an independent stream.
    """
    if seed is not None and not (isinstance(seed, numbers.Integral) and seed >= 0):
        raise SettingsError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    digest = hashlib.sha256("\x1f".join(map(str, names)).encode()).digest()
    key = np.frombuffer(digest[:16], dtype="<u4").tolist()
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def draw_seed(rng: np.random.Generator) -> int:
    """A seed for code that takes an integer, such as scikit-learn.

    Parameters
    ----------
    rng : numpy.random.Generator
        The generator to draw it from.
    """
    return int(rng.integers(2**31))
