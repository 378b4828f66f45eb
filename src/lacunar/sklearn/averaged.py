"""Estimators that fit one learner for each imputation, and average their predictions."""

from typing import Any, Self

import attrs

from lacunar.arrays import Floats
from lacunar.errors import warn
from lacunar.prediction import fit_strategy
from lacunar.registry import choose
from lacunar.seeding import generator
from lacunar.sklearn.predictors import Classifier, Predictor, Regressor
from lacunar.strategies import Imputer, Learner, Sample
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
        learner = choose("tree" if named is None else named, Learner)
        table, target = self._training(X, y)
        learner.strategy.check(target)
        self._fill_seed = seed = self._seed()
        choice = attrs.evolve(choice, host=attrs.evolve(choice.host, learner=learner))
        streams = generator(seed, "impute"), generator(seed, "learner")
        self.model_ = fit_strategy(choice, Sample(table, table, target), *streams)
        for note in self.model_.notes:
            if note.warn:
                warn(note.message)
        return self

    def _predict_table(self, table: Table) -> Floats:
        return self.model_.predict(table, self._fill_seed)


class ImputedClassifier(Classifier, _Imputed):
    """The classifier that `lacunar.compare` scores for an imputer.

    Parameters
    ----------
    strategy : an imputer in any form, such as "general-location(m=10)"
    learner : "tree" (the default), any other learner, or a scikit-learn classifier
        An estimator gets numbers only: categories reach it as indicators.
    random_state : int, RandomState or None
    """


class ImputedRegressor(Regressor, _Imputed):
    """The same as `ImputedClassifier`, for a numeric target."""
