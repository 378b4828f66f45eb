"""The ways in which people write a hole."""

import contextlib
import itertools
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from lacunar.tables.files.notes import Notes

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
# Never a category's name.
_CERTAIN = frozenset({"?", "<na>", "0000-00-00", "\\n", *_SPREADSHEET_ERRORS})
# Holes among numbers and dates, but among words they may be answers.
_LIKELY = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "null", ".", "..", "-", "--", "\u2013", "\u2014"}
)
_REGIONS = frozenset({"EU", "EMEA", "APAC", "LATAM"})
USUAL = _CERTAIN | _LIKELY | {"none", "missing"}


def _in_any_case(word: str) -> set[str]:
    return set(map("".join, itertools.product(*zip(word, word.upper(), strict=True))))


SPELLINGS = pa.array([each for word in USUAL for each in _in_any_case(word)], pa.large_string())


def means_hole_in_text(marker: str, levels: Collection[str], in_numbers: Collection[str]) -> bool:
    """Whether a usual marker is a hole among these levels.

    It is if the file writes holes that way among its numbers, unless it fits in with the levels:
    `NA` among `DE` and `FR`, or `-` beside `+`.
    """
    if marker.lower() in _CERTAIN:
        return True
    countries = all(len(level) == 2 and level.isupper() for level in levels)
    fits_in = marker == "NA" and (countries or not _REGIONS.isdisjoint(levels))
    fits_in |= marker in ("-", "--") and "+" in levels
    return may_mean_hole(marker) and marker in in_numbers and not fits_in


def may_mean_hole(marker: str) -> bool:
    return marker.lower() in _LIKELY


def without_codes(name: str, series: pd.Series, markers: Iterable[str], notes: Notes) -> pd.Series:
    """Empty the cells of a typed column that equal a user's markers: -99 also finds -99.0."""
    found = {}
    for marker in markers:
        code: object = marker
        if series.dtype.kind in "iufM":
            with contextlib.suppress(ValueError):
                date = series.dtype.kind == "M"
                code = pd.Timestamp(marker) if date else pd.to_numeric(marker.replace(",", "."))
        matches = series.isin([code])
        if count := int(matches.sum()):
            found[marker] = count
            if series.dtype == np.int64 and series.abs().max() > 2**53:
                series = series.astype("Int64")
            series = series.mask(matches)
            if isinstance(series.dtype, pd.CategoricalDtype):
                series = series.cat.remove_unused_categories()
    notes.add_markers(name, found)
    return series
