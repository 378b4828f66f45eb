"""A grown tree, node by node: its order, its conditions and its printed rules."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lacunar.strategies import blaming
from lacunar.trees.explain.conditions import cut_text, subset_text, value_text
from lacunar.trees.predict.fitted import FittedTree

_DEEPEST_INDENT = 30
_CLASSES_SHOWN = 6


class OutlineRow(NamedTuple):
    """A node's place in its tree. People see a node as `node + 1`."""

    node: int
    parent: int
    """-1 for the root."""
    depth: int


def places(tree: FittedTree) -> Iterator[OutlineRow]:
    """Every node, each before its left subtree and then its right."""
    waiting = [OutlineRow(0, -1, 0)]
    while waiting:
        yield (place := waiting.pop())
        if (split := int(tree.nodes.split[place.node])) >= 0:
            children = reversed(tree.nodes.children(split))
            waiting += [OutlineRow(child, place.node, place.depth + 1) for child in children]


def condition(tree: FittedTree, node: int) -> str:
    """What a row must meet to pass from a node's parent to the node."""
    if node == 0:
        return "all rows"
    split, right = divmod(node - 1, 2)
    column, threshold = tree.columns[tree.nodes.column[split]], tree.nodes.threshold[split]
    if np.isfinite(threshold):
        return cut_text(column, threshold, below=not right)
    items = tree.nodes.subsets[split]
    here = items[items % 2 == right] // 2
    if 0 < len(here) < len(items):
        return subset_text(column, here)
    observed = len(here) if len(items) else not right
    return f"{column.name} is {'observed' if observed else 'missing'}"


def remarks(tree: FittedTree, node: int) -> list[str]:
    """What the handler says about a node's split."""
    handler, split = tree.handler.instance, int(tree.nodes.split[node])
    if split < 0:
        return []
    with blaming(handler):
        return list(handler.remarks(tree.nodes.stored, split, tree.columns))


def verdict(tree: FittedTree, node: int) -> str:
    """A node's prediction in words."""
    return value_text(tree.target, tree.decide(tree.nodes.value[node : node + 1])[0])


def count_text(count: float) -> str:
    text = f"{count:,.1f}".removesuffix(".0")
    return f"{text} {'row' if text == '1' else 'rows'}"


def rules(tree: FittedTree, with_remarks: bool) -> Iterator[str]:
    """A line a node, with a star on each leaf, and under a split the handler's remarks."""
    for node, _, depth in places(tree):
        indent = "  " * min(depth, _DEEPEST_INDENT)
        star = " *" if tree.nodes.split[node] < 0 else ""
        yield (
            f"{indent}{node + 1}) {condition(tree, node)}: {count_text(tree.nodes.count[node])}, "
            f"{verdict(tree, node)} ({_spread(tree, node)}){star}"
        )
        if with_remarks:
            yield from (f"{indent}  | {remark}" for remark in remarks(tree, node))


def _spread(tree: FittedTree, node: int) -> str:
    value = tree.nodes.value[node]
    if not tree.target.categorical:
        return f"variance {tree.nodes.risk[node] / tree.nodes.weight[node]:.4g}"
    shown = value if len(value) <= _CLASSES_SHOWN else [value.max()]
    return " ".join(f"{share:.3f}" for share in shown)


def legend(tree: FittedTree) -> str:
    classes = tree.target.levels
    prediction = "class (its share)" if classes else "mean (variance)"
    if 0 < len(classes) <= _CLASSES_SHOWN:
        prediction = f"class (shares of {', '.join(map(str, classes))})"
    return f"node) condition: rows, {prediction}; * is a leaf"
