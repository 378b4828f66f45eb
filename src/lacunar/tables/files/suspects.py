"""Values that may be holes in disguise, and levels that may be one. They are only pointed out."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.tables.files.notes import Notes
from lacunar.tables.frames import IGNORED

_REPEATED = {int(digit * n) for digit in "789" for n in range(2, 10)}
_HIGH = {
    9,
    99.9,
    99.99,
    999.9,
    9999.9,
    *_REPEATED,
    *(10**n - k for n in range(2, 8) for k in (2, 3)),
}
_LOW = {-1, -7, -8, *(-code for code in _HIGH)}
_LONGEST = 5000
_CODES = (
    "These may be codes for holes, and were left alone: {}. "
    "If they are, give them to --marker (markers=)."
)


def note_suspects(frame: pd.DataFrame, notes: Notes, levels: Mapping[str, Any] = {}) -> None:
    """`levels` holds the distinct words of any text columns for which they are known already."""
    ignored = set(frame.attrs.get(IGNORED, ()))
    for label, series in frame.items():
        name = str(label)
        if name in ignored or not len(series):
            continue
        if series.dtype.kind in "iuf":
            plain = isinstance(series.dtype, np.dtype)
            values = series.to_numpy() if plain else series.to_numpy(np.float64, na_value=np.nan)
            counts = {code: np.count_nonzero(values == code) for code in _likely_codes(values)}
            # One 0, 9 or 88 is more often just the outermost value.
            if found := [f"{c:.10g} x{n:,}" for c, n in counts.items() if n > 1 or not 0 <= c < 99]:
                notes.add(_CODES, name, ", ".join(found))
        elif series.dtype.kind in "OU" and (alike := _alike(_levels(series, levels.get(name)))):
            notes.add("Levels differ only by case or spaces, and were left apart: {}.", name, alike)


def _likely_codes(values: Floats) -> list[float]:
    """Customary codes, and zeros, at either end of a column and well apart from the rest."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low not in _LOW and low != 0 and high not in _HIGH:
        return []
    distinct = np.unique(np.append(values[:: 1 + len(values) // _LONGEST], [low, high]))
    distinct = distinct[np.isfinite(distinct)]
    codes = _apart(distinct, _LOW, 3) + _apart(distinct[::-1], _HIGH, 3)
    # A zero is often real, so it needs a wider gap and a column that is no short scale.
    return codes + (_apart(distinct, {0}, 5) if len(distinct) > 10 else [])


def _apart(inwards: Floats, codes: set[float], gaps: float) -> list[float]:
    """The outermost values, if they are codes and lie `gaps` usual steps from the next."""
    outer = inwards[:20].tolist()
    for n, code in enumerate(outer[:-2], start=1):
        if code not in codes:
            break
        rest = outer[n : n + 10]
        if abs(rest[0] - code) >= gaps * abs(rest[-1] - rest[0]) / (len(rest) - 1):
            return [*outer[:n], *_apart(inwards[n:], codes, gaps)]
    return []


def _levels(series: pd.Series, known: Any) -> list[str]:
    """The distinct labels, but none for names or free text."""
    if pd.api.types.infer_dtype(series) not in ("string", "categorical"):
        return []
    if len(distinct := series.unique() if known is None else known) > 2 * _LONGEST:
        return []
    return [level for level in dict.fromkeys(distinct.tolist()) if isinstance(level, str)]


def _alike(levels: list[str]) -> str:
    spellings = defaultdict(list)
    for level in levels:
        spellings["".join(unicodedata.normalize("NFKC", level).casefold().split())].append(level)
    groups = [" and ".join(map(repr, each)) for each in spellings.values() if len(each) > 1]
    return "; ".join(groups[:3])
