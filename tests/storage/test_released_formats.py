"""What any release saved still opens, whole."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacunar

SAVED = Path(__file__).parents[1] / "data" / "saved"


def saved(kind):
    paths = sorted(SAVED.glob(f"*/{kind}-*.lacunar"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


def recorded(path):
    rows, expected = (pd.read_parquet(path.with_name(f"{n}.parquet")) for n in ("rows", "expected"))
    return rows, expected[path.stem]


@saved("imputer")
def test_an_imputer_keeps_its_fills_and_fills_new_rows(path):
    (rows, expected), done = recorded(path), lacunar.load(path)
    np.testing.assert_array_equal(done[0]["a"], expected)
    [filled] = done.apply(rows)
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.mask(rows.isna()), rows)


@saved("tree")
def test_a_tree_predicts_as_it_did(path):
    (rows, expected), tree = recorded(path), lacunar.load(path)
    np.testing.assert_allclose(tree.predict(rows), expected)
    assert f"{tree.n_leaves} leaves" in str(tree)
