"""Numbers as people write them: decimal commas, thousands separators, currency and per cent."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lacunar.arrays import Bools
from lacunar.tables.arrow import nullable

_SPACERS = " \u00a0\u202f\u2009'\u2019"
_SIGNS = "$€£¥₹%"
_PREFIX, _SUFFIX = "^[-(]?(?P<sign>(?:[$€£¥₹] ?)?)", "(?P<sign>(?:[ \u00a0\u202f]?[%€])?)[)]?$"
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


def proves(mark: str, word: str) -> bool:
    """Whether a word is a number with this decimal mark only: `1,5` is, and `1,500` is not."""
    return bool(_COMPILED[mark].fullmatch(word) and not _COMPILED[_OTHER[mark]].fullmatch(word))


@attrs.frozen
class NumberStyle:
    decimal: str = "."
    prefix: str = ""
    suffix: str = ""

    @classmethod
    def with_affixes_of(cls, words: Any) -> "NumberStyle":
        """With the currency or per cent sign that most words have."""
        if not matches(words, f"[{_SIGNS}]").any():
            return cls()
        return cls(".", _commonest(words, _PREFIX), _commonest(words, _SUFFIX))

    def fits(self, words: Any) -> Bools:
        prefix, suffix = ("".join(f"[{c}]" for c in each) for each in (self.prefix, self.suffix))
        number = f"{prefix}{PATTERNS[self.decimal]}{suffix}"
        # Accountants put a negative amount in brackets.
        return matches(words, f"^(?:-?{number}|[(]{number}[)])$" if prefix else f"^{number}$")

    def parse(self, words: Any) -> Any:
        """Words that all fit, as int64 if written whole, else as float64.

        `None` means whole numbers too long for int64, which no number type holds exactly.
        """
        if matches(words, f"[^0-9{self.decimal}-]").any():
            extras = f"^\\+|[{_OTHER[self.decimal]}{_SPACERS}{_SIGNS})]"
            words = pc.replace_substring_regex(words, extras, "")
            words = pc.replace_substring_regex(words, "[\u2212(]", "-")
        words = pc.replace_substring(words, ",", ".") if self.decimal == "," else words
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
        if not any(self.decimal in cell for cell in observed):  # Then 2.125 must prove its mark.
            digits = [
                each + "0" if each[-4:-3] == "." and "e" not in each else each for each in digits
            ]
        if self == NumberStyle() and not groups:
            return digits
        return [f"{self.prefix}{each.translate(marks)}{self.suffix}" for each in digits]

    def _fraction(self, cell: str) -> str:
        fraction = cell.removesuffix(")").removesuffix(self.suffix).partition(self.decimal)[2]
        return fraction if fraction.isdigit() else ""


def _commonest(words: Any, pattern: str) -> str:
    counts = pc.value_counts(pc.extract_regex(words, pattern).field("sign")).to_pylist()
    return str(max((each["counts"], each["values"]) for each in counts)[1])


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
