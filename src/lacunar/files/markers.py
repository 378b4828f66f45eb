"""The ways in which people write a hole."""

import itertools
from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lacunar.files.notes import Notes
from lacunar.tables.conventions import holds, with_holes
from lacunar.tables.series import CERTAIN_MARKERS, LIKELY_MARKERS, USUAL_MARKERS

_REGIONS = "^(EU|EMEA|APAC|LATAM)$"


def _in_any_case(word: str) -> set[str]:
    if word.startswith("#"):  # A spreadsheet writes its errors in capitals.
        return {word, word.upper()}
    return set(map("".join, itertools.product(*zip(word, word.upper(), strict=True))))


SPELLINGS = pa.array(
    [each for word in USUAL_MARKERS for each in _in_any_case(word)], pa.large_string()
)


def means_hole_in_text(marker: str, levels: Any, in_numbers: Collection[str]) -> bool:
    """Whether a usual marker is a hole among these levels.

    It is if the file writes holes that way among its numbers, unless it fits in with the levels:
    `NA` among `DE` and `FR`, or `-` beside `+`.
    """
    if marker.lower() in CERTAIN_MARKERS:
        return True
    if not (may_mean_hole(marker) and marker in in_numbers):
        return False
    if marker == "NA":
        countries = pc.all(pc.match_substring_regex(levels, "^[A-Z]{2}$")).as_py()
        return not (countries or pc.any(pc.match_substring_regex(levels, _REGIONS)).as_py())
    return not (marker in ("-", "--") and pc.any(pc.equal(levels, "+")).as_py())


def may_mean_hole(marker: str) -> bool:
    return marker.lower() in LIKELY_MARKERS


def without_codes(name: str, series: pd.Series, markers: Iterable[str], notes: Notes) -> pd.Series:
    """Empty the cells of a typed column that equal a user's markers."""
    for marker in markers:
        if count := int((marked := holds(series, marker)).sum()):
            notes.add_markers(name, {marker: count})
            series = with_holes(series, marked)
    return series
