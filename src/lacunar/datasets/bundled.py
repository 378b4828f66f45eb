"""Real tables that ship with the package. `CREDITS.md` gives their sources and licences."""

from importlib.resources import files

import numpy as np
import pandas as pd

_ZERO_IS_A_HOLE = ("glucose", "pressure", "triceps", "insulin", "mass")


def pima() -> pd.DataFrame:
    """Pima Indians Diabetes: 768 rows, with physically impossible zeros as holes."""
    with files(__package__).joinpath("pima.csv").open("rb") as file:
        return pd.read_csv(file, na_values=dict.fromkeys(_ZERO_IS_A_HOLE, ("0",)))


def digits() -> pd.DataFrame:
    """1,000 MNIST fours and nines: 784 pixel columns and `digit`."""
    with files(__package__).joinpath("digits-4-9.npz").open("rb") as file, np.load(file) as arrays:
        pixels = arrays["pixels"].astype(np.float64)
        frame = pd.DataFrame(pixels, columns=[f"pixel{j}" for j in range(pixels.shape[1])])
        return frame.assign(digit=arrays["digit"].astype(np.int64))
