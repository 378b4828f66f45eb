"""A file's columns, with the user's declarations, as a data frame."""

import functools
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa

from lacunar.errors import DataError, listing
from lacunar.files import markers
from lacunar.files.cells import Cells, Parsed, Style
from lacunar.files.declarations import ASIDE, LABELS, Declared, declarations
from lacunar.files.grid import Grid
from lacunar.files.notes import Notes
from lacunar.files.numbers import NumberStyle, to_pandas
from lacunar.files.options import Reading
from lacunar.files.suspects import note_suspects
from lacunar.tables.conventions import Conventions
from lacunar.tables.marks import ignoring
from lacunar.tables.pandas_versions import TEXT
from lacunar.tables.series import unit_of

_THREADED_ROWS = 50_000
_PLAIN = NumberStyle()
_POINT = {"decimal": "."}


def from_grid(grid: Grid, reading: Reading, notes: Notes) -> tuple[pd.DataFrame, dict[str, Style]]:
    """A frame from text cells, and how each column was written."""
    declared = declarations(grid.names, reading)
    for name in grid.row_labels:
        declared[name] = attrs.evolve(declared[name], kind=declared[name].kind or "ignore")
    for name in grid.quoted:
        declared[name] = attrs.evolve(declared[name], levels=(*declared[name].levels, "NA"))
    parsed: dict[str, Parsed] = {}
    labels: list[Cells] = []
    hole_words: set[str] = set()
    for name, cells in zip(grid.names, _gathered(grid, declared, notes), strict=True):
        if grid.nulls.get(name):
            notes.add_markers(name, grid.nulls[name])
        if isinstance(cells, Parsed):
            parsed[name] = cells
            hole_words.update(grid.nulls.get(name, ()))
        elif measured := cells.measured(grid.semicolons):
            unproven = name in grid.stored and measured.proven == "."
            parsed[name] = attrs.evolve(measured, proven="", learned={}) if unproven else measured
            hole_words.update(cells.usual_markers)
        else:
            labels.append(cells)
    _ask_about_marks({name: parsed[name] for name in parsed if declared[name].kind not in ASIDE})
    parsed |= {cells.name: cells.labels(hole_words) for cells in labels}
    frame = pd.DataFrame({name: parsed[name].values for name in grid.names}, copy=False)
    frame = _as_declared(frame, declared, parsed, notes)
    at_hand = {cells.name: cells.words for cells in labels}
    at_hand |= {n: each.values for n, each in parsed.items() if isinstance(each.style, NumberStyle)}
    untouched = (name for name in at_hand if not (declared[name].markers or declared[name].kind))
    note_suspects(frame, notes, {name: at_hand[name] for name in untouched})
    return frame, _styles(parsed, declared)


def from_frame(
    frame: pd.DataFrame, reading: Reading, notes: Notes
) -> tuple[pd.DataFrame, dict[str, Style]]:
    """Apply the declarations to a file whose columns have types already."""
    declared = declarations([str(label) for label in frame.columns], reading)
    frame, parsed = frame.copy(deep=False), {}
    for j, (name, own) in enumerate(declared.items()):
        if own.kind in ("numeric", "date", "text", LABELS) and not _is(own, frame.iloc[:, j]):
            text = pa.array(as_text(frame.iloc[:, j]), pa.large_string())
            typed = attrs.evolve(own, decimal=".") if frame.iloc[:, j].dtype.kind == "f" else own
            cells = Cells(name, text, typed, notes)
            parsed[name] = cells.measured() or cells.labels(())
            frame.isetitem(j, pd.Series(parsed[name].values).array)
    _ask_about_marks(parsed)
    frame = _as_declared(frame, declared, parsed, notes)
    note_suspects(frame, notes)
    return frame, {name: each.style for name, each in parsed.items()}


def as_text(series: pd.Series) -> pd.Series:
    return _whole(series).astype(object).astype(TEXT).mask(series.isna())


