"""A delimited file as text: its encoding, its separator and its rows."""

import codecs
import csv
import functools
import io
import itertools
import mmap
from collections.abc import Iterator
from typing import NamedTuple

import attrs
import chardet
import clevercsv
import pyarrow as pa

from lacunar.errors import DataError, warn
from lacunar.tables.files.grid import Row, header_of
from lacunar.tables.files.options import Reading, option

Bytes = bytes | mmap.mmap
SEPARATORS = (",", ";", "\t", "|")
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ENCODING_BYTES = 10**7
_SAMPLE_CELLS = 10_000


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
        return self.data.find(text.encode(), 0) >= 0

    @functools.cached_property
    def preamble(self) -> str:
        """What stands above the table: a byte-order mark and the skipped rows."""
        skipped = "".join(itertools.islice(self._lines(0), self.reading.skip_rows))
        return skipped or ("\ufeff" if self.data[:3] == codecs.BOM_UTF8 else "")

    def head_and_body(self) -> tuple[list[Record], Iterator[Record]]:
        """The records up to and including the header, and the rest."""
        head: list[Record] = []
        for record in (records := self._records()):
            if any(map(str.strip, record.cells)):
                if self.reading.header is False:
                    return head, itertools.chain([record], records)
                return [*head, record], records
            head.append(record)
        return head, records

    @functools.cached_property
    def top(self) -> list[Row]:
        """The first rows that are not blank."""
        filled = (record for record in self._records() if any(map(str.strip, record.cells)))
        top = list(itertools.islice(filled, 5))
        n_rows = min(200, _SAMPLE_CELLS // len(top[-1].cells)) if top else 0
        return [(each.line, each.cells) for each in (*top, *itertools.islice(filled, n_rows))]

    @functools.cached_property
    def header(self) -> list[str]:
        return [""] * self.skips_row_labels + header_of(self.top, self.reading)

    @functools.cached_property
    def skips_row_labels(self) -> bool:
        """Whether the header starts above the second column, as R's `write.table` has it."""
        names, *rows = [cells for _, cells in self.top] or [[]]
        if self.separator == "," or self.reading.header is False or min(len(names), len(rows)) < 2:
            return False
        longer = all(len(cells) == len(names) + 1 for cells in rows)
        distinct = len({cells[0] for cells in rows}) == len(rows)
        return longer and distinct and any(cells[-1].strip() for cells in rows)

    def _records(self) -> Iterator[Record]:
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
                f"at the end of its cell, or a cell past the limit of {csv.field_size_limit():,} "
                "characters. Close the mark, double it inside a quoted cell, or shorten the cell."
            ) from error

    def _separator(self) -> str | None:
        lines = itertools.islice(self._lines(len(self.preamble.encode())), 20)
        sample = "".join(lines)[:4000].replace("\0", "")
        dialect = clevercsv.Detector().detect(sample or "\n", delimiters=SEPARATORS)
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
