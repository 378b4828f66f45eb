"""Stata, SPSS and SAS files, with their value labels and their own codes for holes."""

import functools
from collections import Counter
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from lacunar.errors import DataError
from lacunar.tables.files import markers
from lacunar.tables.files.columns import Declarations
from lacunar.tables.files.grid import check_width
from lacunar.tables.files.notes import Notes
from lacunar.tables.files.options import Reading

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
WRITABLE = (".dta", ".sav", ".zsav", ".xpt")
_SPSS = (".sav", ".zsav")
Labels = dict[Any, str]


def library() -> Any:
    try:
        import pyreadstat
    except ImportError as error:
        raise DataError(
            "Stata, SPSS and SAS files need an extra: pip install 'lacunar[stats-files]'"
        ) from error
    return pyreadstat


@attrs.frozen(eq=False)
class Labelled:
    codes: pd.DataFrame
    """As stored, the codes for holes included."""
    meta: Any
    suffix: str

    @classmethod
    def of(cls, path: Path, reading: Reading) -> "Labelled":
        suffix = path.suffix.lower()
        options: dict[str, Any] = {} if suffix == ".por" else {"encoding": reading.encoding}
        read = functools.partial(getattr(library(), READERS[suffix]), str(path), **options)
        options = {} if suffix in (".por", ".xpt") else {"user_missing": True}
        codes, meta = read(dates_as_pandas_datetime=True, **options)
        check_width(codes.shape[1])
        if suffix == ".sas7bdat" and (catalog := path.with_suffix(".sas7bcat")).is_file():
            formats = library().read_sas7bcat(str(catalog))[1].value_labels
            used = meta.variable_to_label.items()
            meta.variable_value_labels = {name: formats[f] for name, f in used if f in formats}
        return cls(codes, meta, suffix)

    def frame(self, reading: Reading, notes: Notes) -> pd.DataFrame:
        """Holes emptied, and labels in place of codes where every observed code has one."""
        declared = Declarations(list(self.codes.columns), reading)
        columns = {}
        for name in self.codes.columns:
            values = self._without_holes(name, notes)
            if (labels := self._labels(name)) and declared.kinds.get(name) != "numeric":
                values = markers.without_codes(name, values, declared.markers(name), notes)
                values = self._with_labels(name, values, labels, notes)
            columns[name] = values
        return pd.DataFrame(columns, copy=False)

    def coded(self, frame: pd.DataFrame, changed: Any) -> pd.DataFrame:
        """The stored codes, with the changed cells and any further columns from a frame."""
        result = frame.copy(deep=False)
        for j, name in enumerate(self.codes.columns):
            stored, new = self.codes[name], frame.iloc[:, j]
            if changed[:, j].any():
                by_label = {label: code for code, label in self._labels(name).items()}
                if isinstance(new.dtype, pd.CategoricalDtype):
                    new = new.cat.rename_categories(by_label)
                stored = stored.astype(object).mask(changed[:, j], new.astype(object))
            result[name] = stored.infer_objects()
        return result

    def options(self, suffix: str) -> dict[str, Any]:
        """What a new file keeps of this one's description."""
        meta = self.meta
        kept = {"file_label": meta.file_label or "", "column_labels": meta.column_names_to_labels}
        formats = {name: form for name, form in meta.original_variable_types.items() if form}
        if suffix != ".xpt":
            kept["variable_value_labels"] = meta.variable_value_labels
        if suffix == ".dta":
            kept["missing_user_values"] = meta.missing_user_values
        if suffix in _SPSS:
            kept["variable_measure"] = meta.variable_measure
            kept["missing_ranges"] = {
                name: [each["lo"] if each["lo"] == each["hi"] else each for each in ranges]
                for name, ranges in meta.missing_ranges.items()
            }
        return kept | {"variable_format": formats}

    def writes_as(self, suffix: str) -> bool:
        return suffix == self.suffix or (suffix in _SPSS and self.suffix in _SPSS)

    def _without_holes(self, name: str, notes: Notes) -> pd.Series:
        stored = self.codes[name]
        coded = stored.isin(self.meta.missing_user_values.get(name, ()))
        for span in self.meta.missing_ranges.get(name, ()):
            comparable = stored.dtype.kind in "iuf" or isinstance(span["lo"], str)
            coded |= comparable and stored.between(span["lo"], span["hi"])
        found = stored[coded].value_counts().items()
        labels = self.meta.variable_value_labels.get(name, {})
        shown = {f"{_shown(code)} {labels.get(code, '')}".strip(): count for code, count in found}
        notes.add_markers(name, shown)
        values = stored.mask(coded | stored.isin([""]))
        if self.meta.readstat_variable_types[name] != "string" and values.dtype.kind == "O":
            values = values.astype(object).infer_objects()
        return values

    def _labels(self, name: str) -> Labels:
        """One distinct label for each labelled code."""
        labels: Labels = self.meta.variable_value_labels.get(name, {})
        uses = Counter(labels.values())
        return {
            code: label if uses[label] == 1 and label else f"{label} ({_shown(code)})"
            for code, label in labels.items()
        }

    def _with_labels(self, name: str, values: pd.Series, labels: Labels, notes: Notes) -> pd.Series:
        seen = sorted(values.dropna().unique())
        labelled = [code for code in seen if code in labels]
        if len(labelled) < len(seen):
            if labelled:
                sentence = "Kept as codes, as only some have labels: {}. If one marks a hole, give "
                shown = ", ".join(f"{_shown(code)} is {labels[code]!r}" for code in labelled[-4:])
                notes.add(sentence + "it to --marker (markers=).", name, shown)
            return values
        ordered = self.meta.variable_measure.get(name) == "ordinal"
        levels = values.astype(pd.CategoricalDtype(seen, ordered))
        return levels.cat.rename_categories([labels[code] for code in seen])


