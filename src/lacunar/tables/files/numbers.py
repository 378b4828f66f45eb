"""Numbers as people write them: decimal commas, thousands separators, currency and per cent."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lacunar.arrays import Bools

_SPACERS = " \u00a0\u202f\u2009'\u2019"
_AFFIXES = re.compile(r"-?([$€£¥₹] ?)?.*?(\s?[%€])?", re.DOTALL)
_OTHER = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    point, group = f"[{decimal}]", f"[{_OTHER[decimal]}{_SPACERS}]"
    lakhs = "(?:,[0-9]{2})*" if decimal == "." else ""
    plain = f"(?:[0-9]+(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    grouped = f"[1-9][0-9]{{0,2}}{lakhs}(?:{group}[0-9]{{3}})+(?:{point}[0-9]*)?"
    return f"[+\u2212-]?(?:{plain}|{grouped}|(?i:inf|infinity))"


PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
_COMPILED = {decimal: re.compile(pattern) for decimal, pattern in PATTERNS.items()}


def matches(words: Any, pattern: str) -> Bools:
    found: Bools = pc.match_substring_regex(words, pattern).to_numpy(zero_copy_only=False)
    return found


def decimal_marks(columns: Iterable[Sequence[str]]) -> set[str]:
    """The decimal marks that some column of numbers proves: `1,5` proves one, `1,500` does not."""
    proven: set[str] = set()
    for cells in columns:
        if "." in proven and "," not in "".join(cells):
            continue
        marked = [cell for cell in cells if "." in cell or "," in cell]
        marked = [cell.strip() for cell in marked if len(cell) > 2]
        for mark in {".", ","} - proven:
            fits, fits_other = _COMPILED[mark].fullmatch, _COMPILED[_OTHER[mark]].fullmatch
            if all(map(fits, marked)) and not all(map(fits_other, marked)):
                proven.add(mark)
    return proven


@attrs.frozen
class Marks:
    """What a file shows of its decimal mark."""

    proven: set[str] = attrs.field(factory=set)
    semicolons: bool = False
    """Whether they separate its cells, as they do where the comma is the decimal mark."""


@attrs.frozen
class NumberStyle:
    decimal: str = "."
    prefix: str = ""
    suffix: str = ""

    @classmethod
    def with_affixes_of(cls, words: Any) -> "NumberStyle":
        seen = (_AFFIXES.fullmatch(word[:50]) for word in words[:25].to_pylist())
        affixes = Counter(match.groups("") for match in seen if match)
        return cls(".", *affixes.most_common(1)[0][0]) if affixes else cls()

    def fits(self, words: Any) -> Bools:
        return matches(words, f"^{self._around(PATTERNS[self.decimal])}$")

    def parse(self, words: Any) -> Any:
        """Words that all fit, as int64 if written whole, else as float64.

        `None` means whole numbers too long for int64, which no number type holds exactly.
        """
        if matches(words, "[^0-9.-]").any() or self.decimal == ",":
            extras = f"^\\+|[{_OTHER[self.decimal]}{_SPACERS}$€£¥₹%]"
            words = pc.replace_substring_regex(words, extras, "")
            words = pc.replace_substring(pc.replace_substring(words, ",", "."), "\u2212", "-")
        if matches(words, "[^0-9-]").any():
            return words.cast(pa.float64())
        try:
            return words.cast(pa.int64())
        except pa.ArrowInvalid:
            return None

    def spell(self, numbers: Iterable[float], observed: Sequence[str]) -> list[str]:
        """Numbers in full, padded and grouped as the observed cells are."""
        decimals = min((len(self._fraction(cell)) for cell in observed), default=0)
        groups = re.search(f"[0-9]([{_OTHER[self.decimal]}{_SPACERS}])[0-9]", "\n".join(observed))
        marks = str.maketrans({".": self.decimal, ",": groups[1] if groups else ""})
        digits = [_digits("," if groups else "", decimals, number) for number in numbers]
        if self == NumberStyle() and not groups:
            return digits
        return [f"{self.prefix}{each.translate(marks)}{self.suffix}" for each in digits]

    def _fraction(self, cell: str) -> str:
        fraction = cell.removesuffix(self.suffix).partition(self.decimal)[2]
        return fraction if fraction.isdigit() else ""

    def _around(self, pattern: str) -> str:
        prefix, suffix = ("".join(f"[{c}]" for c in each) for each in (self.prefix, self.suffix))
        return f"{prefix and '-?'}{prefix}{pattern}{suffix}"


def _digits(grouping: str, decimals: int, number: float) -> str:
    text = format(number, grouping)
    places = len(text) - text.rfind(".") - 1 if "." in text else 0
    if (places > 1 and places >= decimals) or "e" in text or "n" in text:
        return text
    whole, _, fraction = text.partition(".")
    fraction = fraction.rstrip("0").ljust(decimals, "0")
    return f"{whole}.{fraction}" if fraction else whole


def to_pandas(numbers: Any) -> Any:
    """Arrow numbers as NumPy's, but as Int64 where a float would lose digits."""
    if numbers.null_count and pa.types.is_integer(numbers.type):
        low, high = (each.as_py() or 0 for each in pc.min_max(numbers).values())
        if max(-low, high) > 2**53:
            return nullable(numbers)
    return np.require(numbers.to_numpy(zero_copy_only=False), requirements="W")


def nullable(column: Any) -> Any:
    """Arrow integers or booleans in the like type of pandas that can hold holes."""
    dtype: Any = pd.array(np.empty(0, column.type.to_pandas_dtype())).dtype
    return dtype.__from_arrow__(column)
