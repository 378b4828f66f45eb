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

    @classmethod
    def read(cls, store: Store, setting: Setting, entry: Contender) -> "Measurements":
        blank, arm = np.full((setting.repeats, setting.folds), np.nan), (entry.key, setting.repeats)
        seconds = blank.copy()
        failures: dict[str, tuple[int, int, int]] = {}
        for repeat, fold, took, failure, _ in store.fits(*arm):
            if failure is None:
                seconds[repeat, fold] = took
            else:
                count, *first = failures.get(failure, (0, repeat, fold))
                failures[failure] = count + 1, first[0], first[1]
        values: dict[str, dict[Part, Floats]] = defaultdict(lambda: defaultdict(blank.copy))
        for repeat, fold, metric, term, at, value in store.scores(*arm):
            values[metric][term, at][repeat, fold] = value
        parts = {metric: dict(each) for metric, each in values.items()}
        rows = _mean_rows(store, setting, entry) if setting.has_one_test_set else {}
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


def _mean_rows(store: Store, setting: Setting, entry: Contender) -> dict[str, Floats]:
    means = {}
    for metric in setting.metrics:
        total, count = np.zeros(1), 0
        for _, rows in store.rows(entry.key, setting.repeats, metric.name):
            total, count = total + rows, count + 1
        if count:
            means[metric.name] = total / count
    return means
