"""Sentences and tables for a terminal, in 80 columns."""

import io
from collections.abc import Collection, Iterable

import pandas as pd
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

WIDTH = 80
_GAP = 2
_NARROWEST_WORDS = 20
# Rich strips real spaces. No name can hold this one, since it is not printable.
_KEPT_SPACE = "\ue000"


def wrap(sentence: str, indent: int = 0) -> list[str]:
    """Lines that fit, whatever the script."""
    return _lines(Text(_printable(sentence)), indent)


def table(
    cells: pd.DataFrame, words: Collection[int], n_labels: int = 1, indent: int = 0
) -> list[str]:
    """Cells of text under their columns' names. The columns at `words` stand left, and wrap.

    Columns that still do not fit follow below, with the first `n_labels` again.
    """
    columns = [[*map(_printable, (name, *cells.iloc[:, j]))] for j, name in enumerate(cells)]
    widths = [max(map(cell_len, column)) for column in columns]
    least = [min(w, _NARROWEST_WORDS) if j in words else w for j, w in enumerate(widths)]
    shown = len(columns)
    while shown > n_labels + 1 and indent + sum(least[:shown]) + _GAP * (shown - 1) > WIDTH:
        shown -= 1
    grid = Table.grid(*(_column(j in words) for j in range(shown)), padding=(0, _GAP))
    for row in zip(*columns[:shown], strict=True):
        grid.add_row(*map(_cell, row))
    lines = _lines(grid, indent)
    if rest := list(range(shown, len(columns))):
        kept = [*range(n_labels), *rest]
        left = [k for k, j in enumerate(kept) if j in words]
        lines += ["", *table(cells.iloc[:, kept], left, n_labels, indent)]
    return lines


def fits(cells: pd.DataFrame) -> bool:
    """Whether a table needs neither wrapping nor a second part."""
    widths = (max(map(cell_len, (str(name), *cells.iloc[:, j]))) for j, name in enumerate(cells))
    return sum(width + _GAP for width in widths) - _GAP <= WIDTH


def paragraphs(blocks: Iterable[Iterable[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks)


def _column(words: bool) -> Column:
    return Column(overflow="fold") if words else Column(justify="right", no_wrap=True)


def _cell(text: str) -> Text:
    """A last space holds the place of a mark that other cells have."""
    return Text(text[:-1] + _KEPT_SPACE if text.endswith(" ") else text)


def _lines(content: RenderableType, indent: int) -> list[str]:
    console = Console(file=io.StringIO(), width=WIDTH - indent, legacy_windows=False)
    rendered = console.render_lines(content, pad=False)
    lines = ("".join(segment.text for segment in line) for line in rendered)
    return [(" " * indent + line.replace(_KEPT_SPACE, " ")).rstrip() for line in lines]


def _printable(text: object) -> str:
    """A name may hold a line break, or a code that a terminal would obey."""
    return "".join(each if each.isprintable() else " " for each in str(text))
