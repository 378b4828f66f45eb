"""Hypothesis generators of tables with holes.

A table is some rows out of a pool, so a failure shrinks by dropping rows and columns, and by
turning each column into a plain one.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st

from lacunar.amputation import Amputation
from lacunar.arrays import Floats
from lacunar.seeding import generator
from lacunar.tables import Column, Table, Target, to_frame

# From a standard normal column and the row's factor, which all columns and the target share.
_NUMBERS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "plain": lambda z, factor: np.round(10 * z + 20, 1),
    "count": lambda z, factor: np.floor(np.exp(z)),
    "skewed": lambda z, factor: np.round(np.exp(2 * z), 2),
    "binary": lambda z, factor: (z > 0).astype(np.float64),
    "collinear": lambda z, factor: np.round(4 * factor) * np.ceil(9 * abs(z[0])),
    "constant": lambda z, factor: np.full(len(z), 7.5),
    "empty": lambda z, factor: np.full(len(z), np.nan),
    "tiny": lambda z, factor: np.round(z, 2) * 1e-12,
    "huge": lambda z, factor: np.round(z, 2) * 1e12,
    "offset": lambda z, factor: np.round(z, 2) + 1e9,
}
_CUTS = {
    "unordered": [-0.5, 0.5],
    "ordered": [-0.7, 0, 0.7],
    "two levels": [0.3],
    "rare levels": [0, 1.5, 2, 99],  # The last level is declared and never occurs.
}
MECHANISMS = ("mcar", "mar", "mnar", "censor", "monotone", "block")
SHAPES = (*_NUMBERS, *_CUTS)
TARGETS = ("two classes", "three classes", "number")


@st.composite
def labelled_tables(
    draw: st.DrawFn,
    *,
    min_rows: int = 1,
    max_rows: int = 40,
    min_columns: int = 1,
    max_columns: int = 8,
    shapes: Sequence[str] = SHAPES,
    mechanisms: Sequence[str] = MECHANISMS,
    rates: Sequence[float] = (0.3, 0.1, 0.6, 0.0),
    targets: Sequence[str] = TARGETS,
) -> tuple[Table, Target]:
    """A table with holes, and a complete target that its columns depend on.

    The defaults include one row, more columns than rows, constant, empty and collinear columns,
    rare and unused levels, and extreme scales, under every mechanism of `ampute`.

    Parameters
    ----------
    min_rows : int
        The fewest rows.
    max_rows : int
        The most.
    min_columns : int
        The fewest columns.
    max_columns : int
        The most.
    shapes : sequence of str
        The kinds of column: "plain", "count", "skewed", "binary", "collinear", "constant", "empty",
        "tiny", "huge", "offset", "unordered", "ordered", "two levels" and "rare levels".
    mechanisms : sequence of str
        What makes the holes.
    rates : sequence of float
        The shares of holes.
    targets : sequence of str
        Any of "two classes", "three classes" and "number".
    """
    chosen = draw(st.lists(st.sampled_from(shapes), min_size=min_columns, max_size=max_columns))
    seed, pool = draw(st.integers(0, 99)), 8 * max_rows
    factor = generator(seed, "factor").normal(size=pool)

    def related(name: object) -> Floats:
        return 0.7 * factor + 0.7 * generator(seed, name).normal(size=pool)

    made = [_column(f"x{j + 1}", shape, related(j), factor) for j, shape in enumerate(chosen)]
    table = Table(np.array([values for _, values in made]).T, tuple(c for c, _ in made))
    target = _target(draw(st.sampled_from(targets)), related("target"))
    amputation = Amputation(draw(st.sampled_from(mechanisms)), draw(st.sampled_from(rates)))
    holed = amputation.apply(table, generator(seed, "holes"), target)
    size = draw(st.integers(min_rows, max_rows))
    picks = draw(st.lists(st.integers(0, pool - 1), min_size=size, max_size=size))
    # Hypothesis favours zeros, which without the offset would make all rows the same.
    rows = (np.array(picks, dtype=np.int64) + np.arange(size)) % pool
    return holed.take(rows), target.take(rows)


def tables(**options: Any) -> st.SearchStrategy[Table]:
    """Tables with holes.

    Parameters
    ----------
    **options
        Those of `labelled_tables`.
    """
    return labelled_tables(**options).map(lambda pair: pair[0])


def frames(**options: Any) -> st.SearchStrategy[Any]:
    """The same tables as pandas DataFrames.

    Parameters
    ----------
    **options
        Those of `labelled_tables`.
    """
    return tables(**options).map(to_frame)


def _column(name: str, shape: str, z: Floats, factor: Floats) -> tuple[Column, Floats]:
    if shape in _NUMBERS:
        return Column(name), _NUMBERS[shape](z, factor)
    levels = tuple("abcde"[: len(_CUTS[shape]) + 1])
    column = Column(name, "ordered" if shape == "ordered" else "unordered", levels)
    return column, np.digitize(z, _CUTS[shape]).astype(np.float64)


def _target(kind: str, z: Floats) -> Target:
    shape = dict(zip(TARGETS, ("two levels", "unordered", "plain"), strict=True))[kind]
    column, values = _column("y", shape, z, z)
    return Target(values, column)
