"""The `svd` imputer."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.strategies import Draw, Imputer, ImputerTraits, Note, whole
from lacunar.tables import Encoding, Table
from lacunar_plugins.imputers.svd.model import LowRankModel, row_blocks
from lacunar_plugins.numerics.scaling import Scaling


@attrs.frozen(kw_only=True)
class Svd(Imputer):
    """Best guesses from a low-rank approximation of the standardised table.

    It assumes that a few linear components explain much of the table. Starting from an SVD, it
    alternates between scores and loadings on the observed cells. Weak components are shrunk, and
    noisy columns count for less (Troyanskaya et al. 2001; Ilin and Raiko 2010).
    """

    name: ClassVar[str] = "svd"
    # It encodes categories itself, so that it can hold out all of a cell's indicators together.
    traits = ImputerTraits(categories=True, scale_equivariant=True)

    rank: int | None = attrs.field(default=None, validator=whole(1, 200, optional=True))
    """The number of components beside the column means. By default, chosen on held-out cells."""

    def fit(self, table: Table, rng: np.random.Generator) -> LowRankModel:
        from lacunar_plugins.imputers.svd.cells import ObservedCells
        from lacunar_plugins.imputers.svd.ranks import MOST_CHOSEN, choose_rank, fit_rank

        encoding = Encoding.fit(table)
        encoded = encoding.encode(table)
        scaling = Scaling.fit(encoded.values)
        blocks = [scaling.zero_filled(encoded.values[span]) for span in row_blocks(encoded)]
        cells = ObservedCells([values for values, _ in blocks], [seen for _, seen in blocks])
        most = min(max(min(encoded.values.shape) - 1, 1), self.rank or MOST_CHOSEN)
        if self.rank:
            return LowRankModel(encoding, scaling, fit_rank(cells, most, rng))
        return LowRankModel(encoding, scaling, choose_rank(cells, most, encoding.sources, rng))

    def draws(self, table: Table, m: int, rng: np.random.Generator) -> Iterator[Draw]:
        model, notes = self.fit(table, rng), []
        if (rank := model.components.rank) != self.rank:
            why = "the most that the table allows" if self.rank else "chosen on held-out cells"
            notes.append(Note(f"The approximation has rank {rank}, {why}."))
        yield from [Draw(model.fill(table, rng), model, tuple(notes))] * m


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [Svd]
