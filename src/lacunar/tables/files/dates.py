"""Dates as people write them."""

import datetime as dt
import itertools
import re
from typing import Any

import pandas as pd

from lacunar.errors import DataError
from lacunar.tables.files.options import Reading, option

ISO = "ISO8601"
LOOKS_LIKE = (
    r"^([0-9]{1,4}[-/. ][0-9A-Za-z]{1,9}[-/. ]|[A-Za-z]{3,9} [0-9]{1,2},? |[0-9]{2}[A-Za-z]{3})"
    r"[0-9]{1,4}(\b|T)"
)
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")
_PLAIN = (
    *("%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_ISO_PARTS = re.compile(r"\d{4}-\d\d?-\d\d?(?:([ T])\d\d?:\d\d(:\d\d(\.\d+)?)?\s?(Z|[+-][\d:]+)?)?")


def parse(name: str, words: pd.Index, reading: Reading) -> tuple[Any, str] | None:
    """The words as dates, with NaT for the others, and the format that fits most of them."""
    parsed = {form: _parsed(words, form) for form in _formats(words[:5], reading)}
    best = max((dates.notna().sum() for dates in parsed.values()), default=0)
    if not best:
        return None
    form, *rivals = (form for form, dates in parsed.items() if dates.notna().sum() == best)
    for rival in rivals:
        differ = (parsed[form] != parsed[rival]) & parsed[form].notna()
        if form != reading.date_format and differ.any():
            raise DataError(
                f"Column {name!r} holds dates such as {words[differ][0]!r}, which may have the day "
                f"or the month first. Give {option('day_first')} or --month-first "
                "(day_first=False)."
            )
    return parsed[form], form


def spell(dates: pd.Series, form: str, example: str) -> list[str]:
    """Dates in a column's format, at the nearest moment that it can show."""
    zone = ""
    if form == ISO and (parts := _ISO_PARTS.match(example)):
        between, seconds, fraction, offset = parts.groups("")
        time = f"{between}%H:%M{':%S' if seconds else ''}{'.%f' if fraction else ''}"
        form, zone = "%Y-%m-%d" + (time if between else ""), offset and "+00:00"
        zone = "Z" if offset == "Z" else zone
    steps = (step for code, step in (("%f", "us"), ("%S", "s"), ("%M", "min")) if code in form)
    return list(dates.dt.round(next(steps, "D")).dt.strftime(form + zone))


def _formats(examples: pd.Index, reading: Reading) -> list[str]:
    days = _DAY_FIRST if reading.day_first is not False else ()
    months = _MONTH_FIRST if not reading.day_first else ()
    dotted = ("%m.%d.%Y",) if reading.day_first is False else ()
    forms = map("".join, itertools.product((*days, *months, *dotted, *_PLAIN), _TIMES))
    given = [reading.date_format] if reading.date_format else []
    if any(_ISO_PARTS.fullmatch(word) for word in examples):
        return [*given, ISO]
    # The order of day and month is left open here: only the whole column can settle it.
    shapes = {re.sub(r"^\d\d?([-/.])\d\d?(?=\1)", r"01\g<1>01", word) for word in examples}
    return given + [form for form in forms if any(_fits(shape, form) for shape in shapes)]


def _fits(word: str, form: str) -> bool:
    try:
        dt.datetime.strptime(word, form)
    except ValueError:
        return False
    return True


def _parsed(words: pd.Index, form: str) -> Any:
    zoned = "%z" in form or bool(words.str.contains(r":\d\d.*(?:Z|[+-][\d:]+)$").any())
    if form == ISO:  # pandas would take a bare year or month for its first day.
        words = words.where(words.str.match(r"\d{4}-\d\d?-\d"))
    try:
        return pd.to_datetime(words, format=form, errors="coerce", utc=zoned)
    except (ValueError, re.error) as error:
        raise DataError(f"Cannot read dates as {form!r}: {error}. Correct the format.") from error