def _is(declared: Declared, series: pd.Series) -> bool:
    """Whether a typed column is of its declared kind as it stands."""
    if declared.kind == "numeric":
        return unit_of(series) == "number"
    if declared.kind == "date":
        return unit_of(series) == "date" and not pd.api.types.is_string_dtype(series)
    return declared.kind == LABELS  # A model matches 1 with its level "1" by itself.


def _gathered(grid: Grid, declared: Mapping[str, Declared], notes: Notes) -> list[Any]:
    """Each column as `Cells` or, if the file's own reader has parsed it, as its values."""

    def gather(name: str, column: Any) -> Cells | Parsed:
        if pa.types.is_large_string(column.type):
            return Cells(name, column, declared[name], notes, grid.advice)
        if pa.types.is_temporal(column.type):
            return Parsed(column.to_pandas())
        if pa.types.is_floating(column.type) and name not in grid.stored:
            values = to_pandas(column)
            if n_spelled := np.count_nonzero(np.isnan(values)) - column.null_count:
                notes.add_markers(name, {"NaN": int(n_spelled)})
            return Parsed(values, _PLAIN, _POINT, ".")
        return Parsed(to_pandas(column), _PLAIN)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        apply = pool.map if len(grid.columns[0]) > _THREADED_ROWS else map
        return list(apply(gather, grid.names, grid.columns))


def _ask_about_marks(parsed: Mapping[str, Parsed]) -> None:
    """Other columns can make a column's reading doubtful, but never give it another."""
    proven = {each.proven for each in parsed.values()}
    for question in (each.question for each in parsed.values() if each.question):
        if question.rival in proven or (question.needs_point and "." not in proven):
            raise question.error()


def _styles(parsed: Mapping[str, Parsed], declared: Mapping[str, Declared]) -> dict[str, Style]:
    """A fractional fill among whole numbers takes the decimal mark of the rest of the file."""
    mark = "," if any(each.proven == "," for each in parsed.values()) else "."
    styles = {name: each.style for name, each in parsed.items()}
    for name, style in styles.items():
        if isinstance(style, NumberStyle) and "decimal" not in parsed[name].learned:
            styles[name] = attrs.evolve(style, decimal=declared[name].decimal or mark)
    return styles


def _as_declared(
    frame: pd.DataFrame,
    declared: Mapping[str, Declared],
    parsed: Mapping[str, Parsed],
    notes: Notes,
) -> pd.DataFrame:
    spellings: dict[str, dict[str, Any]] = {}
    spelling_of = functools.cache(Declared.spelling)
    for j, (name, own) in enumerate(declared.items()):
        if own.markers or own.kind in ("category", "ordered") or isinstance(own.kind, tuple):
            series = markers.without_codes(name, frame.iloc[:, j], own.markers, notes)
            frame.isetitem(j, _as_kind(name, series, own.kind).array)
        learned = parsed[name].learned if name in parsed else {}
        if spelling := spelling_of(own) | learned:
            spellings[name] = spelling
    Conventions(spellings).attach(frame)
    return ignoring(frame, (name for name, own in declared.items() if own.kind in ASIDE))


def _as_kind(name: str, series: pd.Series, kind: object) -> pd.Series:
    if isinstance(kind, tuple):
        return _ordered(name, as_text(series), kind)
    if kind not in ("category", "ordered"):
        return series
    levels = _whole(series).astype("category").cat
    return levels.as_ordered() if kind == "ordered" else levels.as_unordered()


def _ordered(name: str, text: pd.Series, levels: Collection[str]) -> pd.Series:
    if others := [level for level in text.dropna().unique() if level not in levels]:
        raise DataError(
            f"Column {name!r} holds levels that were not declared: {listing(others)}. "
            "Add them to its order, or give them to --marker (markers=) if they mark holes."
        )
    return text.astype(pd.CategoricalDtype(list(levels), ordered=True))


def _whole(series: pd.Series) -> pd.Series:
    """Codes that holes turned into floats, as integers again."""
    if series.dtype.kind != "f":
        return series
    observed = series.dropna()
    whole = (observed == np.round(observed)) & (observed.abs() < 2**53)
    return series.astype("Int64") if whole.all() else series
