from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from lacunar.sklearn import (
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
]


def expected_failures(estimator):
    if not isinstance(estimator, TreeClassifier | TreeRegressor):
        return {}
    reason = "As in rpart, min_split, min_leaf and the folds count rows, not their weights."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures, xfail_strict=True)
def test_estimator_checks(estimator, check):
    check(estimator)
