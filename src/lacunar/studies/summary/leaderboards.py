"""One setting's entries, ranked by a metric, each with its paired difference from the best."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.strategies import Metric
from lacunar.studies.plan.contents import Contender, Setting
from lacunar.studies.summary.measurements import WHOLE, Measurements
from lacunar.studies.summary.uncertainty import LEVEL, ROUNDING, Estimate, Measured, estimate

# A strategy that fails more often may have been scored on the easy trials alone.
MOST_FAILURES = 0.1


@attrs.frozen(eq=False)
class Place:
    entry: Contender
    name: str
    measured: Measurements
    score: Estimate
    behind: Estimate
    """How much worse than the best it is, trial by trial. Negative is better."""
    rank: int | None
    """`None` if it cannot win: it fails too often, or is out of a user's reach."""

    @property
    def is_clearly_behind(self) -> bool:
        return self.behind.mean > 0 and self.behind.p_value < 1 - LEVEL


@attrs.frozen(eq=False)
class Leaderboard:
    """Best first, then those without a rank."""

    setting: Setting
    metric: Metric
    places: tuple[Place, ...]

    @classmethod
    def of(
        cls, setting: Setting, measured: Sequence[Measurements], metric: Metric
    ) -> "Leaderboard":
        losses = [_loss(measured, metric) for measured in measured]
        means = [_mean(loss.values) for loss in losses]
        dropped = np.array([entry.dropped for entry in setting.entries])
        order = np.lexsort((np.nan_to_num(means, nan=math.inf), dropped)).tolist()
        ranked = [i for i in order if _may_win(setting.entries[i], measured[i], means[i])]
        places, names = [], setting.names
        for i in dict.fromkeys(ranked + order):
            behind, rank = Estimate(), None
            if ranked:
                best = measured[ranked[0]]
                same_trials = (best.first_round if dropped[i] else None) or best
                behind = estimate(losses[i] - _loss(same_trials, metric), setting)
            if i in ranked:
                rivals = [means[k] for k in ranked if dropped[k] == dropped[i]]
                finalists = int(dropped[i]) * (len(ranked) - len(rivals))
                rank = finalists + _rank(means[i], np.array(rivals))
            score = overall(measured[i], metric, setting)
            places.append(Place(setting.entries[i], names[i], measured[i], score, behind, rank))
        return cls(setting, metric, tuple(places))

    @property
    def ranked(self) -> list[Place]:
        return [place for place in self.places if place.rank]

    @property
    def leaders(self) -> list[Place]:
        """The best, and all that cannot be told from it."""
        running = [place for place in self.ranked if not place.entry.dropped] or self.ranked
        return [place for place in running if not place.is_clearly_behind]

    @property
    def stress(self) -> Metric | None:
        """The deciding metric under more holes."""
        return next((m for m in self.setting.metrics if m.stresses == self.metric.name), None)

    def stressed_loss(self, place: Place) -> float:
        return _mean(_loss(place.measured, self.stress or self.metric).values)

    @property
    def winner(self) -> Place | None:
        """It must beat every other, so its tests need no correction for their number."""
        return self.leaders[0] if len(self.leaders) == 1 < len(self.ranked) else None

    def label(self, metric: Metric) -> str:
        """What `overall` gives for a metric."""
        if not any(_is_distance(place.measured, metric) for place in self.places):
            return metric.name
        return f"|{metric.name}|" if metric.best == 0 else f"|{metric.name}-{metric.best:g}|"


def overall(measured: Measurements, metric: Metric, setting: Setting) -> Estimate:
    """A metric averaged over its terms and points. Where the aim is a value, terms on either
    side of it must not cancel, so their distances from it are averaged.
    """
    if _is_distance(measured, metric):
        return estimate(_loss(measured, metric), setting)
    binary = metric.binary and len(measured.values.get(metric.name, ())) == 1
    return estimate(_averaged(measured, metric), setting, binary)


def _is_distance(measured: Measurements, metric: Metric) -> bool:
    return not isinstance(metric.best, str) and len(measured.values.get(metric.name, ())) > 1


def _averaged(measured: Measurements, metric: Metric) -> Measured:
    parts = measured.values.get(metric.name, {})
    rows = measured.mean_rows.get(metric.name) if list(parts) == [WHOLE] else None
    return Measured(_across(list(parts.values()), measured), rows)


def _loss(measured: Measurements, metric: Metric) -> Measured:
    """Each trial's part in a mean for which lower is better."""
    if isinstance(metric.best, str):
        return _averaged(measured, metric).scaled(1 if metric.best == "lower" else -1)
    gaps = [values - metric.best for values in measured.values.get(metric.name, {}).values()]
    return Measured(_across([gap * math.copysign(1, _mean(gap)) for gap in gaps], measured))


def _across(parts: list[Floats], measured: Measurements) -> Floats:
    """Each trial's mean over the parts that it has."""
    stacked = np.reshape(parts, (len(parts), *measured.seconds.shape))
    counts = (~np.isnan(stacked)).sum(axis=0)
    return np.asarray(np.nansum(stacked, axis=0) / np.where(counts, counts, np.nan))


def _mean(values: Floats) -> float:
    return math.nan if np.isnan(values).all() else float(np.nanmean(values))


def _rank(mean: float, contenders: Floats) -> int:
    return 1 + int(np.count_nonzero(contenders < mean - ROUNDING * abs(mean)))


def _may_win(entry: Contender, measured: Measurements, mean: float) -> bool:
    reliable = measured.failed <= MOST_FAILURES * (measured.failed + measured.succeeded)
    return entry.attainable and reliable and not math.isnan(mean)
