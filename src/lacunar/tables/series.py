"""One pandas column as floats: its kind, and its numbers or codes."""

import itertools
import re
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from lacunar.arrays import Floats
from lacunar.errors import DataError, listing, warn
from lacunar.tables.table import Column, Role, Unit

DAY = 86_400
MAX_LEVELS = 10_000
_SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #field!"
CERTAIN_MARKERS = frozenset({"?", "<na>", "0000-00-00", "\\n", *_SPREADSHEET_ERRORS.split()})
"""Never a category's name."""
LIKELY_MARKERS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "null", ".", "..", "-", "--", "\u2013", "\u2014"}
)
"""Holes among numbers and dates, but among words they may be answers."""
USUAL_MARKERS = CERTAIN_MARKERS | LIKELY_MARKERS | {"none", "missing"}
FEW_WORDS = 5
"""More distinct words than this among numbers are no slip."""
SCALE_POINTS = 10
"""No more distinct numbers than this may be answers on a scale."""
_NUMBER = re.compile(r" *-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)? *")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?$")
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(("empty", "integer", "floating", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("date", "datetime", "datetime64"), "date"),
    **dict.fromkeys(("timedelta", "timedelta64"), "duration"),
    "time": "time",
}
_DTYPE_UNITS: dict[str, Unit] = {
    **dict.fromkeys("iuf", "number"),
    "M": "date",
    "m": "duration",
}


def describe(name: str, series: pd.Series) -> tuple[Column, Floats]:
    """Decide a column's kind, and convert it."""
    if types.is_complex_dtype(series.dtype):
        raise DataError(f"Column {name!r} is complex. Split it into real and imaginary parts.")
    if unit := unit_of(series):
        numbers = _numbers(series, unit)
        column = Column(name, unit=unit, day_starts=_quietest(numbers) if unit == "time" else 0.0)
        return column, _from_day_start(numbers, column)
    column, codes = describe_levels(name, series)
    if not (declared := isinstance(series.dtype, pd.CategoricalDtype)):
        _report_stray_words(column, codes)
    n_observed = int(np.count_nonzero(~np.isnan(codes)))
    n_distinct = len(column.levels)
    if n_distinct > 5:  # Fewer are too few for any rule below, used or not.
        n_distinct = len(pd.unique(codes)) - (n_observed < len(codes))
    if not declared and _identifies_rows(n_distinct, n_observed):
        return identifier(name, series)
    if n_distinct > MAX_LEVELS:
        raise DataError(
            f"Column {name!r} has {n_distinct:,} levels; the limit is {MAX_LEVELS:,}. "
            "Merge its rare levels, or ignore the column."
        )
    return column, codes


def describe_levels(name: str, series: pd.Series) -> tuple[Column, Floats]:
    """Convert a column as categories: in category order, otherwise sorted."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, levels = cast(pd.Categorical, series.array).codes, series.dtype.categories
        ordered = bool(series.dtype.ordered)
    else:
        try:
            (codes, levels), ordered = pd.factorize(series, sort=True), False
        except (TypeError, NotImplementedError) as error:
            raise DataError(
                f"Column {name!r} holds values that are neither numbers nor labels ({error}). "
                "Convert it, or ignore the column."
            ) from error
    column = Column(name, "ordered" if ordered else "unordered", tuple(levels.tolist()))
    return column, np.where(codes < 0, np.nan, codes)


def in_role(name: str, series: pd.Series, role: Role) -> tuple[Column, Floats]:
    """A group is a category however it is coded, and however many there are."""
    if series.isna().any():
        raise DataError(f"The {role} column {name!r} has holes. Give every row a {role}.")
    column, values = (describe_levels if role == "group" else describe)(name, series)
    if role == "time" and column.kind not in ("numeric", "ordered"):
        raise DataError(f"The time {name!r} must hold numbers, dates or ordered levels.")
    if role == "weight" and (column.kind != "numeric" or (values < 0).any()):
        raise DataError(f"The weight {name!r} must hold numbers, 0 or more.")
    kind = "unordered" if role == "group" else column.kind
    return attrs.evolve(column, kind=kind, role=role), values


def identifier(name: str, series: pd.Series) -> tuple[Column, Floats]:
    """A column that no model uses: only where its holes are is kept."""
    return Column(name, "identifier"), np.where(series.isna(), np.nan, 0.0)


def convert(column: Column, series: pd.Series) -> Floats:
    """Convert new rows as an earlier column was. A level never seen counts as a hole."""
    if column.kind == "identifier":
        return identifier(column.name, series)[1]
    if column.unit == "presence":
        return np.asarray(series.notna(), dtype=np.float64)
    if column.categorical:
        return _codes(column, series)
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    if unit_of(series) == column.unit:
        return _from_day_start(_numbers(series, column.unit), column)
    if series.isna().all():
        return np.full(len(series), np.nan)
    raise DataError(
        f"Column {column.name!r} held a {column.unit} in each row at fitting, but here it holds "
        f"values such as {listing(series.dropna().unique()[:3])}. Convert it first."
    )


def unit_of(series: pd.Series) -> Unit | None:
    """What a column measures, or `None` if it holds labels."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return None
    if isinstance(series.dtype, pd.ArrowDtype) and pa.types.is_time(series.dtype.pyarrow_dtype):
        return "time"
    if series.dtype.kind in _DTYPE_UNITS:
        return _DTYPE_UNITS[series.dtype.kind]
    present = series.dropna()
    inferred = types.infer_dtype(present) if len(present) else "empty"
    if inferred == "string" and _is_iso_dates(present):
        return "date"
    return _UNITS.get(inferred)


