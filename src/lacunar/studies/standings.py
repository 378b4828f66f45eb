"""One setting's entries, ranked by a metric, each with its paired difference from the best."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.strategies import Metric
from lacunar.studies.layout import Entry, Setting
from lacunar.studies.tallies import WHOLE, Tally
from lacunar.studies.uncertainty import LEVEL, ROUNDING, Estimate, Measured, estimate

# A strategy that fails more often may have been scored on the easy trials alone.
MOST_FAILURES = 0.1


@attrs.frozen(eq=False)
class Standing:
    entry: Entry
    name: str
    tally: Tally
    score: Estimate
    behind: Estimate
    """How much worse than the best it is, trial by trial. Negative is better."""
    rank: int | None
    """`None` if it cannot win: it fails too often, or is out of a user's reach."""

    @property
    def is_clearly_behind(self) -> bool:
        return self.behind.mean > 0 and self.behind.p_value < 1 - LEVEL


@attrs.frozen(eq=False)
class Standings:
    """Best first, then those without a rank."""

    setting: Setting
    metric: Metric
    places: tuple[Standing, ...]

    @classmethod
    def of(cls, setting: Setting, tallies: Sequence[Tally], metric: Metric) -> "Standings":
        losses = [_loss(tally, metric) for tally in tallies]
        means = [_mean(loss.values) for loss in losses]
        order = sorted(range(len(means)), key=lambda i: np.nan_to_num(means[i], nan=math.inf))
        ranked = [i for i in order if _may_win(setting.entries[i], tallies[i], means[i])]
        places, names, contenders = [], setting.names, np.take(means, ranked)
        for i in dict.fromkeys(ranked + order):
            behind = estimate(losses[i] - losses[ranked[0]], setting) if ranked else Estimate()
            rank = _rank(means[i], contenders) if i in ranked else None
            score = overall(tallies[i], metric, setting)
            places.append(Standing(setting.entries[i], names[i], tallies[i], score, behind, rank))
        return cls(setting, metric, tuple(places))

    @property
    def ranked(self) -> list[Standing]:
        return [place for place in self.places if place.rank]

    @property
    def leaders(self) -> list[Standing]:
        """The best, and all that cannot be told from it."""
        return [place for place in self.ranked if not place.is_clearly_behind]

    @property
    def winner(self) -> Standing | None:
        """It must beat every other, so its tests need no correction for their number."""
        return self.leaders[0] if len(self.leaders) == 1 < len(self.ranked) else None

    def label(self, metric: Metric) -> str:
        """What `overall` gives for a metric."""
        if not any(_is_distance(place.tally, metric) for place in self.places):
            return metric.name
        return f"|{metric.name}|" if metric.best == 0 else f"|{metric.name}-{metric.best:g}|"


def overall(tally: Tally, metric: Metric, setting: Setting) -> Estimate:
    """A metric averaged over its terms and points. Where the aim is a value, terms on either
    side of it must not cancel, so their distances from it are averaged.
    """
    if _is_distance(tally, metric):
        return estimate(_loss(tally, metric), setting)
    binary = metric.binary and len(tally.values.get(metric.name, ())) == 1
    return estimate(_averaged(tally, metric), setting, binary)


def _is_distance(tally: Tally, metric: Metric) -> bool:
    return not isinstance(metric.best, str) and len(tally.values.get(metric.name, ())) > 1


def _averaged(tally: Tally, metric: Metric) -> Measured:
    parts = tally.values.get(metric.name, {})
    rows = tally.mean_rows.get(metric.name) if list(parts) == [WHOLE] else None
    return Measured(_across(list(parts.values()), tally), rows)


def _loss(tally: Tally, metric: Metric) -> Measured:
    """Each trial's part in a mean for which lower is better."""
    if isinstance(metric.best, str):
        return _averaged(tally, metric).scaled(1 if metric.best == "lower" else -1)
    gaps = [values - metric.best for values in tally.values.get(metric.name, {}).values()]
    return Measured(_across([gap * math.copysign(1, _mean(gap)) for gap in gaps], tally))


def _across(parts: list[Floats], tally: Tally) -> Floats:
    """Each trial's mean over the parts that it has."""
    stacked = np.reshape(parts, (len(parts), *tally.seconds.shape))
    counts = (~np.isnan(stacked)).sum(axis=0)
    return np.asarray(np.nansum(stacked, axis=0) / np.where(counts, counts, np.nan))


def _mean(values: Floats) -> float:
    return math.nan if np.isnan(values).all() else float(np.nanmean(values))


def _rank(mean: float, contenders: Floats) -> int:
    return 1 + int(np.count_nonzero(contenders < mean - ROUNDING * abs(mean)))


def _may_win(entry: Entry, tally: Tally, mean: float) -> bool:
    reliable = tally.failed <= MOST_FAILURES * (tally.failed + tally.succeeded)
    return entry.attainable and reliable and not math.isnan(mean)
