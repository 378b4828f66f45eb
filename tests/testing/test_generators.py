import random

import hypothesis
import numpy as np
import pytest

from lacunar.testing import frames, tables

SETTINGS = hypothesis.settings(
    max_examples=2000, database=None, phases=[hypothesis.Phase.generate], deadline=None
)


def spreads(table):
    return np.nan_to_num(np.fmax.reduce(table.values) - np.fmin.reduce(table.values), nan=-1)


def is_collinear(table):
    varying = table.select(np.flatnonzero(spreads(table) > 0))
    complete = varying.values[~varying.holes.any(axis=1)]
    if len(np.unique(complete, axis=0)) < 12 or not complete.std(axis=0).all():
        return False
    return (np.triu(np.atleast_2d(np.corrcoef(complete.T)), 1) > 1 - 1e-12).any()


SHAPES = {
    "one row": lambda t: t.n_rows == 1,
    "wide": lambda t: t.n_columns > t.n_rows > 1,
    "constant": lambda t: t.n_rows > 20 and (spreads(t) == 0).any(),
    "empty": lambda t: t.n_rows > 20 and t.holes.all(axis=0).any(),
    "collinear": is_collinear,
    "a level seen once": lambda t: (
        t.n_rows > 20
        and any(1 in np.bincount(t.observed(j).astype(int)) for j in np.flatnonzero(t.n_levels))
    ),
    "extreme scales": lambda t: (
        (spreads(t) > 1e11).any() and ((spreads(t) > 0) & (spreads(t) < 1e-11)).any()
    ),
    "no complete row": lambda t: (
        t.n_rows > 9 and t.holes.any(axis=1).all() and not t.holes.all(axis=0).any()
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_generates_the_shapes_that_break_imputers(shape):
    found = hypothesis.find(tables(), SHAPES[shape], settings=SETTINGS, random=random.Random(0))
    assert SHAPES[shape](found)


@hypothesis.settings(max_examples=20, derandomize=True, database=None, deadline=None)
@hypothesis.given(frames(min_rows=3, max_rows=5, max_columns=2, shapes=["ordered"], rates=[0]))
def test_options_are_kept(frame):
    assert 3 <= len(frame) <= 5 and frame.shape[1] <= 2
    assert all(dtype.ordered for dtype in frame.dtypes)
    assert frame.notna().all(axis=None)
