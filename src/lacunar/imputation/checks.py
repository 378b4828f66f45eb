"""Checks on what an imputer returns."""

from typing import Any

import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.errors import PluginError
from lacunar.tables import Table


def checked(returned: Any, table: Table, imputer: str) -> Floats:
    """The completed values, or an error that names the imputer and its fault."""
    values = np.asarray(returned)
    if values.shape != table.values.shape or values.dtype.kind not in "iuf":
        raise PluginError(
            f"The imputer {imputer!r} returned {values.dtype} values of shape {values.shape}, "
            f"not numbers of shape {table.values.shape}."
        )

    def refuse(fault: str, cells: Bools) -> None:
        if cells.any():
            name = table.names[cells.any(axis=0).argmax()]
            raise PluginError(f"The imputer {imputer!r} {fault} in column {name!r}.")

    values = values.astype(np.float64, copy=False)
    refuse("changed an observed cell", (values != table.values) & ~table.holes)
    if not np.isfinite(values).all():
        refuse("left a hole", np.isnan(values))
        refuse("filled an infinite value", np.isinf(values))
    if table.n_levels.any():
        refuse("filled a code that is not a level", invalid_codes(values, table))
    return values


def invalid_codes(values: Floats, table: Table) -> Bools:
    invalid = np.zeros_like(table.holes)
    for j in np.flatnonzero(table.n_levels):
        codes = values[:, j]
        invalid[:, j] = (codes != np.rint(codes)) | (codes < 0) | (codes >= table.n_levels[j])
    return invalid
