"""`ampute`: making holes in a data frame."""

import logging
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from lacunar.amputation.holes import Amputation, affected
from lacunar.arrays import Bools
from lacunar.seeding import generator
from lacunar.tables.frames import as_frame, as_names, find_column, like, to_table
from lacunar.tables.table import Target

_EXACT_IN_A_FLOAT = 2**53


def ampute(
    data: Any,
    mechanism: Any = "mcar",
    *,
    rate: float = 0.3,
    columns: Iterable[Hashable] | None = None,
    drivers: Iterable[Hashable] | None = None,
    target: Hashable | None = None,
    strength: float = 1.5,
    tail: str = "high",
    seed: int | None = 0,
) -> Any:
    """A copy of the table with holes made by a mechanism.

    `attrs["realised_rate"]` of the result is the share of the observed cells in the affected
    columns that were hidden.

    Parameters
    ----------
    data : DataFrame or array
        The table, from pandas or Polars, with NaN or null for holes.
    mechanism : str, Mechanism or function
        "mcar", "mar", "mnar", "censor", "monotone", "block" or a plugin, with any settings.
    rate : float
        The share of the observed cells in `columns` to hide.
    columns : column names, optional
        The columns that get holes. By default the mechanism chooses, and most take all.
    drivers : column names, optional
        The columns whose standardised sum drives the holes. They get none.
    target : column name, optional
        It never gets holes, and drives "mar" unless `drivers` are named.
    strength : float
        The slope of a hole's log-odds on its standardised cause.
    tail : {"high", "low", "both"}
        Which values of that cause are risky.
    seed : int or None
        Seeds every draw. `None` draws a fresh seed.
    """
    frame = as_frame(data)
    table = to_table(frame)

    def exact(names: Iterable[Hashable] | None) -> list[str]:
        listed = as_names(() if names is None else names)
        return [table.names[find_column(frame, name)] for name in listed]

    amputation = Amputation(mechanism, rate, exact(columns), exact(drivers), strength, tail)
    features, known = table, None
    if target is not None:
        features, known = Target.taken_from(table, find_column(frame, target))
    holed = amputation.apply(features, generator(seed, "ampute"), known)
    chosen, _ = affected(amputation, features, known)
    hidden = holed.holes & ~features.holes
    result = frame.copy(deep=False)
    positions = {name: j for j, name in enumerate(table.names)}
    for j in np.flatnonzero(hidden.any(axis=0)):
        position = positions[features.names[j]]
        result.isetitem(position, _emptied(frame.iloc[:, position], hidden[:, j]))
    n_observed = np.count_nonzero(~features.holes[:, chosen])
    realised = float(hidden.sum() / max(n_observed, 1))
    result.attrs["realised_rate"] = realised
    logging.getLogger("lacunar").info(
        f"Hid {hidden.sum():,} of {n_observed:,} observed cells in {len(chosen):,} of the columns: "
        f"a realised rate of {realised:.1%}."
    )
    return like(result, data)


def _emptied(series: pd.Series, hidden: Bools) -> Any:
    """pandas would turn booleans into objects, and round large integers."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biu":
        large = np.abs(series.to_numpy(dtype=np.float64)).max() >= _EXACT_IN_A_FLOAT
        if large or series.dtype.kind == "b":
            series = series.convert_dtypes()
    return series.mask(hidden)
