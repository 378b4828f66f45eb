"""Which columns of a wide table belong together."""

import functools

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints, chunks
from lacunar.tables import Encoding
from lacunar_plugins.numerics.scaling import Scaling
from lacunar_plugins.numerics.terms import CELLS_AT_ONCE, Terms, at_most

_ROWS = 5000
_KEPT = 96
_LINKED = 8


@attrs.frozen(eq=False, slots=False)
class RelatedColumns:
    """For each column, the others that are most correlated with it. Found on first use."""

    values: Floats
    encoding: Encoding
    scaling: Scaling

    def nearest(self, column: int, n_terms: int) -> Ints:
        """The strongest neighbours, until they have `n_terms` terms between them."""
        ranked = self._ranked[0][column]
        widths = self.encoding.widths[ranked]
        nearest: Ints = ranked[np.cumsum(widths) - widths < n_terms]
        return nearest

    def blocks(self, n_terms: int) -> list[Ints]:
        """All columns, in blocks of at most `n_terms` terms, with the strongest links kept."""
        widths = self.encoding.widths
        if widths.sum() <= n_terms:
            return [np.arange(len(widths))]
        others, strengths = (each[:, :_LINKED] for each in self._ranked)
        groups = {j: [j] for j in range(len(widths))}
        home, sizes = list(groups), widths.tolist()
        for link in np.argsort(-strengths, axis=None, kind="stable").tolist():
            a, b = home[link // others.shape[1]], home[others.flat[link]]
            if a != b and sizes[a] + sizes[b] <= n_terms:
                sizes[a] += sizes[b]
                for j in groups[b]:
                    home[j] = a
                groups[a] += groups.pop(b)
        packed: list[list[int]] = [[]]
        for group in sorted(groups.values(), key=len):
            if packed[-1] and widths[packed[-1] + group].sum() > n_terms:
                packed.append([])
            packed[-1] += group
        return [np.sort(block) for block in packed]

    @functools.cached_property
    def _ranked(self) -> tuple[Ints, Floats]:
        n_columns, n_rows = self.values.shape
        columns = np.arange(n_columns)
        rows = at_most(_ROWS, np.arange(n_rows), np.random.default_rng(0))
        x = Terms.of(self.encoding, columns).gather(self.values, rows, self.scaling)[1:]
        holes = np.isnan(x)
        x[holes] = 0
        x -= x.sum(axis=1, keepdims=True) / np.maximum((~holes).sum(axis=1, keepdims=True), 1)
        x[holes] = 0
        x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-20)

        starts = np.concatenate([[0], np.cumsum(self.encoding.widths)])
        kept = min(_KEPT, n_columns - 1)
        others, strengths = np.empty((n_columns, kept), np.int64), np.empty((n_columns, kept))
        for some in chunks(n_columns, len(x), CELLS_AT_ONCE):
            chunk = columns[some]
            first, last = starts[chunk[0]], starts[chunk[-1] + 1]
            links = np.abs(x[first:last] @ x.T)
            if len(x) > n_columns:
                links = np.maximum.reduceat(links, starts[chunk] - first, axis=0)
                links = np.maximum.reduceat(links, starts[:-1], axis=1)
            links[np.arange(len(chunk)), chunk] = -1
            best = np.argpartition(-links, kept, axis=1)[:, :kept]
            order = np.argsort(-np.take_along_axis(links, best, axis=1), axis=1, kind="stable")
            others[chunk] = np.take_along_axis(best, order, axis=1)
            strengths[chunk] = np.take_along_axis(links, others[chunk], axis=1)
        return others, strengths
