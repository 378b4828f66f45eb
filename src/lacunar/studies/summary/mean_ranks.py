"""Across data sets: mean ranks and Friedman's test, as in Demsar (2006)."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np
import pandas as pd
from scipy.special import chdtrc

from lacunar.arrays import Floats
from lacunar.studies.summary.leaderboards import Leaderboard


@attrs.frozen(eq=False)
class MeanRanks:
    """For one kind and rate of holes and one evaluator, so that each data set counts once."""

    labels: dict[str, object]
    title: str
    n_datasets: int
    ranks: pd.DataFrame
    """strategy, learner, name and mean_rank, best first."""
    statistic: float
    p_value: float


def mean_ranks(boards: Sequence[Leaderboard]) -> Iterator[MeanRanks]:
    """Only strategies that ran on every data set count. One that failed there ranks last."""
    groups: dict[str, list[Leaderboard]] = {}
    for each in boards:
        groups.setdefault(attrs.evolve(each.setting, dataset="All data").title, []).append(each)
    for title, group in groups.items():
        tables = [
            {(p.entry.strategy, p.entry.learner): p for p in each.places if p.entry.attainable}
            for each in group
        ]
        shared = [key for key in tables[0] if all(key in table for table in tables)]
        if len(group) < 2 or len(shared) < 2:
            continue
        places = pd.DataFrame([[table[key].rank or math.inf for key in shared] for table in tables])
        ranks = places.rank(axis=1).to_numpy()
        frame = pd.DataFrame(shared, columns=["strategy", "learner"]).assign(
            name=[tables[0][key].name for key in shared], mean_rank=ranks.mean(axis=0)
        )
        labels = {k: v for k, v in group[0].setting.labels.items() if k != "dataset"}
        frame = frame.sort_values("mean_rank", kind="stable", ignore_index=True)
        yield MeanRanks(labels, title, len(group), frame, *friedman(ranks))


def friedman(ranks: Floats) -> tuple[float, float]:
    """The chi-squared statistic, allowing for ties, and its p-value. A row is a data set."""
    centred, df = ranks - (ranks.shape[1] + 1) / 2, ranks.shape[1] - 1
    if not centred.any():
        return 0.0, 1.0
    statistic = float(df * np.sum(centred.sum(axis=0) ** 2) / np.sum(centred**2))
    return statistic, float(chdtrc(df, statistic))
