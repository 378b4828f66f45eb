"""The tree as a classifier and as a regressor."""

from typing import Any, Self

import attrs
import numpy as np
from sklearn.utils.validation import check_is_fitted

from lacunar.arrays import Floats
from lacunar.cores import n_workers
from lacunar.seeding import generator
from lacunar.sklearn.predictors import Classifier, Predictor, Regressor
from lacunar.strategies import SplitHandler
from lacunar.tables import Table
from lacunar.trees import Tree, TreeSettings, fit_tree


class _Tree(Predictor):
    _strategy_parameter = "missing"
    _protocol = SplitHandler

    def __init__(
        self,
        missing: Any = "surrogate",
        *,
        min_split: int = 20,
        min_leaf: int = 7,
        max_depth: int | None = None,
        cp: float = 0.01,
        folds: int = 10,
        rule: str = "min",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.missing = missing
        self.min_split = min_split
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.cp = cp
        self.folds = folds
        self.rule = rule
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        names = [name for name in attrs.fields_dict(TreeSettings) if hasattr(self, name)]
        settings = TreeSettings(**{name: getattr(self, name) for name in names})
        table, target = self._training(X, y)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        rng, threads = generator(self._seed(), "folds"), n_workers(self.n_jobs or 1)
        fitted = fit_tree(table, target, self.missing, settings, rng, weights, threads)
        self.tree_ = Tree(fitted, settings, table.n_rows, int(np.count_nonzero(~target.known)))
        return self

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        shares = self.tree_.importance()["share"]
        return shares.reindex(list(self._names), fill_value=0.0).to_numpy()

    def _predict_table(self, table: Table) -> Floats:
        return self.tree_.fitted.predict(table)


class TreeClassifier(Classifier, _Tree):
    """A pruned tree that takes holes and text columns.

    Parameters
    ----------
    missing : str or SplitHandler
        What a split does with holes.
    criterion, priors, min_split, min_leaf, max_depth, cp, folds, rule
        As in `lacunar.trees.TreeSettings`.
    n_jobs : int, optional
        How many threads share the cross-validation, or -1 for one a core.
    random_state : int, RandomState or None
        It deals the folds.

    Attributes
    ----------
    tree_ : lacunar.trees.Tree
        To print, plot, explain or save.
    feature_importances_ : array in the order of the columns
    """

    def __init__(
        self,
        missing: Any = "surrogate",
        *,
        criterion: str = "gini",
        priors: Any = None,
        min_split: int = 20,
        min_leaf: int = 7,
        max_depth: int | None = None,
        cp: float = 0.01,
        folds: int = 10,
        rule: str = "min",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            missing,
            min_split=min_split,
            min_leaf=min_leaf,
            max_depth=max_depth,
            cp=cp,
            folds=folds,
            rule=rule,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.criterion = criterion
        self.priors = priors


class TreeRegressor(Regressor, _Tree):
    """The same as `TreeClassifier`, for a numeric target.

    Parameters
    ----------
    missing : str or SplitHandler
        What a split does with holes.
    min_split, min_leaf, max_depth, cp, folds, rule
        As in `lacunar.trees.TreeSettings`.
    n_jobs : int, optional
        How many threads share the cross-validation, or -1 for one a core.
    random_state : int, RandomState or None
        It deals the folds.
    """
