"""A grown and pruned tree over a `Table`."""

import functools
from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.errors import DataError
from lacunar.registry import choose
from lacunar.storage import storable
from lacunar.strategies import SplitHandler, blaming
from lacunar.strategies.base import settings_of
from lacunar.tables import Column, Table
from lacunar.tables.frame_predictions import decided
from lacunar.trees.nodes import Nodes
from lacunar.trees.predict.descent import descend
from lacunar.trees.predict.kernels import add_values
from lacunar.trees.predict.routing import Plain, Router


@storable("tree-handler")
@attrs.frozen(eq=False, slots=False)
class NamedHandler:
    """A handler that is saved as its name and settings, and found again when first needed."""

    name: str
    settings: dict[str, Any]

    @classmethod
    def of(cls, handler: SplitHandler) -> "NamedHandler":
        named = cls(handler.name, settings_of(handler))
        vars(named)["instance"] = handler
        return named

    @functools.cached_property
    def instance(self) -> SplitHandler:
        return choose(self.name, SplitHandler, **self.settings).strategy if self.name else Plain()


@storable("tree-steps")
@attrs.frozen(eq=False)
class Steps:
    """The nested pruned trees, smallest first. Prices and errors are shares of the root's risk."""

    cp: Floats
    n_splits: Ints
    error: Floats
    cv_error: Floats | None
    cv_se: Floats | None


@storable("fitted-tree")
@attrs.frozen(eq=False)
class FittedTree:
    """A pruned tree that works on `Table`s.

    Attributes
    ----------
    columns : sequence of Column
        The predictors.
    target : Column
        What it predicts.
    handler : NamedHandler
        Its split handler.
    nodes : Nodes
        The splits, and each node's value.
    steps : Steps
        The smaller trees that pruning offered.
    """

    columns: tuple[Column, ...]
    target: Column
    handler: NamedHandler
    nodes: Nodes
    steps: Steps

    @property
    def n_splits(self) -> int:
        """One fewer than its leaves."""
        return len(self.nodes.column)

    def predict(self, table: Table) -> Floats:
        """(rows, classes) probabilities, or (rows,) numbers.

        Parameters
        ----------
        table : Table
            New rows, in the columns of the fit.
        """
        if table.n_columns != len(self.columns):
            raise DataError(f"The tree needs {len(self.columns)} columns, not {table.n_columns}.")
        value, router = self.nodes.value, Router(self.handler.instance)
        out = np.zeros((table.n_rows, value.shape[1]))
        for _, pieces in descend(self.nodes, router, table, np.arange(table.n_rows)):
            add_values(pieces.rows, pieces.nodes, pieces.weight, value, out)
        return out if self.target.categorical else out[:, 0]

    def decide(self, predicted: Floats) -> Floats:
        """Predictions or nodes' values as one number a row: a class's code, or the mean.

        Parameters
        ----------
        predicted : array
            What `predict` gave.
        """
        return decided(predicted, self.target)

    def importance(self) -> tuple[Floats, Floats]:
        """Each column's summed gain from its own splits, and what the handler credits it with."""
        nodes, (own, credited) = self.nodes, np.zeros((2, len(self.columns)))
        np.add.at(own, nodes.column, nodes.gain)
        with blaming(handler := self.handler.instance):
            if self.n_splits and (credit := handler.credit(nodes.stored)) is not None:
                np.add.at(credited, credit[0], credit[1] * nodes.gain[:, None])
        return own, credited
