"""One column of text cells, and the kind of column that they spell.

Every rule looks at the whole column and at no other, so the order of the rows changes nothing.
"""

import functools
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lacunar.arrays import Bools, Ints
from lacunar.errors import DataError
from lacunar.files import dates, markers, numbers
from lacunar.files.declarations import LABELS, Declared
from lacunar.files.notes import Notes
from lacunar.files.numbers import NumberStyle, matches
from lacunar.files.options import kind_option, marker_option, option
from lacunar.tables.arrow import nullable
from lacunar.tables.pandas_versions import TEXT
from lacunar.tables.series import FEW_WORDS, SCALE_POINTS

Style = NumberStyle | str | None
"""How a column's numbers were written, or the format of its dates or times."""
RowAdvice = Callable[[Ints], str]
"""Advice on leaving out some rows, which are counted among the data from 0."""

_MEASURED = "^([^a-zA-Z]*[0-9]|[A-Za-z]{3,9} [0-9]{1,2},? [0-9])"
_BOOLEAN = "^(?i:true|false)$"


@attrs.frozen(eq=False)
class Question:
    """What to ask about a column's decimal mark, if the rest of the file gives cause."""

    error: Callable[[], DataError]
    rival: str
    """Ask if another column proves this mark."""
    needs_point: bool = False
    """Ask unless another column proves a decimal point."""


@attrs.frozen(eq=False)
class Parsed:
    values: Any
    style: Style = None
    learned: dict[str, Any] = attrs.field(factory=dict)
    """What the cells showed of the fields of `Declared`."""
    proven: str = ""
    """The decimal mark, if the cells allow no other."""
    question: Question | None = None


