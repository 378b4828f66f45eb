"""The summary for a terminal, in 80 columns."""

import itertools
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

import pandas as pd

from lacunar.studies import display
from lacunar.studies.mean_ranks import mean_ranks
from lacunar.studies.standings import Standings
from lacunar.studies.verdicts import verdict

WIDTH = 80
_GAP = "  "
_NAME_COLUMNS = ("strategy", "term", "setting")
_NARROWEST_NAME = 20
_MOST_TERM_ROWS = 60


def summary_text(standings: Sequence[Standings]) -> str:
    blocks = [_setting(each, with_verdict=len(standings) > 1) for each in standings]
    for ranks in mean_ranks(standings):
        cells, test = display.rank_cells(ranks), display.friedman_line(ranks)
        blocks.append([*wrap(ranks.title), *table(cells), *wrap(test)])
    blocks.append(wrap(display.legend([each.setting for each in standings])))
    blocks.append(wrap(verdict(standings)))
    return "\n\n".join("\n".join(block) for block in blocks)


def _setting(standings: Standings, with_verdict: bool) -> list[str]:
    lines = [*wrap(standings.setting.title), *wrap(standings.setting.caption), ""]
    lines += table(display.ranking_cells(standings), n_labels=2)
    if 0 < len(terms := display.term_cells(standings)) <= _MOST_TERM_ROWS:
        lines += ["", "By term, with standard errors:", *table(terms, n_labels=2)]
    remarks = [*display.failure_lines(standings), *[verdict([standings])] * with_verdict]
    return lines + [""] * bool(remarks) + [line for each in remarks for line in wrap(each)]


def wrap(text: str, width: int = WIDTH) -> list[str]:
    """Lines that fit a terminal, whatever the script. Control characters become spaces."""
    text = "".join(each if each.isprintable() else " " for each in text)
    for characters in range(width, 1, -1):
        lines = textwrap.wrap(text, characters, break_on_hyphens=False)
        if all(_width(line) <= width for line in lines):
            break
    return lines


def table(cells: pd.DataFrame, n_labels: int = 1) -> list[str]:
    """Long names wrap. Columns that still do not fit follow below, with the labels again."""
    columns = [[str(name), *cells.iloc[:, j]] for j, name in enumerate(cells.columns)]
    shown = len(columns)
    while _excess(widths := _widths(columns[:shown])) > 0 and shown > n_labels + 1:
        shown -= 1
    while _excess(widths) > 0:
        widths[widths.index(max(widths))] -= 1
    is_name = [column[0] in _NAME_COLUMNS for column in columns[:shown]]
    rows = zip(*columns[:shown], strict=True)
    lines = [line for row in rows for line in _row(row, widths, is_name)]
    if shown < len(columns):
        lines += [
            "",
            *table(cells.iloc[:, [*range(n_labels), *range(shown, len(columns))]], n_labels),
        ]
    return lines


def _widths(columns: list[list[str]]) -> list[int]:
    widths = [max(map(_width, column)) for column in columns]
    for j, column in enumerate(columns):
        if column[0] in _NAME_COLUMNS:
            widths[j] = min(widths[j], max(widths[j] - _excess(widths), _NARROWEST_NAME))
    return widths


def _excess(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1) - WIDTH


def _row(cells: Sequence[str], widths: list[int], is_name: list[bool]) -> Iterator[str]:
    pieces = [_cell(cell, width) for cell, width in zip(cells, widths, strict=True)]
    for line in itertools.zip_longest(*pieces, fillvalue=""):
        padded = []
        for piece, width, left in zip(line, widths, is_name, strict=True):
            padding = " " * (width - _width(piece))
            padded.append(piece + padding if left else padding + piece)
        yield _GAP.join(padded).rstrip()


def _cell(text: str, width: int) -> list[str]:
    if _width(text) <= width and text.isprintable():
        return [text]
    first, *rest = re.split(r" (?=[+\[])", text, maxsplit=1)  # Before a learner or a caveat.
    if _width(first) > width:
        first = first.replace("(", " (", 1)  # Settings go under their strategy's name.
    return [line for piece in (first, *rest) for line in wrap(piece, width)]


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)
