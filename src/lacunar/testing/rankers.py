"""The contract of a ranker. It is called directly, so no guard of the host hides a fault."""

from collections.abc import Iterator

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import DataError
from lacunar.ranking.preparation import prepare
from lacunar.strategies import Ranker, Scores
from lacunar.tables import Column, Encoding, Table, Target
from lacunar.testing.generators import TARGETS
from lacunar.testing.properties import (
    Case,
    NothingToTest,
    Property,
    cases,
    common_properties,
    require,
    same,
    untouched,
)

_SIMULATED_TABLES, _NULL_FEATURES = 100, 8
# Over four standard errors above the nominal 5%.
_MOST_REJECTED = 0.085


def properties(ranker: Ranker) -> Iterator[Property]:
    traits = ranker.traits
    taken = (True, traits.several_classes, traits.numeric_target)
    generated = cases(min_rows=8, max_rows=60, targets=np.compress(taken, TARGETS).tolist())
    yield from common_properties(_run, generated)
    yield Property(every_feature_once, generated)
    if not traits.draws:
        yield Property(column_order_changes_nothing, generated)
        yield Property(class_names_change_nothing, generated)
    if traits.valid_p_values:
        yield Property(p_values_hold_their_level, None, refusals_allowed=0)


def every_feature_once(ranker: Ranker, case: Case) -> None:
    table, target = _shown(ranker, case)
    scores = _score(ranker, table, target, case)
    shape = np.shape(scores.score)
    require(shape == (table.n_columns,), f"It gave scores of shape {shape} for {table.names}.")
    require(np.isfinite(_tested(scores)).all(), f"A score is NaN or infinite: {scores.score}.")


def column_order_changes_nothing(ranker: Ranker, case: Case) -> None:
    table, target = _shown(ranker, case)
    plain = _tested(_score(ranker, table, target, case))
    moved = _score(ranker, table.select(np.arange(table.n_columns)[::-1]), target, case)
    _require_same(plain, _tested(moved)[::-1], "Reordering the columns")


def class_names_change_nothing(ranker: Ranker, case: Case) -> None:
    table, target = _shown(ranker, case)
    if not target.is_classes:
        raise NothingToTest
    column = attrs.evolve(target.column, levels=target.classes[::-1])
    renamed = Target(len(target.classes) - 1 - target.values, column)
    plain, moved = (_tested(_score(ranker, table, each, case)) for each in (target, renamed))
    _require_same(plain, moved, "Renaming the classes")


def p_values_hold_their_level(ranker: Ranker) -> None:
    """On irrelevant features with holes, each beside a relevant column that could fill it."""
    rng, p_values = np.random.default_rng(0), []
    for _ in range(_SIMULATED_TABLES):
        classes = rng.permutation(np.arange(100) % 2)
        null = rng.normal(size=(100, _NULL_FEATURES))
        helpers = 2 * classes[:, None] + null + rng.normal(0, 0.5, null.shape)
        null[rng.random(null.shape) < 0.6] = np.nan
        table = Table.of_numbers(np.hstack([null, helpers]))
        scores = ranker.score(table, Target(classes, Column("y", "unordered", ("a", "b"))), rng)
        require(scores.p_value is not None, "It declares valid p-values, but gives none.")
        p_values.append(np.asarray(scores.p_value)[:_NULL_FEATURES])
    rejected = np.mean(np.array(p_values) < 0.05)
    require(rejected <= _MOST_REJECTED, f"{rejected:.1%} of irrelevant features had p < 0.05.")


def _shown(ranker: Ranker, case: Case) -> tuple[Table, Target]:
    try:
        table, target, _ = prepare(case.table, case.target)
    except DataError:
        raise NothingToTest from None
    if not table.n_columns:
        raise NothingToTest
    if not ranker.traits.categories:
        table, target, _ = prepare(Encoding.fit(table).encode(table), target)
    return table, target


def _score(ranker: Ranker, table: Table, target: Target, case: Case) -> Scores:
    scores: Scores = untouched(table, lambda copy: ranker.score(copy, target, case.rng()))
    return scores


def _tested(scores: Scores) -> Floats:
    return np.where(False if scores.untested is None else scores.untested, 0.0, scores.score)


def _run(ranker: Ranker, case: Case) -> Floats:
    return _tested(_score(ranker, *_shown(ranker, case), case))


def _require_same(plain: Floats, moved: Floats, change: str) -> None:
    # A perfect fit's score is a ratio to rounding error, so only its being vast is compared.
    require(
        same(np.arctan(plain), np.arctan(moved), 1e-5),
        f"{change} turned the scores {plain} into {moved}.",
    )
