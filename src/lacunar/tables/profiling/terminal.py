"""A profile's sections as text that fits 80 columns."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from lacunar.tables.profiling.wording import Section

_WIDTH, _GAP = 80, "  "


def as_text(sections: Iterable[Section]) -> str:
    return "\n\n".join("\n".join(_lines(section)) for section in sections)


def _lines(section: Section) -> list[str]:
    indent = _GAP if section.title else ""
    lines = [section.title] if section.title else []
    for sentence in map(_printable, section.sentences):
        lines += textwrap.wrap(sentence, _WIDTH, initial_indent=indent, subsequent_indent=indent)
    if section.table is not None:
        lines += _table(section.table, section.n_words)
    if section.n_hidden:
        lines.append(f"{indent}and {section.n_hidden:,} more")
    return [*lines, indent + section.command] if section.command else lines


def _table(table: pd.DataFrame, n_words: int) -> list[str]:
    columns = [[str(name), *map(_printable, cells)] for name, cells in table.items()]
    widths = [min(max(map(len, cells)), _WIDTH) for cells in columns]
    while sum(widths) + len(_GAP) * len(widths) > _WIDTH:
        widths[widths.index(max(widths[:n_words]))] -= 1
    fitted = [
        [_cut(cell, width).ljust(width) if j < n_words else cell.rjust(width) for cell in cells]
        for j, (cells, width) in enumerate(zip(columns, widths, strict=True))
    ]
    return [_GAP + _GAP.join(row) for row in zip(*fitted, strict=True)]


def _cut(cell: str, width: int) -> str:
    """Long names often differ only at the end, so the middle goes."""
    if len(cell) <= width:
        return cell
    return f"{cell[: (width - 3) // 2]}...{cell[-((width - 2) // 2) :]}"


def _printable(text: str) -> str:
    """A name may hold a line break, or a code that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in text)
