"""What a study names, to what is run: grids of settings, baselines, learners and amputations."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from lacunar.amputation import Amputation
from lacunar.errors import SettingsError, unknown
from lacunar.imputation.table_imputation import n_imputations
from lacunar.registry import Choice, choose, plugins
from lacunar.registry.choices import parse
from lacunar.strategies import (
    BaseRate,
    Evaluator,
    Imputer,
    Learner,
    Mechanism,
    Native,
    Ranker,
    Sample,
    Scorer,
    SplitHandler,
    blaming,
)
from lacunar.strategies.base import settings_of
from lacunar.strategies.baselines import BASELINES, Baseline
from lacunar.strategies.choice import OF_LEARNING, HostSettings
from lacunar.studies.plan.study import build, listed
from lacunar.tables import Target

MAX_GRID = 10_000
_KINDS = (Imputer, SplitHandler, Ranker)


def expand(spec: Any) -> list[Any]:
    """`{"name": "svd", "rank": [2, 5]}` is `svd(rank=2)` and `svd(rank=5)`. Others stay."""
    if not isinstance(spec, Mapping):
        return [spec]
    if not isinstance(spec.get("name"), str):
        raise SettingsError('A table of settings needs a name, as in {name = "svd", rank = 2}.')
    name, written = parse(spec["name"])
    grid = {key: [value] for key, value in written.items()}
    grid |= {k: v if isinstance(v, list | range) else [v] for k, v in spec.items() if k != "name"}
    if not 0 < (size := math.prod(map(len, grid.values()))) <= MAX_GRID:
        raise SettingsError(f"The grid has {size:,} points; it must have 1 to {MAX_GRID:,}.")
    texts = [
        ", ".join(f"{key}={value!r}" for key, value in zip(grid, values, strict=True))
        for values in itertools.product(*grid.values())
    ]
    return [f"{name}({text})" if text else name for text in texts]


def choose_strategy(spec: Any) -> Choice[Any]:
    """As `registry.choose`, but a baseline will do too."""
    if isinstance(spec, Baseline):
        return Choice(spec.name, spec)
    if isinstance(spec, str):
        (name, settings), known = parse(spec), plugins()
        if name in BASELINES:
            if others := [key for key in settings if key not in OF_LEARNING]:
                raise unknown(f"{name} setting", others[0], OF_LEARNING)
            return Choice(spec, BASELINES[name](), HostSettings(**settings))
        if name not in known.strategies and all(f.plugin != name for f in known.failures):
            raise unknown("strategy", name, [*known.names(*_KINDS), *BASELINES])
    return choose(spec, *_KINDS)


def line_up(
    evaluator: Evaluator, data: Sample, learners: Sequence[Choice[Learner]]
) -> list[Choice[Any]]:
    """The evaluator's usual strategies, and doing nothing if a learner can take the holes."""
    names = list(evaluator.line_up(data) or plugins().names(*evaluator.takes))
    if data.target and any(learner.strategy.traits.holes for learner in learners):
        names.append(Native.name)
    return [choose_strategy(name) for name in names]


def searched(evaluator: Evaluator, data: Sample) -> list[Choice[Any]]:
    choices = ((choose_strategy(name), learner) for name, learner in evaluator.search(data))
    return [
        attrs.evolve(choice, host=attrs.evolve(choice.host, learner=learner or None))
        for choice, learner in choices
    ]


def effort_of(choice: Choice[Any]) -> float:
    """Roughly how long a strategy takes with its learner, from what they declare."""
    if not isinstance(learner := choice.host.learner, Choice):
        return 0.0
    effort: float = learner.strategy.traits.effort * (2 if choice.host.extra_holes else 1)
    return (effort + 1) * n_imputations(choice) if isinstance(choice.strategy, Imputer) else effort


def with_learners(
    choice: Choice[Any],
    learners: Sequence[Choice[Learner]],
    evaluator: Evaluator,
    target: Target | None,
) -> Iterator[Choice[Any]]:
    """The strategy with its own learner, or with each of the study's that suits it, or else with
    the first of the evaluator's defaults that does.
    """
    if isinstance(choice.strategy, BaseRate):
        yield choice
        return
    defaults = evaluator.default_learners
    if choice.host.learner is not None:
        learners, defaults = [choose(choice.host.learner, Learner)], ()
    suits = functools.partial(_suits, choice.strategy)
    fallbacks = filter(suits, (choose(name, Learner) for name in defaults))
    if not (chosen := list(filter(suits, learners)) or list(itertools.islice(fallbacks, 1))):
        lacked = "a split handler" if isinstance(choice.strategy, SplitHandler) else "holes"
        raise SettingsError(
            f"In {choice.label}: that learner does not take {lacked}. Choose another."
        )
    for learner in chosen:
        if target:
            with blaming(learner.strategy):
                learner.strategy.check(target)
        yield attrs.evolve(choice, host=attrs.evolve(choice.host, learner=learner))


def _suits(strategy: Any, learner: Choice[Learner]) -> bool:
    if isinstance(strategy, SplitHandler):
        return learner.strategy.traits.split_handlers
    return learner.strategy.traits.holes or not isinstance(strategy, Native)


def metric_named(spec: Any) -> Scorer | str:
    """A metric plugin, or else the name of what some evaluator measures by itself."""
    if isinstance(spec, str):
        entries = plugins().named(spec.partition("(")[0].strip())
        if not any(issubclass(entry.cls, Scorer) for entry in entries):
            return spec
    scorer: Scorer = choose(spec, Scorer).strategy
    return scorer


def owner_of(choice: Choice[Any]) -> str:
    """The name from which a strategy's seeds derive, however its settings were written."""
    settings = settings_of(choice.strategy).values()
    # Any other value may print its address, which differs from one run to the next.
    plain = all(isinstance(each, str | int | float | tuple | list | None) for each in settings)
    return str(choice.strategy.describe() if plain else choice.strategy.name)


def amputations(spec: Any) -> list[Amputation]:
    """One entry of a study's `holes`."""
    if isinstance(spec, Amputation):
        return [spec]
    keys = {"mechanism": spec} if isinstance(spec, str | Mechanism) or callable(spec) else spec
    if not isinstance(keys, Mapping):
        raise SettingsError(f"Holes need a mechanism and rates, not {spec!r}.")
    if "rate" in keys and "rates" in keys:
        raise SettingsError("Give rate or rates, not both.")
    rates = listed(keys.get("rates", keys.get("rate", Amputation().rate)))
    if not rates:
        raise SettingsError("rates is empty. Give shares such as [0.1, 0.3].")
    others = {key: value for key, value in keys.items() if key != "rates"}
    try:
        return [build(Amputation, others | {"rate": rate}) for rate in rates]
    except TypeError as error:
        raise SettingsError(f"columns and drivers must be lists of names ({error}).") from error


def mechanism_labels(made: Sequence[Amputation]) -> list[str]:
    """Each mechanism's name, with its other fields if the study has several of that name."""
    default = attrs.asdict(Amputation(), recurse=False)
    names, full = [each.choice.label for each in made], []
    for each, name in zip(made, names, strict=True):
        changed = [
            f"{key}={value!r}"
            for key, value in attrs.asdict(each, recurse=False).items()
            if key not in ("mechanism", "rate") and value != default[key]
        ]
        full.append(f"{name}({', '.join(changed)})" if changed else name)
    kinds = Counter(name for name, _ in set(zip(names, full, strict=True)))
    return [label if kinds[name] > 1 else name for name, label in zip(names, full, strict=True)]
