"""A table together with the file that it came from, so that a new file can match that one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from lacunar.atomic import replacing
from lacunar.errors import DataError
from lacunar.tables.files import writing
from lacunar.tables.files.cells import Style, spell
from lacunar.tables.files.labelled import Labelled, write_labelled
from lacunar.tables.files.sheets import Sheet, write_cells
from lacunar.tables.files.splicing import Splicer

Frames = Iterable[pd.DataFrame]


@attrs.frozen(eq=False)
class Original:
    """A table whose source has nothing to keep beyond its values."""

    frame: pd.DataFrame

    def write(self, frames: Frames, path: Path | None, counter: str | None = None) -> None:
        """Write frames that have this table's rows and columns, and maybe more columns after.

        Given a `counter`, they are stacked and numbered in a first column of that name.
        Without a path, text goes to standard output.
        """
        if path:
            writing.check_format(path)
        if counter in self.frame.columns:
            raise DataError(f"The table has a column {counter!r} already. Rename it.")
        self._write(frames, path, counter)

    def _write(self, frames: Frames, path: Path | None, counter: str | None) -> None:
        writing.write_frames(writing.numbered(frames, counter), path)

    def _changed(self, frame: pd.DataFrame) -> Any:
        return (
            frame.iloc[:, : self.frame.shape[1]].isna().to_numpy() != self.frame.isna().to_numpy()
        )


@attrs.frozen(eq=False)
class TextOriginal(Original):
    splicer: Splicer
    suffix: str

    def _write(self, frames: Frames, path: Path | None, counter: str | None) -> None:
        suffix = writing.suffix_of(path) if path else self.suffix
        if path and suffix not in writing.TEXT:
            return super()._write(frames, path, counter)
        splicer, tabs = self.splicer, self.splicer.text.separator == "\t"
        if suffix != self.suffix and suffix in (".csv", ".tsv") and tabs != (suffix == ".tsv"):
            splicer = attrs.evolve(splicer, new_separator=writing.TEXT[suffix])
        with writing.text_file(path, splicer.text.encoding) as file:
            for part in splicer.parts(frames, counter):
                file.write(part)
        return None


@attrs.frozen(eq=False)
class SheetOriginal(Original):
    sheet: Sheet
    positions: list[int]
    styles: dict[str, Style]

    def _write(self, frames: Frames, path: Path | None, counter: str | None) -> None:
        if path is None or path.suffix.lower() != ".xlsx":
            return super()._write(frames, path, counter)
        sheets = [self._with_changes(frame) for frame in frames]
        with replacing(path) as draft:
            cells = self._stacked(sheets, counter) if counter else sheets[0]
            return write_cells(cells, draft, self.sheet.name)

    def _with_changes(self, frame: pd.DataFrame) -> Any:
        """Where a column holds its numbers or dates as text, so do its fills."""
        changed, frame = self._changed(frame), frame.copy(deep=False)
        for j in np.flatnonzero(changed.any(axis=0)).tolist():
            cells = self.sheet.cells[self.sheet.data_rows[: len(frame)], self.positions[j]]
            observed = cells[self.frame.iloc[:, j].notna()].tolist()
            style, values = self.styles[self.frame.columns[j]], frame.iloc[:, j].dropna()
            if style and set(map(type, observed)) == {str}:
                words = pd.Series(spell(values, style, observed[:1000]), values.index, object)
                frame.isetitem(j, words.reindex(frame.index).array)
        return self.sheet.with_changes(frame, changed, self.positions)

    def _stacked(self, sheets: list[Any], counter: str) -> Any:
        rows = self.sheet.data_rows[: len(self.frame)]
        header = [i for i in self.sheet.rows[:1] if i < rows[0]]
        parts = [np.insert(cells[rows], 0, i + 1, axis=1) for i, cells in enumerate(sheets)]
        return np.vstack([np.insert(sheets[0][header], 0, counter, axis=1), *parts])


@attrs.frozen(eq=False)
class LabelledOriginal(Original):
    labelled: Labelled

    def _write(self, frames: Frames, path: Path | None, counter: str | None) -> None:
        if path is None or not self.labelled.writes_as(suffix := path.suffix.lower()):
            return super()._write(frames, path, counter)
        coded = (self.labelled.coded(frame, self._changed(frame)) for frame in frames)
        stacked = pd.concat(writing.numbered(coded, counter), ignore_index=True)
        with replacing(path) as draft:
            return write_labelled(stacked, draft, suffix, **self.labelled.options(suffix))
