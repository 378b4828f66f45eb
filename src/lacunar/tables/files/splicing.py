"""A text file again, with only the changed cells rewritten."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow.compute as pc

from lacunar.arrays import Bools
from lacunar.tables.files.cells import Style, spell
from lacunar.tables.files.delimited import text_columns
from lacunar.tables.files.numbers import NumberStyle
from lacunar.tables.files.records import Text


@attrs.frozen
class _Layout:
    head: str
    """Everything above the header."""
    header: str
    rows: list[str]
    """The data rows, each with its line end."""
    gaps: dict[int, str]
    """Lines that are no data, by the row that they stand above."""
    line_end: str


@attrs.frozen(eq=False)
class Splicer:
    text: Text
    frame: pd.DataFrame
    positions: list[int]
    styles: dict[str, Style]
    new_separator: str | None = None
    """For an output whose name calls for another separator."""

    def parts(self, frames: Iterable[pd.DataFrame], counter: str | None) -> Iterator[str]:
        """The file's text. Given a `counter`, the frames are stacked and numbered under it."""
        layout, separator = self._layout, self.new_separator or self.text.separator
        for number, frame in enumerate(frames, start=1):
            extras = frame.iloc[:, self.frame.shape[1] :]
            if number == 1:
                yield layout.head + self._header(counter, extras.columns)
            rows = self._rows(frame, extras)
            if counter:
                text = "".join(f"{number}{separator}{row}" for row in rows)
                yield text if text.endswith(("\r", "\n")) else text + layout.line_end
            else:
                yield "".join(layout.gaps.get(i, "") + row for i, row in enumerate(rows))
                yield layout.gaps.get(len(layout.rows), "")

    def _header(self, counter: str | None, added: pd.Index) -> str:
        header, separator = self._layout.header, self.new_separator or self.text.separator
        if not (header and (counter or len(added) or self.new_separator)):
            return header
        header = '""' + self.text.separator + header if self.text.skips_row_labels else header
        first = self._quoted(counter) + separator if counter else ""
        return first + self._edited(header, (), [self._quoted(str(name)) for name in added])

    def _rows(self, frame: pd.DataFrame, extras: pd.DataFrame) -> Iterator[str]:
        changed = frame.iloc[:, : self.frame.shape[1]].isna().to_numpy() != self._holes
        rows, columns = np.nonzero(changed)
        words = np.empty(len(rows), dtype=object)
        by_column = np.split(np.argsort(columns, kind="stable"), np.cumsum(changed.sum(axis=0)))
        for j in np.flatnonzero(changed.any(axis=0)).tolist():
            words[by_column[j]] = self._spelled(j, frame.iloc[:, j], changed[:, j])
        if changed[-1].any() and frame.iloc[-1].isna().all():
            words[-1] = "#N/A"  # A last row of bare separators would be read as a margin.
        edits = list(zip(np.array(self.positions)[columns].tolist(), words, strict=True))
        ends = np.cumsum(changed.sum(axis=1)).tolist()
        added = [self._added(series) for _, series in extras.items()]
        for row, start, end, *more in zip(
            self._layout.rows, [0, *ends], ends, *added, strict=False
        ):
            untouched = start == end and not more and not self.new_separator
            yield row if untouched else self._edited(row, edits[start:end], more)

    def _edited(self, row: str, edits: Iterable[tuple[int, str]], added: Sequence[str]) -> str:
        content, separator = row.rstrip("\r\n"), self.text.separator
        simple = '"' not in content and separator != " "
        cells = content.split(separator) if simple else self._cell.findall(separator + content)
        width = self.positions[-1] + 1
        cells += [""] * (width - len(cells))
        for position, word in edits:
            old = cells[position]
            cells[position] = old[: len(old) - len(old.lstrip(" "))] + word if old else word
        cells[width:width] = added
        if self.new_separator:
            separator = self.new_separator
            bare = (separator in cell and not cell.lstrip().startswith('"') for cell in cells)
            cells = [self._quoted(c, True) if b else c for c, b in zip(cells, bare, strict=True)]
        return separator.join(cells) + row[len(content) :]

    def _spelled(self, j: int, series: pd.Series, changed: Bools) -> Any:
        """New cells. A value that the column holds already is spelled as it is there."""
        original, style = self.frame.iloc[:, j], self.styles[self.frame.columns[j]]
        fills = series[changed]
        words = np.full(len(fills), "", dtype=object)
        present = fills.notna().to_numpy()
        if not present.any():
            return words
        codes, values = pd.factorize(fills[present])
        seen = np.flatnonzero(original.notna() & ~original.duplicated())
        known = pd.Index(original.iloc[seen].to_numpy()).get_indexer(pd.Index(np.asarray(values)))
        cells = pc.utf8_trim_whitespace(self._columns[self.positions[j]].take(seen))
        spelled = np.empty(len(values), dtype=object)
        spelled[known >= 0] = cells.take(known[known >= 0]).to_pylist()
        spelled[known < 0] = spell(pd.Series(values[known < 0]), style, cells[:1000].to_pylist())
        always = len(seen) > 0 and self._is_quoted(int(seen[0]), j)
        if always or self._needs_quotes("".join(spelled)):
            spelled = np.array([self._quoted(word, always) for word in spelled], dtype=object)
        words[present] = spelled[codes]
        return words

    def _added(self, series: pd.Series) -> list[str]:
        codes, values = pd.factorize(series)
        commas = any(getattr(style, "decimal", "") == "," for style in self.styles.values())
        words = spell(pd.Series(values), NumberStyle("," if commas else "."), [])
        return list(np.array([*map(self._quoted, words), ""], dtype=object)[codes])

    def _is_quoted(self, row: int, j: int) -> bool:
        cells = self._cell.findall(self.text.separator + self._layout.rows[row])
        return bool(cells[self.positions[j]].lstrip().startswith('"'))

    def _quoted(self, word: str, always: bool = False) -> str:
        if always or self._needs_quotes(word):
            return '"{}"'.format(word.replace('"', '""'))
        return word

    def _needs_quotes(self, text: str) -> bool:
        return self.text.separator in text or '"' in text or not text.isprintable()

    @functools.cached_property
    def _cell(self) -> re.Pattern[str]:
        mark = re.escape(self.text.separator)
        return re.compile(f'{mark}( *(?:"[^"]*")*[^{mark}]*)')

    @functools.cached_property
    def _holes(self) -> Bools:
        return self.frame.isna().to_numpy()

    @functools.cached_property
    def _columns(self) -> list[Any]:
        return text_columns(self.text)

    @functools.cached_property
    def _layout(self) -> _Layout:
        head, body = self.text.head_and_body()
        header = "" if self.text.reading.header is False else head.pop().text
        rows: list[str] = []
        gaps: dict[int, list[str]] = {}
        n_rows, several_columns = len(self.frame), len(self.text.header) > 1
        for record in body:
            if len(rows) == n_rows or (record.blank and several_columns):
                text = self._edited(record.text, (), ()) if self.new_separator else record.text
                gaps.setdefault(len(rows), []).append(record.text if record.blank else text)
            else:
                rows.append(record.text)
        above = self.text.preamble + "".join(record.text for record in head)
        first = header or rows[0]
        line_end = first[len(first.rstrip("\r\n")) :] or "\n"
        return _Layout(above, header, rows, {i: "".join(gaps[i]) for i in gaps}, line_end)
