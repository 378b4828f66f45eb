"""A binary tree as boxes and branches."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from lacunar.report.page import PALETTE, new_figure, with_literal_text

_INCHES_ACROSS, _INCHES_DOWN = 1.45, 1.25
_LETTERS = 20


class Box(NamedTuple):
    depth: int
    branch: str
    """The label of the branch that leads to it."""
    lines: Sequence[str]
    colour: int
    strength: float
    """How deep its colour is, from 0 to 1."""


def tree_plot(boxes: Sequence[Box], title: str) -> Figure:
    """`boxes` lists each node before its left subtree, and that before its right."""
    across, branches = _lay_out(boxes)
    width, height = max(across) + 1, max(box.depth for box in boxes) + 1
    figure = new_figure(max(_INCHES_ACROSS * width, 5), _INCHES_DOWN * height + 0.4)
    axes = figure.add_subplot(xlim=(-0.55, width - 0.45), ylim=(height - 0.6, -0.4), title=title)
    axes.set_axis_off()
    for parent, child in branches:
        _draw_branch(axes, across[parent], across[child], boxes[child])
    for x, box in zip(across, boxes, strict=True):
        _draw_box(axes, x, box)
    return with_literal_text(figure)


def _lay_out(boxes: Sequence[Box]) -> tuple[list[float], list[tuple[int, int]]]:
    """Ends stand side by side, and a parent midway between its children."""
    latest: dict[int, int] = {}
    branches = []
    for i, box in enumerate(boxes):
        latest[box.depth] = i
        if box.depth:
            branches.append((latest[box.depth - 1], i))
    across, parents = [0.0] * len(boxes), {parent for parent, _ in branches}
    for x, end in enumerate(i for i in range(len(boxes)) if i not in parents):
        across[end] = x
    for parent, child in reversed(branches):
        across[parent] += across[child] / 2
    return across, branches


def _draw_branch(axes: Axes, start: float, end: float, box: Box) -> None:
    above = box.depth - 1
    axes.plot([start, end, end], [above, above, box.depth], color="0.55", linewidth=1, zorder=1)
    label = textwrap.fill(box.branch, _LETTERS, max_lines=3, placeholder=" …")
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
    axes.text(end, above + 0.48, label, ha="center", va="center", fontsize=8, bbox=backing)


def _draw_box(axes: Axes, x: float, box: Box) -> None:
    ink = 0.08 + 0.42 * box.strength
    face = [1 - ink * (1 - part) for part in to_rgb(PALETTE[box.colour % len(PALETTE)])]
    lines = [line if len(line) <= _LETTERS else f"{line[: _LETTERS - 1]}…" for line in box.lines]
    frame = {"boxstyle": "round,pad=0.35", "facecolor": face, "edgecolor": "0.4"}
    axes.text(x, box.depth, "\n".join(lines), ha="center", va="center", fontsize=8, bbox=frame)
