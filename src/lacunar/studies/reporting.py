"""Which plots a study has, and the page that holds them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

import lacunar.report.study_plots as study_plots
from lacunar.report import render
from lacunar.strategies import Metric
from lacunar.studies import display, frames
from lacunar.studies.layout import Layout
from lacunar.studies.mean_ranks import mean_ranks
from lacunar.studies.standings import Standings
from lacunar.studies.verdicts import verdict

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


def figures(standings: Sequence[Standings]) -> dict[str, Figure]:
    return {plot.name: plot.draw() for plot in _plots(standings, len(standings))}


def page(layout: Layout, standings: Sequence[Standings], warnings: pd.DataFrame) -> str:
    plots = list(_plots(standings, _MOST_DRAWN))
    ranks = [
        {"title": r.title, "cells": display.rank_cells(r), "test": display.friedman_line(r)}
        for r in mean_ranks(standings)
    ]
    overview = [(s.setting.title, s.winner.name if s.winner else "none") for s in standings]
    data = dict.fromkeys((s.dataset, s.fingerprint, s.seed) for s in layout.settings)
    return render(
        "study.html",
        title=f"Missing-data strategies: {layout.name}",
        layout=layout,
        verdict=verdict(standings),
        overview=pd.DataFrame(overview, columns=["setting", "clear winner"]),
        ranks=ranks,
        legend=display.legend(list(layout.settings)),
        settings=[_section(each, plots) for each in standings],
        sections={s: [p for p in plots if p.section == s] for s in (_RATES, _CURVES, _TIMES)},
        undrawn=max(len(standings) - _MOST_DRAWN, 0),
        warnings=warnings,
        data=pd.DataFrame(list(data), columns=["data set", "fingerprint", "seed"]),
        most_open=_MOST_OPEN,
        text_columns=_TEXT_COLUMNS,
    )


def _section(standings: Standings, plots: list[_Plot]) -> dict[str, Any]:
    title = standings.setting.title
    return {
        "title": title,
        "caption": standings.setting.caption,
        "cells": display.ranking_cells(standings),
        "terms": display.term_cells(standings),
        "verdict": verdict([standings]),
        "failures": list(display.failure_lines(standings)),
        "plots": [plot for plot in plots if plot[:2] == (_SCORES, title)],
    }


def _plots(standings: Sequence[Standings], most: int) -> Iterator[_Plot]:
    style = study_plots.styles([name for each in standings for name in each.setting.names])
    points = {each: rows for each in standings if len(rows := _points(each))}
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


def _points(standings: Standings) -> pd.DataFrame:
    """The best strategies that have a score, as many as one plot can hold."""
    leaders = standings.leaders
    rows = frames.summary([standings]).assign(
        name=[place.name for place in standings.places],
        leading=[place in leaders for place in standings.places],
    )
    return rows.dropna(subset="mean").head(_MOST_STRATEGIES)


def _rate_plots(points: dict[Standings, pd.DataFrame], style: Any) -> Iterator[_Plot]:
    if not points:
        return
    rows = pd.concat(points.values(), ignore_index=True).sort_values("rate", kind="stable")
    keys = ["dataset", "mechanism", "evaluator", "metric"]
    for (dataset, mechanism, evaluator, metric), group in rows.groupby(keys):
        if group["rate"].nunique() > 1:
            lines, labels = group.assign(x=100 * group["rate"]), ("% missing", str(metric))
            draw = functools.partial(study_plots.line_plot, lines, *labels, style)
            yield _Plot(_RATES, f"{dataset}, {mechanism}: {evaluator}", draw)


def _curve(standings: Standings, metric: Metric) -> pd.DataFrame:
    lines = []
    for place in standings.places[:_MOST_STRATEGIES]:
        found = frames.estimates([frames.Tallied(standings.setting, place.entry, place.tally)])
        by_position = found.groupby(["metric", "at"])[["mean", "ci_low", "ci_high"]].mean()
        if {metric.name, metric.against or metric.name} <= {name for name, _ in by_position.index}:
            line: Any = by_position.loc[metric.name]
            x = by_position.loc[metric.against]["mean"] if metric.against else line.index
            lines.append(line.assign(x=x, name=place.name))
    return pd.concat(lines, ignore_index=True) if lines else pd.DataFrame()
