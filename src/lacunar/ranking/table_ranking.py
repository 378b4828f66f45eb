"""Running any ranker on a `Table`, under the rules that hold for all of them."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats
from lacunar.errors import SettingsError, listing
from lacunar.ranking.checks import checked
from lacunar.ranking.distractors import empirical_p, with_distractors
from lacunar.ranking.levels import best_level
from lacunar.ranking.preparation import TOO_FEW, flags, with_known_target
from lacunar.ranking.rankings import Ranking
from lacunar.registry import choose
from lacunar.strategies import Note, Ranker, Scores, blaming
from lacunar.strategies.base import require_roles
from lacunar.tables import Encoding, Table, Target

MAX_DISTRACTORS = 100_000


def rank_table(
    features: Table, target: Target, ranker: Any, rng: np.random.Generator, distractors: int = 0
) -> Ranking:
    """Run a ranker on a `Table`. It issues no warnings.

    Parameters
    ----------
    features : Table
        The columns to rank.
    target : Target
        Rows in which it is unknown are skipped.
    ranker : str, Ranker or Choice
        In any form that `choose` takes.
    rng : numpy.random.Generator
        The source of all randomness.
    distractors : int
        How many shuffled copies to rank too.
    """
    choice = choose(ranker, Ranker)
    require_roles(choice.strategy, frozenset(), features)
    _require_count(distractors)
    n_skipped = np.count_nonzero(~target.known)
    features, target = with_known_target(features, target)
    _require_fit(choice.strategy, target)
    flag = flags(features)
    kept = np.flatnonzero(flag == "")

    shown, scores = features.select(kept), Scores(np.empty(0), untested=np.empty(0, dtype=bool))
    if len(kept):
        if distractors:
            count = len(kept) if distractors is True else distractors
            shown = with_distractors(shown, count, rng)
        scores = _score(choice.strategy, shown, target, rng)
    untested = np.asarray(scores.untested)
    flag[kept[untested[: len(kept)]]] = TOO_FEW
    judged = np.flatnonzero(~untested[: len(kept)])

    def spread(values: Any, flagged: Any = np.nan, dtype: type = float) -> NDArray[Any]:
        everywhere: NDArray[Any] = np.full(features.n_columns, flagged, dtype=dtype)
        if values is not None:
            everywhere[kept[judged]] = np.asarray(values, dtype=dtype)[judged]
        return everywhere

    helpers: list[tuple[str, ...]] = [()] * features.n_columns
    if scores.helpers is not None:
        for j in judged.tolist():
            helpers[kept[j]] = tuple(shown.names[helper] for helper in scores.helpers[j])
    null: Floats = scores.score[len(kept) :][~untested[len(kept) :]]
    valid = choice.strategy.traits.valid_p_values
    skipped = [Note(f"Rows left out for lack of a target: {n_skipped:,}.", warn=True)]
    return Ranking(
        ranker=choice.label,
        valid_p_values=valid,
        names=features.names,
        score=spread(scores.score, scores.score[judged].min(initial=0.0)),
        effect=spread(scores.effect),
        ci_low=spread(scores.ci_low),
        ci_high=spread(scores.ci_high),
        p_value=spread(scores.p_value, 1.0 if valid or scores.p_value is not None else np.nan),
        empirical_p=spread(empirical_p(scores.score, null), 1.0) if distractors else None,
        n_observed=features.n_rows - features.n_holes,
        helpers=helpers,
        contrast=spread(scores.contrast, "", object),
        flag=flag,
        notes=(*(skipped if n_skipped else ()), *scores.notes),
    )


def _score(ranker: Ranker, features: Table, target: Target, rng: np.random.Generator) -> Scores:
    if ranker.traits.categories or not features.n_levels.any():
        with blaming(ranker):
            return checked(ranker.score(features, target, rng), features, ranker)
    encoding = Encoding.fit(features)
    encoded = encoding.encode(features)
    varied = np.flatnonzero(flags(encoded) == "")  # Drops unused levels.
    encoded = encoded.select(varied)
    return best_level(_score(ranker, encoded, target, rng), encoded, encoding.sources[varied])


def _require_count(distractors: object) -> None:
    if not (isinstance(distractors, numbers.Integral) and 0 <= int(distractors) <= MAX_DISTRACTORS):
        raise SettingsError(
            f"distractors must be a whole number from 0 to {MAX_DISTRACTORS:,}, or True for one "
            f"a feature, not {distractors!r}."
        )


def _require_fit(ranker: Ranker, target: Target) -> None:
    name = target.column.name
    if not target.is_classes and not ranker.traits.numeric_target:
        raise SettingsError(
            f"The ranker {ranker.name!r} needs classes, and the target {name!r} is numeric. "
            "Use the default ranker or, if the numbers are labels, the task 'classification'."
        )
    if len(target.classes) > 2 and not ranker.traits.several_classes:
        raise SettingsError(
            f"The ranker {ranker.name!r} compares two classes, and the target {name!r} has "
            f"{listing(target.classes)}. Use the default ranker, or keep the rows of two classes."
        )