def write_labelled(frame: pd.DataFrame, path: Path, suffix: str, **options: Any) -> None:
    """Write a frame. Categories become numbered codes with labels, where the format has those."""
    stored, labels, measures = {}, {}, {}
    for label, series in frame.items():
        name = str(label)
        if isinstance(series.dtype, pd.CategoricalDtype):
            levels = series.dtype.categories
            measures[name] = "ordinal" if series.dtype.ordered else "nominal"
            if suffix == ".xpt" or levels.dtype.kind in "iuf":
                series = series.astype(object).infer_objects()
            else:
                labels[name] = dict(enumerate(map(str, levels), start=1))
                series = (series.cat.codes.astype(np.int64) + 1).where(series.notna())
        stored[name] = _storable(series)
    if suffix != ".xpt":
        options["variable_value_labels"] = options.get("variable_value_labels", {}) | labels
    if suffix in _SPSS:
        options["variable_measure"] = options.get("variable_measure", {}) | measures
        options["compress"] = suffix == ".zsav"
    writer = {".dta": "write_dta", ".xpt": "write_xport"}.get(suffix, "write_sav")
    module = library()
    try:
        getattr(module, writer)(pd.DataFrame(stored), str(path), **options)
    except (module.ReadstatError, module.PyreadstatError) as error:
        raise DataError(
            f"A {suffix} file cannot hold this table: {error}. Rename or convert that column, or "
            "write a .csv or .parquet file."
        ) from error


def _storable(series: pd.Series) -> pd.Series:
    """These formats have doubles, text and dates without a time zone."""
    kind = series.dtype.kind
    if kind in "iu" and (series.abs() > 2**53).any():
        return series.astype("str")
    if kind in "iubf":
        plain = series.dtype == np.int64
        return series if plain else series.astype("Float64").astype(np.float64)
    if kind == "M" and series.dt.tz:
        return pd.Series(pd.DatetimeIndex(series).tz_convert(None), series.index)
    return series.dt.total_seconds() if kind == "m" else series


def _shown(code: Any) -> str:
    return code if isinstance(code, str) else f"{code:.15g}"
