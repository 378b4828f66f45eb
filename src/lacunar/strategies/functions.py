"""A plain function as a strategy class."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import PluginError, unknown
from lacunar.strategies.base import Strategy, settings_of
from lacunar.strategies.imputer import Imputer, ImputerTraits
from lacunar.strategies.ranker import Ranker, RankerTraits, Scores
from lacunar.tables import Table, Target


@attrs.frozen
class _Call:
    """A function with its settings. It pickles, which the class made for the function does not."""

    function: Callable[..., Any]
    takes_rng: bool
    settings: dict[str, Any]

    def __call__(self, first: Floats, second: Floats, rng: np.random.Generator) -> Any:
        """The function gets copies, so it may write into them."""
        randomness = {"rng": rng} if self.takes_rng else {}
        return self.function(first.copy(), second.copy(), **randomness, **self.settings)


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


_KINDS: dict[str, tuple[type, type, str]] = {
    "imputer": (_FunctionImputer, ImputerTraits, "(rows, training)"),
    "ranker": (_FunctionRanker, RankerTraits, "(features, target)"),
}


def from_function(
    function: Callable[..., Any], name: str | None = None, kind: str = "imputer", **traits: bool
) -> type[Strategy]:
    """A strategy class that calls a function on arrays, with NaN for holes.

    An imputer takes `(rows, training)` and returns `rows` completed from what `training` shows,
    so new rows never teach it anything. A ranker takes `(features, target)` and returns a score
    for each column. Either may also take `rng`. Other parameters become settings.
    """
    if kind not in _KINDS:
        raise unknown("kind of function", kind, _KINDS)
    base, traits_class, signature = _KINDS[kind]
    for trait in traits:
        if trait not in attrs.fields_dict(traits_class):
            raise unknown(f"{kind} trait", trait, attrs.fields_dict(traits_class))
    name = name or getattr(function, "__name__", "").strip("_").replace("_", "-")
    parameters = dict(inspect.signature(function).parameters)
    takes_rng = parameters.pop("rng", None) is not None
    required = [each for each in parameters.values() if each.default is each.empty]
    if len(required) != 2:
        raise PluginError(
            f"The {kind} function {name!r} must take {signature}, then optionally rng and "
            "settings with defaults."
        )
    settings = {p.name: attrs.field(default=p.default) for p in list(parameters.values())[2:]}
    body = {
        "name": name,
        "traits": traits_class(**traits),
        "function": staticmethod(function),
        "takes_rng": takes_rng,
        "__doc__": function.__doc__,
    }
    return attrs.make_class("FromFunction", settings, (base,), body, frozen=True)
