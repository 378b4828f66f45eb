"""The `surrogate` split handler."""

from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats, Ints
from lacunar.strategies import SplitHandler, boolean, whole
from lacunar.tables import Column
from lacunar.trees import LEFT, HandlerTraits, Holes, Level, Ragged, Stored, cut_text, subset_text
from lacunar_plugins.splits.surrogate.stored_arrays import (
    ADJUSTED,
    AGREEMENT,
    LOW_SIDE,
    RANK_SHIFT,
    THRESHOLD,
)


@attrs.frozen
class Surrogate(SplitHandler):
    """A row with a hole follows the other splits that best mimic the chosen one (CART, rpart).

    Splits are scored on observed rows. For each, every other column's most similar split is kept
    if it beats sending all rows with the majority. A row takes the best one that it has a value
    for, and otherwise the majority; if there is no majority, it stops at the node. This assumes
    that the columns are associated. Breiman, Friedman, Olshen and Stone (1984), section 5.3;
    Therneau and Atkinson, An Introduction to Recursive Partitioning Using the RPART Routines.
    """

    name: ClassVar[str] = "surrogate"
    traits = HandlerTraits(skips_empty_rows=True)

    max_surrogates: int = attrs.field(default=5, validator=whole(0, 100))
    near_copies: bool = attrs.field(default=False, validator=boolean())
    """Keep unordered surrogates that misplace fewer than two rows, which rpart discards."""

    def learn(self, level: Level) -> Stored:
        from lacunar_plugins.splits.surrogate.kernels import find_surrogates

        table, shape = level.table, (len(level), self.max_surrogates)
        weights = level.unequal_weights
        pull = level.sides * weights if len(weights) else level.sides.astype(np.float64)
        columns, rules = np.empty(shape, np.int64), np.zeros((*shape, 4))
        room = min(len(level) * max(table.n_levels.tolist()), len(pull)) * self.max_surrogates
        starts, items = np.zeros(len(level) + 1, np.int64), np.empty(room, np.int64)
        find_surrogates(
            table.values.T, level.target.values, table.n_levels, level.unordered, level.order,
            level.spans, level.rows, pull, level.columns, level.sent, self.near_copies,
            np.empty(table.n_rows + 1), columns, rules, starts, items,
        )  # fmt: skip
        subsets = Ragged(starts, items[: starts[-1]].copy())
        return {"columns": columns, "rules": rules, "subsets": subsets}

    def route(self, stored: Stored, holes: Holes) -> Floats:
        return _follow(stored, holes)[0]

    def credit(self, stored: Stored) -> tuple[Ints, Floats]:
        return np.maximum(stored["columns"], 0), stored["rules"][:, :, ADJUSTED]

    def remarks(self, stored: Stored, split: int, columns: Sequence[Column]) -> list[str]:
        return [
            f"surrogate: left if {_going_left(stored, split, rank, columns)} "
            f"(agreement {rule[AGREEMENT]:.3f}, adjusted {rule[ADJUSTED]:.3f})"
            for rank, rule in enumerate(stored["rules"][split])
            if stored["columns"][split, rank] >= 0
        ]

    def reason(self, stored: Stored, holes: Holes) -> str:
        weights, (rank,) = _follow(stored, holes)
        if rank < 0:
            return "no surrogate and no majority" if weights[0, 2] else "majority"
        rule = _going_left(stored, holes.splits[0], rank, holes.table.columns)
        return f"surrogate {rank + 1}: left if {rule}"


def _follow(stored: Stored, holes: Holes) -> tuple[Floats, Ints]:
    """Each row's weights, and the rank of the surrogate that decided it, or -1."""
    from lacunar_plugins.splits.surrogate.kernels import follow_surrogates

    weights, ranks = np.zeros((len(holes), 3)), np.empty(len(holes), np.int64)
    follow_surrogates(
        holes.table.values.T, holes.rows, holes.splits, holes.sent, stored["columns"],
        stored["rules"], stored["subsets"].starts, stored["subsets"].items, weights, ranks,
    )  # fmt: skip
    return weights, ranks


def _going_left(stored: Stored, split: int, rank: int, columns: Sequence[Column]) -> str:
    column, rule = columns[stored["columns"][split, rank]], stored["rules"][split, rank]
    if column.kind != "unordered":
        return cut_text(column, rule[THRESHOLD], below=rule[LOW_SIDE] == LEFT)
    items = stored["subsets"][split]
    left = items[(items >> RANK_SHIFT == rank) & (items % 2 == 0)]
    return subset_text(column, (left - (rank << RANK_SHIFT)) // 2)


@hookimpl
def lacunar_split_handlers() -> list[type[SplitHandler]]:
    return [Surrogate]
