"""Who goes on after the first round of a search."""

import attrs

from lacunar.studies.plan.contents import Contents, Setting
from lacunar.studies.run.store import Store
from lacunar.studies.summary.leaderboards import Leaderboard
from lacunar.studies.summary.measurements import Measurements

_MOST_FINALISTS = 3


def with_finalists(layout: Contents, store: Store) -> Contents:
    settings = (_narrowed(each, store) if each.searched else each for each in layout.settings)
    return attrs.evolve(layout, settings=tuple(settings))


def _narrowed(setting: Setting, store: Store) -> Setting:
    """The best few of those that are not clearly behind.

    The first entry is the evaluator's favourite. It stays unless it is clearly behind on all the
    rows, since a sample favours simple models.
    """
    first = attrs.evolve(setting, repeats=1, searched=False, sample_rows=0)
    measured = [Measurements.read(store, first, entry) for entry in first.entries]
    board = Leaderboard.of(first, measured, first.metrics[0])
    leaders, favourite = [place.entry for place in board.leaders], setting.entries[0]
    if setting.sample_rows or favourite in leaders:
        leaders = list(dict.fromkeys([favourite, *leaders]))
    kept = leaders[:_MOST_FINALISTS]
    entries = (attrs.evolve(entry, dropped=entry not in kept) for entry in setting.entries)
    return attrs.evolve(setting, entries=tuple(entries))
