"""One fit: one strategy scored on one trial. Every back end runs exactly this."""

import contextlib
import math
import sys
import time
import warnings
from typing import Any, NamedTuple

import attrs
import numpy as np

from lacunar.errors import LacunarError, PluginError, listing
from lacunar.strategies import Imputer, Note, Sample, Score, Trial
from lacunar.studies.plan.arms import Arm, Fit
from lacunar.studies.plan.trials import Trials

_MESSAGE_LENGTH = 1000
# Enough for a tree to split and for a chain to run, and few enough to cost next to nothing.
_WARM_UP_ROWS = 120


class Outcome(NamedTuple):
    fit: Fit
    seconds: float
    scores: tuple[Score, ...] = ()
    notes: tuple[Note, ...] = ()
    failure: str | None = None
    exceeded: float | None = None
    """The time limit, if that was the failure."""
    fatal: bool = False
    """It hung or crashed, which costs a worker."""


@attrs.frozen(eq=False)
class Evaluation:
    trial: Trial
    scores: tuple[Score, ...]
    notes: tuple[Note, ...]


def score(arm: Arm, trial: Trial) -> Evaluation:
    """Run the evaluator, and check what it yields."""
    trial = attrs.evolve(trial, owner=arm.owner)
    scores: dict[Any, Score] = {}
    notes, declared = [], [metric.name for metric in arm.metrics]
    for item in arm.evaluator.evaluate(arm.choice, trial):
        if isinstance(item, Note):
            notes.append(item)
            continue
        if not (isinstance(item, Score) and item.metric in declared):
            raise _fault(arm, f"yielded {item!r}, not a Score for one of {listing(declared)}")
        item = _plain(item, trial, arm)
        if scores.setdefault((item.metric, item.term, item.at), item) is not item:
            raise _fault(arm, f"scored {item.metric!r} twice, with the same `term` and `at`")
    defined = tuple(each for each in scores.values() if not math.isnan(each.value))
    return Evaluation(trial, defined, tuple(notes))


def _plain(item: Score, trial: Trial, arm: Arm) -> Score:
    """In plain types, and with its rows only where the summary can use them."""
    if math.isinf(item.value):
        raise PluginError(f"The score {item.metric!r} is infinite.")
    rows: Any = None
    if item.rows is not None and trial.held_out and arm.design.scheme == "test":
        rows = np.asarray(item.rows)
        if rows.shape != (trial.held_out.table.n_rows,):
            raise _fault(arm, f"gave `rows` for {item.metric!r} that are not the held-out rows")
        if rows.dtype != bool:  # Fresh test sets show their error in the spread of the repeats.
            rows = None if arm.design.source.generate else rows.astype(np.float32)
    at = None if item.at is None else float(item.at)
    return Score(item.metric, float(item.value), term=str(item.term), at=at, rows=rows)


def _fault(arm: Arm, what: str) -> PluginError:
    return PluginError(f"The evaluator {arm.evaluator.name!r} {what}.")


class Fitter:
    """Runs fits. Failures and warnings become data, whatever the caller's warning filters."""

    def __init__(self, arms: tuple[Arm, ...]) -> None:
        self.arms, self.trials = arms, Trials()
        self._warm: set[tuple[Any, ...]] = set()

    def is_cold(self, fit: Fit) -> bool:
        return self._needs(fit) not in self._warm

    def warm_up(self, fit: Fit) -> None:
        """Run a fit on a few rows and discard it, so that importing and compiling are not timed."""
        from lacunar.imputation.table_imputation import n_imputations

        arm = self.arms[fit.arm]
        self._warm.add(self._needs(fit))
        if isinstance(arm.choice.strategy, Imputer) and n_imputations(arm.choice) > 2:
            host = attrs.evolve(arm.choice.host, m=2)  # The fewest that can be pooled.
            arm = attrs.evolve(arm, choice=attrs.evolve(arm.choice, host=host))
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(sys.stderr),
            contextlib.suppress(Exception, SystemExit),  # A true failure will show in the fit.
        ):
            trial = self.trials.make(arm.design, fit.repeat, fit.fold)
            held_out = trial.held_out and _few_rows(trial.held_out)
            score(
                arm, attrs.evolve(trial, data=_few_rows(trial.data), held_out=held_out, repeat=-1)
            )

    def run(self, fit: Fit) -> Outcome:
        arm, started = self.arms[fit.arm], time.perf_counter()
        # A plugin that prints must not spoil results on standard output.
        with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(sys.stderr):
            warnings.simplefilter("always")
            try:
                trial = self.trials.make(arm.design, fit.repeat, fit.fold)
                caught.clear()  # Notes on the data were given when the study was planned.
                started = time.perf_counter()
                done = score(arm, trial)
            except (Exception, SystemExit) as error:
                cause = "" if isinstance(error, LacunarError) else f"{type(error).__name__}: "
                failure = _short(f"{cause}{error}")
                return Outcome(fit, time.perf_counter() - started, failure=failure)
        seconds = time.perf_counter() - started
        warned = [
            Note(_short(each.message), warn=True)
            for each in caught
            if not issubclass(each.category, DeprecationWarning | ResourceWarning)
        ]
        notes = [Note(_short(note.message), bool(note.warn)) for note in done.notes]
        return Outcome(fit, seconds, done.scores, tuple(dict.fromkeys(notes + warned)))

    def _needs(self, fit: Fit) -> tuple[Any, ...]:
        """What decides which code a fit runs. Rates and seeds do not."""
        arm = self.arms[fit.arm]
        learner = getattr(arm.choice.host.learner, "label", None)
        return arm.design.source, arm.evaluator.name, arm.choice.label, learner


def _few_rows(sample: Sample) -> Sample:
    return sample.take(np.arange(0, sample.table.n_rows, 1 + sample.table.n_rows // _WARM_UP_ROWS))


def _short(message: object) -> str:
    return " ".join(str(message).split())[:_MESSAGE_LENGTH].encode(errors="replace").decode()
