"""Which strategy to predict with, why, and how much the choice matters."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from lacunar.studies.summary.leaderboards import Leaderboard, Place, overall

# On a small table chance hides large gaps, and robustness is not worth more than this share.
_MOST_GIVEN_UP = 0.02
# Scores under more holes that are this close, as a share of their size, count as equal.
_AS_ROBUST = 0.005


def recommended(board: Leaderboard) -> Place | None:
    """Of those that are tied with the best: the most robust, and then the quickest.

    Effort is declared and not timed, so that the advice does not depend on the clock.
    """
    if not board.stress or not board.leaders:
        return next(iter(board.leaders), None)
    return min(_most_robust(board), key=lambda place: place.entry.effort)


def _tied(board: Leaderboard) -> list[Place]:
    margin = _MOST_GIVEN_UP * abs(board.leaders[0].score.mean)
    return [place for place in board.leaders if not place.behind.mean > margin]


def _most_robust(board: Leaderboard) -> list[Place]:
    tied = _tied(board)
    losses = np.nan_to_num([board.stressed_loss(place) for place in tied], nan=math.inf)
    close = losses <= losses.min() + _AS_ROBUST * abs(losses.min())
    return [place for place, is_close in zip(tied, close, strict=True) if is_close]


def advice(board: Leaderboard) -> str:
    best = recommended(board)
    assert best
    parts = [f"Use {best.entry.text}: {_reason(board, best)}.", *_against_base_rate(board)]
    return " ".join([*parts, *_what_matters(board)])


def _reason(board: Leaderboard, best: Place) -> str:
    name, n_tied = board.metric.name, len(_tied(board))
    if len(board.ranked) == 1:
        return "no other strategy could be ranked"
    if n_tied == 1:
        sure = len(board.leaders) == 1 and (board.ranked[1].is_clearly_behind)
        return (
            f"its {name} is {'clearly the best' if sure else 'the best, though not beyond chance'}"
        )
    among = f"of the {n_tied} that are tied for the best {name}"
    if len(_most_robust(board)) == 1:
        return f"{among}, it is the most robust to more holes"
    return f"{among}, it is the quickest that is as robust as any to more holes"


def _against_base_rate(board: Leaderboard) -> Iterator[str]:
    for skill in (metric for metric in board.setting.metrics if metric.skill):
        found = [overall(place.measured, skill, board.setting) for place in board.ranked]
        if not any(each.mean > 0 and not each.ci_low <= 0 for each in found):
            yield "Nothing clearly beats the base rate, so these columns may predict nothing."


def _what_matters(board: Leaderboard) -> Iterator[str]:
    holes = _spread(board, lambda place: place.entry.learner)
    learner = _spread(board, lambda place: place.entry.strategy)
    if holes is not None:
        beside = "" if learner is None else f", and the learner by {learner:.0%}"
        yield (
            f"Here the handling of holes changes {board.metric.name} by {holes:.0%} with one "
            f"learner (baselines aside){beside}."
        )


def _spread(board: Leaderboard, shared: Callable[[Place], str]) -> float | None:
    """The range of the scores, as a share of the lowest, in the largest set that has one thing in
    common. Those of a search are from its first round, which all ran."""
    scores = defaultdict(list)
    for place in board.ranked:
        if not place.entry.baseline:
            measured = place.measured.first_round or place.measured
            scores[shared(place)].append(overall(measured, board.metric, board.setting).mean)
    largest = max(scores.values(), key=len, default=[])
    return float(np.ptp(largest) / min(largest)) if len(largest) > 1 and min(largest) > 0 else None
