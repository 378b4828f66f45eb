"""Real tables that ship with the package. `CREDITS.md` gives their sources and licences."""

from importlib.resources import files

import numpy as np
import pandas as pd


def heart() -> pd.DataFrame:
    """Heart disease in 920 patients of four hospitals: 14 mixed columns and `disease`."""
    with files(__package__).joinpath("heart.csv").open("rb") as file:
        return pd.read_csv(file)


def digits() -> pd.DataFrame:
    """1,000 MNIST fours and nines: 784 pixel columns and `digit`."""
    with files(__package__).joinpath("digits-4-9.npz").open("rb") as file, np.load(file) as arrays:
        pixels = arrays["pixels"].astype(np.float64)
        frame = pd.DataFrame(pixels, columns=[f"pixel{j}" for j in range(pixels.shape[1])])
        return frame.assign(digit=arrays["digit"].astype(np.int64))
