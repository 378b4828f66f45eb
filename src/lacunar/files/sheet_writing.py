"""Cells to an .xlsx file."""

import datetime as dt
import io
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lacunar.errors import DataError
from lacunar.files.workbooks import NumberFormat

HOLE = "#N/A"
"""Stands in a row that has nothing but holes, since a blank row is no data."""
_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT, _MAX_DIGITS = 1_048_576, 16_384, 32_767, 15
_FORMATS = {
    dt.date: "yyyy-mm-dd",
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


class Formatted(NamedTuple):
    value: Any
    form: NumberFormat


class _InFull(float):
    """XlsxWriter formats a number to 16 digits, and some need 17 to read back the same."""

    def __format__(self, form: str) -> str:
        return repr(float(self)).removesuffix(".0").upper()


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_rows > _MAX_ROWS or n_columns > _MAX_COLUMNS:
        raise DataError(
            f"A sheet holds {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns, and this table needs "
            f"{n_rows:,} by {n_columns:,}. Write a .csv or .parquet file."
        )


def write_cells(cells: Any, path: Path, name: str | None = None, from_1904: bool = False) -> None:
    """Write one sheet. Text is always stored as text, so none becomes a formula or a link."""
    import xlsxwriter
    from python_calamine import CellError

    check_shape(*cells.shape)
    # In memory, since XlsxWriter's temporary files would outlive a failure.
    content, formats = io.BytesIO(), dict[Any, Any]({None: None})
    book = xlsxwriter.Workbook(content, {"in_memory": True, "date_1904": from_1904})
    sheet = book.add_worksheet(name and name[:31])
    for i, j in np.argwhere(pd.notna(cells)).tolist():
        cell, form = cells[i, j] if type(cells[i, j]) is Formatted else (cells[i, j], None)
        cell = cell if isinstance(cell, CellError) else _storable(cell)
        if (form := form or _FORMATS.get(type(cell))) not in formats:
            formats[form] = book.add_format({"num_format": form})
        if isinstance(cell, bool):
            sheet.write_boolean(i, j, cell, formats[form])
        elif isinstance(cell, int | float):
            sheet.write_number(i, j, _InFull(cell), formats[form])
        elif type(cell) in _FORMATS:
            sheet.write_datetime(i, j, cell, formats[form])
        elif isinstance(cell, CellError):  # XlsxWriter takes an error only as a formula's value.
            sheet.write_formula(i, j, f"={cell.value}", formats[form], cell.value)
        elif len(cell) > _MAX_TEXT:
            raise DataError(f"Row {i + 1} has a text too long for a sheet. Write a .csv file.")
        elif cell:
            sheet.write_string(i, j, cell, formats[form])
    book.close()
    path.write_bytes(content.getbuffer())


def _storable(cell: Any) -> Any:
    """A value as a sheet can hold it exactly, which for some is as text."""
    if isinstance(cell, pd.Timedelta):
        return cell.to_pytimedelta()
    if isinstance(cell, dt.date):
        stamp = pd.Timestamp(cell)
        if stamp.tz or stamp.year < 1905:  # Excel's two calendars agree on no earlier year.
            return cell.isoformat()
        return stamp.date() if stamp == stamp.normalize() else stamp.to_pydatetime(warn=False)
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, int):
        return cell if abs(cell) < 10**_MAX_DIGITS else str(cell)
    exact = math.isfinite(cell) if isinstance(cell, float) else type(cell) in _FORMATS
    return cell if exact else str(cell)
