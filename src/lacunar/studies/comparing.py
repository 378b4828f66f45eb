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
from lacunar.studies.summary.finalists import with_finalists
from lacunar.studies.summary.results import Results

_OF_DATA = ("task", "ignore", "group", "time", "weights", "keep", "test")
_DESIGN = ("repeats", "folds", "stratify", "ampute_test", "metric", "metrics", "time_limit", "name")


def compare(
    data: Any,
    target: Hashable | None = None,
    strategies: Any = None,
    *,
    task: str | None = None,
    ignore: Iterable[Hashable] = (),
    group: Hashable | None = None,
    time: Hashable | None = None,
    weights: Any = None,
    keep: Iterable[Hashable] = (),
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

    Parameters
    ----------
    data : DataFrame, array, path or str
        A table, a file or a bundled data set's name.
    target : column name, optional
        With one, strategies are scored by how well it is predicted. Without, by how well hidden
        cells are restored.
    strategies : list, optional
        Names with any settings, instances or scikit-learn imputers. By default, strategies and
        learners are searched together.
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
    ampute : str, function, dict or list, optional
        Make holes first, by these mechanisms. A dict has the fields of an `Amputation`.
    rate : float or list, optional
        The shares of the cells to hide.
    learner : str, estimator or list, optional
        What predicts the target, such as "linear".
    evaluator : str or list, optional
        What is measured, such as "inference".
    seed : int
        Seeds the holes, the folds and every strategy.
    jobs : int, optional
        How many worker processes, or `None` for one a core. The scores do not depend on it.
    store : path, optional
        Keep each result in this file as it comes, so that a rerun does only what is missing.
    **design
        Other fields of a `Study`: `repeats`, `folds` (a number, or a scikit-learn splitter),
        `stratify`, `ampute_test`, `metric`, `metrics`, `time_limit` and `name`.
    """
    of_data = {"task": task, "ignore": ignore, "group": group, "time": time, "weights": weights}
    options = {"ampute": ampute, "rate": rate, "learner": learner, "evaluator": evaluator}
    study = study_of(
        data, target, strategies, keep=keep, test=test, seed=seed, **of_data, **options, **design
    )
    return run_study(study, store=store, jobs=jobs)


def study_of(data: Any, target: Hashable | None, strategies: Any, **options: Any) -> Study:
    """The study that the options of `compare` describe."""
    if strategies is not None and not (strategies := listed(strategies)):
        raise SettingsError("strategies is empty. Name some, or leave it out for the usual ones.")
    known = {*inspect.signature(compare).parameters, *_DESIGN} - {"design"}
    for key in options.keys() - known:
        raise unknown("option", key, sorted(known))
    return Study(
        data=Data(data, target, **{key: options.pop(key) for key in _OF_DATA if key in options}),
        holes=holes_of(options.pop("ampute", None), options.pop("rate", None)),
        strategies=strategies,
        learners=options.pop("learner", None),
        evaluators=options.pop("evaluator", None),
        **options,
    )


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
    """Run a study. All of it is checked first.

    Parameters
    ----------
    study : Study, list of Study or path
        A path names a study file.
    store : path, optional
        Keep each result in this file as it comes, so that a rerun does only what is missing.
    jobs : int, optional
        How many worker processes: by default one a core. One job without a time limit runs in this
        process.
    scheduler : str, optional
        The address of a Dask scheduler, to run on its cluster.
    retry : bool
        Count stored failures as missing.
    """
    plan = plan_study(study)
    results = run_plan(plan, Store(store), jobs=jobs, scheduler=scheduler, retry=retry)
    results.warn()
    return results


def run_plan(plan: Plan, store: Store, **how: Any) -> Results:
    return Results(run_missing_fits(plan, store, with_finalists, **how), store)


def read_results(path: PathLike) -> Results:
    """The latest study in a store, finished or not. It needs neither the data nor the plugins.

    Parameters
    ----------
    path : str or path
        The store.
    """
    store = Store(path, existing=True)
    return Results(store.last_layout(), store)