def seconds_of(series: pd.Series) -> Floats:
    """Dates as seconds since 1970, times of day since midnight, and durations in seconds."""
    return _numbers(series, unit_of(series) or "number")


def times_of_day(seconds: Floats) -> Any:
    """An array of `datetime.time`, with `None` for NaN."""
    microseconds = np.nan_to_num(np.round(seconds * 1e6) % (DAY * 1e6)).astype(np.int64)
    times = pa.array(microseconds, pa.time64("us"), mask=np.isnan(seconds))
    return times.to_numpy(zero_copy_only=False)


def _quietest(seconds: Floats) -> float:
    """The middle of the longest stretch of the day with no observed time, or midnight within it."""
    times = np.unique(seconds[~np.isnan(seconds)])
    if not len(times):
        return 0.0
    gaps = np.diff(times, append=times[0] + DAY)
    longest = int(gaps.argmax())
    return 0.0 if gaps[longest] == gaps[-1] else float(times[longest] + gaps[longest] / 2)


def _from_day_start(numbers: Floats, column: Column) -> Floats:
    return numbers + DAY * (numbers < column.day_starts) if column.day_starts else numbers


def _is_iso_dates(text: pd.Series) -> bool:
    """pandas leaves dates as text unless asked, and they would pass for identifiers."""
    if not ISO_DATE.match(text.iloc[0]):
        return False
    return bool(pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).notna().all())


def _report_stray_words(column: Column, codes: Floats) -> None:
    """pandas reads numbers as text if one cell holds `?`, and they would pass for labels."""
    strays = (code for code, level in enumerate(column.levels) if not _NUMBER.fullmatch(str(level)))
    words = list(itertools.islice(strays, FEW_WORDS + 1))
    if not 0 < len(words) <= FEW_WORDS or len(column.levels) - len(words) <= SCALE_POINTS:
        return
    row = int(np.isin(codes, words).argmax())
    message = (
        f"Column {column.name!r} holds numbers, but {column.levels[int(codes[row])]!r} in data row "
        f"{row + 1} is not one. For numbers, convert it with pandas.to_numeric, or read its file "
        "with --kind COLUMN=numeric (kinds=). For labels, make it a category."
    )
    if all(str(column.levels[code]).strip().lower() in {"", *USUAL_MARKERS} for code in words):
        raise DataError(message)
    warn(f"{message} It was taken for labels.")


def _identifies_rows(n_distinct: int, n_observed: int) -> bool:
    nearly_all_distinct = n_observed >= 6 and n_distinct >= 0.9 * n_observed
    free_text = n_distinct > max(1000, n_observed / 5)
    return nearly_all_distinct or free_text


def _numbers(series: pd.Series, unit: Unit) -> Floats:
    measured: Any = series
    if unit == "time":
        times = pa.array(series, from_pandas=True).cast(pa.time64("ns")).cast(pa.int64())
        return np.asarray(times.to_numpy(zero_copy_only=False) / 1e9)
    if unit == "date":
        if isinstance(series.dtype, pd.ArrowDtype) and series.dtype.kind == "M":
            measured = pa.array(series.array).to_pandas(date_as_object=False)  # Not cell by cell.
        measured = pd.to_datetime(measured, format="ISO8601", utc=True) - pd.Timestamp(
            0, unit="s", tz="UTC"
        )
    if unit != "number":
        measured = pd.to_timedelta(measured).dt.total_seconds()
    numbers: Floats = measured.to_numpy(dtype=np.float64, na_value=np.nan)
    return numbers


def _spelling(label: object) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def _codes(column: Column, series: pd.Series) -> Floats:
    seen, labels = pd.factorize(series)
    positions = {level: code for code, level in enumerate(column.levels)}
    if new := [label for label in labels if label not in positions]:
        # A new file may hold only 1 and 2 of the levels "1", "2" and "3+", and read as numbers.
        by_spelling = {_spelling(level): code for level, code in positions.items()}
        positions |= {x: by_spelling[_spelling(x)] for x in new if _spelling(x) in by_spelling}
    if unseen := [label for label in new if label not in positions]:
        warn(
            f"Column {column.name!r} has levels that were not seen at fitting: {listing(unseen)}. "
            "The model treats them as unknown."
        )
    lookup = np.array([*(positions.get(label, np.nan) for label in labels), np.nan])
    return lookup[seen]
