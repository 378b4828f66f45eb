"""Leaderboards as cells of text, which the terminal and the page both show."""

import math
from collections.abc import Iterator

import pandas as pd

from lacunar.studies.plan.contents import Setting
from lacunar.studies.summary.leaderboards import MOST_FAILURES, Leaderboard, Place, overall
from lacunar.studies.summary.mean_ranks import MeanRanks
from lacunar.studies.summary.uncertainty import LEVEL, Estimate, Measured, estimate

_MOST_REASONS = 3
_MORE_HOLES = "+holes"


def ranking_cells(board: Leaderboard, intervals: bool = True) -> pd.DataFrame:
    """Rank, strategy, the deciding metric, the gap to the best, other metrics, and time."""
    places, setting = board.places, board.setting
    style = _style([place.score.mean for place in places])
    columns = [
        (
            "#",
            [
                str(place.rank or "-")
                + "†" * place.entry.dropped
                + " " * (setting.searched > place.entry.dropped)
                for place in places
            ],
        ),
        ("strategy", [place.name for place in places]),
        (board.label(board.metric), [_score(place, style, intervals) for place in places]),
        ("behind best", [_behind(place, board, style) for place in places]),
    ]
    others = [m for m in setting.metrics if m != board.metric and not (m.stresses or m.skill)]
    for metric in [*filter(None, [board.stress]), *others]:
        means = [overall(place.measured, metric, setting).mean for place in places]
        label = _MORE_HOLES if metric.stresses else board.label(metric)
        columns.append((label, [_number(mean, _style(means)) for mean in means]))
    columns.append(("time", [_duration(place.measured.typical_seconds) for place in places]))
    names, cells = zip(*columns, strict=True)
    return pd.DataFrame(list(zip(*cells, strict=True)), columns=list(names))


def term_cells(board: Leaderboard) -> pd.DataFrame:
    """Each term's means, with their standard errors. Empty if the scores have no terms."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for place in board.places:
        for metric in board.setting.metrics:
            for (term, at), values in place.measured.values.get(metric.name, {}).items():
                if term and at is None:
                    found = estimate(Measured(values), board.setting, metric.binary)
                    error = "" if math.isnan(found.se) else f" ({found.se:.2g})"
                    row = rows.setdefault(
                        (term, place.name), {"term": term, "strategy": place.name}
                    )
                    row[metric.name] = f"{found.mean:.3g}{error}"
    terms = {term: i for i, term in enumerate(dict.fromkeys(term for term, _ in rows))}
    return pd.DataFrame([rows[key] for key in sorted(rows, key=lambda k: terms[k[0]])]).fillna("")


def rank_cells(ranks: MeanRanks) -> pd.DataFrame:
    means = ranks.ranks["mean_rank"].map("{:.2f}".format)
    return pd.DataFrame({"strategy": ranks.ranks["name"], "mean rank": means})


def friedman_line(ranks: MeanRanks) -> str:
    return (
        f"Friedman's test over {ranks.n_datasets} data sets: chi-squared {ranks.statistic:.2f}, "
        f"p = {ranks.p_value:.2g}."
    )


def legend(settings: list[Setting]) -> str:
    allowing = {
        "folds sharing rows": any(s.scheme == "folds" for s in settings),
        "the size of the test set": any(s.has_one_test_set for s in settings),
    }
    allowed = " and ".join(what for what, holds in allowing.items() if holds)
    stressed = any(metric.stresses for setting in settings for metric in setting.metrics)
    sample = max(setting.sample_rows for setting in settings)
    dropped = f" † ran only in the first round{f', on {sample:,} rows' if sample else ''}."
    return (
        f"± is a {LEVEL:.0%} interval{f' that allows for {allowed}' if allowed else ''}. "
        "* is clearly behind the best, on the same trials. Time is for one fit."
        + f" {_MORE_HOLES} is the score with more holes at prediction." * stressed
        + dropped * any(setting.searched for setting in settings)
    )


def failure_lines(board: Leaderboard) -> Iterator[str]:
    setting = board.setting
    for place in board.places:
        on_all_rows = setting.repeats - bool(setting.sample_rows)
        planned = (1 if place.entry.dropped else on_all_rows) * setting.folds
        reasons = sorted(place.measured.failures.items(), key=lambda item: -item[1][0])
        for reason, (count, _, _) in reasons[:_MOST_REASONS]:
            yield f"{place.name} failed in {count:,} of {planned:,} fits: {reason}"
        if others := sum(count for _, (count, _, _) in reasons[_MOST_REASONS:]):
            yield f"{place.name} failed in {others:,} more fits, for other reasons."
        if reasons and place.measured.succeeded and place.entry.attainable and not place.rank:
            yield f"{place.name} has no rank, since over {MOST_FAILURES:.0%} of its fits failed."
        if left := planned - place.measured.failed - place.measured.succeeded:
            yield f"{place.name} has {left:,} of {planned:,} fits still to run."


def _score(place: Place, style: str, interval: bool) -> str:
    if math.isnan(place.score.mean):
        return (
            "failed"
            if place.measured.failed
            else "undefined"
            if place.measured.succeeded
            else "not run"
        )
    return _with_interval(place.score, style) if interval else _number(place.score.mean, style)


def _behind(place: Place, board: Leaderboard, style: str) -> str:
    if place is board.places[0] and place.rank:
        return "best "
    if math.isnan(place.behind.mean):
        return ""
    return _with_interval(place.behind, style, "+") + ("*" if place.is_clearly_behind else " ")


def _with_interval(found: Estimate, style: str, sign: str = "") -> str:
    half = max(found.ci_high - found.mean, found.mean - found.ci_low)
    return f"{found.mean + 0:{sign}{style}}" + ("" if math.isnan(half) else f" ±{half:{style}}")


def _style(means: list[float]) -> str:
    """One format for a column, with three digits of its typical value."""
    sizes = sorted(abs(mean) for mean in means if mean and not math.isnan(mean))
    power = math.floor(math.log10(sizes[len(sizes) // 2])) if sizes else -1
    return f".{max(2 - power, 0)}f" if -4 < power < 6 and max(sizes, default=0) < 1e8 else ".2e"


def _number(value: float, style: str) -> str:
    return "" if math.isnan(value) else format(value, style)


def _duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    if seconds < 0.9995:
        return f"{1000 * seconds:.0f}ms" if seconds >= 0.001 else "<1ms"
    return f"{seconds:.1f}s" if seconds < 99 else f"{seconds:.0f}s"
