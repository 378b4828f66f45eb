"""Which holes come together: in a row, and in a pair of columns."""

import itertools

import attrs
import numpy as np
import pandas as pd

from lacunar.arrays import Bools, Floats, Ints, chunks

_KEY_BITS = 31
_CELLS_AT_ONCE = 2**21


@attrs.frozen(eq=False)
class Patterns:
    """The distinct rows of a matrix of holes, commonest first."""

    of_row: Ints
    counts: Ints
    examples: Ints
    """One row of each pattern."""

    @classmethod
    def of(cls, holes: Bools) -> "Patterns":
        codes = np.zeros(len(holes), dtype=np.int64)
        incomplete = np.flatnonzero(holes.any(axis=0))
        for start in range(0, len(incomplete), _KEY_BITS):
            for j in incomplete[start : start + _KEY_BITS]:
                codes <<= 1
                codes |= holes[:, j]
            codes = pd.factorize(codes)[0]
        counts = np.bincount(codes)
        order = np.argsort(-counts, kind="stable")
        places, examples = np.empty_like(order), np.empty_like(order)
        places[order] = np.arange(len(order))
        of_row = places[codes]
        examples[of_row] = np.arange(len(holes))
        return cls(of_row, counts[order], examples)


def monotone_order(holes: Bools) -> Ints | None:
    """The order of columns in which a hole is followed only by holes, if there is one."""
    order = np.argsort(holes.sum(axis=0), kind="stable")
    broken = ((holes[:, a] > holes[:, b]).any() for a, b in itertools.pairwise(order))
    return None if any(broken) else order


def shared_holes(holes: Bools) -> Floats:
    """For each pair of columns, how many rows have a hole in both."""
    shared = np.zeros((holes.shape[1],) * 2)
    for rows in chunks(len(holes), holes.shape[1], _CELLS_AT_ONCE):  # float32 counts them exactly.
        block = holes[rows].astype(np.float32)
        shared += block.T @ block
    return shared


def never_together(shared: Floats, n_rows: int) -> Ints:
    """The pairs of columns, none of them empty, that no row observes both of."""
    counts = shared.diagonal()
    both_observed = n_rows - counts[:, None] - counts + shared
    seen = counts < n_rows
    return np.argwhere(np.triu((both_observed == 0) & seen[:, None] & seen, 1))


def correlations(shared: Floats, n_rows: int) -> Floats:
    """The correlation between having a hole in one column and in another; 0 for an empty one."""
    shares = shared.diagonal() / n_rows
    spreads = np.sqrt(shares * (1 - shares))
    spreads[spreads == 0] = np.inf
    covariances: Floats = shared / n_rows - np.outer(shares, shares)
    return np.clip(covariances / spreads / spreads[:, None], -1, 1, out=covariances)
