"""The `knn` imputer."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.strategies import Draw, Imputer, ImputerTraits, Note, one_of, whole
from lacunar.tables import Table
from lacunar_plugins.imputers.knn.model import Distance, Neighbours
from lacunar_plugins.imputers.mean import Mean


@attrs.frozen(kw_only=True)
class Knn(Imputer):
    """Best guesses from the nearest training rows that have the missing value.

    It assumes that rows which are alike in their observed columns are alike in the rest. All
    columns count equally in the distance, whatever their kind and scale. A number is filled with
    the neighbours' mean, an ordered category with their median and any other with their mode
    (Troyanskaya et al. 2001).
    """

    name: ClassVar[str] = "knn"
    traits = ImputerTraits(categories=True, scale_equivariant=True, order_equivariant=True)

    k: int = attrs.field(default=5, validator=whole(1))
    """The number of neighbours. Any that tie with the last of them count too."""
    weights: str = attrs.field(default="distance", validator=one_of("distance", "uniform"))
    """Weigh neighbours by the inverse of their distance, or equally."""
    max_donors: int = attrs.field(default=50_000, validator=whole(1))
    """From a longer table, a random sample of this many rows serves as the donors."""

    def fit(self, table: Table, rng: np.random.Generator) -> Neighbours:
        donors = table
        if table.n_rows > self.max_donors:
            donors = table.take(rng.choice(table.n_rows, self.max_donors, replace=False))
        return Neighbours(
            donors=np.array(donors.values, order="C"),
            metric=Distance.fit(table),
            ordered=np.array([column.kind == "ordered" for column in table.columns]),
            fallback=Mean().fit(table, rng),
            k=self.k,
            by_distance=self.weights == "distance",
        )

    def draws(self, table: Table, m: int, rng: np.random.Generator) -> Iterator[Draw]:
        model, notes = self.fit(table, rng), []
        if table.n_rows > self.max_donors:
            said = f"Neighbours were sought in a sample of {self.max_donors:,} rows. "
            notes.append(Note(said + "Raise `max_donors` to search all, more slowly.", warn=True))
        yield from [Draw(model.fill(table, rng), model, tuple(notes))] * m


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [Knn]
