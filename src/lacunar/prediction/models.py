"""A fitted strategy and learner at the level of data frames."""

from typing import Any

import attrs

from lacunar.arrays import Floats
from lacunar.prediction.fitted_strategies import FittedStrategy
from lacunar.storage import storable
from lacunar.tables import Column, Table
from lacunar.tables.conventions import Conventions
from lacunar.tables.frame_predictions import PredictsFrames


@storable("model")
@attrs.frozen(eq=False, repr=False)
class Model(PredictsFrames):
    """What `lacunar.fit` returns. A row's prediction does not depend on the other rows.

    Attributes
    ----------
    strategy : str
        The strategy with its learner, as `fit` and `compare` take it.
    fitted : FittedStrategy
        The same model, for `Table`s.
    columns : sequence of Column
        The predictors.
    target : Column
        What it predicts.
    unused : sequence of str
        The other columns of the training table, such as identifiers.
    seed : int
        Seeds any draws for new rows.
    spellings : dict
        How the training file wrote each column, for `read(like=)`.
    comparison : Results or None
        The comparison that chose the strategy, if one did. It is not saved.
    """

    strategy: str
    fitted: FittedStrategy
    columns: tuple[Column, ...]
    target: Column
    unused: tuple[str, ...]
    seed: int
    spellings: dict[str, dict[str, Any]]
    comparison: Any = attrs.field(default=None, metadata={"stored": False})

    @property
    def conventions(self) -> Conventions:
        """How the first file was read, for `lacunar.read(path, like=model)`."""
        unused = tuple(Column(name, "identifier") for name in self.unused)
        return Conventions(self.spellings, self.columns + unused)

    @property
    def _shape(self) -> tuple[tuple[Column, ...], Column]:
        return self.columns, self.target

    def _predict_table(self, table: Table) -> Floats:
        return self.fitted.predict(table, self.seed)

    def __repr__(self) -> str:
        return f"<Model of {self.target.name}: {self.strategy}>"
