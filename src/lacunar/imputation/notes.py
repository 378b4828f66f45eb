"""What the host tells the user about an imputation."""

from collections.abc import Iterator

import numpy as np

from lacunar.arrays import Bools
from lacunar.errors import listing
from lacunar.imputation.table_imputation import ImputedTable
from lacunar.strategies import Note
from lacunar.tables import Table

_LITTLE_OBSERVED = 0.25
_ONE_VALUE = (
    "Only one distinct value is observed, as in a tick box, so the holes were left. To say what a "
    "blank means, give --blank COLUMN=VALUE (blank=)"
)


def host_notes(imputed: ImputedTable) -> Iterator[Note]:
    table, preparation = imputed.joint, imputed.model.view.preparation
    n_observed = table.n_rows - table.n_holes
    has_holes = n_observed < table.n_rows
    identifier = np.array([column.kind == "identifier" for column in table.columns])
    constant = ~np.isnan(preparation.constants)
    modelled = np.isin(np.arange(table.n_columns), preparation.kept)
    little = modelled & (n_observed < _LITTLE_OBSERVED * table.n_rows)
    for message, columns, warn in (
        ("Ignored, identifiers or free text, so left as they are", identifier, True),
        ("Empty, so left empty", ~identifier & (n_observed == 0), True),
        (_ONE_VALUE, ~identifier & table.single_valued & has_holes, True),
        ("Constant, so not used as predictors", constant, False),
        ("Little was observed (under a quarter), so the fills rest on the model", little, True),
        ("Some fills lie outside the observed range", _outside_range(imputed), True),
    ):
        if columns.any():
            yield Note(f"{message}: {listing(np.array(table.names)[columns])}.", warn)
    if pairs := _never_together(table, modelled):
        yield Note(
            f"Never observed together, so their link rests on assumption: {listing(pairs)}.", True
        )


def _outside_range(imputed: ImputedTable) -> Bools:
    table = imputed.joint
    counts = table.n_holes
    holed = np.flatnonzero(counts)
    starts = (np.cumsum(counts) - counts)[holed]
    low, high = np.fmin.reduce(table.values)[holed], np.fmax.reduce(table.values)[holed]
    outside = np.zeros(table.n_columns, dtype=bool)
    for fills in imputed.fills if len(holed) else ():
        outside[holed] |= np.minimum.reduceat(fills, starts) < low
        outside[holed] |= np.maximum.reduceat(fills, starts) > high
    return outside


def _never_together(table: Table, modelled: Bools, most: int = 200) -> list[str]:
    # Of two columns that never meet, one is at least half holes.
    sparse = np.flatnonzero(modelled & (2 * table.n_holes >= table.n_rows))
    observed = np.packbits(~table.holes.T, axis=1) if len(sparse) else np.empty((0, 0), np.uint8)
    pairs: set[tuple[int, int]] = set()
    for j in sparse.tolist():
        apart = np.flatnonzero(modelled & ~(observed & observed[j]).any(axis=1)).tolist()
        pairs.update((min(j, k), max(j, k)) for k in apart)
        if len(pairs) > most:
            break
    return [f"{table.names[j]} and {table.names[k]}" for j, k in sorted(pairs)]
