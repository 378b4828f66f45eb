"""`audit`: which verdicts does an imputer change, and which side is to be believed?"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lacunar.errors import SettingsError, warn
from lacunar.imputation import impute_table
from lacunar.ranking.preparation import prepare
from lacunar.ranking.rankings import Ranking, require_share
from lacunar.ranking.ranks import with_labels
from lacunar.ranking.table_ranking import rank_table
from lacunar.registry import choose
from lacunar.seeding import generator
from lacunar.strategies import Imputer, Ranker
from lacunar.tables.frames import as_frame
from lacunar.tables.targets import split_target

READINGS = {
    "collider": "The fills brought in another column's link with the target (Figure 3).",
    "variance": "The fills were counted as data, which shrank the standard error (section 4).",
    "chain": "The link is real, and the observed rows were too few to show it (Table 1).",
    "masked": "The link is real, and the fills diluted it (Figure 2).",
    "chance": "The observed rows may have shown a link by chance (Table 1).",
}


def audit(
    data: Any,
    target: Hashable,
    imputer: Any = "svd",
    *,
    level: float = 0.01,
    test: Any = "t-test",
    referee: Any = "debiased-t",
    task: str | None = None,
    ignore: Iterable[Hashable] = (),
    seed: int | None = 0,
) -> pd.DataFrame:
    """The features that a test finds on observed rows or once imputed, but not both.

    In the result, `relevant` is the referee's verdict, and `case` names the situation that the
    feature resembles in Seijo-Pardo et al. (2018).

    Parameters
    ----------
    data : DataFrame or array
        The table, from pandas or Polars, with NaN or null for holes.
    target : column name
        What the features should be related to.
    imputer : str, Imputer or estimator
        The imputer to audit.
    level : float
        The p-value below which a feature counts as found.
    test : str or Ranker
        It is run before and after imputing.
    referee : str or Ranker
        It judges each such feature on the table with its holes.
    task : {"classification", "regression"}, optional
        By default text, boolean, categorical and two-valued targets are classes.
    ignore : column names
        Columns that take no part.
    seed : int or None
        Seeds every draw. `None` draws a fresh seed.
    """
    require_share("level", level)
    imputer = choose(imputer, Imputer, m=1)
    test, referee = _with_valid_p_values(test), _with_valid_p_values(referee)
    frame = as_frame(data)
    features, known, _ = prepare(*split_target(frame, target, task, ignore))
    rng = generator(seed, "audit")
    imputed = impute_table(features, imputer, rng, known)
    for note in imputed.notes:
        if note.warn:
            warn(note.message)
    before = rank_table(features, known, test, rng)
    after = rank_table(imputed[0], known, test, rng)
    judged = rank_table(features, known, referee, rng)

    cases = _cases(before, after, judged, level)
    result = pd.DataFrame(
        {
            "case": cases,
            "relevant": judged.p_value < level,
            "p_observed": before.p_value,
            "p_imputed": after.p_value,
            "p_referee": judged.p_value,
            "effect_observed": before.effect,
            "effect_imputed": after.effect,
            "n_observed": before.n_observed,
            "helpers": judged.helpers,
            "reading": [READINGS[case] for case in cases],
        },
        index=pd.Index(features.names, name="feature"),
    )
    # The harmful cases come first, and within each the strongest finds.
    gravity = np.array([list(READINGS).index(case) for case in cases])
    order = np.lexsort((np.minimum(before.p_value, after.p_value), gravity))
    changed = (before.p_value < level) != (after.p_value < level)
    return with_labels(result.take(order[changed[order]]), frame)


def _cases(before: Ranking, after: Ranking, judged: Ranking, level: float) -> NDArray[np.str_]:
    gained, relevant = after.p_value < level, judged.p_value < level
    # An effect that is no larger than it was can only have gained through its standard error.
    no_larger = (after.effect * before.effect > 0) & (abs(after.effect) <= abs(before.effect))
    return np.select(
        [gained & relevant, gained & no_larger, gained, relevant],
        ["chain", "variance", "collider", "masked"],
        "chance",
    )


def _with_valid_p_values(ranker: Any) -> Any:
    choice = choose(ranker, Ranker)
    if not choice.strategy.traits.valid_p_values:
        raise SettingsError(
            f"An audit needs valid p-values, and the ranker {choice.label!r} has none. "
            "Leave `test` and `referee` at their defaults."
        )
    return choice
