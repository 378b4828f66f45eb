"""The plots of a profile. Their size does not grow with the table's."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from lacunar.arrays import Bools, Floats
from lacunar.report.page import PALETTE, new_figure, with_literal_text

_MOST_BANDS, _MOST_LABELS, _MOST_PATTERNS, _MOST_LETTERS = 800, 40, 15, 24
_LINE = 0.19  # The height of a label, in inches.
_OBSERVED = "#eef1f4"
_SHADES = LinearSegmentedColormap.from_list("holes", [_OBSERVED, PALETTE[0], "#002a45"])


def matrix_plot(holes: Bools, names: Sequence[str]) -> Figure:
    """A line a column. Beyond 800 rows or columns, a cell shows the share of holes in a band."""
    n_rows, n_columns = holes.shape
    shares = _banded(_banded(holes.T).T).T
    figure = new_figure(7.5, 1.5 + _LINE * np.clip(n_columns, 5, _MOST_LABELS))
    axes = figure.subplots()
    extent = (0.5, n_rows + 0.5, n_columns - 0.5, -0.5)
    banded = shares.size < holes.size
    top = max(shares.max(), 1e-9)
    look: dict[str, Any] = {"cmap": _SHADES, "aspect": "auto", "interpolation": "nearest"}
    image = axes.imshow(shares, vmin=0, vmax=top, extent=extent, **look)
    axes.set(xlabel="row", title="Where the holes are" + ("" if banded else " (dark)"))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_yticks(*_labels(names))
    if banded:
        label = "holes among neighbouring cells"
        figure.colorbar(image, format=PercentFormatter(1), label=label, aspect=30)
    return with_literal_text(figure)


def patterns_plot(
    patterns: Sequence[Sequence[str]], counts: Any, n_patterns: int, n_rows: int
) -> Figure:
    """A bar a pattern, above the columns in which it has holes."""
    patterns, counts = patterns[:_MOST_PATTERNS], counts[:_MOST_PATTERNS]
    uses = Counter(name for pattern in patterns for name in pattern)
    names = [name for name, _ in uses.most_common(_MOST_LABELS)]
    holes = np.array([[name in pattern for pattern in map(set, patterns)] for name in names])
    height = _LINE * 1.15 * max(len(names), 2)
    figure = new_figure(7.5, 2.3 + height)
    bars, dots = figure.subplots(2, sharex=True, height_ratios=[1.5, height])
    drawn = bars.bar(range(len(counts)), counts, color=PALETTE[0])
    bars.bar_label(drawn, fmt="{:,.0f}", fontsize=7 if counts[0] > 9999 else 9)
    title = f"The {len(counts)} commonest of {n_patterns:,} patterns"
    title += f": {counts.sum() / n_rows:.1%} of the rows"
    bars.set(title=title if len(counts) < n_patterns else "Rows by pattern", yticks=[], xticks=[])
    bars.margins(y=0.2)
    for chosen, colour in ((False, "#dfe4e9"), (True, PALETTE[0])):
        y, x = np.nonzero(holes.reshape(len(names), len(counts)) == chosen)
        dots.scatter(x, y, s=70, color=colour)
    some = f" ({len(names)} of their {len(uses):,} columns)" if len(names) < len(uses) else ""
    dots.set(xlabel=f"a blue dot is a hole{some}", ylim=(max(len(names), 1) - 0.5, -0.5))
    dots.set_yticks(*_labels(names))
    for axes in (bars, dots):
        axes.set_frame_on(False)
        axes.tick_params(length=0)
    return with_literal_text(figure)


def co_missingness_plot(correlations: Floats, names: Sequence[str]) -> Figure:
    """Correlations between holes. Clustering makes a block of each set that goes together."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    order: Any = range(len(names))
    if len(names) > 2:
        order = leaves_list(linkage(1 - correlations[np.triu_indices(len(names), 1)], "average"))
    side = 2.2 + 0.8 * _LINE * np.clip(len(names), 14, _MOST_LABELS)
    figure = new_figure(max(side + 1, 7.5), side)
    axes = figure.subplots()
    shown = correlations[np.ix_(order, order)] if len(names) else np.zeros((1, 1))
    image = axes.imshow(shown, cmap="RdBu", vmin=-1, vmax=1, interpolation="nearest")
    places, labels = _labels([names[j] for j in order])
    axes.set_xticks(places, labels, rotation=90)
    axes.set_yticks(places, labels)
    axes.set_title("Holes in the same rows")
    figure.colorbar(image, label="correlation", shrink=0.8, aspect=30)
    return with_literal_text(figure)


def _banded(cells: Any) -> Any:
    """The means of at most `_MOST_BANDS` runs of neighbours along the last axis."""
    if cells.shape[1] <= _MOST_BANDS:
        return cells.astype(np.float32)
    step = -(-cells.shape[1] // _MOST_BANDS)
    bands = np.split(cells, range(step, cells.shape[1], step), axis=1)
    return np.column_stack([band.mean(axis=1) for band in bands])


def _labels(names: Sequence[str]) -> tuple[range, list[str]]:
    """As many evenly spaced names as can be read."""
    places = range(0, len(names), 1 + max(len(names) - 1, 0) // _MOST_LABELS)
    half = _MOST_LETTERS // 2
    shown = (" ".join(names[j].split()) for j in places)
    return places, [n if len(n) <= _MOST_LETTERS else f"{n[:half]}…{n[1 - half :]}" for n in shown]
