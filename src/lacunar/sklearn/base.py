"""What the adapters share: reading `X`, seeding, and a strategy's settings as parameters."""

import contextlib
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from lacunar.errors import LacunarError
from lacunar.registry import choose
from lacunar.strategies import Imputer, Strategy
from lacunar.strategies.base import settings_of
from lacunar.strategies.choice import OF_LEARNING
from lacunar.tables import Column, Table, to_table
from lacunar.tables.frames import as_frame, match_rows
from lacunar.tables.targets import to_predictors, with_presence


class Adapter(BaseEstimator):  # type: ignore[misc]
    """An estimator with one parameter that names a strategy.

    If that parameter is `strategy`, then `strategy__rank` is the strategy's setting `rank`.
    """

    _strategy_parameter: ClassVar[str]
    _protocol: ClassVar[type[Strategy]]
    random_state: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        name = self._strategy_parameter
        if deep and params[name] is not None and not hasattr(params[name], "get_params"):
            with contextlib.suppress(LacunarError):  # `fit` is where a bad name is refused.
                choice = choose(params[name], self._protocol)
                host = attrs.asdict(choice.host, recurse=False) if self._protocol is Imputer else {}
                settings = settings_of(choice.strategy) | host
                settings = {key: each for key, each in settings.items() if key not in OF_LEARNING}
                params |= {f"{name}__{setting}": value for setting, value in settings.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        name = self._strategy_parameter
        strategy = params.get(name, getattr(self, name))
        nested = [key for key in params if key.startswith(f"{name}__")]
        if nested and not hasattr(strategy, "set_params"):
            settings = {key.removeprefix(f"{name}__"): params.pop(key) for key in nested}
            choice = choose(strategy, self._protocol, **settings)
            params[name] = attrs.evolve(choice, label=choice.strategy.describe())
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _read(self, X: Any, *, reset: bool) -> Any:
        """`X` as an array of numbers, or else as a frame."""
        plain = _is_plain(X)  # scikit-learn's checks take longer than the work on a single row.
        if not reset:
            fits = plain and X.shape[1] == getattr(self, "n_features_in_", None)
            if fits and not hasattr(self, "feature_names_in_"):
                return X
            check_is_fitted(self)
        if not plain and not hasattr(X, "columns"):
            # NumPy would turn the NaN in a list with text into the word "nan".
            dtype = object if isinstance(X, list) else None
            X = check_array(X, dtype=dtype, ensure_all_finite="allow-nan", estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if not isinstance(X, np.ndarray):
            return as_frame(X)
        return X if X.dtype.kind in "iuf" else pd.DataFrame(X).infer_objects()

    def _learn_columns(
        self, rows: Any, *, predictors: bool = False, learner: bool = False
    ) -> Table:
        """The table of training rows: every column, or only those that a model may use."""
        if isinstance(rows, np.ndarray):
            table = Table(rows, tuple(Column(str(j)) for j in range(rows.shape[1])))
            self._names = table.names
        else:
            table = to_predictors(rows) if predictors else to_table(rows)
            self._names = tuple(map(str, rows.columns.tolist()))
        table = with_presence(table) if learner else table
        self._columns = table.columns
        self._only_numbers = len(self._names) == table.n_columns and only_numbers(table.columns)
        return table

    def _match_columns(self, rows: Any) -> Table:
        if self._only_numbers and isinstance(rows, np.ndarray):
            return Table(rows, self._columns)
        return match_rows(self._named(rows), self._columns)

    def _named(self, rows: Any) -> pd.DataFrame:
        """scikit-learn matches columns by position, and has checked any names."""
        frame: pd.DataFrame = pd.DataFrame(rows) if isinstance(rows, np.ndarray) else rows
        if tuple(frame.columns.tolist()) == self._names:
            return frame
        return frame.set_axis(list(self._names), axis=1)


def _is_plain(X: Any) -> bool:
    is_matrix = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2
    return is_matrix and X.size > 0 and not np.isinf(X).any()


def only_numbers(columns: Sequence[Column]) -> bool:
    return all(column.kind == "numeric" and column.unit == "number" for column in columns)
