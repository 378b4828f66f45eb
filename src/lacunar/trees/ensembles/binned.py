"""Trees whose cuts lie between bins, and whose holes each have one side at a split."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints, chunks
from lacunar.storage import storable
from lacunar.tables import Table
from lacunar.trees.ensembles.growth import Growth

MOST_BINS = 252
_MOST_LEVELS = 63
_ROWS_FOR_EDGES = 4000
_CELLS_AT_ONCE = 1 << 20


@storable("tree-bins")
@attrs.frozen(eq=False)
class Bins:
    """How each column's values become bytes.

    Parameters
    ----------
    edges : array
        (columns, 255), rising. If the first is minus infinity, only a hole gets bin 0.
    levels : dict
        For each unordered column: a hole's bin, and then each level's.
    """

    edges: Floats
    levels: dict[int, NDArray[np.uint8]]

    def of(self, values: Floats) -> NDArray[np.uint8]:
        """Each cell's bin.

        Parameters
        ----------
        values : array
            Columns by rows.
        """
        from lacunar.trees.ensembles.kernels import find_bins

        cells = np.ascontiguousarray(values[: len(self.edges)]).view()
        cells.flags.writeable = False  # One type, so one compiled kernel.
        bins = find_bins(cells, self.edges)
        for j, by_level in self.levels.items():
            bins[j] = by_level[_codes_from_one(values[j])]
        return bins


def _codes_from_one(column: Floats) -> Ints:
    return np.fmax(column + 1, 0).astype(np.int64)


@storable("binned-trees")
@attrs.frozen(eq=False)
class BinnedTrees:
    """The nodes of several trees, end to end.

    Attributes
    ----------
    bins : Bins
        The columns' edges.
    roots : array of int
        Each tree's first node.
    links : array of int32
        (nodes, 3) The column, the left child and the rule of each.
    value : array of float32
        Each leaf's mean, or the class of one of its rows, drawn by weight.
    masks : array of int
        The levels that go right, at splits on unordered columns.
    n_classes : int
        Zero for numbers.
    """

    bins: Bins
    roots: Ints
    links: NDArray[np.int32]
    value: NDArray[np.float32]
    masks: Ints
    n_classes: int = 0

    def __len__(self) -> int:
        return len(self.roots)

    def leaves(self, values: NDArray[Any]) -> NDArray[np.int32]:
        """Trees by rows: the node at which each row ends.

        Parameters
        ----------
        values : array
            Columns by rows.
        """
        return self._descend(self.bins.of(values))

    def predict(self, table: Table) -> NDArray[Any]:
        """Trees by rows by outputs.

        Parameters
        ----------
        table : Table
            New rows, in the columns of the fit.
        """
        return self._outputs(self.leaves(table.values.T))

    def joined(self, others: Sequence["BinnedTrees"]) -> "BinnedTrees":
        """These trees, and then more.

        Parameters
        ----------
        others : sequence of BinnedTrees
            Grown on the same rows.
        """
        parts = [self, *others]
        sizes = np.array([(len(each.value), len(each.masks), len(each)) for each in parts])
        starts = sizes.cumsum(axis=0) - sizes
        links = np.concatenate([each.links for each in parts])
        links[:, 1] += starts[:, 0].astype(np.int32).repeat(sizes[:, 0])
        links[:, 2] -= starts[:, 1].astype(np.int32).repeat(sizes[:, 0]) * (links[:, 2] < 0)
        return attrs.evolve(
            self,
            roots=np.concatenate([each.roots for each in parts]) + starts[:, 0].repeat(sizes[:, 2]),
            links=links,
            value=np.concatenate([each.value for each in parts]),
            masks=np.concatenate([each.masks for each in parts]),
        )

    def _descend(self, bins: NDArray[np.uint8]) -> NDArray[np.int32]:
        from lacunar.trees.ensembles.kernels import descend

        return descend(bins, self.roots, self.links, self.masks)

    def _outputs(self, leaves: NDArray[np.int32]) -> NDArray[Any]:
        values = self.value.take(leaves)[:, :, None]
        return values == np.arange(self.n_classes, dtype=np.float32) if self.n_classes else values


class BinnedRows:
    """Training rows as bins. `prepare_rows` makes them from a `Table`.

    Parameters
    ----------
    values : array
        Columns by rows, with NaN for holes.
    n_levels : array of int, optional
        Each unordered column's number of levels, and zero for any other. Beyond the 62 commonest,
        levels share a bin.
    n_bins : int
        For each other column, at most 252.
    places_holes : bool
        Holes go to the side on which they score best, or else with the heavier side.
    """

    def __init__(
        self,
        values: NDArray[Any],
        n_levels: Ints | None = None,
        n_bins: int = MOST_BINS,
        places_holes: bool = True,
    ) -> None:
        from lacunar.trees.ensembles.kernels import find_edges

        n_columns, n_rows = values.shape
        edges, self._widths = np.full((n_columns, 255), np.inf), np.empty(n_columns, np.int64)
        sample, most = values[:, :: -(-n_rows // (_ROWS_FOR_EDGES + n_rows // 8))], n_bins - 1
        for some in chunks(n_columns, sample.shape[1], _CELLS_AT_ONCE):
            # NumPy's vectorised sort is several times slower once it meets a NaN.
            ordered = np.fmin(sample[some], np.inf, order="C")
            ordered.sort(axis=1)
            wide = ordered.astype(np.float64, copy=False)
            find_edges(wide, min(most, MOST_BINS - 1), edges[some], self._widths[some])
        self._unordered: Bools = np.zeros(n_columns, bool) if n_levels is None else n_levels > 0
        levels = {}
        for j in self._unordered.nonzero()[0].tolist():
            assert n_levels is not None
            levels[j] = _by_frequency(values[j], n_levels[j])
            self._widths[j] = levels[j].max() + 1
        self._bins, self._places = Bins(edges, levels), places_holes
        self._cells = self._bins.of(values)

    def grow(
        self, targets: NDArray[Any], weights: NDArray[Any], growth: Growth, rng: np.random.Generator
    ) -> BinnedTrees:
        """One tree for each row of the weights.

        Parameters
        ----------
        targets, weights, growth, rng
            As in `PreparedRows.grow`.
        """
        from lacunar.trees.ensembles.kernels import grow

        weights = np.ascontiguousarray(weights, np.float32)
        targets = np.require(targets, np.float32, ["C", "W"]).reshape(-1, weights.shape[1])
        if weights.shape[1] != self._cells.shape[1] or not (weights.max(axis=1) > 0).all():
            raise ValueError("Each tree needs a weight for every row, and one above zero.")
        depth = weights.shape[1] if growth.max_depth is None else growth.max_depth
        room = min(2 * weights.size, len(weights) << min(depth + 1, 40))
        roots, masks = np.empty(len(weights), np.int64), np.empty(room // 2 + 1, np.int64)
        links, value = np.empty((room, 3), np.int32), np.empty(room, np.float32)
        masks[0] = 0
        n_nodes, n_masks = grow(
            self._cells, self._widths, self._unordered, targets, weights, growth.n_classes > 0,
            self._places, min(growth.tried, len(self._cells)), growth.by_tree,
            float(growth.min_leaf), min(depth, 64) if growth.by_tree else depth,
            float(growth.ridge), rng.integers(2**63, dtype=np.uint64), roots, links, value, masks,
        )  # fmt: skip
        kept = links[:n_nodes].copy(), value[:n_nodes].copy(), masks[: max(n_masks, 1)].copy()
        return BinnedTrees(self._bins, roots, *kept, growth.n_classes)

    def leaves(self, trees: BinnedTrees) -> NDArray[np.int32]:
        """Trees by rows: the node at which each of these rows ends.

        Parameters
        ----------
        trees : BinnedTrees
            Grown on these rows.
        """
        return trees._descend(self._cells)

    def fitted(self, trees: BinnedTrees) -> NDArray[Any]:
        """Trees by rows by outputs, for these rows.

        Parameters
        ----------
        trees : BinnedTrees
            Grown on these rows.
        """
        return trees._outputs(self.leaves(trees))


def _by_frequency(column: Floats, n_levels: int) -> NDArray[np.uint8]:
    """A level that never occurs is treated as a hole."""
    counts = np.bincount(_codes_from_one(column), minlength=n_levels + 1)[1:]
    ranks = np.argsort(np.argsort(-counts, kind="stable")) + 1
    return np.append(0, np.minimum(ranks, _MOST_LEVELS) * (counts > 0)).astype(np.uint8)
