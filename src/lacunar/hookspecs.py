"""The hooks. A plugin is a module, named by an entry point in the group `lacunar`.

It may set `LACUNAR_API` to the version of the hooks that it was written for.
"""

from collections.abc import Callable, Sequence
from typing import Any

import pluggy

from lacunar.errors import unknown
from lacunar.strategies import (
    ColumnModel,
    Evaluator,
    Imputer,
    Learner,
    Mechanism,
    Ranker,
    Scorer,
    SplitHandler,
    Strategy,
)

API_VERSION = 1

hookspec = pluggy.HookspecMarker("lacunar")
hookimpl = pluggy.HookimplMarker("lacunar")


@hookspec
def lacunar_imputers() -> Sequence[type[Imputer]]:
    """Return `Imputer` subclasses, each with a `name` that no other strategy has."""
    raise NotImplementedError


@hookspec
def lacunar_split_handlers() -> Sequence[type[SplitHandler]]:
    """Return `SplitHandler` subclasses, each with a `name` that no other strategy has."""
    raise NotImplementedError


@hookspec
def lacunar_rankers() -> Sequence[type[Ranker]]:
    """Return `Ranker` subclasses, each with a `name` that no other strategy has."""
    raise NotImplementedError


@hookspec
def lacunar_evaluators() -> Sequence[type[Evaluator]]:
    """Return `Evaluator` subclasses, each with a `name` that no other strategy has."""
    raise NotImplementedError


@hookspec
def lacunar_learners() -> Sequence[type[Learner]]:
    """Return `Learner` subclasses, each with a `name` that no other learner has."""
    raise NotImplementedError


@hookspec
def lacunar_column_models() -> Sequence[type[ColumnModel]]:
    """Return `ColumnModel` subclasses, each with a `name` that no other column model has."""
    raise NotImplementedError


@hookspec
def lacunar_mechanisms() -> Sequence[type[Mechanism] | Callable[..., Any]]:
    """Return `Mechanism` subclasses, or functions of `(values, rate, rng)`."""
    raise NotImplementedError


@hookspec
def lacunar_metrics() -> Sequence[type[Scorer] | Callable[..., Any]]:
    """Return `Scorer` subclasses, or functions of `(truth, predicted)`."""
    raise NotImplementedError


PROTOCOLS: dict[str, type[Strategy]] = {
    "lacunar_imputers": Imputer,
    "lacunar_split_handlers": SplitHandler,
    "lacunar_rankers": Ranker,
    "lacunar_evaluators": Evaluator,
    "lacunar_learners": Learner,
    "lacunar_column_models": ColumnModel,
    "lacunar_mechanisms": Mechanism,
    "lacunar_metrics": Scorer,
}
KINDS = {protocol.kind.replace(" ", "-"): protocol for protocol in PROTOCOLS.values()}
"""By the names that commands take."""


def kind_named(name: str) -> type[Strategy]:
    if (kind := name.replace("_", "-").replace(" ", "-")) not in KINDS:
        raise unknown("kind", name, KINDS)
    return KINDS[kind]
