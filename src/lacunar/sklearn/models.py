"""Estimators that compare strategies and learners, and fit the one that is recommended."""

from typing import Any, Self

from lacunar.arrays import Floats
from lacunar.sklearn.predictors import Classifier, Predictor, Regressor
from lacunar.strategies import Strategy
from lacunar.studies import fit
from lacunar.studies.plan.data_sets import rows_of
from lacunar.tables import Table


class _Auto(Predictor):
    _strategy_parameter = "strategy"
    _protocol = Strategy

    def __init__(
        self,
        strategy: Any = None,
        learner: Any = None,
        *,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.strategy = strategy
        self.learner = learner
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Compare, unless one strategy is named, and fit.

        Parameters
        ----------
        X : DataFrame or array
            The rows, with NaN for holes.
        y : array
            The target.
        sample_weight : array, optional
            A weight for each row.
        """
        rows = rows_of(*self._training(X, y), sample_weight)
        options: Any = {"learner": self.learner, "seed": self._seed(), "jobs": self.n_jobs or 1}
        self.model_ = fit(rows, None, self.strategy, **options)
        return self

    def _predict_table(self, table: Table) -> Floats:
        used = table.select([table.position(column.name) for column in self.model_.columns])
        return self.model_.fitted.predict(used, self.model_.seed)


class AutoClassifier(Classifier, _Auto):
    """The model of `lacunar.fit`, for classes.

    Parameters
    ----------
    strategy : str, instance or list, optional
        Such as "mia(extra_holes=True)". By default, strategies and learners are searched.
    learner : str, estimator or list, optional
        A named strategy gets "boosting" by default.
    n_jobs : int, optional
        How many worker processes compare, or -1 for one a core.
    random_state : int, RandomState or None
        Seeds every draw.

    Attributes
    ----------
    model_ : lacunar.prediction.Model
        It has the `strategy`, the `comparison`, and `save`, which needs no pickle.
    """


class AutoRegressor(Regressor, _Auto):
    """The same as `AutoClassifier`, for a numeric target."""
