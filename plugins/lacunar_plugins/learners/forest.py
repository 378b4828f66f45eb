"""The `forest` learner."""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats, chunks
from lacunar.storage import storable
from lacunar.strategies import Learner, LearnerTraits, SplitHandler, number, whole
from lacunar.tables import Table, Target
from lacunar.trees import Growth, Trees, prepare_rows
from lacunar_plugins.learners.training_set import CELLS_AT_ONCE, TrainingSet, pieces
from lacunar_plugins.numerics.bagging import bootstrap

_MOST_LEAVES = 20_000
# Where nearly all cells are holes, splits peel off a few rows at a time, at a quadratic cost.
_DEEPEST = 64


@storable("forest-learner")
@attrs.frozen(eq=False)
class FittedRandomForest:
    trees: Trees
    n_classes: int
    centre: float
    scale: float
    held_out: Floats | None = attrs.field(default=None, metadata={"stored": False})

    def predict(self, table: Table) -> Floats:
        width = len(self.trees) * max(self.n_classes, 1)
        parts = [self.trees.predict(rows).sum(0, np.float64) for rows in pieces(table, width, 1024)]
        return self.from_means(np.concatenate(parts) / len(self.trees))

    def from_means(self, means: Floats) -> Floats:
        if not self.n_classes:
            return self.centre + self.scale * means[:, 0]
        return np.column_stack([1 - means, means]).clip(0, 1) if self.n_classes == 2 else means


@attrs.frozen
class RandomForest(Learner):
    """The mean of deep trees on bootstrap samples, with any split handler (Breiman 2001)."""

    name: ClassVar[str] = "forest"
    traits = LearnerTraits(
        categories=True, holes=True, split_handlers=True, roles=["group", "weight"], effort=3
    )

    trees: int = attrs.field(default=100, validator=whole(1, 10_000))
    share: float | None = attrs.field(default=None, validator=number(0, 1, optional=True))
    min_leaf: float | None = attrs.field(default=None, validator=number(1, optional=True))

    def fit(
        self,
        table: Table,
        target: Target,
        rng: np.random.Generator,
        handler: SplitHandler | None = None,
    ) -> FittedRandomForest:
        data = TrainingSet.of(table, target)
        centre, scale = data.spread()
        rows, growth = prepare_rows(data.features, target, handler), self._growth(data)
        targets, n_outputs = (target.values - centre) / scale, max(growth.n_classes, 1)
        grown: list[Any] = []
        total, votes = np.zeros((table.n_rows, n_outputs)), np.zeros((table.n_rows, 1))
        width = table.n_rows * max(n_outputs, data.features.n_columns // 4)
        for some in chunks(self.trees, width, CELLS_AT_ONCE):
            draws = bootstrap(data.n_units, data.n_units, some.stop - some.start, rng)[
                :, data.units
            ]
            grown.append(rows.grow(targets, draws * data.weights, growth, rng))
            unseen = (draws == 0)[:, :, None]
            total += (rows.fitted(grown[-1]) * unseen).sum(axis=0)
            votes += unseen.sum(axis=0)
        fitted = FittedRandomForest(grown[0].joined(grown[1:]), data.n_classes, centre, scale)
        return attrs.evolve(
            fitted, held_out=fitted.from_means(total / np.where(votes, votes, np.nan))
        )

    def _growth(self, data: TrainingSet) -> Growth:
        n_columns, many = data.features.n_columns, data.n_classes > 2
        usual = max(math.sqrt(n_columns), n_columns * (0.125 if data.n_classes == 2 else 0.4))
        return Growth(
            tried=max(math.ceil(usual if self.share is None else self.share * n_columns), 1),
            min_leaf=self.min_leaf or max(1 if many else 2, data.n_units / _MOST_LEAVES),
            max_depth=_DEEPEST,
            n_classes=data.n_classes if many else 0,
        )


@hookimpl
def lacunar_learners() -> list[type[Learner]]:
    return [RandomForest]
