"""What pandas 3 does by default, and pandas 2.3 must be asked for."""

import numpy as np
import pandas as pd

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


def detached(frame: pd.DataFrame) -> pd.DataFrame:
    """The same cells, in a frame whose edits never reach the other, nor the other's it."""
    return frame.copy(deep=not _COPIES_ON_WRITE)
