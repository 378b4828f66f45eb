"""`profile`."""

import numbers
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from lacunar.errors import DataError, SettingsError, listing
from lacunar.files.notes import Notes
from lacunar.files.suspects import CODES, note_suspects
from lacunar.profiling import patterns
from lacunar.profiling.hole_predictors import find_predictors
from lacunar.profiling.little import little_test
from lacunar.profiling.profiles import Profile
from lacunar.seeding import generator
from lacunar.tables.frames import as_frame, find_column, ignored_names, to_table
from lacunar.tables.table import Column, Table

MAX_PAIRED = 1000
MAX_PATTERNS = 1000
_MAX_ROWS_BY_PAIRS = 5 * 10**9


def profile(
    data: Any,
    *,
    target: Hashable | None = None,
    ignore: Iterable[Hashable] = (),
    fdr: float = 0.05,
    seed: int | None = 0,
) -> Profile:
    """Where a table's holes are, and what they depend on.

    Parameters
    ----------
    data : DataFrame or array
        The table, from pandas or Polars, with NaN or null for holes.
    target : column name, optional
        It decides the advice on what to run next.
    ignore : column names
        Columns that take no part.
    fdr : float
        The false discovery rate among the columns said to predict holes.
    seed : int or None
        It matters only where a table is so large that the predictors are tested on a sample of its
        rows, which a note then says.
    """
    if not (isinstance(fdr, numbers.Real) and 0 < fdr < 1):
        raise SettingsError(f"fdr must lie between 0 and 1, such as 0.05, not {fdr!r}.")
    frame, notes, rng = as_frame(data), Notes(), generator(seed, "profile")
    target = None if target is None else frame.columns.tolist()[find_column(frame, target)]
    frame = _without_ignored(frame, ignore, notes)
    table = to_table(frame)
    note_suspects(frame, notes)
    counts, names = table.holes.sum(axis=0), np.array(table.names, dtype=object)
    paired = np.sort(np.argsort(-counts, kind="stable")[:MAX_PAIRED])
    if len(paired) < table.n_columns:
        notes.say(f"Pairs were examined among the {MAX_PAIRED:,} columns with most holes.")
    incomplete = paired[counts[paired] > 0]
    shared = patterns.shared_holes(table.holes[:, incomplete])
    apart = names[incomplete][patterns.never_together(shared, table.n_rows)]
    correlations = patterns.correlations(shared, table.n_rows)
    found, order = patterns.Patterns.of(table.holes), patterns.monotone_order(table.holes)
    tests = _tests(table.select(paired), rng, notes)
    return Profile(
        columns=_by_column(table, counts),
        rows=pd.Series(table.holes.sum(axis=1), frame.index, name="holes"),
        patterns=_commonest(table, found),
        n_patterns=len(found.counts),
        monotone_order=None if order is None else tuple(names[order]),
        never_together=[(a, b) for a, b in apart],
        co_missingness=pd.DataFrame(correlations, names[incomplete], names[incomplete]),
        little=little_test(table),
        tests=tests,
        fdr=fdr,
        notes=tuple(notes.sentences()),
        suspects_codes=notes.names(CODES),
        next_step=_next_step(bool(counts.any()), target),
        holes=table.holes,
    )


def _without_ignored(frame: pd.DataFrame, ignore: Iterable[Hashable], notes: Notes) -> pd.DataFrame:
    if not (ignored := ignored_names(frame, ignore)):
        return frame
    kept = np.array([str(label) not in ignored for label in frame.columns])
    if not kept.any():
        raise DataError("Every column is ignored or an identifier, so none is left to profile.")
    if not kept.all():
        notes.say(f"Left out as ignored or identifiers: {listing(frame.columns[~kept])}.")
    return frame.loc[:, kept]


def _by_column(table: Table, counts: Any) -> pd.DataFrame:
    fields = {"kind": map(_kind, table.columns), "holes": counts, "share": counts / table.n_rows}
    index = pd.Index(table.names, name="column")
    return pd.DataFrame({name: list(values) for name, values in fields.items()}, index)


def _kind(column: Column) -> str:
    if column.kind == "numeric":
        return "numeric" if column.unit == "number" else column.unit
    return "category" if column.kind == "unordered" else column.kind


def _commonest(table: Table, found: patterns.Patterns) -> pd.DataFrame:
    names, counts = np.array(table.names, dtype=object), found.counts[:MAX_PATTERNS]
    holes = [tuple(names[row]) for row in table.holes[found.examples[:MAX_PATTERNS]]]
    return pd.DataFrame({"holes": holes, "rows": counts, "share": counts / table.n_rows})


def _tests(table: Table, rng: np.random.Generator, notes: Notes) -> pd.DataFrame:
    incomplete = np.flatnonzero(table.holes.any(axis=0))
    n_rows = _MAX_ROWS_BY_PAIRS // max(len(incomplete) * table.n_columns, 1)
    if n_rows < table.n_rows:
        notes.say(f"The predictors of holes were tested on {n_rows:,} rows drawn at random.")
        table = table.take(np.sort(rng.choice(table.n_rows, n_rows, replace=False)))
    usable = [len(incomplete) > 0 and column.kind != "identifier" for column in table.columns]
    return find_predictors(table, incomplete, np.flatnonzero(usable))


def _next_step(has_holes: bool, target: Hashable | None) -> str:
    if target is None:
        return "lacunar.impute(frame)" if has_holes else "lacunar.ampute(frame)"
    table = "frame" if has_holes else f"lacunar.ampute(frame, target={target!r})"
    return f"lacunar.compare({table}, target={target!r})"
