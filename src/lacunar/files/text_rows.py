"""A delimited file as text: its encoding, its separator and its rows."""

import codecs
import csv
import functools
import io
import itertools
import mmap
import re
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import chardet
import clevercsv
import numpy as np
import pyarrow as pa

from lacunar.errors import DataError, warn
from lacunar.files.grid import Row, header_of
from lacunar.files.options import Reading, option

Bytes = bytes | mmap.mmap
SEPARATORS = (",", ";", "\t", "|")
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ENCODING_BYTES = 10**7
BLOCK = 2**17
"""Bytes to search at a time, which stay in the processor's cache."""
_SAMPLE_CELLS = 10_000
_LONGEST_SNIFFED = 10_000


class TextRow(NamedTuple):
    row: int
    """Its number as a spreadsheet would show it. A cell with line breaks stays in one row."""
    line: int
    cells: list[str]
    text: str

    @property
    def blank(self) -> bool:
        return len(self.cells) < 2 and not self.text.strip()

    @property
    def filled(self) -> bool:
        return any(map(str.strip, self.cells))


@attrs.frozen
class Head:
    """What stands between the skipped rows and the data."""

    above: str
    header: TextRow | None
    below: list[TextRow]
    """Further header rows, down to the `first_row`."""

    @property
    def records(self) -> list[TextRow]:
        return [self.header, *self.below] if self.header else []