class Cells:
    """Each distinct spelling is judged once, however many cells hold it."""

    def __init__(
        self,
        name: str,
        text: Any,
        declared: Declared,
        notes: Notes,
        advice: RowAdvice = lambda rows: "",
    ) -> None:
        self.name, self.declared, self._notes, self._advice = name, declared, notes, advice
        self._text, self._spellings = text, pc.unique(text)
        self._words = pc.utf8_trim_whitespace(self._spellings).fill_null("")
        self._own = self._among([marker.strip() for marker in declared.markers])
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

    def measured(self, semicolons: bool = False) -> Parsed | None:
        """The column as numbers, dates, times or booleans, or `None` if it holds labels."""
        kind = self.declared.kind
        if kind in ("text", "identifier", LABELS) or isinstance(kind, tuple):
            return None
        if not len(self.words):
            answers = "none" in map(str.lower, self.usual_markers) and kind != "numeric"
            return None if answers else self._parsed(pa.array([], pa.float64()))
        if kind == "date":
            return self._dates()
        if kind == "numeric":
            return self._numbers(semicolons)
        if kind == "duration":
            return self._times()
        if not (matches(self.words[:1], _MEASURED).any() or matches(self.words, _MEASURED).any()):
            return self._booleans() if kind in (None, "ignore") else None
        if kind in (None, "ignore") and self._mostly(f"{dates.LIKE_A_DATE}|{dates.LIKE_A_TIME}"):
            return self._times() if self._mostly(dates.LIKE_A_TIME) else self._dates()
        return self._numbers(semicolons)

    def labels(self, holes_elsewhere: Collection[str]) -> Parsed:
        """The column as text, given the markers that the file has among its numbers."""
        holes = []
        for marker in () if self.declared.verbatim else self.usual_markers:
            if marker in self.declared.levels:
                continue
            if markers.means_hole_in_text(marker, self.words, holes_elsewhere):
                holes.append(marker)
            elif markers.may_mean_hole(marker):
                sentence = "Kept as a level, as it stands among words: {}. If it marks a hole, "
                self._note(sentence + "give it to --marker (markers=).", repr(marker))
        holes_found = self._among(holes)
        self._note_markers(holes_found | self._own)
        labels = pc.if_else(self._blank | holes_found, None, self._words)
        learned = {"markers": (*self.declared.markers, *holes)} if holes else {}
        if labels.equals(self._spellings):
            return Parsed(pd.array(self._text, dtype=TEXT), None, learned)
        self._note_trimmed()
        return Parsed(pd.array(labels.take(self._codes), dtype=TEXT), None, learned)

    def _mostly(self, pattern: str) -> bool:
        """Whether half the distinct words, or half the cells, match."""
        found = matches(self.words, pattern)
        if found.mean() >= 0.5 or not found.any():
            return bool(found.any())
        return bool(np.average(found, weights=self._counts[self._present]) >= 0.5)

    def _booleans(self) -> Parsed | None:
        if not (matches(self.words[:1], _BOOLEAN).all() and matches(self.words, _BOOLEAN).all()):
            return None
        return self._parsed(pa.array(matches(self.words, "^[tT]")))

    def _dates(self) -> Parsed | None:
        try:
            found = dates.parse_dates(self.name, self.words, self.declared)
        except DataError:
            if self.declared.kind == "ignore":
                return None
            raise
        if not found and not self.declared.kind:
            sentence = "Kept as text, since no known format of dates fits: {}. If they are dates, "
            self._note(sentence + "give --date-format (date_format=).", repr(self.words[0].as_py()))
            return None
        fits = found.fits if found else np.zeros(len(self.words), dtype=bool)
        if not self._accepts(fits, "date") or not found:
            return None
        if found.short_years:
            self._note("Two-digit years were read as 1969 to 2068 in {}.")
        learned = {} if found.day_first is None else {"day_first": found.day_first}
        return self._parsed(found.values, found.form, learned=learned)

    def _times(self) -> Parsed | None:
        if not (found := dates.parse_times(self.words, self.declared.kind == "duration")):
            self._note("Kept as text, since these are no times of day and lack seconds: {}.")
        elif self._accepts(found.fits, "time"):
            return self._parsed(found.values, found.form)
        return None

    def _numbers(self, semicolons: bool) -> Parsed | None:
        kind, given = self.declared.kind, self.declared.decimal
        point = NumberStyle.with_affixes_of(self.words)
        comma = attrs.evolve(point, decimal=",")
        by_point, by_comma = point.fits(self.words), comma.fits(self.words)
        if kind != "numeric" and (not (by_point | by_comma).any() or self._padded()):
            return None
        if not self._accepts(by_point | by_comma, "number"):
            return None
        only_point, only_comma = (by_point & ~by_comma).sum(), (by_comma & ~by_point).sum()
        proven = "," if only_comma > only_point else "." if only_point else ""
        if proven == "," and kind != "numeric" and (given == "." or kind in ("category", "ignore")):
            if not kind:
                sentence = "Read as text, since the decimal mark is a point: {}."
                self._note(sentence, self._first(~by_point))
            return None  # Such as 1,4 for two answers.
        style, fits = (comma, by_comma) if (proven or given) == "," else (point, by_point)
        if not self._accepts(fits, "number"):
            return None
        question = None if given else self._question(proven, style, ~by_point, semicolons)
        values = style.parse(self.words)
        if kind in ("category", "ignore") and not self._same_as_numbers(values, question):
            return None
        if values is None and kind != "numeric":
            self._note("Kept as text, so that every digit stays: {}.")
            return None
        if proven == "," and not (given or semicolons):
            self._note("Read with a decimal comma: {}.", self._first(~by_point))
        values = self.words.cast(pa.float64()) if values is None else values
        learned = {"decimal": style.decimal} if proven or question else {}
        return self._parsed(values, style, learned=learned, proven=proven, question=question)

    def _same_as_numbers(self, values: Any, question: Question | None) -> bool:
        """Whether labels can be numbers with no guess, and without 250.1 and 250.10 merging."""
        if values is None or (question and question.needs_point):
            return False
        as_labels = pc.replace_substring_regex(self.words, "[.]0+$", "")
        distinct = len(pc.unique(values)) == len(pc.unique(as_labels))
        return distinct or self.declared.kind == "ignore"

    def _padded(self) -> bool:
        """Whether these are codes, such as 007 or 008.45, that would lose zeros as numbers."""
        padded = matches(self.words, "^0[0-9]+([.,][0-9]+)?$")
        if padded.any() and not self.declared.kind:
            sentence = "Kept as text, so that leading zeros stay: {}. For quantities, give "
            self._note(sentence + "--kind COLUMN=numeric (kinds=).", self._first(padded))
        return bool(padded.any())

    def _question(
        self, proven: str, style: NumberStyle, not_by_point: Bools, semicolons: bool
    ) -> Question | None:
        """A column that proves no mark is read with a decimal point, or not at all."""
        if proven == ",":
            answers = f"If the comma separates answers, give {kind_option(self.name, 'category')}."
            return Question(lambda: self._two_ways(not_by_point, ",", answers), rival=".")
        if proven or style.prefix.strip() in ("$", "£", "¥", "₹"):
            return None
        if (with_comma := matches(self.words, ",")).any():
            return Question(lambda: self._two_ways(with_comma, ","), ",", needs_point=True)
        if not (with_point := matches(self.words, "[.]")).any():
            return None
        # Whoever writes 1.500 for one and a half does not write 700 without decimals.
        uneven = not with_point.all() and matches(self.words, "[.].*0$").any()
        return Question(lambda: self._two_ways(with_point, "."), ",", bool(semicolons or uneven))

    def _two_ways(self, chosen: Bools, mark: str, otherwise: str = "") -> DataError:
        otherwise = otherwise or f"If it separates thousands, give {option('thousands', mark)}."
        return DataError(
            f"Column {self.name!r} holds {self._first(chosen)}, which can be read in two ways. "
            f"If {mark!r} is the decimal mark, give {option('decimal', mark)}. {otherwise}"
        )

    def _accepts(self, fits: Bools, what: str) -> bool:
        """Whether all words fit. A few strays are an error; many make the column text."""
        if fits.all():
            return True
        counts, kind = self._counts[self._present], self.declared.kind
        n_strays, stray_share = (~fits).sum(), counts[~fits].sum() / counts.sum()
        if kind not in ("numeric", "date"):
            if kind or (stray_share >= 0.5 and fits.sum() <= n_strays and what == "number"):
                return False
            # Answers such as 0, 1, 2 and 3+ are a scale, not a slip.
            scale = fits.sum() <= SCALE_POINTS and counts[~fits].min() >= 5
            if scale or (n_strays > FEW_WORDS and stray_share > 0.05):
                sentence = f"Read as text, as {what}s are mixed with words: {{}}. If the words "
                self._note(
                    sentence + "mark holes, give them to --marker (markers=).", self._first(~fits)
                )
                return False
        word = self.words[int(fits.argmin())].as_py()
        others = f", nor are {counts[~fits].sum() - 1:,} more" if counts[~fits].sum() > 1 else ""
        formats = " For another format, give --date-format (date_format=)." * (what == "date")
        rows = np.flatnonzero(np.isin(self._codes, np.flatnonzero(self._present)[~fits]))
        raise DataError(
            f"Column {self.name!r} holds {what}s, but {self._first(~fits)} is not one{others}."
            f"{self._advice(rows)} Correct it, or give {marker_option(self.name, word)} if it "
            f"marks a hole, or {kind_option(self.name, 'category')} if the column holds labels."
            + formats
        )

    def _parsed(self, values: Any, style: Style = None, **found: Any) -> Parsed:
        """Spread one value a word over the rows."""
        self._note_markers(self._usual | self._own)
        positions = pa.array(np.cumsum(self._present) - 1, mask=~self._present)
        column = values.take(positions).take(self._codes)
        if isinstance(style, NumberStyle):
            return Parsed(numbers.to_pandas(column), style, **found)
        flags_with_holes = column.type == pa.bool_() and column.null_count
        return Parsed(nullable(column) if flags_with_holes else column.to_pandas(), style, **found)

    def _first(self, chosen: Bools) -> str:
        code = np.flatnonzero(self._present)[chosen.argmax()]
        row = (self._codes == code).argmax() + 1
        return f"{self._words[code].as_py()[:60]!r} in data row {row}"

    def _among(self, words: Any) -> Bools:
        words = pa.array(words, pa.large_string()) if isinstance(words, list) else words
        found: Bools = pc.is_in(self._words, words).to_numpy(zero_copy_only=False)
        return found

    def _note(self, sentence: str, detail: str = "") -> None:
        self._notes.add(sentence, self.name, detail)

    def _note_markers(self, holes: Bools) -> None:
        found: Counter[str] = Counter()
        for code in np.flatnonzero(holes):
            if word := self._words[code].as_py():
                found[word] += int(self._counts[code])
        self._notes.add_markers(self.name, found)

    def _note_trimmed(self) -> None:
        if self._words.equals(self._spellings.fill_null("")):
            return
        counts = pc.value_counts(self.words)
        merged = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
        if len(merged):
            sentence = "Levels that differ only by spaces around them were read as one: {}."
            self._note(sentence, repr(merged[0].as_py()))


def spell(values: pd.Series, style: Style, observed: list[str]) -> list[str]:
    """Values as text in a column's style, of which `observed` are examples."""
    if isinstance(style, str) and len(values) and not isinstance(values.iloc[0], str):
        return dates.spell(values, style, max(observed, key=len, default=""))
    if values.dtype.kind in "iuf":
        style = style if isinstance(style, NumberStyle) else NumberStyle()
        return style.spell(values.tolist(), observed)
    return [str(value) for value in values]
