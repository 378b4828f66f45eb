"""Delimited text to a grid of cells."""

import codecs
import csv
import functools
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import chardet
import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lacunar.errors import DataError, warn
from lacunar.tables.files import markers
from lacunar.tables.files.grid import Grid, Row, header_of, title_hint, to_grid
from lacunar.tables.files.numbers import decimal_marks
from lacunar.tables.files.options import Reading, option
from lacunar.tables.frames import loosely

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAMPLE_CELLS = 10_000
_PLAIN_NUMBER = re.compile(r" ?-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][+-]?\d+)?", re.ASCII)


class Record(NamedTuple):
    line: int
    """How many lines stand above it."""
    cells: list[str]
    text: str

    @property
    def blank(self) -> bool:
        return len(self.cells) < 2 and not self.text.strip()


@attrs.frozen
class Text:
    """A delimited file, held as UTF-8."""

    data: bytes
    encoding: str
    separator: str
    reading: Reading

    @classmethod
    def of(cls, data: bytes, reading: Reading) -> "Text":
        encoding = _encoding(data, reading)
        data = data if encoding == "utf-8" else data.decode(encoding).encode()
        text = cls(data, encoding, ",", reading)
        return attrs.evolve(text, separator=reading.separator or text._find_separator() or ",")

    @functools.cached_property
    def preamble(self) -> str:
        """What stands above the table: a byte-order mark and the skipped rows."""
        skipped = "".join(itertools.islice(self._lines(0), self.reading.skip_rows))
        return skipped or ("\ufeff" if self.data.startswith(codecs.BOM_UTF8) else "")

    def records(self) -> Iterator[Record]:
        """Every row below the preamble, blank ones too."""
        lines, copies = itertools.tee(self._lines(len(self.preamble.encode())))
        rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        done = 0
        try:
            for cells in rows:
                text = "".join(itertools.islice(copies, rows.line_num - done))
                yield Record(self.reading.skip_rows + done, cells, text)
                done = rows.line_num
        except csv.Error as error:
            raise DataError(
                f"Line {self.reading.skip_rows + done + 1} has a quotation mark that is not closed "
                f"at the end of its cell ({error}). Close it, or double it inside a quoted cell."
            ) from error

    def head_and_body(self) -> tuple[list[Record], Iterator[Record]]:
        """The records up to and including the header, and the rest."""
        head, records = [], self.records()
        for record in records:
            if any(map(str.strip, record.cells)):
                if self.reading.header is False:
                    return head, itertools.chain([record], records)
                return [*head, record], records
            head.append(record)
        return head, records

    @functools.cached_property
    def header(self) -> list[str]:
        return header_of(self._top, self.reading)

    def grid(self) -> Grid:
        top, header = self._top, self.header
        rows = [cells for _, cells in top[self.reading.header is not False :]]
        sample = list(zip(*(cells for cells in rows if len(cells) == len(header)), strict=True))
        marks = decimal_marks(sample)
        numeric, null_word = self._plain_numbers(header, sample, marks)
        columns = self.columns(numeric, null_word)
        if len(header) == 1:
            warn(f"The file has one column. If it has more, give {option('separator', ' ')}.")
        # R quotes every name and label, so a bare NA is a hole.
        from_r = self.data.startswith(b'"') and b'"NA"' not in self.data
        facts = {"decimal_marks": marks, "null_word": null_word, "hole_words": ("NA",) * from_r}
        return to_grid(header, columns, top, self.reading, **facts)

    def columns(self, numeric: frozenset[int] = frozenset(), null_word: str = "") -> list[Any]:
        """Every column as text, but the `numeric` ones as numbers if all their cells allow."""
        header, quoted = self.header, b'"' in self.data
        spaced = self.separator == " " or (quoted and f'{self.separator} "'.encode() in self.data)
        if spaced or len(header) == 1:
            return self._row_by_row(header)
        try:
            columns = self._at_once(len(header), numeric, null_word, quoted)
        except pa.ArrowInvalid:
            return self._row_by_row(header)
        if quoted and any(self._may_hide_rows(column, len(header)) for column in columns):
            return self._row_by_row(header)
        return columns

    def _at_once(self, width: int, numeric: frozenset[int], null_word: str, quoted: bool) -> Any:
        above = self.preamble + "".join(record.text for record in self.head_and_body()[0])
        names = [str(j) for j in range(width)]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(self.data)[len(above.encode()) :]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**20, width * 2**12)),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(
                column_types={names[j]: pa.large_string() for j in set(range(width)) - numeric},
                null_values=[null_word],
            ),
        )
        return [
            column if pa.types.is_primitive(column.type) else column.cast(pa.large_string())
            for column in table.columns
        ]

    def _may_hide_rows(self, column: Any, width: int) -> bool:
        """Whether a quotation mark left open may have swallowed the rows below it."""
        if not pa.types.is_large_string(column.type):
            return False
        several_lines = column.filter(pc.match_substring(column, "\n"))
        return (pc.max(pc.count_substring(several_lines, self.separator)).as_py() or 0) >= width - 1

    def _row_by_row(self, header: list[str]) -> list[Any]:
        """The slow way, which can pad a row or name its line."""
        width, rows = len(header), []
        named = max(j for j, name in enumerate(header) if name) + 1
        for record in self.head_and_body()[1]:
            cells = record.cells
            if record.blank and width > 1:
                continue
            short = len(cells) < named and not self.reading.pad_rows and any(map(str.strip, cells))
            if short or any(map(str.strip, cells[width:])):
                raise self._ragged(record, width)
            rows.append(cells[:width] + [""] * (width - len(cells)))
        columns = zip(*rows, strict=True) if rows else [()] * width
        return [pa.array(column, pa.large_string()) for column in columns]

    def _ragged(self, record: Record, width: int) -> DataError:
        remedy = (
            f" If its last cells are holes, give {option('pad_rows')}."
            if len(record.cells) < width
            else f"{title_hint(self._top)} If a cell holds {self.separator!r}, put it in quotes."
        )
        return DataError(
            f"Line {record.line + 1} has {len(record.cells)} cells, but the header has {width}."
            f"{remedy} If {self.separator!r} is not the separator, give --separator (separator=)."
        )

    @functools.cached_property
    def _top(self) -> list[Row]:
        filled = (record for record in self.records() if any(map(str.strip, record.cells)))
        top = list(itertools.islice(filled, 5))
        n_rows = min(200, _SAMPLE_CELLS // len(top[-1].cells)) if top else 0
        return [(each.line, each.cells) for each in (*top, *itertools.islice(filled, n_rows))]

    def _plain_numbers(
        self, header: list[str], sample: Sequence[Sequence[str]], marks: set[str]
    ) -> tuple[frozenset[int], str]:
        """The columns that start as plain numbers, and their commonest way to write a hole."""
        if "," in marks or self.reading.decimal_mark == ",":
            return frozenset(), ""
        declared = set(map(loosely, self.reading.declared))
        numeric, holes = set(), Counter[str]()
        for j, cells in enumerate(sample):
            others = set(itertools.filterfalse(_PLAIN_NUMBER.fullmatch, cells))
            numbers = [cell for cell in cells if cell not in others]
            # Codes of one width may have leading zeros further down.
            widths = {len(cell) if cell.isdigit() else 0 for cell in numbers}
            codes = len(widths) == 1 and min(widths) > 2
            plain = all(not word or word.lower() in markers.USUAL for word in others)
            if numbers and plain and not codes and loosely(header[j]) not in declared:
                numeric.add(j)
                holes.update(others)
        return frozenset(numeric), max(sorted(holes), key=holes.__getitem__, default="")

    def _find_separator(self) -> str | None:
        lines = itertools.islice(self._lines(len(self.preamble.encode())), 20)
        sample = "".join(lines)[:4000].replace("\0", "")
        dialect = clevercsv.Detector().detect(sample or "\n", delimiters=[",", ";", "\t", "|"])
        return dialect.delimiter if dialect else None

    def _lines(self, start: int) -> Iterator[str]:
        stream = io.BytesIO(self.data)
        stream.seek(start)
        return io.TextIOWrapper(stream, encoding="utf-8", newline="")


def _encoding(data: bytes, reading: Reading) -> str:
    found = reading.encoding or chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS
    ).get("encoding")
    if not found:
        raise DataError(
            "The file is not text. If it is a spreadsheet or the like, give its name the right "
            f"suffix; if it is text, give {option('encoding', 'utf-16')} or the like."
        )
    name = codecs.lookup(found).name
    if name == "cp1252" and not reading.encoding:
        warn(f"Read as Windows-1252. If letters look wrong, try {option('encoding', 'cp1250')}.")
    return "utf-8" if name in ("ascii", "utf-8-sig") else name
