"""The summary for a terminal."""

from collections.abc import Sequence

import pandas as pd

from lacunar.report.text import fits, paragraphs, table, wrap
from lacunar.studies.summary import formatting
from lacunar.studies.summary.leaderboards import Leaderboard
from lacunar.studies.summary.mean_ranks import mean_ranks
from lacunar.studies.summary.verdicts import verdict

_MOST_TERM_ROWS = 60
_ALWAYS_SHOWN = 6


def summary_text(boards: Sequence[Leaderboard]) -> str:
    blocks = [_setting(board, with_verdict=len(boards) > 1) for board in boards]
    for ranks in mean_ranks(boards):
        cells, test = formatting.rank_cells(ranks), formatting.friedman_line(ranks)
        blocks.append([*wrap(ranks.title), *table(cells, words=[0]), *wrap(test)])
    blocks.append(wrap(formatting.legend([board.setting for board in boards])))
    return paragraphs([*blocks, wrap(verdict(boards))])


def _ranking(board: Leaderboard) -> pd.DataFrame:
    """Advice should fit one screen. What has no room here is in the summary's frame."""
    cells = formatting.ranking_cells(board)
    if board.stress and not fits(cells):
        cells = formatting.ranking_cells(board, intervals=False)
        while not fits(cells) and cells.shape[1] > _ALWAYS_SHOWN:
            cells = cells.iloc[:, [*range(cells.shape[1] - 2), -1]]
    return cells


def _setting(board: Leaderboard, with_verdict: bool) -> list[str]:
    lines = [*wrap(board.setting.title), *wrap(board.setting.caption), ""]
    lines += table(_ranking(board), words=[1], n_labels=2)
    if 0 < len(terms := formatting.term_cells(board)) <= _MOST_TERM_ROWS:
        lines += ["", "By term, with standard errors:", *table(terms, words=[0, 1], n_labels=2)]
    remarks = [*formatting.failure_lines(board), *[verdict([board])] * with_verdict]
    return lines + [""] * bool(remarks) + [line for each in remarks for line in wrap(each)]
