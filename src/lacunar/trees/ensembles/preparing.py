"""The choice between binned and exact cuts."""

import numpy as np

from lacunar.strategies import SplitHandler
from lacunar.tables import Table, Target
from lacunar.trees.ensembles.binned import MOST_BINS, BinnedRows
from lacunar.trees.ensembles.growth import PreparedRows


def prepare_rows(
    table: Table, target: Target, handler: SplitHandler | None = None, n_bins: int = MOST_BINS
) -> PreparedRows:
    """Sort or bin a table once, to grow many trees on it.

    Cuts are binned if the handler `routes_plainly`, which is several times quicker. Any other
    handler may look at the rows in sorted order, so it gets exact cuts.

    Parameters
    ----------
    table : Table
        The predictors.
    target : Target
        What handlers are shown. Each tree gets its own targets later.
    handler : SplitHandler, optional
        By default, holes go to the side on which they score best.
    n_bins : int
        The most for a column, up to 252.
    """
    if handler and not handler.traits.routes_plainly:
        from lacunar.trees.ensembles.routed import SortedRows

        return SortedRows(table, target, handler)
    n_levels = table.n_levels * np.array([c.kind == "unordered" for c in table.columns])
    return BinnedRows(table.values.T, n_levels, n_bins, not handler or handler.traits.places_holes)
