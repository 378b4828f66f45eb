"""The `linear` learner."""

from typing import Any, ClassVar

import attrs

from lacunar import hookimpl
from lacunar.strategies import EstimatorLearner, Learner


@attrs.frozen
class Linear(EstimatorLearner):
    """Logistic or ridge regression on standardised columns, with scikit-learn's settings."""

    name: ClassVar[str] = "linear"

    def estimator(self, classes: bool) -> Any:
        from sklearn.linear_model import LogisticRegression, Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        model = (
            self.configured(LogisticRegression, max_iter=1000)
            if classes
            else self.configured(Ridge)
        )
        return make_pipeline(StandardScaler(), model)


@hookimpl
def lacunar_learners() -> list[type[Learner]]:
    return [Linear]
