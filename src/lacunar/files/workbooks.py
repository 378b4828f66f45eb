"""What an .xlsx file stores beside its values: formulas, number formats and serial numbers.

calamine reads the values and shows none of these. openpyxl does, but is ten times slower, so
they are picked out of the sheet's XML.
"""

import functools
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import attrs

Place = tuple[int, int]
NumberFormat = str | int
"""A format's code, or the number of one that is built in."""

_START = rb'<(?:\w+:)?c(?=\s)(?=[^>]*\sr="([A-Z]+)(\d+)")'
_FORMULA = rb"<(?:\w+:)?f(?:\s[^>]*)?(?:/>|(?<!/)>[^<]*</(?:\w+:)?f>)\s*"
_VALUE = rb"(?:<(?:\w+:)?v(?:\s[^>]*)?(?<!/)>([^<]*))?"
_STYLED = re.compile(_START + rb'[^>]*\ss="(\d+)"[^>]*(?<!/)>\s*(?:' + _FORMULA + b")?" + _VALUE)
_COMPUTED = re.compile(_START + rb"([^>]*)(?<!/)>\s*" + _FORMULA + _VALUE)


class Styled(NamedTuple):
    place: Place
    form: NumberFormat
    value: bytes


@attrs.frozen(eq=False)
class StoredSheet:
    xml: bytes
    formats: list[NumberFormat]
    """By the number of a style."""
    from_1904: bool
    never_calculated: bool
    """The writer asked for a calculation on opening, as libraries that cannot calculate do."""

    @classmethod
    def of(cls, data: bytes, name: str) -> "StoredSheet":
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            [book_path] = _linked(archive, "", "officeDocument").values()
            book = ElementTree.fromstring(archive.read(book_path))
            sheet = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == name)
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            xml = archive.read(_linked(archive, book_path, "sheet")[link])
            styles = [archive.read(path) for path in _linked(archive, book_path, "styles").values()]

        def flag(tag: str, key: str) -> bool:
            return any(each.get(key) in ("1", "true") for each in book.iterfind("{*}" + tag))

        formats = _formats(ElementTree.fromstring(styles[0])) if styles else []
        return cls(xml, formats, flag("workbookPr", "date1904"), flag("calcPr", "fullCalcOnLoad"))

    @functools.cached_property
    def has_formulas(self) -> bool:
        return b"f>" in self.xml and bool(re.search(rb"</(?:\w+:)?f>", self.xml))

    def uncalculated(self) -> list[Place]:
        """The formulas that have no stored value. XlsxWriter stores 0 for each of them."""
        found = _COMPUTED.findall(self.xml) if self.has_formulas else []
        zeros = self.never_calculated and all(value == b"0" for *_, value in found)
        return [
            _place(letters, row)
            for letters, row, more, value in found
            if zeros or not (value or b't="str"' in more)
        ]

    def styled(self) -> Iterator[Styled]:
        """The cells that have a number format."""
        for letters, row, style, value in _STYLED.findall(self.xml) if any(self.formats) else ():
            if form := self.formats[int(style)]:
                yield Styled(_place(letters, row), form, value)

    def padded(self) -> Iterator[tuple[Place, int]]:
        """The cells that are shown with leading zeros, and to how many digits."""
        widths = {f: len(f) for f in self.formats if isinstance(f, str) and re.fullmatch("00+", f)}
        for cell in self.styled() if widths else ():
            if isinstance(cell.form, str) and cell.form in widths:
                yield cell.place, widths[cell.form]


def cell_name(place: Place) -> str:
    from xlsxwriter.utility import xl_rowcol_to_cell

    return str(xl_rowcol_to_cell(*place))


def _linked(archive: zipfile.ZipFile, path: str, kind: str) -> dict[str, str]:
    """The parts of one kind that a part links to, by the link's name."""
    folder, name = posixpath.split(path)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    chosen = (link.attrib for link in links if link.attrib["Type"].endswith(kind))
    targets = {link["Id"]: posixpath.join("/", folder, link["Target"]) for link in chosen}
    return {name: posixpath.normpath(target).lstrip("/") for name, target in targets.items()}


def _formats(styles: ElementTree.Element) -> list[NumberFormat]:
    codes = styles.iterfind("{*}numFmts/{*}numFmt")
    own = {each.get("numFmtId"): each.get("formatCode", "") for each in codes}
    numbers = (each.get("numFmtId", "0") for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return [own.get(number, int(number)) for number in numbers]


def _place(letters: bytes, row: bytes) -> Place:
    return int(row) - 1, _column(letters)


@functools.cache
def _column(letters: bytes) -> int:
    return functools.reduce(lambda total, letter: 26 * total + letter - ord("@"), letters, 0) - 1
