"""The cells of a text file or a sheet: which row names the columns, and which rows are data."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lacunar.arrays import Ints
from lacunar.errors import DataError, listing, warn
from lacunar.files.numbers import PATTERNS
from lacunar.files.options import Reading, option

MAX_COLUMNS = 100_000
_SUMMARY = re.compile(
    r"\s*(grand )?(totals?|sum|summe|gesamt|totale|totaal|average|mean|median)\b.*", re.IGNORECASE
)
_NUMBER = re.compile("|".join(PATTERNS.values()))
_MARGIN = 10
"""Second headers and footnotes are looked for within this many rows of the data's ends."""

Row = tuple[int, Sequence[str]]
"""A row's number in the file, from 1, and its cells."""
RowNumber = Callable[[int], int]
"""From a row's position among the data to its number in the file."""


@attrs.frozen(kw_only=True)
class Grid:
    names: list[str]
    columns: list[Any]
    """Arrow arrays: text, or values that needed no judgement."""
    positions: list[int]
    """Where each column stands in the file."""
    row_labels: list[str]
    """A first column without a name, as pandas and R write their index."""
    row_number: RowNumber
    nulls: Mapping[str, Mapping[str, int]] = {}
    """By column: the markers that are null already, and how often."""
    quoted: Sequence[str] = ()
    """Columns in which every `NA` that is left stood in quotes, and so is a level."""
    semicolons: bool = False
    """Whether they separate its cells, as they do where the comma is the decimal mark."""
    stored: Collection[str] = ()
    """Columns with numbers that a sheet stores as such, which prove no decimal mark."""

    def advice(self, rows: Ints) -> str:
        return row_advice(int(rows[0]), int(rows[-1]), len(self.columns[0]), self.row_number)


def row_advice(first: int, last: int, n_rows: int, row_number: RowNumber) -> str:
    """How to leave out the data's rows from `first` to `last`, if they are at one of its ends."""
    if last < min(_MARGIN, n_rows - 1) and first < n_rows - 1 - last:
        start = option("first_row", row_number(last + 1))
        header = f" If it is the header, give {option('skip_rows', row_number(first) - 1)}."
        return f" If the data start below it, give {start}." + header * (first == last)
    if first and first >= n_rows - _MARGIN:
        return f" If the data end above it, give {option('last_row', row_number(first - 1))}."
    return ""


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise DataError(
            f"The table has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. Keep fewer, or "
            "check that its rows are on separate lines."
        )


def check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(
            f"The file holds over {limit:,} {unit}, the limit. Give a sample of its rows."
        )


def header_of(top: Sequence[Row], reading: Reading) -> list[str]:
    """The names as written, given the first rows that are not blank."""
    if not top:
        skipped = f" below row {reading.rows_above}" if reading.rows_above else ""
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
    row, names = top[filled.index(max(filled))]
    n_numbers = sum(bool(_NUMBER.fullmatch(name.strip())) for name in names)
    as_wide = sum(len(cells) == len(names) for _, cells in top[:30])
    if row == top[0][0] or as_wide < 2 or n_numbers == len(names) or _are_values(list(names)):
        return ""
    return f" If a title stands above the header, give {option('skip_rows', row - 1)}."


def to_grid(
    header: list[str],
    columns: list[Any],
    top: Sequence[Row],
    reading: Reading,
    row_number: RowNumber,
    null_is_blank: bool,
) -> Grid:
    """Name the columns, and leave out what is no data: an empty margin and rows of totals."""
    positions = [j for j, name in enumerate(header) if name or not _empty(columns[j]).all()]
    columns = [columns[j] for j in positions]
    names = _names([header[j] for j in positions], positions, top, reading)
    n_rows = len(columns[0]) if columns else 0
    if n_rows and not reading.last_row:  # A row that the user named is data, whatever it holds.
        if null_is_blank or not any(column[-1:].null_count for column in columns):
            n_rows = _without_margin(columns)
        n_rows = _without_summaries(columns, n_rows, row_number)
    if not n_rows:
        raise DataError("The file has a header but no rows. Check that it was saved in full.")
    columns = [column[:n_rows] for column in columns] if n_rows < len(columns[0]) else columns
    if not reading.last_row:
        _note_footer(columns, row_number)
    row_labels = names[:1] if not header[positions[0]] else []
    if row_labels:
        warn(f"The first column has no name. It is taken for row labels, as {names[0]!r}.")
    return Grid(
        names=names,
        columns=columns,
        positions=positions,
        row_labels=row_labels,
        row_number=row_number,
    )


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


