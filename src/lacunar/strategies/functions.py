"""A plain function as a plugin's class."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.errors import PluginError, unknown
from lacunar.strategies.base import Strategy, settings_of
from lacunar.strategies.imputer import Imputer, ImputerTraits
from lacunar.strategies.mechanism import HoleRequest, Mechanism
from lacunar.strategies.ranker import Ranker, RankerTraits, Scores
from lacunar.strategies.scorer import Scorer
from lacunar.tables import Table, Target


@attrs.frozen
class _Call:
    """A function with its settings. It pickles, which the class made for the function does not."""

    function: Callable[..., Any]
    takes_rng: bool
    settings: dict[str, Any]

    def __call__(self, first: Floats, second: Any, rng: np.random.Generator | None = None) -> Any:
        """The function gets copies, so it may write into them."""
        randomness = {"rng": rng} if self.takes_rng else {}
        return self.function(first.copy(), copy.copy(second), **randomness, **self.settings)


class _Calling(Strategy):
    function: ClassVar[Any]
    takes_rng: ClassVar[bool]

    @property
    def call(self) -> _Call:
        return _Call(self.function, self.takes_rng, settings_of(self))


@attrs.frozen(eq=False)
class _Remembered:
    call: _Call
    training: Floats

    def fill(self, table: Table, rng: np.random.Generator) -> Floats:
        return np.asarray(self.call(table.values, self.training, rng))


class _FunctionImputer(_Calling, Imputer):
    def fit(self, table: Table, rng: np.random.Generator) -> _Remembered:
        return _Remembered(self.call, table.values)


class _FunctionRanker(_Calling, Ranker):
    def score(self, features: Table, target: Target, rng: np.random.Generator) -> Scores:
        found = self.call(features.values, target.values, rng)
        return found if isinstance(found, Scores) else Scores(np.asarray(found, dtype=np.float64))


class _FunctionMechanism(_Calling, Mechanism):
    def hide(self, table: Table, request: HoleRequest, rng: np.random.Generator) -> Bools:
        return np.asarray(self.call(table.values, request.rate, rng))


class _FunctionScorer(_Calling, Scorer):
    def score(self, truth: Floats, predicted: Floats) -> Any:
        return self.call(truth, predicted)


def _one_or_several(names: Any) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@attrs.frozen
class _ScorerOptions:
    best: Any = Scorer.best
    judges: tuple[str, ...] = attrs.field(default=Scorer.judges, converter=_one_or_several)


class _Form(NamedTuple):
    base: type[Strategy]
    signature: str
    options: type[Any] | None = None


FORMS = {
    "imputer": _Form(_FunctionImputer, "(rows, training)", ImputerTraits),
    "ranker": _Form(_FunctionRanker, "(features, target)", RankerTraits),
    "mechanism": _Form(_FunctionMechanism, "(values, rate)"),
    "metric": _Form(_FunctionScorer, "(truth, predicted)", _ScorerOptions),
}


def from_function(
    function: Callable[..., Any], name: str | None = None, kind: str = "imputer", **traits: Any
) -> type[Strategy]:
    """A plugin's class that calls a function on arrays, with NaN for holes.

    Parameters
    ----------
    function : callable
        An imputer takes `(rows, training)`, and returns `rows` completed from what `training`
        shows. A ranker takes `(features, target)`, and returns a score for each column. A
        mechanism takes `(values, rate)`, and returns true for each cell to hide. A metric takes
        `(truth, predicted)`, as `Scorer.score` does. All but a metric may also take `rng`.
        Other parameters become settings.
    name : str, optional
        By default the function's own, with hyphens for underscores.
    kind : {"imputer", "ranker", "mechanism", "metric"}
        What it is.
    **traits
        The fields of `ImputerTraits` or `RankerTraits`. For a metric, `best` and `judges`.
    """
    if kind not in FORMS:
        raise unknown("kind of function", kind, FORMS)
    base, signature, options = FORMS[kind]
    known = attrs.fields_dict(options) if options else {}
    for trait in traits:
        if trait not in known:
            raise unknown(f"{kind} trait", trait, known)
    name = name or getattr(function, "__name__", "").strip("_<>").replace("_", "-")
    parameters = dict(inspect.signature(function).parameters)
    takes_rng = kind != "metric" and parameters.pop("rng", None) is not None
    required = [each for each in parameters.values() if each.default is each.empty]
    if len(required) != 2:
        raise PluginError(
            f"The {kind} function {name!r} must take {signature}, then optionally "
            f"{'rng and ' * (kind != 'metric')}settings with defaults."
        )
    settings = {p.name: attrs.field(default=p.default) for p in list(parameters.values())[2:]}
    body: dict[str, Any] = {
        "name": name,
        "function": staticmethod(function),
        "takes_rng": takes_rng,
        "__doc__": function.__doc__,
    }
    if options:
        declared = options(**traits)
        body |= attrs.asdict(declared) if kind == "metric" else {"traits": declared}
    return attrs.make_class("FromFunction", settings, (base,), body, frozen=True)
