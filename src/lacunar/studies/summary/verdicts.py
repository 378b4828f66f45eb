"""In plain words: which strategy to use, or that there is no clear winner."""

import math
from collections import Counter
from collections.abc import Sequence

from lacunar.studies.summary.advice import advice, recommended
from lacunar.studies.summary.leaderboards import Leaderboard, Place

_MOST_NAMED = 3


def verdict(boards: Sequence[Leaderboard]) -> str:
    if len(boards) == 1:
        return _of_one(boards[0])
    if not any(each.ranked for each in boards):
        return "There is no winner: no strategy could be scored reliably in any setting."
    if all(each.stress for each in boards):
        [(text, count)] = Counter(p.entry.text for p in map(recommended, boards) if p).most_common(
            1
        )
        return f"Use {text}: it is the one recommended in {count} of the {len(boards)} settings."
    wins = Counter(each.winner.name for each in boards if each.winner).most_common()
    settings = f"{len(boards)} settings"
    if not wins:
        return f"There is no clear winner in any of the {settings}."
    (name, count), *others = wins
    entered = [each for each in boards if name in each.setting.names]
    met = {rival for each in entered for rival in each.setting.names}
    never_behind = all(name in [place.name for place in each.leaders] for each in entered)
    if never_behind and all(other in met for other, _ in others):
        share = "all" if count == len(entered) else f"{count} of the"
        where = f"{share} {len(entered)} settings" if len(entered) > 1 else "the one setting"
        where += " in which it ran" * (len(entered) < len(boards))
        behind = ", and behind in none" * (count < len(entered))
        return f"Use {name}: it is clearly the best in {where.replace('all 2 ', 'both ')}{behind}."
    rest = [f"{other} in {n}" for other, n in others]
    listed = series([f"{name} is clearly the best in {count} of {settings}", *rest])
    return f"There is no clear winner overall: {listed}."


def _of_one(board: Leaderboard) -> str:
    if not board.ranked:
        return "There is no winner: no strategy could be scored reliably."
    if board.stress:
        return advice(board)
    (best, *tied), metric = board.leaders, board.metric
    if len(board.ranked) == 1:
        return f"There is no clear winner: only {best.name} could be ranked."
    aim = {"lower": "lowest", "higher": "highest"}.get(str(metric.best))
    quality = f"the {aim} {metric.name}" if aim else f"the {metric.name} nearest {metric.best:g}"
    if not tied:
        return f"Use {best.name}: it has {quality}, clearly ahead of the rest{_failing(best)}."
    if all(math.isnan(place.behind.se) for place in tied):
        return (
            f"There is no clear winner: {best.name} has {quality}, but on too few trials to tell."
        )
    if all(place.behind.mean == place.behind.se == 0 for place in tied):
        names = series([_bare(place) for place in board.leaders])
        return f"There is no clear winner: {names} share {quality}."
    close = f"{series([_bare(place) for place in tied])} {'is' if len(tied) == 1 else 'are'}"
    return f"There is no clear winner: {best.name} has {quality}, but {close} within chance of it."


def _bare(place: Place) -> str:
    return place.name.removesuffix(f" [{place.entry.caveat}]")


def _failing(place: Place) -> str:
    failed, fits = place.measured.failed, place.measured.failed + place.measured.succeeded
    return f", though it failed in {failed:,} of {fits:,} fits" if failed else ""


def series(names: list[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
