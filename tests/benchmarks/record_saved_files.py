"""Save models in the current format, with what they give, for later releases to open.

Run it with a release's own code, once for each format version. It adds only the files that are
absent, since those of a released version never change.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import lacunar
from lacunar.storage.archive import FORMAT_VERSION
from lacunar.strategies import Imputer, SplitHandler

VARIANTS = {"forest": ["forest(trees=2)"], "chained": ["chained", "chained(method=leaves)"]}
# Between them and the plain imputers, these hold every class that can be stored.
WIDER = {
    "normal": ("chained(method=normal, bounds={'a': (-1, None)})", {"m": 2, "delta": {"b": 1}}),
    "target": ("chained", {"m": 2, "target": "flag", "indicators": True, "leave": ["b"]}),
    "cells": ("general-location(max_cells=2)", {"m": 2}),
    "mean": ("mean", {"indicators": True}),
    "svd": ("svd(rank=2)", {"ignore": ["total"]}),
}


def table(seed=0):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, 60)).round(2)
    frame = pd.DataFrame({"a": a, "b": b, "total": a + b, "flag": a + noise > 0})
    frame["town"] = pd.cut(b + noise, 3, labels=["Bath", "Hull", "York"], ordered=False)
    frame["size"] = pd.cut(a - noise, 3, labels=["S", "M", "L"])
    return frame.astype({"flag": "boolean"}).mask(rng.random(frame.shape) < 0.1)


def wider(frame, seed):
    """With a date, an identifier, a tick box, and columns that have holes only in new rows."""
    rng = np.random.default_rng(seed)
    days = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, 60), "D"))
    complete = {"count": rng.poisson(4, 60), "ward": pd.Categorical(rng.choice([*"ABCD"], 60))}
    return frame.assign(
        day=days.mask(rng.random(60) < 0.1),
        name=[f"P{i}" for i in range(60)],
        box=np.where(rng.random(60) < 0.5, 1, np.nan),
        **{name: pd.Series(c).mask(rng.random(60) < 0.2 * seed) for name, c in complete.items()},
    )


def models(frame):
    """By file name: how to fit a model, and new rows for it."""
    known, new, more = lacunar.plugins(), table(1), wider(table(1), 1)
    for name in known.names(Imputer):
        for i, imputer in enumerate(VARIANTS.get(name, [name])):
            yield f"imputer-{name}-{i}", lacunar.impute(frame, imputer, m=1), new
    for name, (imputer, options) in WIDER.items():
        yield f"model-{name}", lacunar.impute(wider(frame, 0), imputer, **options).model, more
    for name in known.names(SplitHandler):
        yield f"tree-{name}", lacunar.grow_tree(frame, "a", name, min_split=6, min_leaf=2), new
    settings = {"min_split": 6, "min_leaf": 2, "cp": 0, "folds": 0, "priors": "equal"}
    yield "tree-classes", lacunar.grow_tree(wider(frame, 0), "town", **settings), more


def answers(model, rows):
    if hasattr(model, "apply"):
        return pd.concat(model.apply(rows, seed=3), ignore_index=True)
    predicted = model.predict_proba(rows) if model.classes else model.predict(rows).to_frame()
    return predicted.rename(columns=str)


def main():
    warnings.simplefilter("ignore")
    folder = Path(__file__).parents[1] / "data" / "saved" / f"format-{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, model, rows in models(table()):
        if not (path := folder / f"{name}.lacunar").exists():
            model.save(path)
        if not (recorded := folder / f"{name}.parquet").exists():
            loaded = lacunar.load(path)
            parts = {"given": rows, "answers": answers(loaded, rows)}
            parts |= {"completed": loaded[0]} if name.startswith("imputer") else {}
            flat = {(part, c): cells for part, f in parts.items() for c, cells in f.items()}
            pd.DataFrame(flat).to_parquet(recorded)


if __name__ == "__main__":
    main()
