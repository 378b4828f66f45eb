"""Any supported file to a data frame."""

import contextlib
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from lacunar.atomic import PathLike
from lacunar.errors import DataError, LacunarError
from lacunar.tables.files import columns, labelled
from lacunar.tables.files.delimited import text_grid
from lacunar.tables.files.grid import check_width
from lacunar.tables.files.notes import Notes
from lacunar.tables.files.numbers import nullable
from lacunar.tables.files.options import Reading, option
from lacunar.tables.files.originals import LabelledOriginal, Original, SheetOriginal, TextOriginal
from lacunar.tables.files.records import Bytes, Text
from lacunar.tables.files.sheets import Sheet
from lacunar.tables.files.splicing import Splicer
from lacunar.tables.files.writing import COMPRESSION, PARQUET, suffix_of
from lacunar.tables.frames import column_names

MAX_BYTES = 8 * 10**9
MAX_CELLS = 2 * 10**9
_SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNREADABLE = (".json", ".jsonl", ".xml", ".html", ".zip", ".xz", ".rds", ".rdata", ".feather")


def read(path: PathLike, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata, SPSS or SAS file, with its holes as NaN.

    What was found or assumed comes as `DataWarning`s. What is ambiguous raises a `DataError`
    that names the option to give:

    markers: more spellings of a hole: a list, or lists by column, with "*" for every column.
    kinds: by column, "numeric", "category", "ordered", "date", "text" or a list of ordered levels.
    identifiers, ignore: columns that stay in the table and out of every model.
    separator, encoding: of a text file, if they are not found rightly.
    decimal, thousands: the marks that settle numbers such as 1,234.
    day_first, date_format: what settles dates such as 01/02/2024; a strftime format.
    sheet: a sheet's name, or its number from 1.
    skip_rows: how many rows stand above the header.
    header: whether the first row holds names.
    pad_rows: fill short rows with holes.
    fix_names: number the columns whose names are repeated or absent.
    """
    return _open_table(path, options, mapped=True).frame


def open_table(path: PathLike, **options: Any) -> Original:
    """Like `read`, but keep what is needed to write the file again."""
    return _open_table(path, options, mapped=False)


def _open_table(path: PathLike, options: dict[str, Any], mapped: bool) -> Original:
    """A `mapped` file is quicker to read, but would show later edits, so it must not be kept."""
    reading, notes = Reading.of(options), Notes()
    try:
        file = Path(path).expanduser()
    except TypeError as error:
        raise DataError(f"Expected the path of a file, not a {type(path).__name__}.") from error
    with _naming(file):
        original = _open(file, reading, notes, mapped)
    notes.warn()
    return original


def open_frame(frame: pd.DataFrame, **options: Any) -> Original:
    """Apply the options that declare kinds and markers to a table that is no file."""
    reading, notes = Reading.of(options), Notes()
    if reading.declared or reading.markers:
        frame = columns.from_frame(frame, reading, notes)
    notes.warn()
    return Original(frame)


def _open(path: Path, reading: Reading, notes: Notes, mapped: bool) -> Original:
    _check_file(path)
    suffix = suffix_of(path)
    if suffix in PARQUET:
        return Original(columns.from_frame(_parquet(path), reading, notes))
    if path.suffix.lower() in labelled.READERS:
        stored = labelled.Labelled.of(path, reading)
        frame = columns.from_frame(stored.frame(reading, notes), reading, notes)
        return LabelledOriginal(frame, stored)
    if suffix in _SHEETS:
        sheet = Sheet.of(bytes(_contents(path, mapped)), suffix, reading)
        frame, styles = columns.from_grid(grid := sheet.grid(), reading, notes)
        return SheetOriginal(frame, sheet, grid.positions, styles)
    text = Text.of(_contents(path, mapped), reading)
    frame, styles = columns.from_grid(grid := text_grid(text), reading, notes)
    return TextOriginal(frame, Splicer(text, frame, grid.positions, styles), suffix)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Each reader has errors of its own for a damaged file, which share no base but Exception."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{path}: {error}") from error
    except (LacunarError, Warning):
        raise
    except UnicodeError as error:
        remedy = f"Give its encoding, as in {option('encoding', 'cp1252')}."
        raise DataError(f"{path}: The file is not in the expected encoding. {remedy}") from error
    except Exception as error:
        raise DataError(
            f"Cannot read {path}: {error or type(error).__name__}. Check that it is readable, "
            "whole, and of the format that its name says."
        ) from error


def _check_file(path: Path) -> None:
    if not path.exists():
        raise DataError("There is no such file. Check the path.")
    if path.is_dir():
        raise DataError("This is a folder. Give a file.")
    if suffix_of(path) in _UNREADABLE:
        raise DataError("This format is not read. Save the table as CSV, Excel or Parquet.")
    if path.is_file() and not path.stat().st_size:
        raise DataError("The file is empty. Check that it was saved in full.")
    _check_size(path.stat().st_size, MAX_BYTES, "bytes")


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(
            f"The file holds over {limit:,} {unit}, the limit. Give a sample of its rows."
        )


def _contents(path: Path, mapped: bool) -> Bytes:
    if path.suffix.lower() not in COMPRESSION:
        with path.open("rb") as file:
            large = mapped and path.stat().st_size > 2**20
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    parts, size = [], 0
    with pa.input_stream(path, compression=COMPRESSION[path.suffix.lower()]) as stream:
        while part := stream.read(2**24):
            parts.append(part)
            _check_size(size := size + len(part), MAX_BYTES, "bytes")
    return b"".join(parts)


def _parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_width(file.metadata.num_columns)
        _check_size(file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
        table = file.read()
    frame: pd.DataFrame = table.to_pandas()
    column_names(frame)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and pa.types.is_integer(column.type) and name in frame.columns:
            frame[name] = nullable(column)
    if named := [name for name in frame.index.names if name is not None]:
        frame = frame.reset_index([name for name in named if name not in frame.columns])
    return frame.reset_index(drop=True)
