"""Tallies and standings as data frames."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.studies.layout import Entry, Setting
from lacunar.studies.standings import Standings, overall
from lacunar.studies.tallies import WHOLE, Tally
from lacunar.studies.uncertainty import Estimate, Measured, estimate

LABELS = ["dataset", "mechanism", "rate", "evaluator", "strategy", "learner"]
_ESTIMATE = ["mean", "se", "mc_error", "ci_low", "ci_high"]
_DIFFERENCE = ["difference", "difference_se", "difference_mc_error", "difference_low"]
DIFFERENCE = [*_DIFFERENCE, "difference_high", "p_value"]


class Tallied(NamedTuple):
    setting: Setting
    entry: Entry
    tally: Tally


def labels(setting: Setting, entry: Entry) -> list[Any]:
    return [*setting.labels.values(), entry.strategy, entry.learner]


def difference(found: Estimate) -> list[float]:
    return [*found[: len(_ESTIMATE)], found.p_value]


def scores(tallied: Iterable[Tallied]) -> pd.DataFrame:
    blocks = [
        ([*labels(setting, entry), metric, term, math.nan if at is None else at], values)
        for setting, entry, tally in tallied
        for metric, parts in tally.values.items()
        for (term, at), values in parts.items()
    ]
    return _by_trial(blocks, [*LABELS, "metric", "term", "at"], "value")


def times(tallied: Iterable[Tallied]) -> pd.DataFrame:
    blocks = [(labels(setting, entry), tally.seconds) for setting, entry, tally in tallied]
    return _by_trial(blocks, LABELS, "seconds")


def _by_trial(blocks: list[tuple[list[Any], Floats]], names: list[str], value: str) -> pd.DataFrame:
    heads = pd.DataFrame([head for head, _ in blocks], columns=names)
    trials = [np.argwhere(~np.isnan(values)) for _, values in blocks]
    frame = heads.iloc[np.repeat(np.arange(len(heads)), np.fromiter(map(len, trials), int))]
    repeat, fold = np.concatenate([np.empty((0, 2), dtype=np.int64), *trials]).T
    known = np.concatenate([np.empty(0), *(values[~np.isnan(values)] for _, values in blocks)])
    return frame.reset_index(drop=True).assign(repeat=repeat, fold=fold, **{value: known})


def failures(tallied: Iterable[Tallied]) -> pd.DataFrame:
    rows = [
        [*labels(setting, entry), reason, *counted]
        for setting, entry, tally in tallied
        for reason, counted in tally.failures.items()
    ]
    return pd.DataFrame(rows, columns=[*LABELS, "reason", "fits", "repeat", "fold"])


def notes(tallied: Iterable[Tallied]) -> pd.DataFrame:
    rows = [
        [*labels(setting, entry), message, bool(warn), count]
        for setting, entry, tally in tallied
        for (message, warn), count in tally.notes.items()
    ]
    return pd.DataFrame(rows, columns=[*LABELS, "message", "warn", "fits"])


def estimates(tallied: Iterable[Tallied]) -> pd.DataFrame:
    rows = [[*labels(s, entry), *row] for s, entry, tally in tallied for row in parts(s, tally)]
    return pd.DataFrame(rows, columns=[*LABELS, "metric", "term", "at", *_ESTIMATE, "trials"])


def parts(setting: Setting, tally: Tally) -> Iterator[list[Any]]:
    for metric in setting.metrics:
        for (term, at), values in tally.values.get(metric.name, {}).items():
            rows = tally.mean_rows.get(metric.name) if (term, at) == WHOLE else None
            found = estimate(Measured(values, rows), setting, metric.binary)[: len(_ESTIMATE)]
            trials = int(np.count_nonzero(~np.isnan(values)))
            yield [metric.name, term, math.nan if at is None else at, *found, trials]


def summary(standings: Sequence[Standings]) -> pd.DataFrame:
    names = [*LABELS, "rank", "metric", *_ESTIMATE, *DIFFERENCE, "seconds", "fits", "failed"]
    rows = []
    for each in standings:
        for place in each.places:
            tally = place.tally
            cells = [*labels(each.setting, place.entry), place.rank, each.label(each.metric)]
            cells += [*place.score[: len(_ESTIMATE)], *difference(place.behind)]
            cells += [tally.typical_seconds, tally.succeeded + tally.failed, tally.failed]
            row = dict(zip(names, cells, strict=True))
            for metric in each.setting.metrics:
                row.setdefault(each.label(metric), overall(tally, metric, each.setting).mean)
            rows.append(row)
    return pd.DataFrame(rows).astype({"rank": "Int64"})
