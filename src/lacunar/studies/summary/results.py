"""What a study found."""

import functools
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from lacunar.atomic import PathLike, write_text
from lacunar.errors import SettingsError, unknown, warn
from lacunar.studies.plan.contents import Contender, Contents, Setting
from lacunar.studies.run.store import Store
from lacunar.studies.summary import result_frames
from lacunar.studies.summary.advice import recommended
from lacunar.studies.summary.binomial import binomial_test
from lacunar.studies.summary.leaderboards import Leaderboard
from lacunar.studies.summary.mean_ranks import mean_ranks
from lacunar.studies.summary.measurements import Measurements
from lacunar.studies.summary.printing import summary_text
from lacunar.studies.summary.verdicts import series, verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WARNINGS_FOR_A_STRATEGY = 2


class Summary(pd.DataFrame):
    """A frame that prints as the ranked table and its verdict. What is made from it is plain."""

    _metadata = ["_text"]  # noqa: RUF012
    _text: str

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> None:
        return None


class Results:
    """Every measurement of a study. Printing it shows the summary.

    Attributes
    ----------
    layout : Contents
        The settings and strategies, and the versions of the libraries that ran them.
    """

    def __init__(self, layout: Contents, store: Store) -> None:
        self.layout, self._store = layout, store
        self._entries = [
            result_frames.MeasuredEntry(setting, entry, Measurements.read(store, setting, entry))
            for setting in layout.settings
            for entry in setting.entries
        ]

    def __repr__(self) -> str:
        return summary_text(self.leaderboards())

    @functools.cached_property
    def scores(self) -> pd.DataFrame:
        """One row a measurement: its setting, strategy, metric, repeat, fold and value."""
        return result_frames.scores(self._entries)

    @functools.cached_property
    def times(self) -> pd.DataFrame:
        """The seconds of each fit that succeeded, without imports and compiling."""
        return result_frames.times(self._entries)

    @functools.cached_property
    def estimates(self) -> pd.DataFrame:
        """The mean of every metric, term and point of a curve, with its errors."""
        return result_frames.estimates(self._entries)

    @functools.cached_property
    def failures(self) -> pd.DataFrame:
        """One row a strategy and reason, with the number of fits and the place of the first."""
        return result_frames.failures(self._entries)

    @functools.cached_property
    def notes(self) -> pd.DataFrame:
        """What strategies said or warned of, and in how many fits."""
        return result_frames.notes(self._entries)

    @property
    def verdict(self) -> str:
        """What the comparison found, in a few sentences."""
        return verdict(self.leaderboards())

    @property
    def recommended(self) -> str | None:
        """The strategy to use, with its learner, as `lacunar.fit` takes it.

        Over several settings, it is the one that most of them recommend. It is `None` only if no
        strategy could be scored.
        """
        best = Counter(p.entry.text for p in map(recommended, self.leaderboards()) if p)
        return best.most_common(1)[0][0] if best else None

    def leaderboards(self, metric: str | None = None) -> list[Leaderboard]:
        """Each setting's ranking.

        Parameters
        ----------
        metric : str, optional
            What to rank by, in the settings that measure it.
        """
        known = [each.name for setting in self.layout.settings for each in setting.metrics]
        if metric is not None and metric not in known:
            raise unknown("metric", metric, dict.fromkeys(known))
        measured = (each.measured for each in self._entries)
        return [
            Leaderboard.of(
                setting,
                [next(measured) for _ in setting.entries],
                min(setting.metrics, key=lambda each: each.name != metric),
            )
            for setting in self.layout.settings
        ]

    def summary(self, metric: str | None = None) -> Summary:
        """One row a strategy, best first. `difference` is how far it is behind the best.

        Parameters
        ----------
        metric : str, optional
            What to rank by. By default, the study's own choice.
        """
        boards = self.leaderboards(metric)
        summary = Summary(result_frames.summary(boards))
        summary._text = summary_text(boards)
        return summary

    def mean_ranks(self, metric: str | None = None) -> pd.DataFrame:
        """Mean ranks across data sets, with Friedman's test. Empty if there is only one.

        Parameters
        ----------
        metric : str, optional
            What to rank by. By default, the study's own choice.
        """
        found = [
            each.ranks.assign(**each.labels, datasets=each.n_datasets).assign(  # type: ignore[arg-type]
                statistic=each.statistic, p_value=each.p_value
            )
            for each in mean_ranks(self.leaderboards(metric))
        ]
        columns = [*result_frames.LABELS[1:], "mean_rank", "datasets", "statistic", "p_value"]
        return pd.concat(found or [pd.DataFrame()], ignore_index=True).reindex(columns=columns)

    def binomial_tests(self, against: str, metric: str = "error") -> pd.DataFrame:
        """The exact test of Feelders (1999), repeat by repeat, where there is a test set.

        `better` and `worse` count the rows that only the strategy, or only `against`, got right.

        Parameters
        ----------
        against : str
            The strategy that the others are tested against.
        metric : str
            One that scores each row right or wrong.
        """
        if against not in (names := [each.entry.strategy for each in self._entries]):
            raise unknown("strategy", against, dict.fromkeys(names))
        rows = [
            [*result_frames.labels(setting, entry), *test]
            for setting, entry, _ in self._entries
            if entry.strategy != against and (other := _counterpart(setting, entry, against))
            for test in self._tests(setting, entry, other, metric)
        ]
        if not rows:
            raise SettingsError(
                f"No setting has {metric!r} as right or wrong on a test set, for {against!r} and "
                "another strategy. Give a classification study `test` or `test_rows`."
            )
        return pd.DataFrame(
            rows, columns=[*result_frames.LABELS, "repeat", "better", "worse", "p_value"]
        )

    def figures(self) -> dict[str, "Figure"]:
        """The report's plots, by title."""
        from lacunar.studies.summary.html_report import figures

        return figures(self.leaderboards())

    def report(self, path: PathLike) -> None:
        """Write one HTML file that needs no network.

        Parameters
        ----------
        path : str or path
            The file.
        """
        from lacunar.studies.summary.html_report import page

        write_text(path, page(self.layout, self.leaderboards(), self._warnings()))

    def warn(self) -> None:
        """Issue each strategy's commonest warnings, once."""
        for strategies, message, fits in self._warnings().to_numpy():
            warn(f"{strategies}, in {fits:,} fit{'s' * (fits > 1)}: {message}")

    def _warnings(self) -> pd.DataFrame:
        warned = self.notes[self.notes["warn"].astype(bool)].rename(columns={"message": "warning"})
        counts = warned.groupby("warning", as_index=False).agg(
            strategy=("strategy", lambda names: series([*names.unique()])), fits=("fits", "sum")
        )
        counts = counts.sort_values("fits", ascending=False, kind="stable")
        commonest = counts.groupby("strategy").head(_WARNINGS_FOR_A_STRATEGY)
        return commonest[["strategy", "warning", "fits"]]

    def _tests(
        self, setting: Setting, entry: Contender, other: Contender, metric: str
    ) -> Iterator[Any]:
        theirs = dict(self._store.rows(other.key, setting.repeats, metric))
        for repeat, wrong in self._store.rows(entry.key, setting.repeats, metric):
            if repeat in theirs and wrong.dtype == bool:
                counts = int((wrong < theirs[repeat]).sum()), int((wrong > theirs[repeat]).sum())
                yield repeat, *counts, binomial_test(wrong, theirs[repeat])


def _counterpart(setting: Setting, entry: Contender, strategy: str) -> Contender | None:
    """The named strategy, with the same learner if it has that one."""
    named = [each for each in setting.entries if each.strategy == strategy]
    return min(named, key=lambda each: each.learner != entry.learner, default=None)
