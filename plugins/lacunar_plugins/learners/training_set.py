"""What the built-in learners share: units of rows, their weights, and folds."""

from collections.abc import Iterator

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints, chunks
from lacunar.tables import Table, Target

CELLS_AT_ONCE = 1 << 20


@attrs.frozen(eq=False)
class TrainingSet:
    """A *unit* is a group of rows, such as a row and its copies, or else a row."""

    features: Table
    target: Target
    units: Ints
    n_units: int
    weights: Floats
    """They sum to the number of units, so that penalties and leaf sizes keep their meaning."""

    @classmethod
    def of(cls, table: Table, target: Target) -> "TrainingSet":
        units, position = np.arange(table.n_rows), table.position_of("group")
        if position is not None:
            units = np.unique(table.values[:, position], return_inverse=True)[1]
        n_units = int(units.max()) + 1
        weights = np.ones(table.n_rows) if table.weights is None else table.weights
        return cls(table.features(), target, units, n_units, weights * (n_units / weights.sum()))

    @property
    def n_classes(self) -> int:
        return len(self.target.classes)

    @property
    def outcomes(self) -> Floats:
        """Rows by outputs: the number, or a one for the row's class."""
        values = self.target.values[:, None]
        return (
            (values == np.arange(self.n_classes)).astype(np.float64) if self.n_classes else values
        )

    def spread(self) -> tuple[float, float]:
        """A centre and a scale for the target, which leave classes as they are."""
        if self.n_classes:
            return 0.0, 1.0
        centre = float(np.average(self.target.values, weights=self.weights))
        return centre, float(
            np.average(abs(self.target.values - centre), weights=self.weights)
        ) or 1

    def folds(self, n_folds: int, rng: np.random.Generator) -> Ints:
        """Each row's fold. Units stay whole, and every fold spans the target's range."""
        outcome, order = np.empty(self.n_units), rng.permutation(self.n_units)
        outcome[self.units] = self.target.values
        folds = np.empty(self.n_units, np.int64)
        folds[order[np.argsort(outcome[order], kind="stable")]] = np.arange(self.n_units) % n_folds
        return folds[self.units]


def pieces(table: Table, width: int, least: int = 1) -> Iterator[Table]:
    """The predictors, in runs of rows that bound memory if each row takes `width` cells."""
    features = table.features()
    for some in chunks(table.n_rows, width, CELLS_AT_ONCE, least):
        yield features.take(np.arange(some.start, some.stop))


def probabilities(scores: Floats) -> Floats:
    """From log-odds along the last axis. With one column, it is the second class's."""
    if scores.shape[-1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
