"""The models that are fitted to completed tables: a few by name, and any from scikit-learn."""

import abc
import functools
from collections.abc import Callable
from typing import Any, Protocol

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import SettingsError, unknown
from lacunar.registry import parse
from lacunar.strategies import SplitHandler
from lacunar.strategies.estimator_imputer import seeded_clone
from lacunar.studies.study import build
from lacunar.tables import Encoding, Table, Target

_NAMED = ("tree", "linear", "boosting")


class FittedLearner(Protocol):
    def predict(self, table: Table) -> Floats:
        """Numbers, or probabilities with a column for each of the target's classes."""


@attrs.frozen(eq=False)
class Learner(abc.ABC):
    label: str

    @abc.abstractmethod
    def fit(self, table: Table, target: Target, rng: np.random.Generator) -> FittedLearner:
        """Fit on the rows that have a target."""

    def check(self, target: Target) -> None:
        """Refuse a target that it cannot learn."""
        return

    def takes_holes(self, target: Target) -> bool:
        return False


@attrs.frozen(eq=False)
class TreeLearner(Learner):
    """The pruned tree. Only this learner can use a split handler."""

    settings: Any

    def fit(
        self,
        table: Table,
        target: Target,
        rng: np.random.Generator,
        handler: SplitHandler | None = None,
    ) -> FittedLearner:
        from lacunar.trees import grow

        return grow(table, target, handler, self.settings, rng)


@attrs.frozen(eq=False)
class EstimatorLearner(Learner):
    """A scikit-learn estimator, on the shared encoding of categories as numbers."""

    estimator_for: Callable[[bool], Any]
    """Takes whether the target is classes."""
    standardises: bool = False

    def check(self, target: Target) -> None:
        from sklearn.base import is_classifier, is_regressor

        estimator = self.estimator_for(target.is_classes)
        if (is_regressor if target.is_classes else is_classifier)(estimator):
            wanted = "classifier" if target.is_classes else "regressor"
            raise SettingsError(
                f"The target {target.column.name!r} needs a {wanted}, and {self.label} is not one."
            )

    def takes_holes(self, target: Target) -> bool:
        from sklearn.utils import get_tags

        return bool(get_tags(self.estimator_for(target.is_classes)).input_tags.allow_nan)

    def fit(self, table: Table, target: Target, rng: np.random.Generator) -> FittedLearner:
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        table, target = table.take(target.known), target.take(target.known)
        outcome = target.values.astype(np.int64) if target.is_classes else target.values
        encoding = Encoding.fit(table)
        values = encoding.encode(table).values
        usable = ~np.isnan(values).all(axis=0)
        if not usable.any() or np.ptp(outcome) == 0:
            return _Constant.fit(target)
        estimator = seeded_clone(self.estimator_for(target.is_classes), rng)
        if self.standardises:
            estimator = make_pipeline(StandardScaler(), estimator)
        estimator.fit(values[:, usable], outcome)
        return _FittedEstimator(estimator, encoding, usable, np.unique(outcome), target.column)


@attrs.frozen(eq=False)
class _Constant:
    prediction: Floats

    @classmethod
    def fit(cls, target: Target) -> "_Constant":
        values = target.values
        if target.is_classes:
            values = values[:, None] == np.arange(len(target.classes))
        return cls(values.mean(axis=0, keepdims=True))

    def predict(self, table: Table) -> Floats:
        return self.prediction.repeat(table.n_rows, axis=0)


@attrs.frozen(eq=False)
class _FittedEstimator:
    estimator: Any
    encoding: Encoding
    usable: Any
    seen: Any
    column: Any

    def predict(self, table: Table) -> Floats:
        values = self.encoding.encode(table).values[:, self.usable]
        if not self.column.categorical:
            return np.asarray(self.estimator.predict(values), dtype=np.float64).ravel()
        probabilities = np.zeros((table.n_rows, len(self.column.levels)))
        if hasattr(self.estimator, "predict_proba"):
            probabilities[:, self.seen] = self.estimator.predict_proba(values)
        else:
            probabilities[np.arange(table.n_rows), self.estimator.predict(values)] = 1
        return probabilities


def choose_learner(spec: Any = None) -> Learner:
    """`"tree"` (the default), `"linear"`, `"boosting"` or the name of a scikit-learn class, each
    with any settings in brackets; or a scikit-learn estimator.
    """
    if isinstance(spec, Learner):
        return spec
    if spec is None or isinstance(spec, str):
        return _written(spec or "tree")
    if isinstance(spec, type) or not all(hasattr(spec, a) for a in ("predict", "get_params")):
        raise unknown("learner", spec, _NAMED)
    return EstimatorLearner(" ".join(repr(spec).split()), functools.partial(_given, spec))


def _written(text: str) -> Learner:
    name, settings = parse(text)
    if name == "tree":
        from lacunar.trees import TreeSettings

        return TreeLearner(text, build(TreeSettings, settings))
    if name in _NAMED:
        return EstimatorLearner(text, functools.partial(_named, name, settings), name == "linear")
    from sklearn.utils import all_estimators

    classes = dict(all_estimators(["classifier", "regressor"]))
    if name not in classes:
        raise unknown("learner", name, [*_NAMED, *classes])
    return EstimatorLearner(text, functools.partial(_given, _configured(classes[name], settings)))


def _given(estimator: Any, is_classes: bool) -> Any:
    return estimator


def _named(name: str, settings: dict[str, Any], is_classes: bool) -> Any:
    if name == "linear":
        from sklearn.linear_model import LogisticRegression, Ridge

        if is_classes:
            return _configured(LogisticRegression, settings).set_params(
                max_iter=settings.get("max_iter", 1000)
            )
        return _configured(Ridge, settings)
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    cls = HistGradientBoostingClassifier if is_classes else HistGradientBoostingRegressor
    return _configured(cls, settings)


def _configured(cls: Any, settings: dict[str, Any]) -> Any:
    try:
        estimator = cls()
    except TypeError as error:
        raise SettingsError(f"{cls.__name__} wraps other estimators: give it in Python.") from error
    for name in settings:
        if name not in estimator.get_params():
            raise unknown(f"{cls.__name__} setting", name, estimator.get_params())
    estimator.set_params(**settings)
    if settings:
        _check_settings(estimator)
    return estimator


def _check_settings(estimator: Any) -> None:
    """scikit-learn checks settings only in `fit`, but does so before it looks at the data."""
    from sklearn.base import clone

    try:
        clone(estimator).fit(None, None)
    except Exception as error:
        if type(error).__name__ == "InvalidParameterError":
            raise SettingsError(str(error)) from error
