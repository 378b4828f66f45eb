"""Predicting for data frames: rows in by their names, and predictions out in the user's labels."""

import abc
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.atomic import PathLike
from lacunar.errors import SettingsError
from lacunar.storage import save
from lacunar.tables.conventions import Conventions
from lacunar.tables.frames import as_frame, match_rows
from lacunar.tables.series import times_of_day
from lacunar.tables.table import Column, Table

# Class shares this close are tied, and the first class is taken whatever the rounding.
TIED_SHARES = 1e-9


def decided(predicted: Floats, target: Column) -> Floats:
    """One number a row: the most probable class's code, or the number itself."""
    if not target.categorical:
        return predicted.reshape(-1)
    shares = np.asfortranarray(predicted)
    leading = shares >= shares.max(axis=1, keepdims=True) - TIED_SHARES
    return np.asarray(leading.argmax(axis=1), dtype=np.float64)


class PredictsFrames(abc.ABC):
    """What a tree and a model share."""

    __slots__ = ()

    @property
    @abc.abstractmethod
    def conventions(self) -> Conventions: ...

    @property
    @abc.abstractmethod
    def _shape(self) -> tuple[tuple[Column, ...], Column]:
        """The predictors and the target."""

    @abc.abstractmethod
    def _predict_table(self, table: Table) -> Floats: ...

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The target's labels; empty for regression."""
        return self._shape[1].levels

    def predict(self, rows: Any) -> pd.Series:
        """Each row's most probable class, or its number.

        Parameters
        ----------
        rows : DataFrame or array
            Their columns are matched by name. One row may be a Series or a dict.
        """
        index, predicted = self._predicted(rows)
        return pd.Series(self._labelled(predicted), index, name=self._shape[1].name, copy=False)

    def predict_proba(self, rows: Any) -> pd.DataFrame:
        """Each row's probability of each class.

        Parameters
        ----------
        rows : DataFrame or array
            As in `predict`.
        """
        if not self.classes:
            raise SettingsError(
                "A regression has no probabilities. Call predict, or fit it with "
                "task='classification'."
            )
        index, predicted = self._predicted(rows)
        return pd.DataFrame(predicted, index, self._class_index(), copy=False)

    def save(self, path: PathLike) -> None:
        """Write a file that `lacunar.load` opens.

        Parameters
        ----------
        path : str or path
            The file.
        """
        save(self, path)

    def _predicted(self, rows: Any) -> tuple[pd.Index, Floats]:
        index, table = self._matched(rows)
        if not table.n_rows:
            return index, np.empty((0, len(self.classes) or 1))
        return index, self._predict_table(table)

    def _matched(self, rows: Any) -> tuple[pd.Index, Table]:
        if isinstance(rows, Mapping | pd.Series):
            rows = pd.DataFrame([rows])
        frame = self.conventions.without_markers(as_frame(rows))
        return frame.index, match_rows(frame, self._shape[0])

    def _class_index(self) -> pd.Index:
        return pd.Index(self.classes, tupleize_cols=False)

    def _labelled(self, predicted: Floats) -> Any:
        """Probabilities and seconds as the target's own labels, dates or durations."""
        values, unit = decided(predicted, self._shape[1]), self._shape[1].unit
        if self.classes:
            return self._class_index().array.take(values.astype(np.int64))
        if unit == "number":
            return values
        if unit == "time":
            return times_of_day(values)
        elapsed = np.round(values * 1e6).astype("timedelta64[us]")
        return elapsed if unit == "duration" else np.datetime64(0, "s") + elapsed


def prediction_columns(
    model: PredictsFrames, rows: pd.DataFrame, with_unused: bool = False
) -> pd.DataFrame:
    """`prediction`, and `p_` for each class. Before them may stand the columns that are neither
    predictors nor the target, which say whose row it is."""
    index, predicted = model._predicted(rows)
    table = pd.DataFrame({"prediction": model._labelled(predicted)}, index)
    if model.classes:
        table[[f"p_{label}" for label in model.classes]] = predicted
    if not with_unused:
        return table
    used = {column.name for column in (*model._shape[0], model._shape[1])}
    others = rows.loc[:, [str(name) not in used for name in rows.columns]]
    others = others.rename(columns=lambda name: f"{name} (given)" if name in table else name)
    return pd.concat([others, table], axis=1)
