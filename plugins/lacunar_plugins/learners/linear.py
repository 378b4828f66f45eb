"""The `linear` learner."""

from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats, Ints
from lacunar.storage import storable
from lacunar.strategies import Learner, LearnerTraits, number
from lacunar.tables import Encoding, Table, Target
from lacunar_plugins.learners.penalised import Penalised
from lacunar_plugins.learners.training_set import TrainingSet, pieces, probabilities
from lacunar_plugins.numerics.joint_normal import JointNormal
from lacunar_plugins.numerics.related_columns import RelatedColumns
from lacunar_plugins.numerics.scaling import Scaling

_CELLS_FITTED = 1 << 23
_ROWS_ALWAYS_FITTED = 10_000
_FOLDS = 5
_EM_STEPS = 8
_ROWS_FOR_EM = 5000


@storable("linear-terms")
@attrs.frozen(eq=False)
class LinearTerms:
    """Numbers in standard deviations, indicators of levels, and indicators of holes.

    Indicators are not scaled, so a rare one is penalised like any other. A number beyond the
    training range counts as its end. A hole counts as what the rest of its row suggests.
    """

    encoding: Encoding
    varying: Ints
    ends: Floats
    centre: Floats
    scale: Floats
    joint: JointNormal | None
    holed: Ints
    hole_shares: Floats

    @classmethod
    def fit(cls, table: Table) -> "LinearTerms":
        encoding = Encoding.fit(table)
        encoded, holed = encoding.encode(table), np.flatnonzero(table.n_holes)
        encoded = encoded.select(varying := np.flatnonzero(encoded.moments[1] > 0))
        ends = np.array([np.fmin.reduce(encoded.values), np.fmax.reduce(encoded.values)])
        centre, variance = encoded.moments
        scale = np.where((ends.T == [0, 1]).all(axis=1), 0.5, np.sqrt(variance))
        joint = None
        if len(varying):
            numbers = Table.of_numbers(encoded.values)
            near = RelatedColumns(
                numbers.values.T.copy(), Encoding.fit(numbers), Scaling.fit(numbers.values, True)
            )
            joint = JointNormal.fit(near, numbers.n_levels, _EM_STEPS, _ROWS_FOR_EM)
        shares = table.n_holes[holed] / table.n_rows
        return cls(encoding, varying, ends, centre, scale, joint, holed, shares)

    def __len__(self) -> int:
        return len(self.centre) + len(self.holed)

    def of(self, table: Table) -> Floats:
        values = self.encoding.encode(table).values.T[self.varying]
        values.clip(*self.ends[:, :, None], out=values)
        if self.joint:
            self.joint.fill(values)
        numbers = (values.T.clip(*self.ends) - self.centre) / self.scale
        return np.hstack([numbers, table.holes[:, self.holed] - self.hole_shares])


@storable("linear-learner")
@attrs.frozen(eq=False)
class FittedLinear:
    terms: LinearTerms
    intercept: Floats
    slopes: Floats
    n_classes: int
    held_out: Floats | None = attrs.field(default=None, metadata={"stored": False})

    def predict(self, table: Table) -> Floats:
        parts = [self.terms.of(rows) @ self.slopes for rows in pieces(table, len(self.terms))]
        return self.from_scores(self.intercept + np.concatenate(parts))

    def from_scores(self, scores: Floats) -> Floats:
        return probabilities(scores) if self.n_classes else scores[:, 0]


@attrs.frozen
class Linear(Learner):
    """Logistic or ridge regression, which chooses its penalty. It takes holes."""

    name: ClassVar[str] = "linear"
    traits = LearnerTraits(categories=True, holes=True, roles=["group", "weight"])

    penalty: float | None = attrs.field(default=None, validator=number(0, optional=True))

    def fit(self, table: Table, target: Target, rng: np.random.Generator) -> FittedLinear:
        whole = TrainingSet.of(table, target)
        terms = LinearTerms.fit(whole.features)
        # Long before this many rows, a straight line has learnt all that it can.
        n_parts = -(-table.n_rows // max(_ROWS_ALWAYS_FITTED, _CELLS_FITTED // (len(terms) + 1)))
        used = whole.folds(n_parts, rng) == 0
        data = whole if n_parts == 1 else TrainingSet.of(table.take(used), target.take(used))
        centre, scale = data.spread()
        outcomes = (data.outcomes[:, int(data.n_classes == 2) :] - centre) / scale
        problem = Penalised(terms.of(data.features), outcomes, data.weights, data.n_classes > 0)
        solution, penalty = problem.solve(self.penalty)
        intercept, slopes = problem.in_terms(solution)
        fitted = FittedLinear(terms, centre + scale * intercept, scale * slopes, data.n_classes)
        scores: Any = problem.held_out(solution, penalty, data.folds(_FOLDS, rng))
        held_out = np.empty((table.n_rows, data.n_classes) if data.n_classes else table.n_rows)
        held_out[used] = fitted.from_scores(centre + scale * scores)
        if n_parts > 1:
            held_out[~used] = fitted.predict(table.take(~used))
        return attrs.evolve(fitted, held_out=held_out)


@hookimpl
def lacunar_learners() -> list[type[Learner]]:
    return [Linear]
