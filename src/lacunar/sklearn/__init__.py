"""Lacunar's strategies as scikit-learn estimators."""

from lacunar.sklearn.averaged import ImputedClassifier, ImputedRegressor
from lacunar.sklearn.imputer import Imputer
from lacunar.sklearn.models import AutoClassifier, AutoRegressor
from lacunar.sklearn.selector import FeatureSelector
from lacunar.sklearn.trees import TreeClassifier, TreeRegressor

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "FeatureSelector",
    "ImputedClassifier",
    "ImputedRegressor",
    "Imputer",
    "TreeClassifier",
    "TreeRegressor",
]
