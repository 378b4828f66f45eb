"""The `tree` learner."""

from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar.strategies import FittedLearner, Learner, LearnerTraits, SplitHandler
from lacunar.tables import Table, Target
from lacunar.trees import TreeSettings
from lacunar_plugins.learners.training_set import TrainingSet


@storable("tree-learner")
@attrs.frozen(eq=False)
class _OnFeatures:
    tree: FittedLearner

    def predict(self, table: Table) -> Floats:
        return self.tree.predict(table.features())


@attrs.frozen(kw_only=True)
class TreeLearner(TreeSettings, Learner):
    """One tree, pruned by cross-validation, with any split handler (Breiman et al. 1984)."""

    name: ClassVar[str] = "tree"
    traits = LearnerTraits(
        categories=True, split_handlers=True, roles=["group", "weight"], effort=1
    )

    def fit(
        self,
        table: Table,
        target: Target,
        rng: np.random.Generator,
        handler: SplitHandler | None = None,
    ) -> FittedLearner:
        from lacunar.trees import fit_tree

        groups = None if table.position_of("group") is None else TrainingSet.of(table, target).units
        tree = fit_tree(table.features(), target, handler, self, rng, table.weights, groups=groups)
        return _OnFeatures(tree)


@hookimpl
def lacunar_learners() -> list[type[Learner]]:
    return [TreeLearner]
