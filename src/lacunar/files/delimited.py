"""Delimited text to a grid of cells.

Arrow parses the columns of plain numbers, which is only a quicker way to what `Cells` would give.
The first rows say where to try it, and a column with any other cell goes on as text.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lacunar.errors import DataError, warn
from lacunar.files.declarations import expected
from lacunar.files.grid import Grid, row_advice, title_hint, to_grid
from lacunar.files.numbers import proves
from lacunar.files.options import option
from lacunar.files.text_rows import BLOCK, Text, TextRow
from lacunar.tables.series import USUAL_MARKERS

_PLAIN_NUMBER = re.compile(r" ?-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][+-]?\d+)?", re.ASCII)
_TEXT = pa.large_string()
_LF = np.uint8(10)
Sample = Sequence[Sequence[str]]
"""The first cells of each column."""


def text_grid(text: Text) -> Grid:
    header = text.header
    rows = [record for record in _first_rows(text) if len(record.cells) == len(header)]
    types, null_word = _plain_numbers(text, list(zip(*(row.cells for row in rows), strict=True)))
    # Arrow takes 007 and 0x1F for numbers. Counting such cells in the file's bytes, less those in
    # the text columns, is ten times quicker than reading every column as text.
    with ThreadPoolExecutor(1) as pool:
        body = np.frombuffer(text.data, np.uint8)[text.span if types else slice(0)]
        counting = pool.submit(_count_padded, body, text.separator)
        columns = _columns(text, types, null_word)
    as_text = (column for column in columns if column.type == _TEXT)
    if counting.result() and counting.result() != sum(_n_padded(each, text) for each in as_text):
        spelled = text_columns(text)
        columns = [b if _n_padded(b, text) else a for a, b in zip(columns, spelled, strict=True)]
    _note_other_separator(text)
    grid = to_grid(header, columns, text.top_rows, text.reading, text.row_number, not null_word)
    grid = attrs.evolve(grid, nulls=_nulls(grid, null_word))
    return attrs.evolve(_without_bare_na(grid, text, rows), semicolons=text.separator == ";")


def text_columns(text: Text) -> list[Any]:
    """Every column as it is spelled."""
    return _columns(text, {}, "")


def _first_rows(text: Text) -> list[TextRow]:
    return text.top[text.reading.header is not False :]


def _plain_numbers(text: Text, sample: Sample) -> tuple[dict[int, Any], str]:
    """The types of the columns that start as plain numbers, and how these write a hole."""
    known = expected(text.header, text.reading)
    others = [set(itertools.filterfalse(_PLAIN_NUMBER.fullmatch, cells)) for cells in sample]
    holes = Counter(word for words in others for word in words if word.lower() in USUAL_MARKERS)
    holes.update("" for words in others if words == {""})
    null_word, types = max(sorted(holes), key=holes.__getitem__, default=""), {}
    for j, cells in enumerate(sample):
        digits = "".join(cell for cell in cells if cell != null_word)
        if digits and others[j] <= {null_word} and known[j].kind in (None, "numeric"):
            if set(digits).isdisjoint(".eE"):
                types[j] = pa.int64()
            elif known[j].decimal != ",":
                types[j] = pa.float64()
    floats = [j for j in types if types[j] == pa.float64()]
    if not any(proves(".", cell.strip()) for j in floats for cell in sample[j]):
        types = {j: types[j] for j in types.keys() - floats}  # 1.500 is for `Cells` to judge.
    return types, null_word


def _n_padded(column: Any, text: Text) -> int:
    end, nothing = pa.scalar("\n", _TEXT), pa.scalar("", _TEXT)
    lines = pc.binary_join_element_wise(column, nothing, end, null_handling="replace")
    total = 0
    for chunk in getattr(lines, "chunks", [lines]):
        size = pc.sum(pc.binary_length(chunk)).as_py() or 0
        total += _count_padded(np.frombuffer(chunk.buffers()[2], np.uint8, size), text.separator)
    return total


def _count_padded(data: Any, separator: str) -> int:
    """How many words start with a zero and go on with a digit or an x."""
    total = 0
    for start in range(0, len(data), BLOCK):
        block = data[start - 1 : start + BLOCK + 1] if start else np.append(_LF, data[: BLOCK + 1])
        before, here, after = block[:-2], block[1:-1], block[2:]
        # Line ends, tabs and spaces all come before the quotation mark.
        zeros = (here == ord("0")) & ((before <= ord('"')) | (before == ord(separator)))
        zeros &= after >= ord("0")
        if zeros.any():
            following = after[zeros]
            total += int(((following <= ord("9")) | (following | 32 == ord("x"))).sum())
    return total


def _nulls(grid: Grid, null_word: str) -> dict[str, dict[str, int]]:
    pairs = zip(grid.names, grid.columns, strict=True) if null_word else ()
    return {name: {null_word: column.null_count} for name, column in pairs if column.null_count}


def _without_bare_na(grid: Grid, text: Text, rows: list[TextRow]) -> Grid:
    """R quotes every label, so where labels are quoted a bare NA is a hole and "NA" is a level."""
    if not text.has_quotes:
        return grid
    written = list(zip(*(text.as_written(row.text) for row in rows), strict=False))
    from_r = text.top[0].text.startswith('"')
    chosen = [
        k
        for k, j in enumerate(grid.positions)
        if grid.columns[k].type == _TEXT and j < len(written) and _quotes_labels(written[j], from_r)
    ]
    bare = {k: pc.equal(grid.columns[k], "NA") for k in chosen}
    bare = {k: mask for k, mask in bare.items() if pc.any(mask).as_py()}
    if bare and text.holds('"NA"'):
        if not (text.holds(f"{text.separator}NA") or text.holds("\nNA")):
            return grid  # Everything is quoted, so the quotes say nothing.
        cells = (text.as_written(row.text) for row in text.data_rows())
        wanted = [grid.positions[k] for k in bare]
        marks = np.array([[row[j : j + 1] == ["NA"] for j in wanted] for row in cells])
        bare = dict(zip(bare, map(pa.array, marks[: len(grid.columns[0])].T), strict=True))
    columns, nulls = list(grid.columns), dict(grid.nulls)
    for k, mask in bare.items():
        columns[k] = pc.if_else(mask, None, columns[k])
        if count := pc.sum(mask).as_py():
            nulls[grid.names[k]] = {"NA": count}
    return attrs.evolve(grid, columns=columns, nulls=nulls, quoted=[grid.names[k] for k in bare])


def _quotes_labels(cells: Sequence[str], otherwise: bool) -> bool:
    labels = [cell for cell in cells if cell not in ("", "NA")]
    return all(cell.startswith('"') for cell in labels) if labels else otherwise


def _columns(text: Text, types: dict[int, Any], null_word: str) -> list[Any]:
    """Every column as text, but those with `types` as numbers if all their cells allow."""
    width, quoted = len(text.header), text.has_quotes
    if width == 1 or text.separator == " " or (quoted and text.holds(f'{text.separator} "')):
        return _row_by_row(text)
    for told in (types, {}) if types else ({},):
        try:
            columns = _at_once(text, told, null_word, quoted)
        except pa.ArrowInvalid:
            continue
        if quoted and any(_may_hide_rows(text, column) for column in columns):
            break
        return [_cast(each, types.get(j, _TEXT), null_word) for j, each in enumerate(columns)]
    return _row_by_row(text)


def _cast(column: Any, wanted: Any, null_word: str) -> Any:
    """After one column's late word made Arrow give up, the others are still plain numbers."""
    if column.type == wanted:
        return column
    try:
        return pc.if_else(pc.equal(column, null_word), None, column).cast(wanted)
    except pa.ArrowInvalid:
        return column


