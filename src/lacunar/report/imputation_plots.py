"""Chain traces, and observed against filled distributions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lacunar.arrays import Floats

MOST_PANELS = 24
_MOST_BARS = 12


def trace_plot(names: Sequence[str], means: Floats) -> Figure:
    """A panel a column and a line a chain. `means` is (chains, steps, columns)."""
    figure, panels = _panels(names, "Mean of the fills at each step")
    for j, axes in enumerate(panels):
        axes.plot(np.arange(1, means.shape[1] + 1), means[:, :, j].T, linewidth=1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def distribution_plot(samples: Sequence[Any]) -> Figure:
    """Each sample is a name, its levels if any, the observed values and the fills."""
    figure, panels = _panels([sample[0] for sample in samples], "Observed and filled values")
    for axes, (_, levels, observed, filled) in zip(panels, samples, strict=False):
        if levels:
            _bars(axes, levels, observed, filled)
            continue
        bins = np.histogram_bin_edges(np.concatenate([observed, filled]), 25).tolist()
        axes.hist(observed, bins, density=True, alpha=0.5, label="observed")
        axes.hist(filled, bins, density=True, histtype="step", linewidth=1.5, label="filled")
        axes.set_yticks([])
    if panels:
        panels[0].legend(frameon=False, fontsize="small")
    return figure


def _bars(axes: Axes, levels: list[str], observed: Floats, filled: Floats) -> None:
    shares = [
        np.bincount(x.astype(int), minlength=len(levels)) / len(x) for x in (observed, filled)
    ]
    shown = np.sort(np.argsort(-shares[0], kind="stable")[:_MOST_BARS])
    places = np.arange(len(shown))
    axes.barh(places - 0.2, shares[0][shown], 0.4, alpha=0.5, label="observed")
    axes.barh(places + 0.2, shares[1][shown], 0.4, label="filled")
    axes.set_yticks(places, [levels[code][:20] for code in shown], parse_math=False)


def _panels(names: Sequence[str], title: str) -> tuple[Figure, list[Axes]]:
    count = min(len(names), MOST_PANELS)
    across = max(min(count, 3 if count <= 9 else 4), 1)
    down = max(math.ceil(count / across), 1)
    figure = Figure(figsize=(3.2 * across, 2.2 * down + 0.4), layout="constrained")
    figure.suptitle(title + (f" (first {count} of {len(names)})" if count < len(names) else ""))
    panels = [figure.add_subplot(down, across, j + 1) for j in range(count)]
    for axes, name in zip(panels, names, strict=False):
        axes.set_title(name[:40], fontsize="medium", parse_math=False)
    return figure, panels
