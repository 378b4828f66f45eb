"""The `boosting` learner."""

from typing import Any, ClassVar

import attrs

from lacunar import hookimpl
from lacunar.strategies import EstimatorLearner, Learner, LearnerTraits


@attrs.frozen
class Boosting(EstimatorLearner):
    """scikit-learn's histogram gradient boosting, with its settings. It takes holes."""

    name: ClassVar[str] = "boosting"
    traits = LearnerTraits(holes=True, roles=["weight"])

    def estimator(self, classes: bool) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        return self.configured(
            HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
        )


@hookimpl
def lacunar_learners() -> list[type[Learner]]:
    return [Boosting]