@attrs.frozen
class Text:
    """A delimited file, held as UTF-8."""

    data: Bytes
    encoding: str
    separator: str
    reading: Reading

    @classmethod
    def of(cls, data: Bytes, reading: Reading) -> "Text":
        encoding = _encoding(data, reading)
        data = data if encoding == "utf-8" else str(data, encoding).encode()
        text = cls(data, encoding, ",", reading)
        return attrs.evolve(text, separator=reading.separator or text._separator() or ",")

    def holds(self, text: str) -> bool:
        """Beyond one letter, comparing blocks is several times quicker than `find`."""
        wanted, data = text.encode(), np.frombuffer(self.data, np.uint8)
        if len(wanted) == 1 or len(data) < BLOCK:
            return self.data.find(wanted, 0) >= 0
        for start in range(0, n_starts := len(data) - len(wanted) + 1, BLOCK):
            end = min(start + BLOCK, n_starts)
            equal = (data[start + k : end + k] == letter for k, letter in enumerate(wanted))
            if functools.reduce(np.logical_and, equal).any():
                return True
        return False

    @functools.cached_property
    def has_quotes(self) -> bool:
        return self.holds('"')

    @functools.cached_property
    def preamble(self) -> str:
        """What stands above the table: a byte-order mark and the skipped rows."""
        skipped = "".join(itertools.islice(self._lines(0), self._n_skipped))
        return skipped or ("\ufeff" if self.data[:3] == codecs.BOM_UTF8 else "")

    @functools.cached_property
    def head(self) -> Head:
        above, records = "", self._records()
        for record in records:
            if record.filled:
                if self.reading.header is False:
                    break
                n_below = max((self.reading.first_row or 0) - record.row - 1, 0)
                return Head(above, record, list(itertools.islice(records, n_below)))
            above += record.text
        return Head(above, None, [])

    def body(self) -> Iterator[TextRow]:
        """The data's rows, blank ones too."""
        n_above = len(self.head.records)
        records = itertools.dropwhile(lambda record: not record.filled, self._records())
        return itertools.islice(records, n_above, None)

    @functools.cached_property
    def span(self) -> slice:
        """The bytes of the `body`."""
        head = "".join(record.text for record in self.head.records)
        start = len((self.preamble + self.head.above + head).encode())
        if not self.reading.last_row:
            return slice(start, len(self.data))
        return slice(start, start + sum(len(record.text.encode()) for record in self.body()))

    @functools.cached_property
    def top(self) -> list[TextRow]:
        """The header, and the first rows of data that are not blank."""
        filled = (record for record in self.body() if record.filled)
        top = [*self.head.records[:1], *itertools.islice(filled, 4)]
        n_rows = min(200, _SAMPLE_CELLS // len(top[-1].cells)) if top else 0
        return [*top, *itertools.islice(filled, n_rows)]

    @functools.cached_property
    def top_rows(self) -> list[Row]:
        return [(record.line, record.cells) for record in self.top]

    @functools.cached_property
    def header(self) -> list[str]:
        return [""] * self.skips_row_labels + header_of(self.top_rows, self.reading)

    @functools.cached_property
    def skips_row_labels(self) -> bool:
        """Whether the header starts above the second column, as R's `write.table` has it."""
        names, *rows = [record.cells for record in self.top] or [[]]
        if self.separator == "," or self.reading.header is False or min(len(names), len(rows)) < 2:
            return False
        longer = all(len(cells) == len(names) + 1 for cells in rows)
        distinct = len({cells[0] for cells in rows}) == len(rows)
        return longer and distinct and any(cells[-1].strip() for cells in rows)

    def data_rows(self) -> Iterator[TextRow]:
        """A blank line is no row, except in a file of one column, where it is a hole."""
        return (record for record in self.body() if not record.blank or len(self.header) == 1)

    def row_number(self, position: int) -> int:
        return next(itertools.islice(self.data_rows(), position, None)).row

    def as_written(self, row: str) -> list[str]:
        """A row's cells with their quotes and spaces."""
        content = row.rstrip("\r\n")
        if '"' not in content and self.separator != " ":
            return content.split(self.separator)
        return self._cell.findall(self.separator + content)

    @functools.cached_property
    def _cell(self) -> re.Pattern[str]:
        mark = re.escape(self.separator)
        return re.compile(f'{mark}( *(?:"[^"]*")*[^{mark}]*)')

    @functools.cached_property
    def _stated_separator(self) -> str:
        """From Excel's first line, such as `sep=;`."""
        stated = re.match(rb'(?:\xef\xbb\xbf)?"?sep=([\t -~])"?[\r\n]', self.data[:12])
        return stated[1].decode() if stated else ""

    @property
    def _n_skipped(self) -> int:
        return max(self.reading.rows_above, bool(self._stated_separator))

    def _records(self) -> Iterator[TextRow]:
        """Every row below the preamble, down to the `last_row`."""
        lines, copies = itertools.tee(self._lines(len(self.preamble.encode())))
        rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        first, last, done = self._n_skipped + 1, self.reading.last_row, 0
        numbers = range(first, last + 1) if last else itertools.count(first)
        try:
            for number, cells in zip(numbers, rows, strict=False):
                text = "".join(itertools.islice(copies, rows.line_num - done))
                yield TextRow(number, first + done, cells, text)
                done = rows.line_num
        except csv.Error as error:
            raise DataError(
                f"Line {first + done} has a quotation mark that is not closed at the end of its "
                f"cell, or a cell past the limit of {csv.field_size_limit():,} characters. Close "
                "the mark, double it inside a quoted cell, or shorten the cell."
            ) from error

    def _separator(self) -> str | None:
        if self._stated_separator:
            return self._stated_separator
        lines = list(itertools.islice(self._lines(len(self.preamble.encode())), 20))
        # Whole lines, since a cut one has too few cells, and three at least.
        n_short = sum(size <= 4000 for size in itertools.accumulate(map(len, lines)))
        sample = "".join(line[:_LONGEST_SNIFFED] for line in lines[: max(n_short, 3)])
        detect = clevercsv.Detector().detect
        dialect = detect(sample.replace("\0", "") or "\n", delimiters=SEPARATORS)
        return dialect.delimiter if dialect else None

    def _lines(self, start: int) -> Iterator[str]:
        stream = pa.BufferReader(pa.py_buffer(self.data)[start:])
        return io.TextIOWrapper(stream, encoding="utf-8", newline="")


def _encoding(data: Bytes, reading: Reading) -> str:
    sample = data[: _ENCODING_BYTES + 1]
    found = reading.encoding or chardet.detect(
        sample, max_bytes=_ENCODING_BYTES, include_encodings=_ENCODINGS
    ).get("encoding")
    if not found:
        raise DataError(
            "The file does not look like text. If it is a spreadsheet or the like, give its name "
            f"the right suffix; if it is text, give {option('encoding', 'utf-8')} or the like."
        )
    name = codecs.lookup(found).name
    if name == "cp1252" and not reading.encoding:
        warn(f"Read as Windows-1252. If letters look wrong, try {option('encoding', 'cp1250')}.")
    return "utf-8" if name in ("ascii", "utf-8-sig") else name
