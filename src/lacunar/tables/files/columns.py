"""A file's columns, with the user's declarations, as a data frame."""

from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lacunar.errors import DataError, listing
from lacunar.tables.files import markers
from lacunar.tables.files.cells import Cells, Parsed, Style
from lacunar.tables.files.grid import Grid
from lacunar.tables.files.notes import Notes
from lacunar.tables.files.numbers import Marks, NumberStyle, to_pandas
from lacunar.tables.files.options import EVERY_COLUMN, Reading
from lacunar.tables.files.suspects import note_suspects
from lacunar.tables.frames import IGNORED, find_name

_THREADED_ROWS = 50_000
_ASIDE = ("identifier", "ignore")


class Declarations:
    """The user's kinds and markers, under the names that the file uses."""

    def __init__(self, names: Sequence[str], reading: Reading) -> None:
        own = dict(reading.markers)
        self._everywhere = own.pop(EVERY_COLUMN, ())
        self._own = {names[find_name(names, name)]: each for name, each in own.items()}
        self.kinds = {names[find_name(names, name)]: k for name, k in reading.declared.items()}

    def markers(self, name: str) -> tuple[str, ...]:
        """A marker for every column spares identifiers, of which 999 is as good as any."""
        spared = self.kinds.get(name) in _ASIDE
        return self._own.get(name, ()) + (() if spared else self._everywhere)


def from_grid(grid: Grid, reading: Reading, notes: Notes) -> tuple[pd.DataFrame, dict[str, Style]]:
    """A frame from text cells, and how each column was written."""
    declared = Declarations(grid.names, reading)
    declared.kinds = dict.fromkeys(grid.row_labels, "ignore") | declared.kinds
    parsed: dict[str, Parsed] = {}
    labels: list[Cells] = []
    hole_words = set(grid.hole_words)
    for name, column, cells in zip(
        grid.names, grid.columns, _gathered(grid, declared, notes), strict=True
    ):
        if not isinstance(cells, Cells):
            parsed[name] = Parsed(cells, NumberStyle())
            _note_nulls(name, column, cells, grid.null_word, notes)
            hole_words.update([grid.null_word] if column.null_count else [])
        elif measured := _measured(cells, declared.kinds.get(name), reading, grid.marks):
            parsed[name] = measured
            hole_words.update(cells.usual_markers)
        else:
            labels.append(cells)
    for cells in labels:
        verbatim = declared.kinds.get(cells.name) in ("text", *_ASIDE)
        parsed[cells.name] = Parsed(cells.labels(None if verbatim else hole_words))
    frame = pd.DataFrame({name: parsed[name].values for name in grid.names}, copy=False)
    frame = _as_declared(frame, declared, notes)
    plain = [cells for cells in labels if not declared.markers(cells.name)]
    note_suspects(frame, notes, {cells.name: cells.words for cells in plain})
    return frame, {name: each.style for name, each in parsed.items()}


def from_frame(frame: pd.DataFrame, reading: Reading, notes: Notes) -> pd.DataFrame:
    """Apply the declarations to a file whose columns have types already."""
    declared = Declarations([str(label) for label in frame.columns], reading)
    frame = frame.copy(deep=False)
    for j, label in enumerate(frame.columns):
        name, kind = str(label), declared.kinds.get(str(label))
        if kind in ("numeric", "date", "text"):
            text = pa.array(_as_text(frame.iloc[:, j]), pa.large_string())
            cells = Cells(name, text, declared.markers(name), notes)
            measured = _measured(cells, kind, reading, Marks({"."}))
            values = measured.values if measured else cells.labels(None)
            frame.isetitem(j, pd.Series(values).array)
    frame = _as_declared(frame, declared, notes)
    note_suspects(frame, notes)
    return frame


def _gathered(grid: Grid, declared: Declarations, notes: Notes) -> list[Any]:
    """Each column as `Cells` or, if the file's own reader has parsed it, as its values."""

    def gather(name: str, column: Any) -> Any:
        if pa.types.is_large_string(column.type):
            return Cells(name, column, declared.markers(name), notes)
        return column.to_pandas() if pa.types.is_duration(column.type) else to_pandas(column)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        apply = pool.map if len(grid.columns[0]) > _THREADED_ROWS else map
        return list(apply(gather, grid.names, grid.columns))


def _note_nulls(name: str, column: Any, values: Any, null_word: str, notes: Notes) -> None:
    found = Counter({null_word: column.null_count} if null_word else {})
    if pa.types.is_floating(column.type):
        found["NaN"] += np.count_nonzero(np.isnan(values)) - column.null_count
    notes.add_markers(name, +found)


def _measured(cells: Cells, kind: object, reading: Reading, marks: Marks) -> Parsed | None:
    if kind in ("text", "identifier") or isinstance(kind, tuple):
        return None
    try:
        return cells.measured(None if kind == "ignore" else kind, reading, marks)
    except DataError:
        if kind in ("ignore", "category"):
            return None
        raise


def _as_declared(frame: pd.DataFrame, declared: Declarations, notes: Notes) -> pd.DataFrame:
    for j, name in enumerate(map(str, frame.columns.tolist())):
        kind, own = declared.kinds.get(name), declared.markers(name)
        if kind or own:
            series = markers.without_codes(name, frame.iloc[:, j], own, notes)
            frame.isetitem(j, _as_kind(name, series, kind).array)
    aside = [name for name, kind in declared.kinds.items() if kind in _ASIDE]
    if aside := list(dict.fromkeys([*frame.attrs.get(IGNORED, ()), *aside])):
        frame.attrs[IGNORED] = aside
    return frame


def _as_kind(name: str, series: pd.Series, kind: object) -> pd.Series:
    if isinstance(kind, tuple):
        return _ordered(name, _as_text(series), kind)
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
    whole = (observed == observed.round()) & (observed.abs() < 2**53)
    return series.astype("Int64") if whole.all() else series


def _as_text(series: pd.Series) -> pd.Series:
    return _whole(series).astype(object).astype("str")
