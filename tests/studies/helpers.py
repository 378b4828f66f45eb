"""Cheap strategies and evaluators, which workers can import without numba."""

import os
import signal
import time
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from lacunar.registry import Choice
from lacunar.strategies import Evaluator, Imputer, Metric, Score
from lacunar.studies import Data, Study


def table(rows=60, seed=0, rate=0.2):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 3))
    frame = pd.DataFrame(values, columns=["a", "b", "c"]).mask(rng.random((rows, 3)) < rate)
    return frame.assign(y=np.where(values[:, 0] + rng.normal(size=rows) > 0, "yes", "no"))


@attrs.frozen
class Act(Imputer):
    """Never fitted: `Acting` does what its settings say, in the given repeat or in all."""

    name = "act"
    level: float = 0.0
    does: str = ""
    repeat: int | None = None
    pause: float = 0.0
    log: str = ""

    def fit(self, table, rng):
        raise NotImplementedError


@attrs.frozen
class Acting(Evaluator):
    name = "acting"
    takes = (Imputer,)
    holds_out = True

    def metrics(self, data):
        return [Metric("loss")]

    def evaluate(self, choice, trial):
        act = choice.strategy
        if trial.repeat < 0:  # The warm-up.
            if act.does == "import":
                DEEDS["import"]()
            return
        if act.log:
            with Path(act.log).open("a") as log:
                print(os.getpid(), trial.repeat, trial.fold, file=log)
        time.sleep(act.pause)
        if act.does and act.repeat in (None, trial.repeat) and not (act.repeat and trial.fold):
            DEEDS[act.does]()
        held_out = np.nanmean(trial.held_out.table.values)
        yield Score("loss", act.level + held_out + 0.01 * trial.own("noise").normal())


DEEDS = {
    "raise": lambda: 1 / 0,
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "hang": lambda: sum(range(10**15)),  # It holds the GIL.
    "import": lambda: __import__("slow_to_import"),
    "print": lambda: os.write(1, b"chatter\n"),
}


def acting(*strategies, **keys):
    keys = {"data": Data(table(), "y"), "repeats": 2, "folds": 2} | keys
    return Study(strategies=strategies, evaluators=Acting(), **keys)


@attrs.frozen(eq=False)
class Recited(Evaluator):
    """Gives back `values[strategy][trial]`: a number, a dict by term, or `None` to fail."""

    name = "recited"
    takes = (Imputer,)
    values: dict
    metric: Metric
    folds: int

    @property
    def holds_out(self):
        return self.folds > 0

    def metrics(self, data):
        return [self.metric]

    def evaluate(self, choice, trial):
        value = self.values[choice.label][trial.repeat * (self.folds or 1) + trial.fold]
        if value is None:
            raise ValueError("no estimate")
        terms = value if isinstance(value, dict) else {"": value}
        return [Score(self.metric.name, each, term=term) for term, each in terms.items()]


def recited(values, metric=None, folds=0, name="data"):
    return Study(
        data=Data(table(), "y", name=name),
        strategies=list(values),
        evaluators=Choice("recited", Recited(values, metric or Metric("loss"), folds)),
        repeats=len(next(iter(values.values()))) // (folds or 1),
        folds=folds or 2,
    )
