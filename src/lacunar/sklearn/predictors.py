"""What the classifiers share, and what the regressors share."""

import abc
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from lacunar.arrays import Floats
from lacunar.sklearn.base import Adapter
from lacunar.sklearn.targets import class_target, number_target
from lacunar.tables import Table, Target


class Predictor(Adapter):
    @abc.abstractmethod
    def _target(self, y: Any, table: Table) -> Target: ...

    @abc.abstractmethod
    def _predict_table(self, table: Table) -> Floats: ...

    def _training(self, X: Any, y: Any) -> tuple[Table, Target]:
        table = self._learn_columns(self._read(X, reset=True), predictors=True, learner=True)
        return table, self._target(y, table)

    def _predict(self, X: Any) -> Floats:
        return self._predict_table(self._match_columns(self._read(X, reset=False)))


class Classifier(ClassifierMixin, Predictor):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        return self._predict(X)

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self._predict(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _target(self, y: Any, table: Table) -> Target:
        target, self.classes_ = class_target(y, table)
        return target


class Regressor(RegressorMixin, Predictor):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:
        return self._predict(X)

    def _target(self, y: Any, table: Table) -> Target:
        return number_target(y, table)
