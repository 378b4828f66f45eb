"""Delimited text to a grid of cells. Arrow parses plain numbers, and the rest stays text."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lacunar.errors import DataError, warn
from lacunar.tables.files import markers
from lacunar.tables.files.grid import Grid, title_hint, to_grid
from lacunar.tables.files.numbers import Marks, decimal_marks
from lacunar.tables.files.options import option
from lacunar.tables.files.records import Record, Text
from lacunar.tables.frames import loosely

_PLAIN_NUMBER = re.compile(r" ?-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][+-]?\d+)?", re.ASCII)
_TEXT = pa.large_string()
Sample = Sequence[Sequence[str]]
"""The first cells of each column."""


def text_grid(text: Text) -> Grid:
    header = text.header
    rows = [cells for _, cells in text.top[text.reading.header is not False :]]
    sample = list(zip(*(cells for cells in rows if len(cells) == len(header)), strict=True))
    marks = Marks(decimal_marks(sample), semicolons=text.separator == ";")
    types, null_word = _plain_numbers(text, sample, marks)
    columns = _columns(text, types, null_word)
    if doubtful := {j for j in types if _may_lose_digits(columns[j], sample[j])}:
        columns = _columns(text, {j: types[j] for j in types.keys() - doubtful}, null_word)
    _note_other_separator(text)
    # R quotes every name and label, so a bare NA is a hole.
    from_r = text.data[:1] == b'"' and not text.holds('"NA"')
    facts = {"marks": marks, "null_word": null_word, "hole_words": ("NA",) * from_r}
    return to_grid(header, columns, text.top, text.reading, **facts)


def text_columns(text: Text) -> list[Any]:
    """Every column as it is spelled."""
    return _columns(text, {}, "")


def _plain_numbers(text: Text, sample: Sample, marks: Marks) -> tuple[dict[int, Any], str]:
    """The types of the columns that start as plain numbers, and how these write a hole."""
    if "," in marks.proven or text.reading.decimal_mark == ",":
        return {}, ""
    declared = set(map(loosely, text.reading.declared))
    others = [set(itertools.filterfalse(_PLAIN_NUMBER.fullmatch, cells)) for cells in sample]
    holes = Counter(word for words in others for word in words if word.lower() in markers.USUAL)
    holes.update("" for words in others if words == {""})
    null_word, types = max(sorted(holes), key=holes.__getitem__, default=""), {}
    for j, cells in enumerate(sample):
        digits = "".join(cell for cell in cells if cell != null_word)
        if digits and others[j] <= {null_word} and loosely(text.header[j]) not in declared:
            if set(digits).isdisjoint(".eE"):
                types[j] = pa.int64()
            elif "." in marks.proven:
                types[j] = pa.float64()
    return types, null_word


def _may_lose_digits(column: Any, first: Sequence[str]) -> bool:
    """Whether numbers may hide a code's leading zeros, or an integer too long for a float."""
    if column.type == pa.int64():
        widths = {len(cell.strip()) for cell in first if cell.strip().isdigit()}
        width = widths.pop() if len(widths) == 1 else 0
        return width > 2 and 0 <= pc.min(column).as_py() < 10 ** (width - 1)
    if column.type == pa.float64() and not any("." in cell for cell in first):
        return bool(pc.max(pc.abs(column)).as_py() >= 2**53)
    return False


def _columns(text: Text, types: dict[int, Any], null_word: str) -> list[Any]:
    """Every column as text, but those with `types` as numbers if all their cells allow."""
    width, quoted = len(text.header), text.holds('"')
    if width == 1 or text.separator == " " or (quoted and text.holds(f'{text.separator} "')):
        return _row_by_row(text)
    # Arrow is quickest when told the types. If a later cell belies one, it finds them itself.
    for told in (types, dict.fromkeys(types)) if types else (types,):
        try:
            columns = _at_once(text, told, null_word, quoted)
        except pa.ArrowInvalid:
            continue
        if not (quoted and any(_may_hide_rows(text, column) for column in columns)):
            return columns
    return _row_by_row(text)


def _at_once(text: Text, types: dict[int, Any], null_word: str, quoted: bool) -> list[Any]:
    above = text.preamble + "".join(record.text for record in text.head_and_body()[0])
    told = {str(j): types.get(j, _TEXT) for j in range(len(text.header))}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(text.data)[len(above.encode()) :]),
        pyarrow.csv.ReadOptions(column_names=list(told), block_size=max(2**20, len(told) * 2**12)),
        pyarrow.csv.ParseOptions(delimiter=text.separator, newlines_in_values=quoted),
        pyarrow.csv.ConvertOptions(
            column_types={name: each for name, each in told.items() if each is not None},
            null_values=[null_word],
            strings_can_be_null=not null_word,
        ),
    )
    return [
        each if pa.types.is_primitive(each.type) else each.cast(_TEXT) for each in table.columns
    ]


def _may_hide_rows(text: Text, column: Any) -> bool:
    """Whether a quotation mark left open may have swallowed the rows below it."""
    if column.type != _TEXT or (pc.max(pc.binary_length(column)).as_py() or 0) < len(text.header):
        return False
    several_lines = column.filter(pc.match_substring(column, "\n"))
    most = pc.max(pc.count_substring(several_lines, text.separator)).as_py() or 0
    return most >= len(text.header) - 1


def _row_by_row(text: Text) -> list[Any]:
    """The slow way, which can pad a row or name its line."""
    width, rows = len(text.header), []
    named = max(j for j, name in enumerate(text.header) if name) + 1
    for record in text.head_and_body()[1]:
        cells = record.cells
        if record.blank and width > 1:
            continue
        short = len(cells) < named and not text.reading.pad_rows and any(map(str.strip, cells))
        if short or any(map(str.strip, cells[width:])):
            raise _ragged(text, record)
        rows.append(cells[:width] + [""] * (width - len(cells)))
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.array(column, _TEXT) for column in columns]


def _ragged(text: Text, record: Record) -> DataError:
    width, mark = len(text.header), text.separator
    remedy = (
        f" If its last cells are holes, give {option('pad_rows')}."
        if len(record.cells) < width
        else title_hint(text.top) or f" If a cell holds {mark!r}, put it in quotes."
    )
    return DataError(
        f"Line {record.line + 1} has {len(record.cells)} cells, but the header has {width}."
        f"{remedy} If {mark!r} is not the separator, give --separator (separator=)."
    )


def _note_other_separator(text: Text) -> None:
    if text.reading.separator:
        return
    marks = ";\t" if len(text.header) > 1 else ",;\t| "
    for mark, name in itertools.product(marks, text.header):
        if mark in name:
            remedy = f"If that separates cells, give {option('separator', mark)}."
            warn(f"The column name {name[:60]!r} holds {mark!r}. {remedy}")
            break
