"""What a study is, as the user describes it. `planning` checks it and turns it into work."""

import os
import reprlib
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

import attrs

from lacunar.errors import SettingsError, unknown
from lacunar.strategies import boolean, number, whole

Described = TypeVar("Described")


def listed(items: Any) -> tuple[Any, ...]:
    """One thing means a list of one. Only lists and the like are taken apart."""
    if items is None:
        return ()
    several = isinstance(items, Iterable) and not (
        isinstance(items, str | Mapping) or hasattr(items, "columns") or hasattr(items, "fit")
    )
    return tuple(items) if several and getattr(items, "ndim", 1) == 1 else (items,)


def _typed(kind: Any, noun: str) -> Any:
    def validate(instance: Any, field: Any, value: Any) -> None:
        if value is not None and not isinstance(value, kind):
            raise SettingsError(f"{field.name} must be {noun}, not {reprlib.repr(value)}.")

    return validate


_TEXT = _typed(str, "text")
_COLUMN = _typed(Hashable, "the name of a column")
_TABLE = _typed(Mapping, "a table of names and values")


def _folds(instance: Any, field: Any, value: Any) -> None:
    if not hasattr(value, "get_n_splits"):
        whole(2)(instance, field, value)


def build(cls: type[Described], keys: Mapping[str, Any], **fixed: Any) -> Described:
    """An attrs class from a table of keys, with a clear word on unknown and absent ones."""
    fields = {name: field for name, field in attrs.fields_dict(cls).items() if name not in fixed}  # type: ignore[arg-type]
    for key in keys:
        if key not in fields:
            raise unknown("key", key, fields)
    for name, field in fields.items():
        if field.default is attrs.NOTHING and name not in keys:
            raise SettingsError(f"The key {name!r} is missing.")
    return cls(**keys, **fixed)


@attrs.frozen(eq=False)
class Data:
    """One data set of a study.

    Parameters
    ----------
    source : DataFrame, path, str or callable
        A table, a file, a bundled data set's name, or a generator `f(rows=, seed=)`.
    target : column name, optional
        The column to predict. A bundled data set has its own.
    name : str, optional
        What the results call it.
    task : {"classification", "regression"}, optional
        By default text, boolean, categorical and two-valued targets are classes.
    ignore : column names
        Columns that take no part.
    group : column name, optional
        Rows with the same value here stay in one fold. It is not a predictor.
    time : column name, optional
        Each fold is then a later period, predicted from the earlier ones. It is not a predictor.
    weights : column name or array, optional
        A weight for each row, in fitting the learner and in scoring.
    keep : column names
        Predictors that are to be used although they look like row numbers or identifiers.
    test : DataFrame, path or "complete-rows", optional
        A fixed test set, in place of folds.
    rows : int, optional
        How many rows a generator makes, afresh in each repeat.
    test_rows : int, optional
        The size of a generated test set, in place of folds.
    thresholds : dict
        Columns to make binary: whether the value is above the given one.
    read : dict
        Options for `lacunar.read`.
    """

    source: Any
    target: Hashable | None = attrs.field(default=None, validator=_COLUMN)
    name: str | None = attrs.field(default=None, validator=_TEXT, kw_only=True)
    task: str | None = attrs.field(default=None, validator=_TEXT, kw_only=True)
    ignore: tuple[Hashable, ...] = attrs.field(default=(), converter=listed, kw_only=True)
    group: Hashable | None = attrs.field(default=None, validator=_COLUMN, kw_only=True)
    time: Hashable | None = attrs.field(default=None, validator=_COLUMN, kw_only=True)
    weights: Any = attrs.field(default=None, kw_only=True)
    keep: tuple[Hashable, ...] = attrs.field(default=(), converter=listed, kw_only=True)
    test: Any = attrs.field(default=None, kw_only=True)
    rows: int | None = attrs.field(default=None, validator=whole(2, optional=True), kw_only=True)
    test_rows: int | None = attrs.field(
        default=None, validator=whole(1, optional=True), kw_only=True
    )
    thresholds: Mapping[str, float] = attrs.field(factory=dict, validator=_TABLE, kw_only=True)
    read: Mapping[str, Any] = attrs.field(factory=dict, validator=_TABLE, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if self.target is not None and self.target in (self.group, self.time, *self.ignore):
            raise SettingsError(
                f"The target {self.target!r} cannot be ignored, or be the group or time."
            )


@attrs.frozen
class Origin:
    """Where a study was written down, for messages and for the report."""

    rerun: str = ""
    file: str | os.PathLike[str] | None = None
    text: str = ""
    part: str = ""
    own_keys: tuple[str, ...] = ()
    """The keys that the part sets itself. It inherits the others."""
    format: int | None = None

    def locate(self, key: str) -> str:
        """The start of a message about a key. Code has a traceback instead."""
        if self.file is None:
            return ""
        inside = self.part if not key or key.partition("[")[0] in self.own_keys else ""
        place = ".".join(filter(None, [inside, key]))
        return f"In {self.file}{', at ' if place else ''}{place}: "


@attrs.frozen(eq=False, kw_only=True)
class Study:
    """Data sets x holes x strategies x learners x evaluators x repeats.

    The fields are the keys of a study file. Wherever a list is wanted, one item will do.

    Parameters
    ----------
    data : list
        Each a `Data`, a dict of its fields, or just its source.
    holes : list
        Each an `Amputation`, or a dict of its fields, where `rates` may list several rates.
    strategies : list
        By default, each evaluator's own line-up. `{"name": "svd", "rank": [2, 5]}` is a grid.
    learners : list
        What predicts the target: names with any settings, or scikit-learn estimators.
    evaluators : list
        By default `prediction`, or `reconstruction` for data without a target.
    metrics : list
        Further metrics to measure, as names or functions.
    metric : str or function, optional
        What to rank by. By default, each evaluator's first metric.
    repeats : int, optional
        How often holes and folds are drawn afresh. By default, it depends on the data's size.
    folds : int or splitter
        Of the cross-validation: their number, or any scikit-learn splitter.
    stratify : bool
        Keep the classes in proportion in every fold.
    ampute_test : bool
        Held-out rows get holes too.
    seed : int
        Seeds the holes, the folds and every strategy.
    time_limit : float, optional
        Seconds for one fit, after which it is recorded as failed.
    name : str, optional
        The report's title.
    origin : Origin
        Where it was written down, for messages. Leave it out.
    """

    data: tuple[Any, ...] = attrs.field(converter=listed)
    holes: tuple[Any, ...] = attrs.field(default=(), converter=listed)
    strategies: tuple[Any, ...] = attrs.field(default=(), converter=listed)
    learners: tuple[Any, ...] = attrs.field(default=(), converter=listed)
    evaluators: tuple[Any, ...] = attrs.field(default=(), converter=listed)
    metrics: tuple[Any, ...] = attrs.field(default=(), converter=listed)
    metric: Any = None
    repeats: int | None = attrs.field(default=None, validator=whole(1, 10**7, optional=True))
    folds: Any = attrs.field(default=5, validator=_folds)
    stratify: bool = attrs.field(default=True, validator=boolean())
    ampute_test: bool = attrs.field(default=True, validator=boolean())
    seed: int = attrs.field(default=0, validator=whole(0))
    time_limit: float | None = attrs.field(
        default=None, validator=number(0.001, 10**7, optional=True)
    )
    name: str | None = attrs.field(default=None, validator=_TEXT)
    origin: Origin = attrs.field(default=Origin(), repr=False)

    def __attrs_post_init__(self) -> None:
        if not self.data:
            raise SettingsError("data is empty. Name a file or a bundled data set.")
