"""The `regression` imputer."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Floats
from lacunar.storage import storable
from lacunar.strategies import Draw, Imputer, ImputerTraits, Note, whole
from lacunar.tables import Table
from lacunar_plugins.imputers.equations.identities import Identity, fill_jointly, find_identities
from lacunar_plugins.numerics.joint_normal import JointNormal
from lacunar_plugins.numerics.related_columns import RelatedColumns
from lacunar_plugins.numerics.scaling import Scaling
from lacunar_plugins.numerics.terms import model_encoding

_MAX_ROWS = 50_000


@storable("regression")
@attrs.frozen(eq=False)
class FittedRegression:
    joint: JointNormal
    identities: tuple[Identity, ...]

    def fill(self, table: Table, rng: np.random.Generator) -> Floats:
        values = table.values.T.copy()
        fill_jointly(values, self.joint, self.identities, None)
        return values.T


@attrs.frozen
class Regression(Imputer):
    """The linear regression of each hole on what its row does have.

    All the regressions come from one covariance matrix, fitted by EM with a ridge prior that
    matters only where rows are few. A category takes its most probable level. The fills lack
    noise, so they strengthen associations and can invent them: see Seijo-Pardo et al. (2018),
    ESANN, section 4. The method goes back to Buck (1960), J. R. Stat. Soc. B 22, 302-306.
    """

    name: ClassVar[str] = "regression"
    traits = ImputerTraits(categories=True, scale_equivariant=True)

    iterations: int = attrs.field(default=25, validator=whole(1, 100_000))

    def fit(self, table: Table, rng: np.random.Generator) -> FittedRegression:
        values = table.values.T.copy()
        near = RelatedColumns(values, model_encoding(table), Scaling.fit(table.values, median=True))
        joint = JointNormal.fit(near, table.n_levels, self.iterations, _MAX_ROWS)
        return FittedRegression(joint, find_identities(table, values, joint, {}, keep_whole=False))

    def draws(self, table: Table, m: int, rng: np.random.Generator) -> Iterator[Draw]:
        model = self.fit(table, rng)
        notes = [identity.note(table) for identity in model.identities]
        if (n_blocks := len(model.joint.blocks)) > 1:
            message = (
                f"The table is wide, so it was fitted in {n_blocks} blocks of related columns."
            )
            notes.append(Note(message))
        yield from [Draw(model.fill(table, rng), model, tuple(notes))] * m


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [Regression]