def _without_margin(columns: list[Any]) -> int:
    n_rows = len(columns[0])
    if not all(_empty(column[-1:]).all() for column in columns):
        return n_rows
    filled = np.flatnonzero(~np.logical_and.reduce([_empty(column) for column in columns]))
    n_kept = int(filled[-1]) + 1 if len(filled) else 0
    warn(f"Left out the empty rows at the end of the file: {n_rows - n_kept:,}.")
    return n_kept


def _without_summaries(columns: list[Any], n_rows: int, row_number: RowNumber) -> int:
    """Last rows are left out if they are labelled as summaries, and one holds the totals."""
    for labels in (column for column in columns[:3] if pa.types.is_large_string(column.type)):
        end = n_rows
        while end > max(2, n_rows - _MARGIN) and _SUMMARY.fullmatch(labels[end - 1].as_py() or ""):
            end -= 1
        if end == n_rows or pc.any(pc.is_in(labels[:end], labels[end:n_rows])).as_py():
            continue
        if any(_adds_up(column, end, row) for row in range(end, n_rows) for column in columns):
            warn(f"Left out the rows of totals at the end of the file: {n_rows - end}.")
            return end
        _doubt(f"The row labelled {labels[end].as_py()[:60]!r}", end, row_number)
    return n_rows


def _note_footer(columns: list[Any], row_number: RowNumber) -> None:
    last, first = len(columns[0]) - 1, columns[0][-1].as_py()
    phrase = isinstance(first, str) and " " in first.strip()
    if phrase and len(columns) > 2 and all(_empty(column[-1:]).all() for column in columns[1:]):
        _doubt(f"The last row, which holds only {first[:60]!r},", last, row_number)
    elif last > 3:
        # A total is past the few rows above it, which spares most columns the sum.
        large = (each for each in columns[: 2 * _MARGIN] if _exceeds_those_above(each))
        if any(_adds_up(column, last, last) for column in large):
            _doubt("The last row, which holds a column's total,", last, row_number)


def _doubt(what: str, row: int, row_number: RowNumber) -> None:
    remedy = option("last_row", row_number(row - 1)) if row else "--last-row (last_row=)"
    warn(f"{what} was read as data. If it is not, give {remedy}.")


def _exceeds_those_above(column: Any) -> bool:
    *above, last = _numbers(column[-2 * _MARGIN :])
    return bool(np.count_nonzero(np.nan_to_num(above)) > 3 and last >= np.nansum(above) - 1e-6)


def _adds_up(column: Any, end: int, row: int) -> bool:
    """Whether one row holds the sum of the rows before `end`, to four digits."""
    total = _numbers(column[row : row + 1])[0]
    return bool(abs(total) > 0 and np.isclose(np.nansum(_numbers(column[:end])), total, 1e-4))


def _numbers(column: Any) -> Any:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.to_numpy(zero_copy_only=False).astype(float)
    words = pc.replace_substring(column.cast(pa.large_string()), ",", ".").to_pylist()
    return np.asarray(pd.to_numeric(words, errors="coerce"), dtype=float)


def _empty(column: Any) -> Any:
    if pa.types.is_large_string(column.type):
        column = pc.utf8_trim_whitespace(column).fill_null("")
        return pc.equal(column, "").to_numpy(zero_copy_only=False)
    return column.is_null().to_numpy(zero_copy_only=False)
