"""Any supported file to a data frame."""

import contextlib
import mmap
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from lacunar.atomic import PathLike
from lacunar.errors import DataError, LacunarError, listing
from lacunar.files import columns, labelled, sheets
from lacunar.files.grid import check_size
from lacunar.files.notes import Notes
from lacunar.files.options import Reading, option
from lacunar.files.originals import Original
from lacunar.files.text_files import TextFile
from lacunar.files.text_rows import Bytes
from lacunar.files.writing import COMPRESSION, PARQUET, TEXT, suffix_of

MAX_BYTES = 8 * 10**9
STANDARD_INPUT = Path("-")
_WITHDRAWN = {"pima": "Its owner withdrew the bundled table of that name. Try heart."}
_UNREADABLE = (".json", ".jsonl", ".xml", ".html", ".xz", ".rds", ".rdata", ".feather")


def read(path: PathLike, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, Stata, SPSS or SAS file, with its holes as NaN.

    What was found or assumed comes as `DataWarning`s. What is ambiguous raises a `DataError` that
    names the option to give.

    Parameters
    ----------
    path : str or path
        The file, or `-` for standard input.
    **options
        Any of those below.
    markers : list or dict
        More spellings of a hole: a list, or lists by column, with "*" for every column.
    kinds : dict
        By column, "numeric", "category", "ordered", "date", "text" or a list of ordered levels.
    identifiers, ignore : column names
        Columns that stay in the table and out of every model.
    like : fitted model or DataFrame
        A model, or a frame from `read`, whose kinds, markers and formats apply here.
    separator, encoding : str
        Of a text file, if they are not found rightly.
    decimal, thousands : str
        The marks that settle numbers such as 1,234.
    day_first : bool
        Settles dates such as 01/02/2024.
    date_format : str
        A strftime format.
    sheet : str or int
        A sheet's name, or its number from 1.
    skip_rows : int
        How many rows stand above the header.
    header_row, first_row, last_row : int
        The header's row, and the data's first and last, from 1.
    header : bool
        Whether the first row holds names.
    pad_rows : bool
        Fill short rows with holes.
    fix_names : bool
        Number the columns whose names are repeated or absent.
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
    if reading.declared or reading.markers or reading.like:
        frame, _ = columns.from_frame(frame, reading, notes)
    notes.warn()
    return Original(frame)


def _open(path: Path, reading: Reading, notes: Notes, mapped: bool) -> Original:
    if path == STANDARD_INPUT:
        return TextFile.open(_drained(sys.stdin.buffer), "", reading, notes)
    _check_file(path)
    suffix = suffix_of(path)
    if suffix == ".zip":
        return TextFile.open(*_only_member(path), reading, notes)
    if suffix in PARQUET:
        from lacunar.files.parquet import ParquetFile

        return ParquetFile.open(path, reading, notes)
    if path.suffix.lower() in labelled.READERS:
        return labelled.LabelledFile.open(path, reading, notes)
    if suffix in sheets.SUFFIXES:
        return sheets.SheetFile.open(bytes(_contents(path, mapped)), suffix, reading, notes)
    return TextFile.open(_contents(path, mapped), suffix, reading, notes)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Each reader has errors of its own for a damaged file, which share no base but Exception."""
    name = "Standard input" if path == STANDARD_INPUT else path
    try:
        yield
    except DataError as error:
        raise DataError(f"{name}: {error}") from error
    except (LacunarError, Warning):
        raise
    except Exception as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error):
            raise DataError(
                f"{name}: The file is not in the expected encoding. Give its own, as in "
                f"{option('encoding', 'cp1252')}, or latin1, which takes every byte."
            ) from error
        raise DataError(
            f"Cannot read {name}: {error or type(error).__name__}. Check that it is readable, "
            "whole, and of the format that its name says."
        ) from error


def _check_file(path: Path) -> None:
    if not path.exists():
        raise DataError(f"There is no such file. {_WITHDRAWN.get(path.name, 'Check the path.')}")
    if path.is_dir():
        raise DataError("This is a folder. Give a file.")
    if suffix_of(path) in _UNREADABLE:
        raise DataError("This format is not read. Save the table as CSV, Excel or Parquet.")
    if path.is_file() and not path.stat().st_size:
        raise DataError("The file is empty. Check that it was saved in full.")
    check_size(path.stat().st_size, MAX_BYTES, "bytes")


def _contents(path: Path, mapped: bool) -> Bytes:
    if path.suffix.lower() in COMPRESSION:
        with pa.input_stream(path, compression=COMPRESSION[path.suffix.lower()]) as stream:
            return _drained(stream)
    with path.open("rb") as file:
        large = mapped and path.stat().st_size > 2**20
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()


def _only_member(path: Path) -> tuple[bytes, str]:
    """The contents and suffix of the one text file in a zip. macOS adds hidden files to it."""
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if not each.is_dir()]
        members = [each for each in members if not Path(each.filename).name.startswith(".")]
        if len(members) != 1 or (suffix := Path(members[0].filename).suffix.lower()) not in TEXT:
            held = listing(each.filename for each in members) or "nothing"
            raise DataError(f"A zip must hold one CSV or TSV, and this holds {held}. Unpack it.")
        check_size(members[0].file_size, MAX_BYTES, "bytes")
        with archive.open(members[0]) as stream:
            return _drained(stream), suffix


def _drained(stream: Any) -> bytes:
    parts, size = [], 0
    while part := stream.read(2**24):
        parts.append(part)
        check_size(size := size + len(part), MAX_BYTES, "bytes")
    return b"".join(parts)
