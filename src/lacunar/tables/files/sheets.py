"""Excel and OpenDocument sheets."""

import datetime as dt
import io
import math
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa

from lacunar.errors import DataError, listing, unknown, warn
from lacunar.tables.files.grid import Grid, header_of, to_grid
from lacunar.tables.files.numbers import Marks, decimal_marks
from lacunar.tables.files.options import Reading, option
from lacunar.tables.frames import loosely

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT, _MAX_DIGITS = 1_048_576, 16_384, 32_767, 15
_FORMATS = {
    dt.date: "yyyy-mm-dd",
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


@attrs.frozen(eq=False)
class Sheet:
    name: str
    cells: Any
    """An array of objects, with an empty string in each empty cell."""
    rows: list[int]
    """The rows that are not blank or skipped: the header, if there is one, then the data."""
    reading: Reading

    @classmethod
    def of(cls, data: bytes, suffix: str, reading: Reading) -> "Sheet":
        from python_calamine import CalamineWorkbook

        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _first_table(book) if reading.sheet is None else _named(book, reading.sheet)
        cells = _cells(book, name, knows_merges=suffix != ".ods")
        rows = [i for i, row in enumerate(cells) if any(str(cell).strip() for cell in row)]
        rows = [i for i in rows if i >= reading.skip_rows]
        if rows and (n_blank := rows[-1] + 1 - rows[0] - len(rows)):
            warn(f"Left out the blank rows of the sheet: {n_blank:,}.")
        return cls(name, np.array(cells, dtype=object), rows, reading)

    @property
    def data_rows(self) -> list[int]:
        return self.rows[self.reading.header is not False :]

    def grid(self) -> Grid:
        top = [(i, [_as_text(cell) for cell in self.cells[i]]) for i in self.rows[:30]]
        header = header_of(top, self.reading)
        declared = set(map(loosely, self.reading.declared))
        columns = [
            _column(cells, as_text=loosely(name) in declared)
            for name, cells in zip(header, self.cells[self.data_rows].T, strict=True)
        ]
        typed = (
            [c for c in cells if isinstance(c, str)] for cells in self.cells[self.rows[1:200]].T
        )
        # Numbers that the sheet stores as numbers reach the grid with a decimal point.
        marks = Marks(decimal_marks(typed) or {"."})
        return to_grid(header, columns, top, self.reading, marks=marks)

    def with_changes(self, frame: pd.DataFrame, changed: Any, positions: list[int]) -> Any:
        """The sheet's cells, with the changed ones and any further columns from a frame."""
        rows, n_columns = np.array(self.data_rows[: len(frame)]), len(positions)
        values = frame.astype(object).to_numpy()
        cells = np.pad(self.cells, ((0, 0), (0, frame.shape[1] - n_columns)), constant_values="")
        i, j = np.nonzero(changed)
        cells[rows[i], np.array(positions)[j]] = values[i, j]
        cells[rows[frame.isna().all(axis=1) & changed.any(axis=1)], positions[0]] = "NaN"
        cells[rows, self.cells.shape[1] :] = values[:, n_columns:]
        if self.reading.header is not False:
            cells[self.rows[0], self.cells.shape[1] :] = frame.columns[n_columns:]
        return cells


class _InFull(float):
    """XlsxWriter formats a number to 16 digits, and some need 17 to read back the same."""

    def __format__(self, form: str) -> str:
        return repr(float(self)).removesuffix(".0").upper()


def write_cells(cells: Any, path: Path, name: str | None = None) -> None:
    """Write one sheet. Text is always stored as text, so none becomes a formula or a link."""
    import xlsxwriter

    if len(cells) > _MAX_ROWS or cells.shape[1] > _MAX_COLUMNS:
        raise DataError(
            f"A sheet holds {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns, too few for this "
            "table. Write a .csv or .parquet file."
        )
    with path.open("wb") as file, xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet(name and name[:31])
        formats = {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()}
        for i, j in np.argwhere(pd.notna(cells)).tolist():
            cell = _storable(cells[i, j])
            if isinstance(cell, bool):
                sheet.write_boolean(i, j, cell)
            elif isinstance(cell, int | float):
                sheet.write_number(i, j, _InFull(cell))
            elif type(cell) in formats:
                sheet.write_datetime(i, j, cell, formats[type(cell)])
            elif len(cell) > _MAX_TEXT:
                raise DataError(f"Row {i + 1} has a text too long for a sheet. Write a .csv file.")
            elif cell:
                sheet.write_string(i, j, cell)


def _storable(cell: Any) -> Any:
    """A value as a sheet can hold it exactly, which for some is as text."""
    if isinstance(cell, pd.Timedelta):
        return cell.to_pytimedelta()
    if isinstance(cell, dt.date):
        stamp = pd.Timestamp(cell)
        if stamp.tz or stamp.year < 1901:
            return cell.isoformat()
        return stamp.date() if stamp == stamp.normalize() else stamp.to_pydatetime(warn=False)
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, int):
        return cell if abs(cell) < 10**_MAX_DIGITS else str(cell)
    exact = math.isfinite(cell) if isinstance(cell, float) else type(cell) in _FORMATS
    return cell if exact else str(cell)


def _cells(book: Any, name: str, knows_merges: bool) -> list[list[Any]]:
    """A cell that is merged downwards stands for each of its rows, which have no hole there."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if knows_merges else ():
        for row in cells[top + 1 : bottom + 1]:
            if left == right < len(row):
                row[left] = cells[top][left]
    return cells


def _first_table(book: Any) -> str:
    """The first sheet that is more than a cover or a list of remarks."""
    names: list[str] = book.sheet_names
    if len(names) == 1:
        return names[0]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    name: str = next((each.name for each in sheets if min(each.width, each.height) > 1), names[0])
    other = option("sheet", next(each for each in names if each != name))
    warn(f"Read the sheet {name!r}, of {listing(names)}. For another, give {other}.")
    return name


def _named(book: Any, sheet: str | int) -> str:
    names: list[str] = book.sheet_names
    numbered = {str(number): name for number, name in enumerate(names, start=1)}
    if (name := (numbered | {loosely(name): name for name in names}).get(loosely(sheet))) is None:
        raise unknown("sheet", sheet, names)
    return name


def _column(cells: Any, as_text: bool) -> Any:
    empty = cells == ""
    kinds = set(map(type, cells[~empty]))
    if kinds == {dt.timedelta}:
        return pa.array(cells, pa.duration("us"), mask=empty)
    if as_text or not kinds <= {float, int}:
        return pa.array([_as_text(cell) for cell in cells], pa.large_string())
    numbers = np.where(empty, 0.0, cells).astype(np.float64)
    whole = (numbers == np.rint(numbers)).all() and (np.abs(numbers) < 2**53).all()
    return pa.array(numbers.astype(np.int64) if whole else numbers, mask=empty)


def _as_text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
