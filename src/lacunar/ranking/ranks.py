"""`rank`: a frame in, its features in order out."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from lacunar.errors import listing, warn
from lacunar.ranking.rankings import Ranking, require_share
from lacunar.ranking.table_ranking import rank_table
from lacunar.registry import choose
from lacunar.seeding import generator
from lacunar.strategies import Ranker
from lacunar.tables.frames import as_frame
from lacunar.tables.targets import split_target


def rank(
    data: Any,
    target: Hashable,
    ranker: Any = "debiased-t",
    *,
    task: str | None = None,
    ignore: Iterable[Hashable] = (),
    seed: int | None = 0,
    distractors: int = 0,
    fdr: float | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Rank the features by how strongly each is related to the target, best first.

    The frame is indexed by feature. It has `score`, `effect` with its 95% interval `ci_low` to
    `ci_high`, `p_value`, `q_value`, `n_observed`, `helpers`, `contrast` and `flag`.

    Parameters
    ----------
    data : DataFrame or array
        The table, from pandas or Polars, with NaN or null for holes.
    target : column name
        What the features should be related to.
    ranker : str or Ranker
        A name with any settings.
    task : {"classification", "regression"}, optional
        By default text, boolean, categorical and two-valued targets are classes.
    ignore : column names
        Columns that take no part.
    seed : int or None
        Seeds every draw. `None` draws a fresh seed.
    distractors : int or bool
        Rank this many shuffled copies too (`True`: one a feature), and add `empirical_p`.
    fdr : float, optional
        Add `selected`, which holds this false discovery rate.
    **settings
        The ranker's own.
    """
    choice = choose(ranker, Ranker, **settings)
    if fdr is not None:
        require_share("fdr", fdr)
    frame = as_frame(data)
    features, known = split_target(frame, target, task, ignore)
    ranking = rank_table(features, known, choice, generator(seed, "rank"), distractors)
    result = ranking.to_frame()
    if fdr is not None:
        result["selected"] = ranking.selected(fdr)[ranking.order]
    _warn_about(ranking)
    return with_labels(result, frame)


def with_labels(result: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """Index a result by the frame's own column labels, which need not be text."""
    if frame.columns.inferred_type == "string":
        return result
    labels = {str(label): label for label in frame.columns.tolist()}
    if "helpers" in result:
        result["helpers"] = [tuple(labels.get(h, h) for h in used) for used in result["helpers"]]
    index = [labels[name] for name in result.index.tolist()]
    return result.set_axis(pd.Index(index, name="feature", tupleize_cols=False))


def _warn_about(ranking: Ranking) -> None:
    for note in ranking.notes:
        if note.warn:
            warn(note.message)
    flagged = np.flatnonzero(ranking.flag != "")
    if len(flagged):
        names = listing(ranking.names[j] for j in flagged)
        warn(f"Ranked last, as constant or with too few values to judge: {names}.")
    if not ranking.valid_p_values and not np.isnan(ranking.p_value).all():
        warn(f"The p-values of {ranking.ranker!r} do not hold their level, so it has no q-values.")
