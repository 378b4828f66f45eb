"""Running any imputer on a `Table`, under the rules that hold for all of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import PluginError
from lacunar.imputation.fills import Fills
from lacunar.imputation.model import TableModel, View
from lacunar.registry import Choice, choose
from lacunar.storage import storable
from lacunar.strategies import Imputer, Note, blaming
from lacunar.tables import Table, Target

DEFAULT_M = 5


@storable("imputed-table")
@attrs.frozen(eq=False)
class ImputedTable:
    """m completions of a table. Only the fills are kept; each table is built on request.

    Attributes
    ----------
    joint : Table
        The table with its holes, followed by the target if the imputer was shown it.
    fills : sequence of Floats
        For each imputation, the holes' values, column after column.
    model : TableModel
        Fills new rows.
    proper : bool
        Whether the imputations may be pooled.
    notes : sequence of Note
        What was chosen, set aside or done another way.
    traces : array, optional
        The chains, shaped (m, steps, columns that the imputer saw, 2), if it gave any.
    """

    joint: Table
    fills: Sequence[Floats]
    model: TableModel
    proper: bool
    notes: tuple[Note, ...]
    traces: Floats | None

    def __len__(self) -> int:
        return len(self.fills)

    def __iter__(self) -> Iterator[Table]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: int) -> Table:
        """One completed table, without the target. Empty columns stay empty."""
        completed = self.joint.filled(self.fills[index])
        columns = self.model.columns
        return completed.with_values(completed.values[:, : len(columns)], columns)


def n_imputations(choice: Choice[Any]) -> int:
    return choice.host.m or (DEFAULT_M if choice.strategy.traits.proper else 1)


def impute_table(
    table: Table, imputer: Any, rng: np.random.Generator, target: Target | None = None
) -> ImputedTable:
    """Fit an imputer to a `Table`. It issues no warnings.

    Parameters
    ----------
    table : Table
        The rows, with their holes.
    imputer : str, Imputer, Choice or estimator
        In any form that `choose` takes.
    rng : numpy.random.Generator
        The source of all randomness.
    target : Target, optional
        Only an imputer that draws is shown it: a best guess would copy it into the fills.
    """
    choice = choose(imputer, Imputer)
    strategy: Imputer = choice.strategy
    traits = strategy.traits
    m = n_imputations(choice)
    target = target if traits.draws else None
    joint = table.join(target.as_table()) if target else table
    view, prepared = View.fit(joint, strategy)
    shown = view.shown(prepared)

    fills = Fills(budget=joint.values.nbytes // 2)
    fitted: list[Any] = []
    notes: dict[Note, None] = {}
    traces = []
    if not shown.n_columns:
        for _ in range(m):
            fills.append(view.preparation.fills(shown.values, joint))
            fitted.append(None)
    else:
        with blaming(strategy):
            for draw in strategy.draws(shown, m, rng):
                fills.append(view.fills(draw.values, shown, prepared, joint))
                fitted.append(draw.model)
                notes.update(dict.fromkeys(draw.notes))
                if draw.trace is not None:
                    traces.append(np.array(draw.trace))
    if len(fills) != m:
        raise PluginError(f"The imputer {strategy.name!r} made {len(fills)} imputations, not {m}.")

    indicated = np.flatnonzero((table.n_holes > 0) & choice.host.indicators)
    model = TableModel(
        table.columns, target.column if target else None, view, tuple(fitted), indicated
    )
    chains = np.stack(traces) if len(traces) == m else None
    return ImputedTable(joint, fills, model, traits.proper, tuple(notes), chains)
