"""The way that one row takes through a tree, and what decided each step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lacunar.arrays import Floats
from lacunar.strategies import blaming
from lacunar.strategies.splits import Holes
from lacunar.tables import Table
from lacunar.trees.explain.conditions import value_text
from lacunar.trees.explain.outline import OutlineRow, places
from lacunar.trees.predict.descent import descend
from lacunar.trees.predict.fitted import FittedTree
from lacunar.trees.predict.routing import Router


class Step(NamedTuple):
    place: OutlineRow
    decided_by: str
    weight: float
    """The share of the row that reaches the node."""
    stops: float
    """The share that takes the node's prediction."""


def steps(tree: FittedTree, row: Table) -> Iterator[Step]:
    """The nodes that a table's one row reaches, in the order of the printed rules."""
    stops, order = _stops(tree, row), list(places(tree))
    reaches = stops.copy()
    for node, parent, _ in reversed(order[1:]):
        reaches[parent] += reaches[node]
    for place in order:
        if reaches[place.node] > 0:
            reason = _reason(tree, row, int(tree.nodes.split[place.parent])) if place.node else ""
            yield Step(place, reason, reaches[place.node], stops[place.node])


def _stops(tree: FittedTree, row: Table) -> Floats:
    ((_, pieces),) = descend(tree.nodes, Router(tree.handler.instance), row, np.arange(1))
    stops: Floats = np.bincount(pieces.nodes, pieces.weight, len(tree.nodes.split)).astype(float)
    return stops


def _reason(tree: FittedTree, row: Table, split: int) -> str:
    nodes, handler = tree.nodes, tree.handler.instance
    column, value = tree.columns[nodes.column[split]], row.values[0, nodes.column[split]]
    if np.isnan(value):
        fact = f"{column.name} is missing"
    else:
        fact = f"{column.name} = {value_text(column, value, digits=10)}"
        if column.kind != "unordered" or value in nodes.subsets[split] // 2:
            return fact
        fact += " is new to the node"
    with blaming(handler):
        holes = Holes(row, np.arange(1), np.full(1, split), nodes.sent)
        return f"{fact}; {handler.reason(nodes.stored, holes)}"
