"""Bundled tables and generators, each with its own default target."""

from collections.abc import Callable

import attrs
import pandas as pd

from lacunar.datasets.bundled import digits, heart
from lacunar.datasets.generated import chain, collider, masked, waveform
from lacunar.errors import unknown

__all__ = [
    "DATASETS",
    "Dataset",
    "chain",
    "collider",
    "digits",
    "heart",
    "load",
    "masked",
    "waveform",
]


@attrs.frozen
class Dataset:
    """A bundled data set, as `DATASETS` lists it.

    Attributes
    ----------
    make : callable
        Returns its frame.
    target : str
        The column to predict.
    generated : bool
        Whether `make` takes `rows` and `seed`, and gives a fresh sample for each seed.
    """

    make: Callable[..., pd.DataFrame]
    target: str
    generated: bool = False


DATASETS = {
    "heart": Dataset(heart, "disease"),
    "digits": Dataset(digits, "digit"),
    "waveform": Dataset(waveform, "class", generated=True),
    "masked": Dataset(masked, "T", generated=True),
    "collider": Dataset(collider, "T", generated=True),
    "chain": Dataset(chain, "T", generated=True),
}


def load(name: str, seed: int = 0) -> pd.DataFrame:
    """A data set by name.

    Parameters
    ----------
    name : str
        A key of `DATASETS`.
    seed : int
        It matters only to generators.
    """
    if name not in DATASETS:
        raise unknown("data set", name, DATASETS)
    dataset = DATASETS[name]
    return dataset.make(seed=seed) if dataset.generated else dataset.make()
