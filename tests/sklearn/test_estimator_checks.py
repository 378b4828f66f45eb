from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from lacunar.sklearn import (
    AutoClassifier,
    AutoRegressor,
    FeatureSelector,
    ImputedClassifier,
    ImputedRegressor,
    Imputer,
    TreeClassifier,
    TreeRegressor,
)

ESTIMATORS = [
    Imputer(),
    Imputer("chained"),
    TreeClassifier(),
    TreeRegressor(),
    FeatureSelector(k=1),
    ImputedClassifier("chained(m=2)", LogisticRegression()),
    ImputedRegressor("chained(m=2)", Ridge()),
    AutoClassifier("native", "linear"),
    AutoRegressor("native", "forest(trees=10)"),
]


def expected_failures(estimator):
    if isinstance(estimator, AutoClassifier | AutoRegressor):
        return {"check_sample_weight_equivalence_on_dense_data": "Only relative weights count."}
    if not isinstance(estimator, TreeClassifier | TreeRegressor):
        return {}
    reason = "As in rpart, min_split, min_leaf and the folds count rows, not their weights."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures, xfail_strict=True)
def test_estimator_checks(estimator, check):
    check(estimator)