def _at_once(text: Text, types: dict[int, Any], null_word: str, quoted: bool) -> list[Any]:
    told = {str(j): types.get(j, _TEXT) for j in range(len(text.header))}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(text.data)[text.span]),
        pyarrow.csv.ReadOptions(column_names=list(told), block_size=max(2**20, len(told) * 2**12)),
        pyarrow.csv.ParseOptions(delimiter=text.separator, newlines_in_values=quoted),
        pyarrow.csv.ConvertOptions(
            column_types=told, null_values=[null_word], strings_can_be_null=not null_word
        ),
    )
    return list(table.columns)


def _may_hide_rows(text: Text, column: Any) -> bool:
    """Whether a quotation mark left open may have swallowed the rows below it."""
    if column.type != _TEXT or (pc.max(pc.binary_length(column)).as_py() or 0) < len(text.header):
        return False
    several_lines = column.filter(pc.match_substring(column, "\n"))
    most = pc.max(pc.count_substring(several_lines, text.separator)).as_py() or 0
    return most >= len(text.header) - 1


def _row_by_row(text: Text) -> list[Any]:
    """The slow way, which can pad a row or name its line."""
    width, rows = len(text.header), list[list[str]]()
    named = max(j for j, name in enumerate(text.header) if name) + 1
    for record in text.data_rows():
        cells = record.cells
        short = len(cells) < named and not text.reading.pad_rows and record.filled
        if short or any(map(str.strip, cells[width:])):
            raise _ragged(text, record, len(rows))
        rows.append(cells[:width] + [""] * (width - len(cells)))
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.array(column, _TEXT) for column in columns]


def _ragged(text: Text, record: TextRow, position: int) -> DataError:
    width, mark = len(text.header), text.separator
    if len(record.cells) < width:
        n_rows = sum(1 for _ in itertools.islice(text.data_rows(), position + 20))
        footnote = row_advice(position, n_rows - 1, n_rows, text.row_number)
        remedy = f" If its last cells are holes, give {option('pad_rows')}.{footnote}"
    else:
        remedy = title_hint(text.top_rows) or f" If a cell holds {mark!r}, put it in quotes."
    return DataError(
        f"Line {record.line} has {len(record.cells)} cells, but the header has {width}."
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
