"""Any imputer as a transformer."""

import contextlib
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from lacunar import strategies
from lacunar.errors import DataError, SettingsError, listing, warn
from lacunar.imputation import ImputationModel, ImputedTable, impute_table
from lacunar.registry import choose
from lacunar.seeding import generator
from lacunar.sklearn.base import Adapter, only_numbers
from lacunar.sklearn.targets import any_target
from lacunar.tables import Column, Table, Target
from lacunar.tables.conventions import Conventions
from lacunar.tables.frames import like


class Imputer(OneToOneFeatureMixin, TransformerMixin, Adapter):  # type: ignore[misc]
    """Fills holes once. Numbers come back as an array, and any other table as a frame.

    Parameters
    ----------
    strategy : an imputer in any form, such as "svd(rank=10)"
        One that draws is shown `y` for the rows of `fit_transform`, and never for new rows.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : ImputationModel
        It has `save`, which needs no pickle.
    """

    _strategy_parameter = "strategy"
    _protocol = strategies.Imputer

    def __init__(self, strategy: Any = "regression", *, random_state: Any = 0) -> None:
        self.strategy = strategy
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the imputer.

        Parameters
        ----------
        X : DataFrame or array
            The rows, with NaN for holes.
        y : array, optional
            The target.
        """
        self._fit(self._read(X, reset=True), y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        rows = self._read(X, reset=True)
        table, imputed = self._fit(rows, y)
        return self._output(X, rows, table, imputed[0])

    def transform(self, X: Any) -> Any:
        """The rows with their holes filled, without refitting.

        Parameters
        ----------
        X : DataFrame or array
            The rows, with NaN for holes.
        """
        rows = self._read(X, reset=False)
        table = self._match_columns(rows)
        [completed] = self.model_.fitted.fill(table, generator(self._fill_seed, "apply"))
        return self._output(X, rows, table, completed)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        names = super().get_feature_names_out(input_features)
        blank = Table(np.empty((0, len(names))), tuple(Column(name) for name in names))
        return np.array([*names, *self.model_.fitted.indicators(blank).names], dtype=object)

    def _fit(self, rows: Any, y: Any) -> tuple[Table, ImputedTable]:
        choice = choose(self.strategy, strategies.Imputer)
        if (choice.host.m or 1) > 1:
            raise SettingsError(
                f"A transformer gives one table, and {choice.label} asks for {choice.host.m}. "
                "Use ImputedClassifier or ImputedRegressor to average over several."
            )
        table, self._fill_seed = self._learn_columns(rows), self._seed()
        target = _helpful(y, table) if choice.strategy.traits.draws else None
        once = choose(choice, strategies.Imputer, m=1)
        imputed = impute_table(table, once, generator(self._fill_seed, "impute"), target)
        self.model_ = ImputationModel(choice.label, imputed.model, (), {}, {}, _spellings(rows))
        unfilled = (table.n_holes == table.n_rows) | (table.single_valued & (table.n_holes > 0))
        numeric = [j for j in np.flatnonzero(unfilled).tolist() if only_numbers([table.columns[j]])]
        # The next step takes no holes, and must still be able to tell them from the one value.
        self._stand_ins = {j: float(0 in table.observed(j)) for j in numeric}
        if self._stand_ins:
            warn(
                "Empty or of one value at fitting, so their holes become 0 for the next step, or 1 "
                f"if that value is 0: {listing(table.names[j] for j in numeric)}."
            )
        if unused := [column.name for column in table.columns if column.kind == "identifier"]:
            warn(f"Passed on unfilled, as ignored, identifiers or free text: {listing(unused)}.")
        for note in imputed.notes:
            if note.warn:
                warn(note.message)
        return table, imputed

    def _output(self, given: Any, rows: Any, table: Table, completed: Table) -> Any:
        values, fitted = completed.values, self.model_.fitted
        values = values.copy(order="F") if self._stand_ins else values
        for j, stand_in in self._stand_ins.items():
            values[:, j] = np.nan_to_num(values[:, j], nan=stand_in)
        if not self._only_numbers:
            frame = self.model_.finish(self._named(rows), table, completed.with_values(values))
            return frame.to_numpy() if not hasattr(given, "columns") else _like(frame, given)
        if len(fitted.indicated):
            return np.hstack([values, table.holes[:, fitted.indicated]])
        # Without holes, these are the caller's own values.
        return values.copy() if completed is table else completed.with_values(values).released()


def _spellings(rows: Any) -> dict[str, dict[str, Any]]:
    return {} if isinstance(rows, np.ndarray) else Conventions.of(rows).spellings


def _like(frame: pd.DataFrame, given: Any) -> Any:
    labels = [*given.columns, *frame.columns[len(given.columns) :]]
    return like(frame.set_axis(labels, axis=1), given)


def _helpful(y: Any, table: Table) -> Target | None:
    """A pipeline hands every step its `y`, which may be constant or have several columns."""
    if y is not None and (values := np.asarray(y)).size == table.n_rows:
        with contextlib.suppress(DataError):
            return any_target(y if isinstance(y, pd.Series) else values.ravel(), table)
    return None
