"""Save one model of each kind in the current format, for later releases to open.

Run it once for each new format version. The files of a released version never change.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import lacunar
from lacunar.storage.archive import FORMAT_VERSION
from lacunar.strategies import Imputer, SplitHandler

IMPUTERS = {"forest": ["forest(trees=2)"], "chained": ["chained", "chained(method=leaves)"]}


def table():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 60)).round(2)
    frame = pd.DataFrame({"a": a, "b": b, "total": a + b, "flag": a + noise > 0})
    frame["town"] = pd.cut(b + noise, 3, labels=["Bath", "Hull", "York"], ordered=False)
    frame["size"] = pd.cut(a - noise, 3, labels=["S", "M", "L"])
    return frame.astype({"flag": "boolean"}).mask(rng.random(frame.shape) < 0.1)


def main():
    folder = Path(__file__).parents[1] / "data" / "saved" / f"format-{FORMAT_VERSION}"
    folder.mkdir(parents=True)
    frame, known, expected = table(), lacunar.plugins(), {}
    frame.to_parquet(folder / "rows.parquet")
    for name in known.names(Imputer):
        for i, imputer in enumerate(IMPUTERS.get(name, [name])):
            done = lacunar.impute(frame, imputer, m=1)
            done.save(folder / f"imputer-{name}-{i}.lacunar")
            expected[f"imputer-{name}-{i}"] = done[0]["a"]
    for name in known.names(SplitHandler):
        tree = lacunar.grow_tree(frame, "a", name, min_split=6, min_leaf=2)
        tree.save(folder / f"tree-{name}.lacunar")
        expected[f"tree-{name}"] = tree.predict(frame)
    pd.DataFrame(expected).to_parquet(folder / "expected.parquet")


if __name__ == "__main__":
    main()
