"""One column of a Stata, SPSS or SAS file, as it is stored."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from lacunar.arrays import Bools, Ints
from lacunar.errors import DataError
from lacunar.files import markers
from lacunar.files.cells import Style, spell
from lacunar.files.clocks import Clock, Package, Sort
from lacunar.files.declarations import LABELS, Declared
from lacunar.files.notes import Notes
from lacunar.files.options import kind_option
from lacunar.tables.conventions import is_wide
from lacunar.tables.pandas_versions import TEXT
from lacunar.tables.series import DAY, seconds_of, unit_of


@attrs.frozen(eq=False)
class Variable:
    name: str
    values: Any
    """Floats with NaN, or strings as objects, of which the empty one is a hole."""
    tags: Any = None
    """Where Stata or SAS has a lettered hole, its letter. Otherwise empty strings, or `None`."""
    missing: Sequence[dict[str, Any]] = ()
    """SPSS's codes for holes, as ranges from `lo` to `hi`."""
    labels: dict[Any, str] = attrs.field(factory=dict)
    whole: bool = False
    """Whether it is stored as integers."""
    title: str | None = None
    form: str | None = None
    clock: Clock | None = None
    measure: str | None = None
    width: int | None = None

    @classmethod
    def of_series(cls, name: str, series: pd.Series, package: Package) -> "Variable":
        """These formats have doubles and text. Categories become numbered codes with labels."""
        if isinstance(series.dtype, pd.CategoricalDtype):
            levels = series.dtype.categories
            measure = "ordinal" if series.dtype.ordered else "nominal"
            if package == "SAS" or levels.dtype.kind in "iuf":
                plain = cls.of_series(name, series.astype(object).infer_objects(), package)
                return attrs.evolve(plain, measure=measure)
            codes = np.where(series.isna(), np.nan, series.cat.codes + 1.0)
            labels = dict(enumerate(map(str, levels), start=1))
            return cls(name, codes, labels=labels, whole=True, measure=measure)
        unit, words = unit_of(series), pd.api.types.infer_dtype(series)
        if unit in ("date", "time", "duration") and words != "string":
            seconds = seconds_of(series)
            sort: Sort = "moment" if (seconds % DAY > 0).any() else "day"
            clock = Clock(package, sort if unit == "date" else "time" if unit == "time" else unit)
            return cls(name, clock.stored(seconds), form=clock.form, clock=clock)
        if (unit == "number" or words == "boolean") and not is_wide(series):
            values = series.astype("Float64").to_numpy(np.float64, na_value=np.nan)
            return cls(name, values, whole=words in ("integer", "boolean"))
        return cls(name, series.astype(object).astype(TEXT).fillna("").to_numpy(dtype=object))

    @property
    def is_text(self) -> bool:
        return bool(self.values.dtype == object)

    @property
    def coded(self) -> Bools:
        """The cells that hold one of SPSS's codes for a hole."""
        found = np.zeros(len(self.values), dtype=bool)
        for span in self.missing:
            if isinstance(span["lo"], str) == self.is_text:
                found |= (self.values >= span["lo"]) & (self.values <= span["hi"])
        return found

    def series(self, declared: Declared, notes: Notes) -> pd.Series:
        """Holes emptied, and labels in place of codes where every observed code has one."""
        coded = self.coded
        holes = [self.values[coded], *([] if self.tags is None else [self.tags[self.tags != ""]])]
        counts = Counter(itertools.chain.from_iterable(each.tolist() for each in holes))
        shown = {f"{_shown(c)} {self.labels.get(c, '')}".strip(): n for c, n in counts.items()}
        notes.add_markers(self.name, shown)
        if self.is_text:
            values = pd.Series(np.where(coded | (self.values == ""), None, self.values), dtype=TEXT)
        else:
            values = pd.Series(np.where(coded, np.nan, self.values))
            values = values.astype(np.int64) if self.whole and values.notna().all() else values
        as_codes = declared.kind == "numeric" or (declared.levels and declared.kind is None)
        if as_codes or not (self.clock or self.labels):
            return values
        values = markers.without_codes(self.name, values, declared.markers, notes)
        if self.clock:
            return self._with_clock(values.to_numpy(np.float64), self.clock, declared)
        return self._with_labels(values, declared.kind == LABELS, notes)

    def with_changes(self, rows: Ints, fills: pd.Series, twins: Ints, style: Style) -> "Variable":
        """With `fills` in these rows. One that has a twin among the rows is stored as that is."""
        values, present = self.values.copy(), fills.notna().to_numpy()
        values[rows] = "" if self.is_text else np.nan
        values[rows[twins >= 0]] = self.values[twins[twins >= 0]]
        labels = dict(self.labels)
        if (new := present & (twins < 0)).any():
            values[rows[new]] = self._stored(fills[new], style, labels)
        tags = self.tags
        if tags is not None:
            tags = tags.copy()
            tags[rows] = ""
        return attrs.evolve(self, values=values, tags=tags, labels=labels)

    def take(self, rows: slice) -> "Variable":
        tags = None if self.tags is None else self.tags[rows]
        return attrs.evolve(self, values=self.values[rows], tags=tags)

    def _stored(self, fills: pd.Series, style: Style, labels: dict[Any, str]) -> Any:
        fills = fills.astype(object).infer_objects()
        if self.clock and unit_of(fills) not in ("number", None):
            return self.clock.fills(fills)
        if fills.dtype.kind in "iufb" and not self.is_text:
            return fills.to_numpy(np.float64)
        examples = [cell for cell in self.values[:1000].tolist() if isinstance(cell, str) and cell]
        words = spell(fills, style, examples)
        codes = {label: code for code, label in self._distinct_labels().items()}
        for word in dict.fromkeys(words):
            if word not in codes:
                codes[word] = word if self.is_text else self._code_for(word, labels)
        return [codes[word] for word in words]

    def _code_for(self, word: str, labels: dict[Any, str]) -> float:
        """A label that the file lacks gets the first free code."""
        with contextlib.suppress(ValueError):
            return float(word)
        taken = {*labels, *np.unique(self.values).tolist()}
        free = (code for code in itertools.count() if code not in taken)
        code = next(c for c in free if not attrs.evolve(self, values=np.array([c])).coded.any())
        labels[code] = word
        return code

    def _distinct_labels(self) -> dict[Any, str]:
        uses = Counter(self.labels.values())
        return {
            code: label if uses[label] == 1 and label else f"{label} ({_shown(code)})"
            for code, label in self.labels.items()
        }

    def _with_clock(self, stored: Any, clock: Clock, declared: Declared) -> pd.Series:
        if len(impossible := clock.impossible(stored)):
            raise DataError(
                f"Column {self.name!r} has the format {self.form}, but {impossible[0]:.15g} is no "
                f"possible date. For its stored numbers, give {kind_option(self.name, 'numeric')}."
            )
        if clock.sort == "time" and declared.kind == "duration":
            return pd.Series(Clock("SPSS", "duration").values(clock.seconds(stored)))
        return pd.Series(clock.values(stored))

    def _with_labels(self, values: pd.Series, always: bool, notes: Notes) -> pd.Series:
        labels, seen = self._distinct_labels(), sorted(values.dropna().unique())
        labelled = [code for code in seen if code in labels]
        if len(labelled) < len(seen) and not always:
            if labelled:
                sentence = "Kept as codes, as only some have labels: {}. If one marks a hole, give "
                shown = ", ".join(f"{_shown(code)} is {labels[code]!r}" for code in labelled[-4:])
                notes.add(sentence + "it to --marker (markers=).", self.name, shown)
            return values
        levels = values.astype(pd.CategoricalDtype(seen, self.measure == "ordinal"))
        return levels.cat.rename_categories([labels.get(code, _shown(code)) for code in seen])


def _shown(code: Any) -> str:
    return code if isinstance(code, str) else f"{code:.15g}"
