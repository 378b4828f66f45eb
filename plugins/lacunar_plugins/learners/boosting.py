"""The `boosting` learner."""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar.strategies import Learner, LearnerTraits, SplitHandler, number, whole
from lacunar.tables import Table, Target
from lacunar.trees import Growth, Trees, prepare_rows
from lacunar_plugins.learners.training_set import TrainingSet, pieces, probabilities
from lacunar_plugins.numerics.terms import Singles

_ROWS_IN_ALL_BAGS = 15_000
_MOST_BAGS = 5
_DRAWN_SHARE = 0.6
# Newton's step in log-odds is all but infinite for a row that is confidently wrong.
_LONGEST_STEP = 8
_HIGHEST_RATE = 0.35
_LEAST_PROGRESS = 1e-3


@storable("boosting-learner")
@attrs.frozen(eq=False)
class FittedBoosting:
    """The trees stand by round, then by bag, then by output."""

    trees: Trees
    rates: Floats
    start: Floats
    """Bags by outputs."""
    n_classes: int
    centre: float
    scale: float
    held_out: Floats | None = attrs.field(default=None, metadata={"stored": False})

    def predict(self, table: Table) -> Floats:
        parts = []
        for rows in pieces(table, len(self.trees), least=256):
            steps = self.trees.predict(rows)
            steps = steps.reshape(len(self.rates), *self.start.shape, -1)
            scores = self.start[:, :, None] + np.einsum("r,rbkn->bkn", self.rates, steps)
            parts.append(self.from_scores(scores.transpose(0, 2, 1)).mean(axis=0))
        return np.concatenate(parts)

    def from_scores(self, scores: Floats) -> Floats:
        return (
            probabilities(scores) if self.n_classes else self.centre + self.scale * scores[..., 0]
        )


@attrs.frozen
class Boosting(Learner):
    """Gradient boosting with any split handler, which stops by itself (Friedman 2001).

    A few boosters each leave out another part of the rows. They stop together when those rows'
    loss no longer falls, and their predictions are averaged.
    """

    name: ClassVar[str] = "boosting"
    traits = LearnerTraits(
        categories=True, holes=True, split_handlers=True, roles=["group", "weight"], effort=5
    )

    rounds: int = attrs.field(default=400, validator=whole(1, 100_000))
    rate: float | None = attrs.field(default=None, validator=number(1e-4, 1, optional=True))
    depth: int | None = attrs.field(default=None, validator=whole(1, 16, optional=True))
    share: float = attrs.field(default=0.6, validator=number(0, 1))

    def fit(
        self,
        table: Table,
        target: Target,
        rng: np.random.Generator,
        handler: SplitHandler | None = None,
    ) -> FittedBoosting:
        data = TrainingSet.of(table, target)
        # More rows bear finer bins, deeper trees and longer steps. This is 0 at 300 rows.
        size = math.log10(max(data.n_units, 300) / 300)
        work = table.n_rows * max(data.n_classes / 4, 1)
        n_bags = int(np.clip(round(_ROWS_IN_ALL_BAGS / work), 1, min(_MOST_BAGS, data.n_units)))
        folds = data.folds(n_bags if n_bags == _MOST_BAGS else 10, rng)
        n_bins = int(32 * 2.6**size)
        rows = prepare_rows(data.features, target, handler, n_bins)
        problem = _Bags(data, folds == np.arange(n_bags)[:, None])
        growth = Growth(
            tried=max(math.ceil(self.share * data.features.n_columns), 1),
            by_tree=True,
            min_leaf=4,
            max_depth=self.depth or round(3 + 1.7 * size),
            ridge=25 if data.n_classes else 12,
        )
        first_rate = self.rate or 0.05 * 1.6**size
        grown: list[Any] = []
        rates, best, n_best, kept = [], problem.loss(), 1, problem.held_out_scores()
        while len(grown) < min(self.rounds, 1.2 * (n_best + 1 / first_rate)):
            # A target that keeps yielding has little noise, and bears longer steps.
            rates.append(self.rate or min(first_rate * (1 + len(grown) / 100), _HIGHEST_RATE))
            grown.append(rows.grow(*problem.newton_step(rng), growth, rng))
            problem.advance(rates[-1] * rows.fitted(grown[-1]))
            if (loss := problem.loss()) < best * (1 - _LEAST_PROGRESS):
                best, n_best, kept = loss, len(grown), problem.held_out_scores()
        trees = grown[0].joined(grown[1:n_best])
        fitted = FittedBoosting(
            trees, np.array(rates[:n_best]), problem.start, data.n_classes, *data.spread()
        )
        scores = np.full((table.n_rows, kept.shape[1]), np.nan)
        scores[problem.held_out[1]] = kept
        return attrs.evolve(fitted, held_out=fitted.from_scores(scores))


