"""Small, quick trees on binned terms, for `forest` and for draws from leaves."""

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats, Ints
from lacunar.storage import storable
from lacunar_plugins.numerics.terms import Singles

_QUANTILES = 192
_EVEN_STEPS = 63
_ROWS_FOR_EDGES = 4000


@storable("equations-trees")
@attrs.frozen(eq=False)
class Trees:
    """The nodes of several trees, end to end."""

    roots: Ints
    terms: NDArray[np.int32]
    children: NDArray[np.int32]
    """The left child, counted from its root, with the right one next to it. Zero at a leaf."""
    numbers: Singles
    """The threshold, or at a leaf the mean or the commonest class."""

    def leaves(self, x: Singles) -> NDArray[np.int32]:
        """Trees by rows: the node at which each row ends."""
        from lacunar_plugins.numerics.tree_kernels import descend

        return descend(x, self.roots, self.terms, self.children, self.numbers)


@attrs.frozen(eq=False)
class Grower:
    """Grows trees for numbers (`n_classes` is zero) or class codes, on terms binned once."""

    bins: NDArray[np.uint8]
    edges: Singles
    y: Floats
    n_classes: int

    @classmethod
    def of(cls, x: Singles, y: Floats, n_classes: int, centre: float, scale: float) -> "Grower":
        from lacunar_plugins.numerics.tree_kernels import binned

        edges = _edges(x[:, :: -(-x.shape[1] // _ROWS_FOR_EDGES)])
        if not n_classes:  # Single precision, so that a change of units breaks no tie.
            y = ((y - centre) / scale).astype(np.float32).astype(np.float64)
        return cls(binned(x, edges), edges, y, n_classes)

    def grow(
        self, samples: list[Ints], tried: int, min_leaf: int, rng: np.random.Generator
    ) -> Trees:
        """One tree for each sample of rows, trying `tried` random terms at a node."""
        from lacunar_plugins.numerics.tree_kernels import grow

        seeds = rng.integers(2**63, size=len(samples), dtype=np.uint64)
        shared = self.bins, self.edges, self.y, self.n_classes
        grown = [
            grow(*shared, np.bincount(sample), tried, min_leaf, seed)
            for sample, seed in zip(samples, seeds, strict=True)
        ]
        roots = np.cumsum([0] + [len(tree[0]) for tree in grown[:-1]])
        return Trees(roots, *(np.concatenate(part) for part in zip(*grown, strict=True)))


def _edges(x: Singles) -> Singles:
    """255 rising edges a term. Quantiles resolve the bulk, and even steps the tails."""
    ordered = np.sort(x, axis=1)
    ranks = np.linspace(0, max(x.shape[1] - 2, 0), _QUANTILES).round().astype(np.int64)
    between = (ordered[:, ranks] + ordered[:, np.minimum(ranks + 1, x.shape[1] - 1)]) / 2
    even = np.linspace(ordered[:, 0], ordered[:, -1], _EVEN_STEPS + 2, axis=1)[:, 1:-1]
    edges = np.sort(np.hstack([between, even]), axis=1)
    # Repeats would put neighbouring values many bins apart, so they go to the end.
    edges[:, 1:][edges[:, 1:] == edges[:, :-1]] = np.inf
    return np.ascontiguousarray(np.sort(edges, axis=1), dtype=np.float32)
