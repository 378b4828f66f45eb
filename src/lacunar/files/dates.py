"""Dates, times of day and durations as people write them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa

from lacunar.arrays import Bools
from lacunar.errors import DataError
from lacunar.files.declarations import Declared
from lacunar.files.numbers import matches
from lacunar.files.options import option
from lacunar.tables.pandas_versions import TEXT

ISO, SERIAL, DURATION = "ISO8601", "serial", "[h]:mm:ss"
LIKE_A_DATE = (
    r"^(([0-9]{1,2}|[0-9]{4})[-/. ]([0-9]{1,2}|[A-Za-z]{3,9})[-/. ]|[A-Za-z]{3,9} [0-9]{1,2},? "
    r"|[0-9]{2}[A-Za-z]{3})([0-9]{1,2}|[0-9]{4})($|[ T,])"
)
LIKE_A_TIME = r"^-?([0-9]+ days? \+?)?[0-9]+:[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?( ?[AaPp][Mm])?$"
EXCEL_EPOCH = pd.Timestamp("1899-12-30")
# 1927 to 2173. Years and dates such as 20240113 have other lengths.
_SERIAL = "^[1-9][0-9]{4}([.][0-9]+)?$"
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")
_PLAIN = (
    *("%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p")
_FIELDS = {"Y": r"\d{4}", "b": "[A-Za-z]{3}", "B": "[A-Za-z]{4,9}", "f": r"\d+", "p": "[AaPp][Mm]"}
_ISO_PARTS = re.compile(r"\d{4}-\d\d?-\d\d?(?:([ T])\d\d?:\d\d(:\d\d(\.\d+)?)?\s?(Z|[+-][\d:]+)?)?")

ByFormat = dict[str, pd.Series]
"""The words that each format reads, as values indexed by their position."""


@attrs.frozen(eq=False)
class Moments:
    values: Any
    """An Arrow array with one entry a word, and null where no format fits."""
    form: str
    """The format that fits most words."""
    day_first: bool | None = None
    short_years: bool = False

    @property
    def fits(self) -> Bools:
        found: Bools = self.values.is_valid().to_numpy(zero_copy_only=False)
        return found


def parse_dates(name: str, words: Any, declared: Declared) -> Moments | None:
    """Cells may differ in format, but the order of day and month is one for the whole column."""
    text, day_first = pd.Series(pd.array(words, dtype=TEXT)), declared.day_first
    found: ByFormat = {}
    if (given := declared.date_format) and len(read := _parsed(text, given)):
        found[given] = read
        if order := re.match("%([dm]).?%[dm]", given):
            day_first = order[1] == "d"
    iso = _parsed(_matching(_unread(text, found), _ISO_PARTS.pattern), ISO)
    found = found | {ISO: iso} if len(iso) else found
    if declared.kind == "date" and len(serials := _matching(_unread(text, found), _SERIAL)):
        found[SERIAL] = from_serials(serials.astype(float))
    rest = _unread(text, found)
    # Those who write points put the day first. 1.2.10 is more often a version, hence two digits.
    dotted = "%m.%d" if day_first is False else "%d.%m"
    found |= _by_format(rest, (*_PLAIN, f"{dotted}.%Y"))
    found |= _by_format(_matching(rest, r"\d\d[.]\d\d[.].*"), [f"{dotted}.%y"])
    days = _by_format(rest, _DAY_FIRST) if day_first is not False else {}
    months = _by_format(rest, _MONTH_FIRST) if not day_first else {}
    if _count(days) == _count(months) > 0:
        _refuse_if_unlike(name, text, days, months)
    elif days or months:
        day_first = _count(days) > _count(months)
    found |= months if day_first is False else days
    if not found:
        return None
    short_years = any("%y" in form for form in found)
    return Moments(_merged(found, len(text)), _commonest(found), day_first, short_years)


def parse_times(words: Any, durations: bool) -> Moments | None:
    """Times of day or, if some pass 24 hours, durations. `25:30` could be minutes, and is not."""
    text = pd.Series(pd.array(words, dtype=TEXT))
    n_alike = int(matches(words, LIKE_A_TIME).sum())
    found = {form: _parsed(_matching(text, _pattern(form)), form) for form in _TIMES}
    if _count(found) == n_alike > 0 and not durations:
        return Moments(
            _merged(found, len(text)).cast(pa.time64("us"), safe=False), _commonest(found)
        )
    spans = pd.to_timedelta(_matching(text, r"-?(\d+ days? \+?)?\d+:\d\d:\d\d([.]\d+)?"))
    if len(spans) < max(n_alike, 1):
        return None
    return Moments(pa.array(spans.reindex(text.index)), DURATION)


def from_serials(days: pd.Series) -> pd.Series:
    """Excel's days, to the millisecond that it keeps."""
    milliseconds = (days * 86_400_000).round().astype(np.int64).astype("timedelta64[ms]")
    return (EXCEL_EPOCH + milliseconds).astype("datetime64[us]")


