"""Bootstrap samples for trees, and the trees that format 1 saved."""

import math

import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Ints
from lacunar.storage import migration
from lacunar.trees import BinnedTrees, Bins
from lacunar_plugins.numerics.terms import Singles

_DISTINCT_SHARE = 1 - math.exp(-1)


def bootstrap(n_rows: int, size: int, n_trees: int, rng: np.random.Generator) -> Singles:
    """Trees by rows: how often each row is among `size` draws."""
    draws = rng.integers(n_rows, size=(n_trees, size)) + n_rows * np.arange(n_trees)[:, None]
    counts = np.bincount(draws.ravel(), minlength=n_trees * n_rows)
    return counts.astype(np.float32).reshape(n_trees, n_rows)


def weight_of(distinct_rows: int) -> float:
    """How many draws of a bootstrap sample hold so many distinct rows, on average."""
    return 1 + (distinct_rows - 1) / _DISTINCT_SHARE


@migration("equations-trees")
def _from_thresholds(
    roots: Ints, terms: NDArray[np.int32], children: NDArray[np.int32], numbers: Singles
) -> BinnedTrees:
    """Each term's distinct thresholds, of which there were at most 255, become its edges."""
    inner, nodes = children != 0, np.arange(len(terms))
    edges, rules = np.full((terms.max() + 1, 255), np.inf), np.full(len(terms), 255)
    for term in np.unique(terms[inner]):
        asking = inner & (terms == term)
        thresholds, rules[asking] = np.unique(numbers[asking], return_inverse=True)
        edges[term, : len(thresholds)] = thresholds
    left = np.where(inner, roots[roots.searchsorted(nodes, "right") - 1] + children, nodes)
    links = np.column_stack([terms, left, rules]).astype(np.int32)
    return BinnedTrees(Bins(edges, {}), roots, links, numbers, np.zeros(1, np.int64))
