"""What a user can say about a file, and how a message names it."""

import codecs
import functools
import shlex
from collections.abc import Mapping
from typing import Any

import attrs

from lacunar.errors import SettingsError, unknown
from lacunar.tables.conventions import Conventions
from lacunar.tables.frames import to_table

KINDS = ("numeric", "category", "ordered", "date", "text", "identifier", "ignore")
EVERY_COLUMN = "*"


def option(name: str, value: object = True) -> str:
    """An option as it is typed in a shell and in Python."""
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, bool):
        flag = flag if value else flag.replace("--", "--no-")
    else:
        flag = f"{flag} {'tab' if value == chr(9) else shlex.quote(str(value))}"
    return f"{flag} ({name}={value!r})"


def kind_option(column: str, kind: str) -> str:
    return f"--kind {shlex.quote(f'{column}={kind}')} (kinds={ {column: kind} })"


def marker_option(column: str, marker: str) -> str:
    return f"--marker {shlex.quote(f'{column}={marker}')} (markers={ {column: [marker]} })"


def _words(given: Any) -> tuple[str, ...]:
    listed = given if isinstance(given, list | tuple | set | frozenset) else [given]
    return () if given is None else tuple(str(each) for each in listed)


def _markers(given: Any) -> dict[str, tuple[str, ...]]:
    by_column = given if isinstance(given, Mapping) else {EVERY_COLUMN: given}
    return {str(name): _words(markers) for name, markers in by_column.items() if _words(markers)}


def _kinds(given: Any) -> dict[str, str | tuple[str, ...]]:
    if not isinstance(given or {}, Mapping):
        raise SettingsError(f"kinds must map columns to kinds, as in {{'zip': 'text'}}: {given!r}.")
    kinds = {
        str(name): kind if isinstance(kind, str) else tuple(dict.fromkeys(_words(kind)))
        for name, kind in (given or {}).items()
    }
    for kind in kinds.values():
        if isinstance(kind, str) and kind not in KINDS:
            raise unknown("kind", kind, KINDS)
    return kinds


def _separator(given: Any) -> Any:
    return "\t" if given in ("tab", "\\t") else given


def _conventions(given: Any) -> Conventions | None:
    """Those of a model, or of a frame that `read` gave."""
    if given is None or isinstance(given, Conventions):
        return given
    if hasattr(given, "iloc"):
        return Conventions.of(given, to_table(given).columns)
    if not isinstance(found := getattr(given, "conventions", None), Conventions):
        raise SettingsError(f"like must be a fitted model or a frame, not {type(given).__name__}.")
    return found


@attrs.frozen(kw_only=True)
class Reading:
    """The options of `lacunar.read`, which describes them."""

    markers: dict[str, tuple[str, ...]] = attrs.field(default=None, converter=_markers)
    kinds: dict[str, str | tuple[str, ...]] = attrs.field(default=None, converter=_kinds)
    identifiers: tuple[str, ...] = attrs.field(default=None, converter=_words)
    ignore: tuple[str, ...] = attrs.field(default=None, converter=_words)
    like: Conventions | None = attrs.field(default=None, converter=_conventions)
    separator: str | None = attrs.field(default=None, converter=_separator)
    encoding: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    day_first: bool | None = None
    date_format: str | None = None
    sheet: str | int | None = None
    skip_rows: int = 0
    header_row: int | None = None
    first_row: int | None = None
    last_row: int | None = None
    header: bool | None = None
    pad_rows: bool = False
    fix_names: bool = False

    def __attrs_post_init__(self) -> None:
        mark = self.separator
        one_character = isinstance(mark, str) and len(mark) == 1 and 0 < ord(mark) < 128
        if mark is not None and (not one_character or mark in '"\r\n'):
            self._refuse("separator", "one character, such as ';', or 'tab'")
        if self.decimal not in (None, ".", ","):
            self._refuse("decimal", "'.' or ','")
        if self.thousands not in {None, ".", ",", " ", "'"} - {self.decimal or ""}:
            self._refuse(
                "thousands", "a point, comma, space or apostrophe, unlike the decimal mark"
            )
        for name in ("day_first", "header", "pad_rows", "fix_names"):
            if getattr(self, name) not in (None, True, False):
                self._refuse(name, "true or false")
        self._check_rows()
        if self.date_format is not None and "%" not in str(self.date_format):
            self._refuse("date_format", "a strftime format, such as '%d/%m/%Y'")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except (LookupError, TypeError):
            self._refuse("encoding", "the name of one, such as 'utf-8' or 'cp1250'")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Reading":
        known = attrs.fields_dict(cls)
        for name in options.keys() - known:
            raise unknown("reading option", name, known)
        return cls(**options)

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark that the user gave or implied."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @property
    def rows_above(self) -> int:
        """How many rows stand above the table."""
        if self.header is False and self.first_row:
            return self.first_row - 1
        return self.header_row - 1 if self.header_row else self.skip_rows

    @functools.cached_property
    def declared(self) -> dict[str, str | tuple[str, ...]]:
        """The kind or the ordered levels of each column that was given one."""
        aside = dict.fromkeys(self.ignore, "ignore") | dict.fromkeys(self.identifiers, "identifier")
        return self.kinds | aside

    def _check_rows(self) -> None:
        if not isinstance(self.skip_rows, int) or self.skip_rows < 0:
            self._refuse("skip_rows", "a whole number, 0 or more")
        if self.header_row is not None and (self.skip_rows or self.header is False):
            raise SettingsError("header_row names the header, so leave skip_rows and header out.")
        lowest = self.skip_rows + 1
        for name in ("header_row", "first_row", "last_row"):
            if (row := getattr(self, name)) is not None:
                if not isinstance(row, int) or row < lowest:
                    self._refuse(name, f"a row's number, {lowest} or more")
                lowest = row + (name == "header_row")

    def _refuse(self, name: str, allowed: str) -> None:
        raise SettingsError(f"{name} must be {allowed}, not {getattr(self, name)!r}.")
