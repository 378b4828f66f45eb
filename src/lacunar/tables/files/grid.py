"""The cells of a text file or a sheet: which row names the columns, and which rows are data."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lacunar.errors import DataError, listing, warn
from lacunar.tables.files.numbers import PATTERNS, Marks
from lacunar.tables.files.options import Reading, option

MAX_COLUMNS = 100_000
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|summe|gesamt|totale|totaal):?\s*", re.IGNORECASE)
_NUMBER = re.compile("|".join(PATTERNS.values()))

Row = tuple[int, Sequence[str]]
"""How many lines stand above a row, and its cells."""


@attrs.frozen
class Grid:
    names: list[str]
    columns: list[Any]
    """Arrow arrays: text, or numbers that needed no judgement."""
    positions: list[int]
    """Where each column stands in the file."""
    row_labels: list[str]
    """A first column without a name, as pandas and R write their index."""
    marks: Marks
    null_word: str = ""
    """What the file has where a column of numbers is null."""
    hole_words: tuple[str, ...] = ()
    """Markers that the layout of the file proves to be holes."""


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise DataError(
            f"The table has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. Keep fewer, or "
            "check that its rows are on separate lines."
        )


def header_of(top: Sequence[Row], reading: Reading) -> list[str]:
    """The names as written, given the first rows that are not blank."""
    if not top:
        skipped = f" below the {reading.skip_rows} skipped rows" if reading.skip_rows else ""
        raise DataError(f"The file is empty{skipped}. Check that it was saved in full.")
    names = [cell.strip() for cell in top[0][1]]
    check_width(len(names))
    if reading.header is False:
        return [f"column{j + 1}" for j in range(len(names))]
    if reading.header is None and (numbers := list(filter(_NUMBER.fullmatch, names))):
        doubt = f"The first row holds numbers ({listing(numbers[:4])}). If it is data, give "
        doubt += option("header", False)
        if _are_values(names):
            raise DataError(f"{doubt}; if these are names, give {option('header')}.")
        if len(numbers) == 1 or set(names) & {cell for _, cells in top[1:] for cell in cells}:
            warn(f"{doubt}. It was taken for names.")
    return names


def title_hint(top: Sequence[Row]) -> str:
    """Advice for a first row that is much emptier than one below it."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in top[:30]]
    line, names = top[filled.index(max(filled))]
    n_numbers = sum(bool(_NUMBER.fullmatch(name.strip())) for name in names)
    as_wide = sum(len(cells) == len(names) for _, cells in top[:30])
    if line == top[0][0] or as_wide < 2 or n_numbers == len(names) or _are_values(list(names)):
        return ""
    return f" If a title stands above the header, give {option('skip_rows', line)}."


def to_grid(
    header: list[str], columns: list[Any], top: Sequence[Row], reading: Reading, **facts: Any
) -> Grid:
    """Name the columns, and leave out what is no data: an empty margin and a row of totals."""
    positions = [j for j, name in enumerate(header) if name or not _empty(columns[j]).all()]
    columns = [columns[j] for j in positions]
    names = _names([header[j] for j in positions], positions, top, reading)
    n_rows = _rows_of_data(columns)
    if not n_rows:
        raise DataError("The file has a header but no rows. Check that it was saved in full.")
    columns = [column[:n_rows] for column in columns] if n_rows < len(columns[0]) else columns
    _note_footer(columns)
    row_labels = names[:1] if not header[positions[0]] else []
    if row_labels:
        warn(f"The first column has no name. It is taken for row labels, as {names[0]!r}.")
    return Grid(names, columns, positions, row_labels, **facts)


def _are_values(names: list[str]) -> bool:
    """Years, wavelengths and positions are names, and run in order."""
    numbers = [name for name in names if _NUMBER.fullmatch(name)]
    if len(numbers) < 2:
        return False
    steps = np.diff(pd.to_numeric([name.replace(",", ".") for name in numbers], errors="coerce"))
    in_order = (steps > 0).all() or (steps < 0).all()
    return not (in_order and (len(steps) > 5 or all(name.isdigit() for name in numbers)))


def _names(written: list[str], positions: list[int], top: Sequence[Row], reading: Reading) -> Any:
    repeated = [name for name, count in Counter(written).items() if name and count > 1]
    nameless = [j + 1 for name, j in zip(written[1:], positions[1:], strict=True) if not name]
    if (repeated or nameless) and not reading.fix_names:
        fault = (
            f"Column {nameless[0]} holds values but has no name."
            if nameless
            else f"Column names are repeated: {listing(repeated)}."
        )
        no_header = f" If the first row is data, give {option('header', False)}."
        hint = (title_hint(top) if nameless else "") or no_header
        raise DataError(f"{fault}{hint} To number such columns, give {option('fix_names')}.")
    names: dict[str, None] = {}
    taken = set(written)
    for name, j in zip(written, positions, strict=True):
        if not name or name in names:
            name = f"{name}_{j + 1}" if name else f"column{j + 1}"
            while name in taken:
                name += "_"
        names[name] = None
    return list(names)


def _rows_of_data(columns: list[Any]) -> int:
    n_rows = len(columns[0]) if columns else 0
    if n_rows and all(_empty(column[-1:]).all() for column in columns):
        filled = np.flatnonzero(~np.logical_and.reduce([_empty(column) for column in columns]))
        n_empty = n_rows - 1 - int(filled[-1]) if len(filled) else n_rows
        warn(f"Left out the empty rows at the end of the file: {n_empty:,}.")
        n_rows -= n_empty
        columns = [column[:n_rows] for column in columns]
    return n_rows - (n_rows > 2 and _ends_in_totals(columns))


def _ends_in_totals(columns: list[Any]) -> bool:
    labels = (column for column in columns[:3] if pa.types.is_large_string(column.type))
    label = next((each for each in labels if _TOTAL.fullmatch(each[-1].as_py() or "")), None)
    if label is None or pc.sum(pc.equal(label, label[-1])).as_py() > 1:
        return False
    if any(_adds_up(column.to_pandas()) for column in columns):
        warn("Left out the last row, which holds the totals of the others.")
        return True
    warn(f"The last row, labelled {label[-1].as_py()!r}, was read as data. Delete it if it is not.")
    return False


def _note_footer(columns: list[Any]) -> None:
    first = columns[0][-1].as_py()
    phrase = isinstance(first, str) and " " in first.strip()
    if phrase and len(columns) > 2 and all(_empty(column[-1:]).all() for column in columns[1:]):
        warn(
            f"The last row holds only {first[:60]!r}. It was read as data. Delete it if it is not."
        )


def _adds_up(cells: pd.Series) -> bool:
    numbers = pd.to_numeric(cells.astype("str").str.replace(",", "."), errors="coerce")
    return bool(numbers.iloc[-1] and np.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1], 1e-4))


def _empty(column: Any) -> Any:
    if pa.types.is_large_string(column.type):
        column = pc.utf8_trim_whitespace(column).fill_null("")
        return pc.equal(column, "").to_numpy(zero_copy_only=False)
    return column.is_null().to_numpy(zero_copy_only=False)