def spell(values: pd.Series, form: str, example: str) -> list[str]:
    """Values in a column's format, at the nearest moment that it can show."""
    if form == DURATION:
        return [_clock(round(seconds)) for seconds in values.dt.total_seconds()]
    if values.dtype.kind != "M":
        values = pd.Series(pd.to_datetime(values.astype(TEXT).radd("2000-01-01 "), format=ISO))
    if form == SERIAL:
        days = (values - EXCEL_EPOCH) / pd.Timedelta(days=1)
        return [repr(day) if "." in example else str(round(day)) for day in days]
    zone = ""
    if form == ISO:
        parts = _ISO_PARTS.match(example)
        between, seconds, fraction, offset = parts.groups("") if parts else ("",) * 4
        time = f"{between}%H:%M{':%S' if seconds else ''}{'.%f' if fraction else ''}"
        form, zone = "%Y-%m-%d" + (time if between else ""), offset and "+00:00"
        zone = "Z" if offset == "Z" else zone
    steps = (step for code, step in (("%f", "us"), ("%S", "s"), ("%M", "min")) if code in form)
    return list(values.dt.round(next(steps, "D")).dt.strftime(form + zone))


def _clock(seconds: int) -> str:
    minutes, rest = divmod(abs(seconds), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60}:{minutes % 60:02}:{rest:02}"


def _by_format(text: pd.Series, days: Sequence[str]) -> ByFormat:
    """Each format of a day, with and without each format of a time."""
    return {form: read for form, words in _shapes(text, days) if len(read := _parsed(words, form))}


def _shapes(text: pd.Series, days: Sequence[str]) -> Iterator[tuple[str, pd.Series]]:
    for day in days if len(text) else ():
        rest = _matching(text, _pattern(day) + "( .*)?")
        for form in (day, *(f"{day} {time}" for time in _TIMES)):
            if len(rest) and len(words := _matching(rest, _pattern(form))):
                rest = rest.drop(words.index)
                yield form, words


def _pattern(form: str) -> str:
    return re.sub("%(.)", lambda field: _FIELDS.get(field[1], r"\d\d?"), form.replace(".", "[.]"))


def _matching(text: pd.Series, pattern: str) -> pd.Series:
    found = matches(pa.array(text.array), f"^(?:{pattern})$")
    return text if found.all() else text[found] if found.any() else text.iloc[:0]


def _unread(text: pd.Series, found: ByFormat) -> pd.Series:
    for read in found.values():
        text = text.iloc[:0] if len(read) == len(text) else text.drop(read.index)
    return text


def _parsed(words: pd.Series, form: str) -> pd.Series:
    if not len(words):
        return words
    zoned = "%z" in form or bool(words.str.contains(r":\d\d.*(?:Z|[+-][\d:]+)$").any())
    try:
        return pd.to_datetime(words, format=form, errors="coerce", utc=zoned, cache=False).dropna()
    except (ValueError, re.error) as error:
        raise DataError(f"Cannot read dates as {form!r}: {error}. Correct the format.") from error


def _count(found: ByFormat) -> int:
    return sum(map(len, found.values()))


def _commonest(found: ByFormat) -> str:
    return max(found, key=lambda form: len(found[form]))


def _merged(found: ByFormat, n_words: int) -> Any:
    parts = [part for part in found.values() if len(part)]
    if any(part.dt.tz for part in parts):
        parts = [part if part.dt.tz else part.dt.tz_localize("UTC") for part in parts]
    return pa.array(pd.concat(parts).reindex(range(n_words)))


def _refuse_if_unlike(name: str, text: pd.Series, days: ByFormat, months: ByFormat) -> None:
    one, other = (_merged(found, len(text)).to_pandas() for found in (days, months))
    if (differ := (one != other) & one.notna()).any():
        raise DataError(
            f"Column {name!r} holds dates such as {text[differ].iloc[0]!r}, which may have the "
            f"day or the month first. Give {option('day_first')} or --month-first "
            "(day_first=False)."
        )
