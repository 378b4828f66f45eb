"""Estimators that fit one learner for each imputation, and average their predictions."""

from typing import Any, Self

from lacunar.arrays import Floats
from lacunar.errors import warn
from lacunar.imputation import impute_table
from lacunar.prediction import Averaged
from lacunar.registry import choose
from lacunar.seeding import generator
from lacunar.sklearn.predictors import Classifier, Predictor, Regressor
from lacunar.strategies import Imputer, Learner
from lacunar.tables import Table


class _Imputed(Predictor):
    _strategy_parameter = "strategy"
    _protocol = Imputer

    def __init__(
        self, strategy: Any = "chained", learner: Any = None, *, random_state: Any = 0
    ) -> None:
        self.strategy = strategy
        self.learner = learner
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        choice = choose(self.strategy, Imputer)
        named = choice.host.learner if self.learner is None else self.learner
        learner = choose("tree" if named is None else named, Learner).strategy
        table, target = self._training(X, y)
        learner.check(target)
        self._fill_seed = seed = self._seed()
        imputed = impute_table(table, choice, generator(seed, "impute"), target)
        self.model_ = Averaged.fit(imputed, table, target, learner, generator(seed, "learner"))
        for note in imputed.notes:
            if note.warn:
                warn(note.message)
        return self

    def _predict_table(self, table: Table) -> Floats:
        return self.model_.predict(table, generator(self._fill_seed, "apply"))


class ImputedClassifier(Classifier, _Imputed):
    """The classifier that `lacunar.compare` scores for an imputer.

    Parameters
    ----------
    strategy : an imputer in any form, such as "general-location(m=10)"
    learner : "tree" (the default), "linear", "boosting" or a scikit-learn classifier
        An estimator gets numbers only: categories reach it as indicators.
    random_state : int, RandomState or None
    """


class ImputedRegressor(Regressor, _Imputed):
    """The same as `ImputedClassifier`, for a numeric target."""
