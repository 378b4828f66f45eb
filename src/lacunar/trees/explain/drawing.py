"""What a tree's plot shows."""

import numpy as np
from matplotlib.figure import Figure

from lacunar.report.tree_plot import Box, tree_plot
from lacunar.trees.explain import outline
from lacunar.trees.predict.fitted import FittedTree

_MOST_ENDS = 24
_MOST_LEVELS = 12


def draw(tree: FittedTree, title: str) -> Figure:
    places = list(outline.places(tree))
    splits_at = np.bincount([place.depth for place in places])[1:] // 2
    deepest = min(int(np.count_nonzero(1 + splits_at.cumsum() <= _MOST_ENDS)), _MOST_LEVELS)
    if deepest < len(splits_at):
        title += f", to depth {deepest} of {len(splits_at)}"
    shown = [place for place in places if place.depth <= deepest]
    return tree_plot([_box(tree, place, place.depth == deepest) for place in shown], title)


def _box(tree: FittedTree, place: outline.OutlineRow, is_last: bool) -> Box:
    nodes, node = tree.nodes, place.node
    value, verdict = nodes.value[node], outline.verdict(tree, node)
    if tree.target.categorical:
        colour, strength = int(tree.decide(value[None])[0]), value.max() ** 2
        lines = [verdict, f"{value.max():.0%} of {outline.count_text(nodes.count[node])}"]
    else:
        colour, strength = 0, (value[0] - nodes.value.min()) / (np.ptp(nodes.value) or 1)
        lines = [verdict, outline.count_text(nodes.count[node])]
    if is_last and nodes.split[node] >= 0:
        lines.append("(splits further)")
    return Box(place.depth, outline.condition(tree, node), lines, colour, strength)
