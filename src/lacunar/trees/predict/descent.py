"""Where rows end up in a grown tree, and with what weight."""

from collections.abc import Iterator
from typing import NamedTuple

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.strategies.splits import LEFT, RIGHT, Holes
from lacunar.tables import Table
from lacunar.trees.nodes import Nodes
from lacunar.trees.predict import kernels
from lacunar.trees.predict.routing import Router

_ROWS_AT_ONCE = 8192
_PIECES_AT_ONCE = 1 << 19


class Pieces(NamedTuple):
    """Rows, or fractions of them, at the nodes where they stop."""

    rows: Ints
    nodes: Ints
    weight: Floats


def descend(
    nodes: Nodes, router: Router, table: Table, rows: Ints, roots: Ints | None = None
) -> Iterator[tuple[slice, Pieces]]:
    """Yield all the pieces of one stretch of `rows` at a time, in bounded memory."""
    start, step = 0, _ROWS_AT_ONCE
    while start < len(rows):
        part = slice(start, start + step)
        pieces = _descend(nodes, router, table, rows[part], 0 if roots is None else roots[part])
        if pieces is None:
            step = max(1, step // 4)
        else:
            yield part, pieces
            start += step


def with_forced_sides(nodes: Nodes, router: Router, table: Table) -> Nodes:
    """Ask a handler that does not read rows once, so that prediction need not ask again."""
    if router.handler.traits.reads_rows or not len(nodes.column):
        return nodes
    splits = np.arange(len(nodes.column))
    blank = table.with_values(np.full((1, table.n_columns), np.nan))
    routed, _ = router.route(nodes.stored, Holes(blank, np.zeros_like(splits), splits, nodes.sent))
    sides = LEFT * (routed[:-1, 0] == 1) + RIGHT * (routed[:-1, 1] == 1)
    return attrs.evolve(nodes, forced=np.where(nodes.forced, nodes.forced, sides).astype(np.int8))


def _descend(
    nodes: Nodes, router: Router, table: Table, rows: Ints, roots: Ints | int
) -> Pieces | None:
    """`None` if several rows fall into too many pieces to hold at once."""
    n, values, sent = len(rows), table.values.T, nodes.sent
    pieces, weight, moving = np.empty((2, n), np.int64), np.ones(n), np.arange(n)
    pieces[0], pieces[1] = rows, roots
    while True:
        stuck = np.empty((4, len(moving) + 1), np.int64)
        n_stuck = kernels.advance(
            values, nodes.split, nodes.column, nodes.threshold, nodes.onward,
            nodes.subsets.starts, nodes.subsets.items, pieces, moving, stuck,
        )  # fmt: skip
        if not n_stuck:
            return Pieces(pieces[0, :n], pieces[1, :n], weight[:n])
        holes = Holes(table, stuck[1, :n_stuck].copy(), stuck[2, :n_stuck].copy(), sent)
        routed, n_divided = router.route(nodes.stored, holes)
        if n + 2 * n_divided > len(weight):
            if n > _PIECES_AT_ONCE and len(rows) > 1:
                return None
            spare = n + 2 * n_divided
            pieces = np.concatenate([pieces, np.empty((2, spare), np.int64)], axis=1)
            weight = np.concatenate([weight, np.empty(spare)])
        moving = np.empty(n_stuck + n_divided + 1, np.int64)
        n, n_moving = kernels.branch(stuck, routed, nodes.n_roots, pieces, weight, n, moving)
        moving = moving[:n_moving]
