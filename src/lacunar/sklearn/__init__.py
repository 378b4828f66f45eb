"""Lacunar's strategies as scikit-learn estimators."""

from lacunar.sklearn.averaged import ImputedClassifier, ImputedRegressor
from lacunar.sklearn.imputer import Imputer
from lacunar.sklearn.selector import FeatureSelector
from lacunar.sklearn.trees import TreeClassifier, TreeRegressor

__all__ = [
    "FeatureSelector",
    "ImputedClassifier",
    "ImputedRegressor",
    "Imputer",
    "TreeClassifier",
    "TreeRegressor",
]
