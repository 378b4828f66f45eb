"""The plots of a study. Each takes a frame with a row for each point, and a column `name`."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from lacunar.report.page import PALETTE, new_figure, with_literal_text

Styles = Mapping[str, Mapping[str, Any]]
_MARKERS = "osD^vPX<>"
_GREY = "#8a949e"
_MOST_MARKED_POINTS = 20


def styles(names: list[str]) -> Styles:
    """A colour and a marker for each strategy, to keep through all of a study's plots."""
    return {
        name: {"color": PALETTE[i % len(PALETTE)], "marker": _MARKERS[i % len(_MARKERS)]}
        for i, name in enumerate(dict.fromkeys(names))
    }


def interval_plot(rows: pd.DataFrame, metric: str) -> Figure:
    """Scores, and paired differences from the best. Rows that are not `leading` are grey."""
    figure = new_figure(7.0, 0.8 + 0.32 * len(rows))
    left, right = figure.subplots(1, 2, sharey=True)
    places, colours = np.arange(len(rows)), np.where(rows["leading"], PALETTE[0], _GREY).tolist()
    for axes, centre, ends in ((left, "mean", "ci"), (right, "difference", "difference")):
        axes.hlines(places, rows[f"{ends}_low"], rows[f"{ends}_high"], colors=colours)
        axes.scatter(rows[centre], places, c=colours, s=22, zorder=3)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.tick_params(axis="y", length=0)
        _tidy(axes)
    right.axvline(0, color="black", linewidth=0.8)
    left.set_yticks(places, [_short(name) for name in rows["name"]], fontsize="small")
    left.set(xlabel=metric, ylim=(len(rows) - 0.4, -0.6))
    right.set_xlabel("behind the best")
    return with_literal_text(figure)


def line_plot(rows: pd.DataFrame, x_label: str, y_label: str, style: Styles) -> Figure:
    """A line for each strategy through `x` and `mean`, in a band from `ci_low` to `ci_high`."""
    figure, axes = _with_legend_room(rows["name"].nunique())
    for name, line in rows.groupby("name", sort=False):
        look, size = style[str(name)], 4 * (len(line) <= _MOST_MARKED_POINTS)
        axes.plot(line["x"], line["mean"], label=_short(str(name)), markersize=size, **look)
        band = line["x"], line["ci_low"], line["ci_high"]
        axes.fill_between(*band, color=look["color"], alpha=0.13, linewidth=0)
    return _finished(figure, axes, x_label, y_label)


def time_plot(rows: pd.DataFrame, metric: str, style: Styles) -> Figure:
    """Each strategy's score and interval against the `seconds` of one fit."""
    figure, axes = _with_legend_room(len(rows))
    seconds = rows["seconds"].clip(lower=1e-5)
    for row, x in zip(rows.to_dict("records"), seconds, strict=True):
        look = style[row["name"]]
        axes.vlines(x, row["ci_low"], row["ci_high"], color=look["color"], alpha=0.4)
        axes.plot(x, row["mean"], linestyle="", label=_short(row["name"]), **look)
    axes.set(xscale="log", xlim=(seconds.min() / 2, seconds.max() * 2))
    few_decades = seconds.max() < 100 * seconds.min()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if few_decades else (1,)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    return _finished(figure, axes, "seconds for one fit", metric)


def _with_legend_room(n_strategies: int) -> tuple[Figure, Axes]:
    figure = new_figure(7.0, max(3.2, 0.32 * n_strategies))
    return figure, figure.add_subplot()


def _finished(figure: Figure, axes: Axes, x_label: str, y_label: str) -> Figure:
    axes.set(xlabel=x_label, ylabel=y_label)
    _tidy(axes)
    labels = [str(line.get_label()) for line in axes.lines]
    figure.legend(axes.lines, labels, loc="outside right upper", frameon=False, fontsize="small")
    return with_literal_text(figure)


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e3e7eb", linewidth=0.6)
    axes.set_axisbelow(True)


def _short(name: str) -> str:
    """At most two lines, which keep the end, since the names in a grid differ there."""
    name = name if len(name) <= 60 else f"{name[:24]}…{name[-32:]}"
    lines = textwrap.wrap(name, 32)
    return "\n".join(lines if len(lines) <= 2 else [name[:30], name[30:]])
