"""Values that may be holes in disguise, and levels that may be one. They are only pointed out."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lacunar.arrays import Floats, chunks
from lacunar.files.notes import Notes
from lacunar.tables.marks import ignored_in

CODES = (
    "These may be codes for holes, and were left alone: {}. "
    "If they are, give them to --marker (markers=)."
)
_SAMPLE, _WIDE_SAMPLE, _MOST_LEVELS = 5000, 500, 10_000
"""A long column's shape is judged from about so many cells, and from fewer in a wide table."""
_MOST_CODES, _NEIGHBOURS = 5, 10
_CHANCE = 0.005
"""Low enough that a table of some dozen clean columns seldom gets a note."""
_COLUMNS_AT_ONCE = 200
_FEWEST_FOR_ONE = 20


def note_suspects(frame: pd.DataFrame, notes: Notes, at_hand: Mapping[str, Any] = {}) -> None:
    """`at_hand` spares work: some columns' numbers as arrays, or their distinct words in Arrow."""
    ignored, numbers, dated = ignored_in(frame), {}, set()
    for j, name in enumerate(map(str, frame.columns.tolist()) if len(frame) else ()):
        if name in ignored:
            continue
        if isinstance(known := at_hand.get(name), np.ndarray):
            numbers[name] = known
        elif (series := frame.iloc[:, j]).dtype.kind in "iuf":
            plain = isinstance(series.dtype, np.dtype)
            numbers[name] = series.to_numpy() if plain else series.to_numpy(float, na_value=np.nan)
        elif series.dtype.kind == "M":
            numbers[name] = _days(series)
            dated.add(name)
        elif series.dtype.kind in "OU" and (alike := _alike(_levels(series, known))):
            notes.add("Levels differ only by case or spaces, and were left apart: {}.", name, alike)
    names = list(numbers)
    for some in chunks(len(names), 1, _COLUMNS_AT_ONCE):
        chosen = names[some]
        for k, codes in sorted(likely_codes([numbers[name] for name in chosen]).items()):
            counts = {code: np.count_nonzero(numbers[chosen[k]] == code) for code in codes}
            shown = (f"{_shown(code, chosen[k] in dated)} x{n:,}" for code, n in counts.items())
            notes.add(CODES, chosen[k], ", ".join(shown))


def likely_codes(columns: Sequence[Floats]) -> dict[int, list[float]]:
    """By position: a column's values that stand apart at either of its ends."""
    size = max(_SAMPLE * 20 // max(len(columns), 20), _WIDE_SAMPLE)
    samples = [_sample(column, size) for column in columns]
    cells = np.full((len(samples), max(map(len, samples))), np.nan)
    for row, sample in zip(cells, samples, strict=True):
        row[: len(sample)] = sample
    cells[np.isinf(cells)] = np.nan
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = _apart(np.sort(cells, axis=1)), _apart(np.sort(-cells, axis=1))
    return {k: [*low.get(k, ()), *(0.0 - code for code in high.get(k, ()))] for k in low | high}


def _sample(column: Floats, size: int) -> Floats:
    """Evenly spaced cells of a long column, and all that lie beyond them."""
    if len(column) <= size:
        return column
    some = column[:: 1 + len(column) // size]
    beyond = column[(column < np.fmin.reduce(some)) | (column > np.fmax.reduce(some))]
    return np.append(some, beyond[:size])


def _apart(ordered: Floats) -> dict[int, list[float]]:
    """The lowest values of each sorted row, if they lie beyond a gap and pile up as no tail does.

    A thinning tail scatters its cells over all the steps that the gap has room for. So each cell
    that repeats one of n outer values had about n chances in that many steps of doing so.
    """
    n_observed = np.count_nonzero(~np.isnan(ordered), axis=1)
    rows, places = np.nonzero(np.diff(ordered, axis=1, prepend=-np.inf) > 0)
    n_distinct = np.bincount(rows, minlength=len(ordered))
    if not len(places):
        return {}
    reach = np.arange(_MOST_CODES + _NEIGHBOURS)
    n_below = places.take((np.cumsum(n_distinct) - n_distinct)[:, None] + reach, mode="clip")
    values = np.where(reach < n_distinct[:, None], np.take_along_axis(ordered, n_below, 1), np.nan)
    steps, n_codes = np.diff(values, axis=1), np.zeros(len(ordered), dtype=np.int64)
    # A lone value needs a gap of twice the others' range, and more if they trail off towards it.
    middle = ordered[np.arange(len(ordered)), n_observed // 2]
    near, far = middle - values[:, 1], np.fmax.reduce(ordered, axis=1) - middle
    remote = steps[:, 0] * far > 2 * (near + far) * np.maximum(near, far)
    remote &= n_observed >= _FEWEST_FOR_ONE
    for n in range(1, _MOST_CODES + 1):
        gap, inner = steps[:, n - 1], steps[:, n : n + _NEIGHBOURS - 1]
        # Two steps on an even scale, as from 7 to 9, but more than the next dose of 10, 20, 40.
        wide = gap >= 3 * np.fmax.reduce(inner, axis=1) - np.fmin.reduce(inner, axis=1)
        # Codes are the fewer values or, in a tie, the fewer cells.
        fewer = 2 * n < n_distinct + (2 * n_below[:, n] < n_observed)
        k = np.flatnonzero(wide & fewer)
        n_new, n_cells = n - n_codes[k], n_below[k, n] - n_below[k, n_codes[k]]
        chance = np.minimum(n_new * np.nanmean(inner[k], axis=1) / gap[k], 1) ** (n_cells - n_new)
        n_codes[k[(chance < _CHANCE) | (remote[k] & (n == 1))]] = n
    return {k: values[k, : n_codes[k]].tolist() for k in np.flatnonzero(n_codes).tolist()}


def _days(series: pd.Series) -> Floats:
    moments = pd.DatetimeIndex(series).tz_localize(None).to_numpy().astype("datetime64[s]")
    return np.asarray((moments - np.datetime64(0, "s")) / np.timedelta64(1, "D"))


def _shown(code: float, dated: bool) -> str:
    if not dated:
        return f"{code:.15g}"
    return str(np.datetime64(round(code * 86_400), "s")).removesuffix("T00:00:00")


def _levels(series: pd.Series, known: Any) -> list[str]:
    """The distinct labels, but none for names or free text."""
    if pd.api.types.infer_dtype(series) not in ("string", "categorical"):
        return []
    if len(distinct := series.unique() if known is None else known) > _MOST_LEVELS:
        return []
    return [level for level in dict.fromkeys(distinct.tolist()) if isinstance(level, str)]


def _alike(levels: list[str]) -> str:
    spellings = defaultdict(list)
    for level in levels:
        spellings["".join(unicodedata.normalize("NFKC", level).casefold().split())].append(level)
    groups = [" and ".join(map(repr, each)) for each in spellings.values() if len(each) > 1]
    return "; ".join(groups[:3])
