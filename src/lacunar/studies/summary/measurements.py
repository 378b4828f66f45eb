"""One entry's stored fits, as arrays by repeat and fold."""

from collections import Counter, defaultdict

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.studies.plan.contents import Contender, Setting
from lacunar.studies.run.store import Store

Part = tuple[str, float | None]
"""A score's term, and its position on a curve."""
WHOLE: Part = ("", None)


@attrs.frozen(eq=False)
class Measurements:
    """NaN marks a fit that failed, was not run, or left the score undefined."""

    seconds: Floats
    values: dict[str, dict[Part, Floats]]
    """By metric."""
    mean_rows: dict[str, Floats]
    """By metric: each test row's part, averaged over the repeats, if they share a test set."""
    failures: dict[str, tuple[int, int, int]]
    """By reason: the number of fits, and the repeat and fold of the first."""
    notes: Counter[tuple[str, int]]
    first_round: "Measurements | None" = None
    """Of a search. If that ran on a sample, it is no part of a finalist's other measurements."""

    @classmethod
    def read(cls, store: Store, setting: Setting, entry: Contender) -> "Measurements":
        first = int(bool(setting.sample_rows) and not entry.dropped)
        measured = cls._of_repeats(store, setting, entry, range(first, setting.repeats_of(entry)))
        if not setting.searched:
            return measured
        return attrs.evolve(measured, first_round=cls._of_repeats(store, setting, entry, range(1)))

    @classmethod
    def _of_repeats(
        cls, store: Store, setting: Setting, entry: Contender, repeats: range
    ) -> "Measurements":
        blank, arm = np.full((setting.repeats, setting.folds), np.nan), (entry.key, repeats.stop)
        seconds = blank.copy()
        failures: dict[str, tuple[int, int, int]] = {}
        for repeat, fold, took, failure, _ in store.fits(*arm):
            if repeat not in repeats:
                continue
            if failure is None:
                seconds[repeat, fold] = took
            else:
                count, *first = failures.get(failure, (0, repeat, fold))
                failures[failure] = count + 1, first[0], first[1]
        values: dict[str, dict[Part, Floats]] = defaultdict(lambda: defaultdict(blank.copy))
        for repeat, fold, metric, term, at, value in store.scores(*arm):
            if repeat in repeats:
                values[metric][term, at][repeat, fold] = value
        parts = {metric: dict(each) for metric, each in values.items()}
        rows = _mean_rows(store, setting, entry, repeats) if setting.has_one_test_set else {}
        return cls(seconds, parts, rows, failures, Counter(store.notes(*arm)))

    @property
    def succeeded(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.seconds)))

    @property
    def failed(self) -> int:
        return sum(count for count, _, _ in self.failures.values())

    @property
    def typical_seconds(self) -> float:
        return float(np.nanmedian(self.seconds)) if self.succeeded else np.nan


def _mean_rows(
    store: Store, setting: Setting, entry: Contender, repeats: range
) -> dict[str, Floats]:
    means = {}
    for metric in setting.metrics:
        total, count = np.zeros(1), 0
        for repeat, rows in store.rows(entry.key, repeats.stop, metric.name):
            if repeat in repeats:
                total, count = total + rows, count + 1
        if count:
            means[metric.name] = total / count
    return means