class _Bags:
    """Each booster's scores for all the rows, shaped (bags, outputs, rows)."""

    def __init__(self, data: TrainingSet, held_out: np.ndarray) -> None:
        centre, scale = data.spread()
        outcomes = (data.outcomes[:, int(data.n_classes == 2) :].T - centre) / scale
        self._classes, self.held_out = data.n_classes > 0, held_out.nonzero()
        weights = data.weights * (~held_out | held_out.all(axis=1, keepdims=True))
        self.start = (weights @ outcomes.T + 0.5 * self._classes) / (
            weights.sum(axis=1, keepdims=True) + 0.5 * data.n_classes
        )
        if self._classes:
            self.start = np.log(self.start / (1 - self.start if data.n_classes == 2 else 1))
        self._outcomes = np.ascontiguousarray(outcomes, np.float32)
        self._weights = weights.astype(np.float32)[:, None]
        self._scores = self.start.astype(np.float32)[:, :, None].repeat(len(data.units), axis=2)
        self._truth = self._outcomes.T[self.held_out[1]]
        self._held_weights = data.weights[self.held_out[1]].astype(np.float32)
        self._anchors = weights.argmax(axis=1)
        self._predicted = self._predict()

    def newton_step(self, rng: np.random.Generator) -> tuple[Singles, Singles]:
        """The next trees' targets and weights, on a random part of each bag's rows."""
        predicted, n_rows = self._predicted, self._scores.shape[2]
        drawn = np.frombuffer(rng.bytes(self._weights.size), np.uint8) < _DRAWN_SHARE * 256
        drawn = drawn.reshape(self._weights.shape)
        drawn[np.arange(len(drawn)), 0, self._anchors] = True  # No tree is left without a row.
        targets, weights = self._outcomes - predicted, self._weights * drawn
        if self._classes:
            curvature = np.maximum(predicted * (1 - predicted), abs(targets) / _LONGEST_STEP) + 1e-6
            targets /= curvature
            # Weights then count rows, however rare or well told apart a class is.
            weights = weights * curvature / curvature.mean(axis=2, keepdims=True)
        return targets.reshape(-1, n_rows), weights.reshape(-1, n_rows)

    def advance(self, steps: Singles) -> None:
        self._scores += steps.reshape(self._scores.shape)
        self._predicted = self._predict()

    def loss(self) -> float:
        """The held-out rows' squared error, which is what comparisons rank by."""
        gaps = self._predicted[self.held_out[0], :, self.held_out[1]] - self._truth
        return float((self._held_weights @ (gaps * gaps)).sum())

    def held_out_scores(self) -> Any:
        return self._scores[self.held_out[0], :, self.held_out[1]]

    def _predict(self) -> Any:
        if not self._classes:
            return self._scores
        if self._scores.shape[1] == 1:
            return 0.5 + 0.5 * np.tanh(0.5 * self._scores)
        odds = np.exp(self._scores - self._scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@hookimpl
def lacunar_learners() -> list[type[Learner]]:
    return [Boosting]
