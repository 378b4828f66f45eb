"""Any ranker as a feature selector."""

import numbers
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from lacunar.arrays import Bools, Floats
from lacunar.errors import SettingsError, warn
from lacunar.ranking import rank_table
from lacunar.seeding import generator
from lacunar.sklearn.base import Adapter
from lacunar.sklearn.targets import any_target
from lacunar.strategies import Ranker
from lacunar.tables.frames import like


class FeatureSelector(SelectorMixin, Adapter):  # type: ignore[misc]
    """Keeps the features that are related to the target, with their holes.

    Parameters
    ----------
    ranker : a ranker in any form
    k : int or None
        Keep this many of the best features. Without it, `fdr` decides.
    fdr : float
        The false discovery rate to hold.
    task : "classification", "regression" or None
        Numbers with over two values count as a regression unless this says otherwise.
    random_state : int, RandomState or None

    Attributes
    ----------
    ranking_ : DataFrame
        As `lacunar.rank` gives it.
    scores_, pvalues_ : arrays in the order of the columns, NaN for identifiers
    """

    _strategy_parameter = "ranker"
    _protocol = Ranker

    def __init__(
        self,
        ranker: Any = "debiased-t",
        *,
        k: int | None = None,
        fdr: float = 0.05,
        task: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.ranker = ranker
        self.k = k
        self.fdr = fdr
        self.task = task
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Rank the features, and choose which to keep.

        Parameters
        ----------
        X : DataFrame or array
            The rows, with NaN for holes.
        y : array
            The target.
        """
        if not (self.k is None or (isinstance(self.k, numbers.Integral) and self.k > 0)):
            raise SettingsError(f"k must be a whole number, 1 or more, or None, not {self.k!r}.")
        table = self._learn_columns(self._read(X, reset=True), predictors=True)
        target = any_target(y, table, self.task)
        self._ranking = rank_table(table, target, self.ranker, generator(self._seed(), "rank"))
        self._positions = pd.Index(self._names).get_indexer(pd.Index(table.names))
        kept = self._ranking.selected(self.fdr) if self.k is None else self._ranking.order[: self.k]
        self.support_ = np.zeros(self.n_features_in_, dtype=bool)
        self.support_[self._positions[kept]] = True
        self.scores_ = self._by_column(self._ranking.score)
        self.pvalues_ = self._by_column(self._ranking.p_value)
        if not self.support_.any():
            warn(f"No feature passes a false discovery rate of {self.fdr}. Raise it, or set k.")
        return self

    @property
    def ranking_(self) -> pd.DataFrame:
        """The frame that `lacunar.rank` would give."""
        return self._ranking.to_frame()

    def transform(self, X: Any) -> Any:
        """Numbers come back as an array, and any other table as a frame.

        Parameters
        ----------
        X : DataFrame or array
            The rows, with NaN for holes.
        """
        rows = self._read(X, reset=False)
        if isinstance(rows, np.ndarray):
            return rows[:, self.support_]
        kept = rows.loc[:, self.support_]
        if self._only_numbers:
            return kept.to_numpy(dtype=np.float64, na_value=np.nan)
        return like(kept, X) if hasattr(X, "columns") else kept.to_numpy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _get_support_mask(self) -> Bools:
        """The one method that `SelectorMixin` asks of a subclass."""
        check_is_fitted(self)
        return self.support_

    def _by_column(self, values: Floats) -> Floats:
        spread = np.full(self.n_features_in_, np.nan)
        spread[self._positions] = values
        return spread
