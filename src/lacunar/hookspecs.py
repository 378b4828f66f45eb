"""The hooks. A plugin is a module, named by an entry point in the group `lacunar`.

It may set `LACUNAR_API` to the version of the hooks that it was written for.
"""

from collections.abc import Sequence

import pluggy

from lacunar.strategies import Evaluator, Imputer, Ranker, SplitHandler, Strategy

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


PROTOCOLS: dict[str, type[Strategy]] = {
    "lacunar_imputers": Imputer,
    "lacunar_split_handlers": SplitHandler,
    "lacunar_rankers": Ranker,
    "lacunar_evaluators": Evaluator,
}
