import re
from pathlib import Path

import numpy as np
import pandas as pd

import lacunar
from lacunar.trees.grow import divided_rows, partitioning
from lacunar.trees.predict import descent

DATA = Path(__file__).parents[2] / "data" / "trees"


def test_rows_are_divided_as_j48_divides_them():
    train, new = (pd.read_csv(DATA / f"j48-{part}.csv") for part in ("train", "new"))
    tree = lacunar.grow_tree(train, "y", "fractional", criterion="entropy", folds=0)
    printed = re.findall(r"\(([\d.]+)/([\d.]+)\)", (DATA / "j48-tree.txt").read_text())
    leaves = tree.nodes().query("leaf").sort_values("weight")[["weight", "risk"]]
    np.testing.assert_allclose(leaves, sorted(np.array(printed, float).tolist()), atol=0.005)
    np.testing.assert_allclose(tree.predict_proba(new)["yes"], new["p_yes"], atol=0.0005)


def test_divided_rows_are_bounded_and_lose_no_weight(monkeypatch):
    frame = lacunar.ampute(lacunar.datasets.waveform(600), "mcar", rate=0.6, target="class")
    sizes, summarise = [], partitioning.summarise
    monkeypatch.setattr(
        partitioning, "summarise", lambda *a: sizes.append(a[0][-1]) or summarise(*a)
    )
    lacunar.grow_tree(frame, "class", "fractional", cp=0, folds=0)
    unbounded = max(sizes)
    sizes.clear()
    monkeypatch.setattr(divided_rows, "SPARE_CASES", 500)
    nodes = lacunar.grow_tree(frame, "class", "fractional", cp=0, folds=0).nodes()
    assert max(sizes) <= divided_rows.most_cases(600) < unbounded
    np.testing.assert_allclose(nodes.query("leaf")["weight"].sum(), 600)


def test_prediction_in_bounded_memory_changes_nothing(monkeypatch):
    frame = lacunar.ampute(lacunar.datasets.waveform(600), "mcar", rate=0.6, target="class")
    tree = lacunar.grow_tree(frame, "class", "fractional", cp=0, folds=0)
    expected = tree.predict_proba(frame)
    monkeypatch.setattr(descent, "_PIECES_AT_ONCE", 100)
    np.testing.assert_allclose(tree.predict_proba(frame), expected)
