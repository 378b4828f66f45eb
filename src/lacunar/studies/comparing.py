"""The ways in: `compare`, `run_study` and `read_results`."""

import inspect
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import attrs

from lacunar.amputation import Amputation
from lacunar.atomic import PathLike
from lacunar.errors import SettingsError, unknown
from lacunar.studies.plan.planning import Plan, plan_study
from lacunar.studies.plan.study import Data, Study, listed
from lacunar.studies.run.scheduling import run_missing_fits
from lacunar.studies.run.store import Store
from lacunar.studies.summary.results import Results

_DESIGN = ("repeats", "folds", "stratify", "ampute_test", "metric", "metrics", "time_limit", "name")


def compare(
    data: Any,
    target: Hashable | None = None,
    strategies: Any = None,
    *,
    task: str | None = None,
    ignore: Iterable[Hashable] = (),
    group: Hashable | None = None,
    test: Any = None,
    ampute: Any = None,
    rate: float | Iterable[float] | None = None,
    learner: Any = None,
    evaluator: Any = None,
    seed: int = 0,
    jobs: int | None = 1,
    store: PathLike | None = None,
    **design: Any,
) -> Results:
    """Score strategies on one table, with the same holes and folds for all.

    `data` is a table, a file or a bundled data set's name. With a target, strategies are scored
    by how well it is predicted; without, by how well hidden cells are restored. `ampute` and
    `rate` make holes first. `design` takes the other fields of a `Study`: `repeats`, `folds`,
    `stratify`, `ampute_test`, `metric`, `time_limit` and `name`.
    """
    if strategies is not None and not (strategies := listed(strategies)):
        raise SettingsError("strategies is empty. Name some, or leave it out for the usual ones.")
    for key in design.keys() - _DESIGN:
        options = inspect.signature(compare).parameters.keys() - {"design"}
        raise unknown("option", key, sorted({*options, *_DESIGN}))
    study = Study(
        data=Data(data, target, task=task, ignore=ignore, group=group, test=test),
        holes=holes_of(ampute, rate),
        strategies=strategies,
        learners=learner,
        evaluators=evaluator,
        seed=seed,
        **design,
    )
    return run_study(study, store=store, jobs=jobs)


def holes_of(mechanisms: Any, rates: Any) -> list[Any]:
    """A study's `holes`, from mechanisms in any form and rates that replace their own."""
    if not (rates := listed(rates)):
        return list(listed(mechanisms))
    holes = []
    for each in listed(mechanisms) or ["mcar"]:
        keys = attrs.asdict(each, recurse=False) if isinstance(each, Amputation) else each
        keys = dict(keys) if isinstance(keys, Mapping) else {"mechanism": keys}
        keys.pop("rate", None)
        holes.append(keys | {"rates": rates})
    return holes


def run_study(
    study: Any,
    *,
    store: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    retry: bool = False,
) -> Results:
    """Run a `Study`, a list of them, or a study file. All of it is checked first.

    With a `store`, each result is kept as it comes, and a rerun does only what is missing;
    `retry` counts stored failures as missing. `jobs` is the number of workers, by default one a
    core. One job without a time limit runs in this process. `scheduler` is a Dask address.
    """
    plan = plan_study(study)
    results = run_plan(plan, Store(store), jobs=jobs, scheduler=scheduler, retry=retry)
    results.warn()
    return results


def run_plan(plan: Plan, store: Store, **how: Any) -> Results:
    run_missing_fits(plan, store, **how)
    return Results(plan.layout, store)


def read_results(path: PathLike) -> Results:
    """The latest study in a store, finished or not. It needs neither the data nor the plugins."""
    store = Store(path, existing=True)
    return Results(store.last_layout(), store)
