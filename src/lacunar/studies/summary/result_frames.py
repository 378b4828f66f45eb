"""Measurements and leaderboards as data frames."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.studies.plan.contents import Contender, Setting
from lacunar.studies.summary.leaderboards import Leaderboard, overall
from lacunar.studies.summary.measurements import WHOLE, Measurements
from lacunar.studies.summary.uncertainty import Estimate, Measured, estimate

LABELS = ["dataset", "mechanism", "rate", "evaluator", "strategy", "learner"]
_ESTIMATE = ["mean", "se", "mc_error", "ci_low", "ci_high"]
_DIFFERENCE = ["difference", "difference_se", "difference_mc_error", "difference_low"]
DIFFERENCE = [*_DIFFERENCE, "difference_high", "p_value"]


class MeasuredEntry(NamedTuple):
    setting: Setting
    entry: Contender
    measured: Measurements


def labels(setting: Setting, entry: Contender) -> list[Any]:
    return [*setting.labels.values(), entry.strategy, entry.learner]


def difference(found: Estimate) -> list[float]:
    return [*found[: len(_ESTIMATE)], found.p_value]


def scores(entries: Iterable[MeasuredEntry]) -> pd.DataFrame:
    blocks = [
        ([*labels(setting, entry), metric, term, math.nan if at is None else at], values)
        for setting, entry, measured in entries
        for metric, parts in measured.values.items()
        for (term, at), values in parts.items()
    ]
    return _by_trial(blocks, [*LABELS, "metric", "term", "at"], "value")


def times(entries: Iterable[MeasuredEntry]) -> pd.DataFrame:
    blocks = [(labels(setting, entry), measured.seconds) for setting, entry, measured in entries]
    return _by_trial(blocks, LABELS, "seconds")


def _by_trial(blocks: list[tuple[list[Any], Floats]], names: list[str], value: str) -> pd.DataFrame:
    heads = pd.DataFrame([head for head, _ in blocks], columns=names)
    trials = [np.argwhere(~np.isnan(values)) for _, values in blocks]
    frame = heads.iloc[np.repeat(np.arange(len(heads)), np.fromiter(map(len, trials), int))]
    repeat, fold = np.concatenate([np.empty((0, 2), dtype=np.int64), *trials]).T
    known = np.concatenate([np.empty(0), *(values[~np.isnan(values)] for _, values in blocks)])
    return frame.reset_index(drop=True).assign(repeat=repeat, fold=fold, **{value: known})


def failures(entries: Iterable[MeasuredEntry]) -> pd.DataFrame:
    rows = [
        [*labels(setting, entry), reason, *counted]
        for setting, entry, measured in entries
        for reason, counted in measured.failures.items()
    ]
    return pd.DataFrame(rows, columns=[*LABELS, "reason", "fits", "repeat", "fold"])


def notes(entries: Iterable[MeasuredEntry]) -> pd.DataFrame:
    rows = [
        [*labels(setting, entry), message, bool(warn), count]
        for setting, entry, measured in entries
        for (message, warn), count in measured.notes.items()
    ]
    return pd.DataFrame(rows, columns=[*LABELS, "message", "warn", "fits"])


def estimates(entries: Iterable[MeasuredEntry]) -> pd.DataFrame:
    rows = [
        [*labels(s, entry), *row] for s, entry, measured in entries for row in parts(s, measured)
    ]
    return pd.DataFrame(rows, columns=[*LABELS, "metric", "term", "at", *_ESTIMATE, "trials"])


def parts(setting: Setting, measured: Measurements) -> Iterator[list[Any]]:
    for metric in setting.metrics:
        for (term, at), values in measured.values.get(metric.name, {}).items():
            rows = measured.mean_rows.get(metric.name) if (term, at) == WHOLE else None
            found = estimate(Measured(values, rows), setting, metric.binary)[: len(_ESTIMATE)]
            trials = int(np.count_nonzero(~np.isnan(values)))
            yield [metric.name, term, math.nan if at is None else at, *found, trials]


def summary(boards: Sequence[Leaderboard]) -> pd.DataFrame:
    names = [*LABELS, "rank", "metric", *_ESTIMATE, *DIFFERENCE, "seconds", "fits", "failed"]
    rows = []
    for each in boards:
        for place in each.places:
            measured = place.measured
            cells = [*labels(each.setting, place.entry), place.rank, each.label(each.metric)]
            cells += [*place.score[: len(_ESTIMATE)], *difference(place.behind)]
            cells += [
                measured.typical_seconds,
                measured.succeeded + measured.failed,
                measured.failed,
            ]
            row = dict(zip(names, cells, strict=True))
            for metric in each.setting.metrics:
                row.setdefault(each.label(metric), overall(measured, metric, each.setting).mean)
            rows.append(row)
    return pd.DataFrame(rows).astype({"rank": "Int64"})
