"""What is known about each column before it is read: from the user, or from an earlier file."""

from collections.abc import Sequence
from typing import Any

import attrs

from lacunar.files.options import EVERY_COLUMN, Reading
from lacunar.tables.frames import find_name, loosely
from lacunar.tables.table import Column

ASIDE = ("identifier", "ignore")
LABELS = "labels"
"""The kind of a column that held words in the earlier file, whatever its cells look like now."""


@attrs.frozen(eq=False)
class Declared:
    kind: str | tuple[str, ...] | None = None
    markers: tuple[str, ...] = ()
    levels: tuple[Any, ...] = ()
    """Known labels, which are no markers whatever they look like."""
    decimal: str | None = None
    day_first: bool | None = None
    date_format: str | None = None

    @property
    def verbatim(self) -> bool:
        """Whether only the user's own markers are holes among its words."""
        return self.kind in ("text", *ASIDE)

    def spelling(self) -> dict[str, Any]:
        """What a later file should be read with."""
        known = {name: getattr(self, name) for name in ("decimal", "day_first", "date_format")}
        known |= {"markers": self.markers or None, "verbatim": self.kind == "text" or None}
        return {name: value for name, value in known.items() if value is not None}


def declarations(names: Sequence[str], reading: Reading) -> dict[str, Declared]:
    """For each of a file's columns. What the user says now outweighs the earlier file."""
    markers = dict(reading.markers)
    everywhere = markers.pop(EVERY_COLUMN, ())
    markers = {names[find_name(names, name)]: own for name, own in markers.items()}
    kinds = {names[find_name(names, name)]: kind for name, kind in reading.declared.items()}
    spellings = reading.like.spellings if reading.like else {}
    columns = {column.name: column for column in reading.like.columns} if reading.like else {}

    def declare(name: str | None) -> Declared:
        earlier, column = spellings.get(name or "", {}), columns.get(name or "")
        kind = kinds.get(name or "") or ("text" if earlier.get("verbatim") else _kind_of(column))
        # A marker for every column spares identifiers, of which 999 is as good as any.
        own = (*markers.get(name or "", ()), *(() if kind in ASIDE else everywhere))
        return Declared(
            kind,
            tuple(dict.fromkeys((*own, *earlier.get("markers", ())))),
            column.levels if column else (),
            reading.decimal_mark or earlier.get("decimal"),
            earlier.get("day_first") if reading.day_first is None else reading.day_first,
            reading.date_format or earlier.get("date_format"),
        )

    usual, special = declare(None), {*markers, *kinds, *spellings, *columns}
    return {name: declare(name) if name in special else usual for name in names}


def expected(header: Sequence[str], reading: Reading) -> list[Declared]:
    """The kinds and marks of a header's columns, whose names may be absent or repeated still."""
    unnamed = attrs.evolve(reading, kinds=None, markers=None, identifiers=None, ignore=None)
    known = declarations(header, unnamed)
    kinds = {loosely(name): kind for name, kind in reading.declared.items()}
    return [
        attrs.evolve(known[name], kind=kind)
        if (kind := kinds and kinds.get(loosely(name)))
        else known[name]
        for name in header
    ]


def _kind_of(column: Column | None) -> str | None:
    if column is None or column.unit == "presence":
        return None
    if column.kind == "identifier":
        return "ignore"
    if column.categorical:
        return LABELS if all(isinstance(level, str) for level in column.levels) else None
    return {"number": "numeric", "date": "date", "duration": "duration"}.get(column.unit)
