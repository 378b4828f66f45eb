"""One column of text cells, and the kind of column that they spell."""

import functools
from collections import Counter
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lacunar.arrays import Bools
from lacunar.errors import DataError
from lacunar.tables.files import dates, markers, numbers
from lacunar.tables.files.notes import Notes
from lacunar.tables.files.numbers import Marks, NumberStyle, matches
from lacunar.tables.files.options import Reading, kind_option, marker_option, option
from lacunar.tables.series import FEW_WORDS, SCALE_POINTS

Style = NumberStyle | str | None
"""How a column's numbers were written, or the format of its dates."""


@attrs.frozen
class Parsed:
    values: Any
    style: Style = None


class Cells:
    """Each distinct spelling is judged once, however many cells hold it."""

    def __init__(self, name: str, text: Any, own_markers: Collection[str], notes: Notes) -> None:
        self.name, self.notes = name, notes
        self._text, self._spellings = text, pc.unique(text)
        self._words = pc.utf8_trim_whitespace(self._spellings).fill_null("")
        self._own = self._among([marker.strip() for marker in own_markers])
        self._blank = self._among([""]) | self._own
        self._usual = self._among(markers.SPELLINGS) & ~self._blank
        self._present = ~(self._blank | self._usual)
        self.words = self._words.filter(self._present)

    @functools.cached_property
    def _codes(self) -> Any:
        return pc.index_in(self._text, self._spellings).to_numpy()

    @functools.cached_property
    def _counts(self) -> Any:
        return np.bincount(self._codes, minlength=len(self._words))

    @property
    def usual_markers(self) -> list[str]:
        return list(self._words.filter(self._usual).to_pylist())

    def measured(self, kind: object, reading: Reading, marks: Marks) -> Parsed | None:
        """The column as numbers, dates or booleans, or `None` if it holds labels."""
        if not len(self.words):
            answers = "none" in map(str.lower, self.usual_markers) and kind != "numeric"
            return None if answers else self._parsed(pa.array([], pa.float64()))
        if kind in (None, "date") and (parsed := self._dates(kind, reading)):
            return parsed
        if kind is None and matches(self.words[:200], "^(?i:true|false)$").all():
            return self._booleans()
        return self._numbers(kind, reading, marks)

    def labels(self, holes_elsewhere: Collection[str] | None) -> Any:
        """The column as text. With `None`, no usual marker is a hole."""
        levels, holes = self.words[:1000].to_pylist(), []
        for marker in () if holes_elsewhere is None else self.usual_markers:
            if markers.means_hole_in_text(marker, levels, holes_elsewhere or ()):
                holes.append(marker)
            elif markers.may_mean_hole(marker):
                sentence = "Kept as a level, as it stands among words: {}. If it marks a hole, "
                self.notes.add(
                    sentence + "give it to --marker (markers=).", self.name, repr(marker)
                )
        holes_found = self._among(holes)
        self._note_markers(holes_found | self._own)
        labels = pc.if_else(self._blank | holes_found, None, self._words)
        if labels.equals(self._spellings):
            return pd.array(self._text, dtype="str")
        self._note_trimmed()
        return pd.array(labels.take(self._codes), dtype="str")

    def _booleans(self) -> Parsed | None:
        if not matches(self.words, "^(?i:true|false)$").all():
            return None
        return self._parsed(pa.array(matches(self.words, "^[tT]")))

    def _dates(self, kind: object, reading: Reading) -> Parsed | None:
        if not kind and matches(self.words[:25], dates.LOOKS_LIKE).mean() < 0.5:
            return None
        found = dates.parse(self.name, pd.Index(pd.array(self.words, dtype="str")), reading)
        fits = found[0].notna() if found else np.zeros(len(self.words), dtype=bool)
        if not self._accepts(fits, "date", kind) or not found:
            return None
        if "%y" in found[1]:
            self.notes.add("Two-digit years were read as 1969 to 2068 in {}.", self.name)
        return self._parsed(pa.array(found[0]), found[1])

    def _numbers(self, kind: object, reading: Reading, marks: Marks) -> Parsed | None:
        some = self.words[:: 1 + len(self.words) // 500]
        if not kind and not matches(some, "^[^a-zA-Z]*[0-9]").any():
            return None
        point = NumberStyle.with_affixes_of(self.words)
        comma = attrs.evolve(point, decimal=",")
        by_point = point.fits(self.words)
        if not kind and not by_point.any() and not matches(some, "[0-9],[0-9]").any():
            return None
        by_comma = comma.fits(self.words)
        if kind != "numeric" and self._padded():
            return None
        if not self._accepts(by_point | by_comma, "number", kind):
            return None
        style = comma if self._decimal(by_point, by_comma, reading, marks) == "," else point
        if not self._accepts(by_comma if style is comma else by_point, "number", kind):
            return None
        values = style.parse(self.words)
        if values is None and kind != "numeric":
            self.notes.add("Kept as text, so that every digit stays: {}.", self.name)
            return None
        return self._parsed(self.words.cast(pa.float64()) if values is None else values, style)

    def _padded(self) -> bool:
        """Whether these are codes, such as 007, that would lose their zeros as numbers."""
        padded = matches(self.words, "^0[0-9]+$")
        if not padded.any() or matches(self.words, "[.,][0-9]").any():
            return False
        sentence = "Kept as text, so that leading zeros stay: {}. For quantities, give "
        self.notes.add(sentence + "--kind COLUMN=numeric (kinds=).", self.name, self._first(padded))
        return True

    def _decimal(self, by_point: Bools, by_comma: Bools, reading: Reading, marks: Marks) -> str:
        """The mark that the column proves, else the one given, else the file's."""
        only_point, only_comma = (by_point & ~by_comma).sum(), (by_comma & ~by_point).sum()
        given, proven = reading.decimal_mark, marks.proven
        if only_point and only_point >= only_comma:
            return "."
        if only_comma and (given == "," or "." not in proven):
            if not (given or marks.semicolons):
                self.notes.add("Read with a decimal comma: {}.", self.name, self._first(~by_point))
            return ","
        if not only_comma and (given or len(proven) == 1):
            return given or next(iter(proven))
        if (with_comma := matches(self.words, ",")).any():
            answers = f"If the comma separates answers, give {kind_option(self.name, 'category')}."
            raise self._two_ways(with_comma, ",", answers if only_comma else "")
        with_point = matches(self.words, "[.]")
        # Whoever writes 1.500 for one and a half does not write 700 without decimals.
        uneven = not with_point.all() and matches(self.words, "[.].*0$").any()
        if with_point.any() and (marks.semicolons or uneven):
            raise self._two_ways(with_point, ".")
        return "."

    def _two_ways(self, chosen: Bools, mark: str, otherwise: str = "") -> DataError:
        otherwise = otherwise or f"If it separates thousands, give {option('thousands', mark)}."
        return DataError(
            f"Column {self.name!r} holds {self._first(chosen)}, which can be read in two ways. "
            f"If {mark!r} is the decimal mark, give {option('decimal', mark)}. {otherwise}"
        )

    def _accepts(self, fits: Bools, what: str, kind: object) -> bool:
        """Whether all words fit. A few strays are an error; many make the column text."""
        if fits.all():
            return True
        counts = self._counts[self._present]
        n_strays, stray_share = (~fits).sum(), counts[~fits].sum() / counts.sum()
        if kind not in ("numeric", "date"):
            if kind or (stray_share > 0.5 and fits.sum() <= n_strays):
                return False
            # Answers such as 0, 1, 2 and 3+ are a scale, not a slip.
            scale = fits.sum() <= SCALE_POINTS and counts[~fits].min() >= 5
            if scale or (n_strays > FEW_WORDS and stray_share > 0.05):
                sentence = (
                    f"Read as text, as {what}s are mixed with words: {{}}. If the words mark "
                )
                sentence += "holes, give them to --marker (markers=)."
                self.notes.add(sentence, self.name, self._first(~fits))
                return False
        word = self.words[int(fits.argmin())].as_py()
        title = " If that row is the header, give --skip-rows (skip_rows=)."
        others = f", nor are {counts[~fits].sum() - 1:,} more" if counts[~fits].sum() > 1 else ""
        formats = f" For another format, give {option('date_format', '%d.%m.%y')}."
        raise DataError(
            f"Column {self.name!r} holds {what}s, but {self._first(~fits)} is not one{others}. "
            f"Correct it, or give {marker_option(self.name, word[:60])} if it marks a hole, or "
            f"{kind_option(self.name, 'category')} if the column holds labels."
            + (formats if what == "date" else "")
            + (title if self._words[0].as_py() == word else "")
        )

    def _parsed(self, values: Any, style: Style = None) -> Parsed:
        """Spread one value a word over the rows."""
        self._note_markers(self._usual | self._own)
        positions = pa.array(np.cumsum(self._present) - 1, mask=~self._present)
        column = values.take(positions).take(self._codes)
        if isinstance(style, NumberStyle):
            return Parsed(numbers.to_pandas(column), style)
        flags_with_holes = column.type == pa.bool_() and column.null_count
        return Parsed(numbers.nullable(column) if flags_with_holes else column.to_pandas(), style)

    def _first(self, chosen: Bools) -> str:
        code = np.flatnonzero(self._present)[chosen.argmax()]
        row = (self._codes == code).argmax() + 1
        return f"{self._words[code].as_py()[:60]!r} in data row {row}"

    def _among(self, words: Any) -> Bools:
        words = pa.array(words, pa.large_string()) if isinstance(words, list) else words
        found: Bools = pc.is_in(self._words, words).to_numpy(zero_copy_only=False)
        return found

    def _note_markers(self, holes: Bools) -> None:
        found: Counter[str] = Counter()
        for code in np.flatnonzero(holes):
            found[self._words[code].as_py()] += int(self._counts[code])
        found.pop("", None)
        self.notes.add_markers(self.name, found)

    def _note_trimmed(self) -> None:
        if self._words.equals(self._spellings.fill_null("")):
            return
        counts = pc.value_counts(self.words)
        merged = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
        if len(merged):
            sentence = "Levels that differ only by spaces around them were read as one: {}."
            self.notes.add(sentence, self.name, repr(merged[0].as_py()))


def spell(values: pd.Series, style: Style, observed: list[str]) -> list[str]:
    """Values as text in a column's style, of which `observed` are examples."""
    if isinstance(style, str) and values.dtype.kind == "M":
        return dates.spell(values, style, max(observed, key=len, default=""))
    if values.dtype.kind in "iuf":
        style = style if isinstance(style, NumberStyle) else NumberStyle()
        return style.spell(values.tolist(), observed)
    return [str(value) for value in values]
