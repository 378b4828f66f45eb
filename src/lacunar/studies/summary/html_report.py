"""Which plots a study has, and the page that holds them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

import lacunar.report.study_plots as study_plots
from lacunar.report.page import render
from lacunar.strategies import Metric
from lacunar.studies.plan.contents import Contents
from lacunar.studies.summary import formatting, result_frames
from lacunar.studies.summary.leaderboards import Leaderboard
from lacunar.studies.summary.mean_ranks import mean_ranks
from lacunar.studies.summary.verdicts import verdict

_SCORES, _RATES = "Scores", "Against the missing rate"
_TIMES, _CURVES = "Accuracy against time", "Curves"
_MOST_OPEN, _MOST_DRAWN, _MOST_STRATEGIES = 4, 24, 24
_TEXT_COLUMNS = ("strategy", "term", "setting", "clear winner", "warning", "data set")


class _Plot(NamedTuple):
    section: str
    title: str
    draw: Callable[[], Figure]

    @property
    def name(self) -> str:
        return f"{self.section}: {self.title}"


def figures(boards: Sequence[Leaderboard]) -> dict[str, Figure]:
    return {plot.name: plot.draw() for plot in _plots(boards, len(boards))}


def page(layout: Contents, boards: Sequence[Leaderboard], warnings: pd.DataFrame) -> str:
    plots = list(_plots(boards, _MOST_DRAWN))
    ranks = [
        {"title": r.title, "cells": formatting.rank_cells(r), "test": formatting.friedman_line(r)}
        for r in mean_ranks(boards)
    ]
    overview = [(s.setting.title, s.winner.name if s.winner else "none") for s in boards]
    data = dict.fromkeys((s.dataset, s.fingerprint, s.seed) for s in layout.settings)
    return render(
        "study.html",
        title=f"Missing-data strategies: {layout.name}",
        layout=layout,
        verdict=verdict(boards),
        overview=pd.DataFrame(overview, columns=["setting", "clear winner"]),
        ranks=ranks,
        legend=formatting.legend(list(layout.settings)),
        settings=[_section(each, plots) for each in boards],
        sections={s: [p for p in plots if p.section == s] for s in (_RATES, _CURVES, _TIMES)},
        undrawn=max(len(boards) - _MOST_DRAWN, 0),
        warnings=warnings,
        data=pd.DataFrame(list(data), columns=["data set", "fingerprint", "seed"]),
        most_open=_MOST_OPEN,
        text_columns=_TEXT_COLUMNS,
    )


def _section(board: Leaderboard, plots: list[_Plot]) -> dict[str, Any]:
    title = board.setting.title
    return {
        "title": title,
        "caption": board.setting.caption,
        "cells": formatting.ranking_cells(board),
        "terms": formatting.term_cells(board),
        "verdict": verdict([board]),
        "failures": list(formatting.failure_lines(board)),
        "plots": [plot for plot in plots if plot[:2] == (_SCORES, title)],
    }


def _plots(boards: Sequence[Leaderboard], most: int) -> Iterator[_Plot]:
    style = study_plots.styles([name for each in boards for name in each.setting.names])
    points = {each: rows for each in boards if len(rows := _points(each))}
    for each, rows in list(points.items())[:most]:
        title, metric = each.setting.title, each.label(each.metric)
        yield _Plot(_SCORES, title, functools.partial(study_plots.interval_plot, rows, metric))
        yield _Plot(_TIMES, title, functools.partial(study_plots.time_plot, rows, metric, style))
        for curve in each.setting.metrics:
            if curve.along and len(line := _curve(each, curve)):
                labels = curve.against or curve.along, curve.name
                draw = functools.partial(study_plots.line_plot, line, *labels, style)
                yield _Plot(_CURVES, f"{title}, {curve.name}", draw)
    yield from _rate_plots(points, style)


def _points(board: Leaderboard) -> pd.DataFrame:
    """The best strategies that have a score, as many as one plot can hold."""
    leaders = board.leaders
    rows = result_frames.summary([board]).assign(
        name=[place.name for place in board.places],
        leading=[place in leaders for place in board.places],
    )
    return rows.dropna(subset="mean").head(_MOST_STRATEGIES)


def _rate_plots(points: dict[Leaderboard, pd.DataFrame], style: Any) -> Iterator[_Plot]:
    if not points:
        return
    rows = pd.concat(points.values(), ignore_index=True).sort_values("rate", kind="stable")
    keys = ["dataset", "mechanism", "evaluator", "metric"]
    for (dataset, mechanism, evaluator, metric), group in rows.groupby(keys):
        if group["rate"].nunique() > 1:
            lines, labels = group.assign(x=100 * group["rate"]), ("% missing", str(metric))
            draw = functools.partial(study_plots.line_plot, lines, *labels, style)
            yield _Plot(_RATES, f"{dataset}, {mechanism}: {evaluator}", draw)


def _curve(board: Leaderboard, metric: Metric) -> pd.DataFrame:
    lines = []
    for place in board.places[:_MOST_STRATEGIES]:
        found = result_frames.estimates(
            [result_frames.MeasuredEntry(board.setting, place.entry, place.measured)]
        )
        by_position = found.groupby(["metric", "at"])[["mean", "ci_low", "ci_high"]].mean()
        if {metric.name, metric.against or metric.name} <= {name for name, _ in by_position.index}:
            line: Any = by_position.loc[metric.name]
            x = by_position.loc[metric.against]["mean"] if metric.against else line.index
            lines.append(line.assign(x=x, name=place.name))
    return pd.concat(lines, ignore_index=True) if lines else pd.DataFrame()
