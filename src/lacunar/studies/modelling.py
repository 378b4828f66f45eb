"""From a table to a model: `fit`."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from lacunar.errors import DataError, SettingsError, listing, warn
from lacunar.prediction import Model, fit_strategy
from lacunar.prediction.refitting import fit_for_saving
from lacunar.registry import Choice, choose
from lacunar.seeding import draw_seed, generator
from lacunar.strategies import Evaluator
from lacunar.studies.comparing import run_plan, study_of
from lacunar.studies.plan.contents import Contender
from lacunar.studies.plan.data_sets import load
from lacunar.studies.plan.line_ups import choose_strategy, with_learners
from lacunar.studies.plan.planning import Plan, plan_study
from lacunar.studies.plan.study import Study
from lacunar.studies.plan.trials import Rows
from lacunar.studies.run.store import Store
from lacunar.studies.summary.advice import recommended
from lacunar.studies.summary.results import Results


def fit(
    data: Any,
    target: Hashable | None = None,
    strategy: Any = None,
    *,
    learner: Any = None,
    seed: int = 0,
    jobs: int | None = 1,
    **options: Any,
) -> Model:
    """Fit a model that predicts a target from a table with holes.

    Parameters
    ----------
    data : DataFrame, array, path or str
        A table, a file or a bundled data set's name.
    target : column name
        The column to predict. A bundled data set has its own.
    strategy : str, instance or list, optional
        What to do about the holes, such as "mia", "chained" or `results.recommended`. Given
        several, or none, it compares first and fits the one that is recommended.
    learner : str, estimator or list, optional
        Such as "forest(trees=100)". A named strategy gets "boosting" by default.
    seed : int
        Seeds every draw.
    jobs : int or None
        How many worker processes compare, or `None` for one a core.
    **options
        Those of `compare`, such as `ignore`, `weights`, `group`, `time` and `metric`.
    """
    store, options = options.pop("store", None), {"evaluator": "prediction"} | options
    study = study_of(data, target, strategy, learner=learner, seed=seed, **options)
    if len(study.strategies) == 1 >= len(study.learners) and not isinstance(strategy, Mapping):
        rows = load(study.data[0], Path()).first
        return _fitted(rows, _only_choice(study, rows), seed, None)
    require_one_model(plan := plan_study(study))
    results = run_plan(plan, Store(store), jobs=jobs)
    results.warn()
    return fit_recommended(plan, results)


def _only_choice(study: Study, rows: Rows) -> Choice[Any]:
    choice, evaluator = (
        choose_strategy(study.strategies[0]),
        choose("prediction", Evaluator).strategy,
    )
    if not rows.target:
        raise SettingsError("A model needs a target. Name the column to predict.")
    if not isinstance(choice.strategy, evaluator.takes):
        raise SettingsError(f"The {choice.strategy.kind} {choice.label!r} cannot predict.")
    if study.learners:  # Unlike in a comparison, no other learner may stand in for it.
        choice = attrs.evolve(choice, host=attrs.evolve(choice.host, learner=study.learners[0]))
    return next(with_learners(choice, [], evaluator, rows.target))


def require_one_model(plan: Plan) -> None:
    if len(plan.layout.settings) > 1 or not plan.arms[0].evaluator.uses_learner:
        raise SettingsError(
            "A model needs a target, one evaluator that predicts, and at most one kind and rate "
            "of holes."
        )


def fit_recommended(plan: Plan, results: Results) -> Model:
    """On all the training rows as they came, without any holes that the study made."""
    if (best := recommended(results.leaderboards()[0])) is None:
        reasons = listing(results.failures["reason"].unique()[:2])
        raise DataError(f"No strategy could be scored, so none was fitted: {reasons}")
    arm = plan.arms[plan.keys.index(best.entry.key)]
    return _fitted(arm.design.source.first, arm.choice, arm.design.seed, results)


def _fitted(rows: Rows, choice: Choice[Any], seed: int, comparison: Results | None) -> Model:
    assert rows.target
    data = rows.sample.take(np.arange(rows.n_train))
    text = Contender("", choice.label, getattr(choice.host.learner, "label", "")).text
    streams = generator(seed, "impute"), generator(seed, "learner")
    fitted = fit_strategy(choice, data, *streams, fit_for_saving)
    for note in fitted.notes:
        if note.warn:
            warn(note.message)
    shape = rows.table.columns, rows.target.column, rows.unused
    return Model(
        text, fitted, *shape, draw_seed(generator(seed, "apply")), rows.spellings, comparison
    )
