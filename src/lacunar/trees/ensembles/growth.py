"""What an ensemble asks of the grower, and what it gets back."""

from collections.abc import Sequence
from typing import Any, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.tables import Table


@attrs.frozen(kw_only=True)
class Growth:
    """How the unpruned trees of an ensemble are grown.

    Parameters
    ----------
    tried : int
        How many random columns a split may choose from.
    by_tree : bool
        Draw those once for each tree, and not at each node. It needs a `max_depth`.
    min_leaf : float
        The least weight in a leaf.
    max_depth : int, optional
        The most splits on the way to a leaf.
    ridge : float
        Each leaf's mean is shrunk as if it had this much more weight at zero.
    n_classes : int
        If it is not zero, the targets are the codes of this many classes.
    """

    tried: int
    by_tree: bool = False
    min_leaf: float = 1.0
    max_depth: int | None = None
    ridge: float = 0.0
    n_classes: int = 0


class Trees(Protocol):
    """What `PreparedRows.grow` returns. It can be saved."""

    def __len__(self) -> int: ...

    def predict(self, table: Table) -> NDArray[Any]:
        """Trees by rows by outputs: one number, or a share for each class.

        Parameters
        ----------
        table : Table
            New rows, in the columns of the fit.
        """

    def joined(self, others: Sequence[Any]) -> "Trees":
        """These trees, and then more.

        Parameters
        ----------
        others : sequence of Trees
            Grown on the same prepared rows.
        """


class PreparedRows(Protocol):
    """Training rows that were sorted or binned once, for any number of trees."""

    def grow(
        self, targets: NDArray[Any], weights: NDArray[Any], growth: Growth, rng: np.random.Generator
    ) -> Trees:
        """One tree for each row of the weights.

        Parameters
        ----------
        targets : array
            Trees by rows, or one row of targets for all the trees. Numbers should be near unit
            scale.
        weights : array
            Trees by rows. Zero leaves a row out, and each tree needs a row.
        growth : Growth
            Their size.
        rng : numpy.random.Generator
            It draws the columns.
        """

    def fitted(self, trees: Any) -> NDArray[Any]:
        """As `Trees.predict`, for all the prepared rows.

        Parameters
        ----------
        trees : Trees
            Grown on these rows.
        """
