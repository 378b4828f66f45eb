"""Arrow columns to pandas, with no value changed."""

from typing import Any

import numpy as np
import pandas as pd


def nullable(column: Any) -> Any:
    """Arrow integers or booleans in the like type of pandas that can hold holes."""
    dtype: Any = pd.array(np.empty(0, column.type.to_pandas_dtype())).dtype
    return dtype.__from_arrow__(column)
