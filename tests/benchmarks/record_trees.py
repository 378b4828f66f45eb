"""Record rpart's and J48's answers: `python -m tests.benchmarks.record_trees`."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from tests.benchmarks.rpart_peer import fit_rpart
from tests.benchmarks.simulate_rpart_agreement import TABLES, holed_halves, real_table

FOLDER = Path(__file__).parents[1] / "data" / "trees"
# Our settings, and the same as rpart's arguments.
VARIANTS = {
    "default": ({}, "cp = 0.01"),
    "deep": (
        {"cp": 0.001, "min_split": 12, "min_leaf": 5},
        "cp = 0.001, minsplit = 12, minbucket = 5",
    ),
    "shallow": ({"max_depth": 2}, "maxdepth = 2"),
    "entropy": ({"criterion": "entropy"}, "parms = list(split = 'information')"),
    "priors": ({"priors": [0.2, 0.3, 0.5]}, "parms = list(prior = c(0.2, 0.3, 0.5))"),
    "weights": ({}, "cp = 0.01"),
}
RECORDED = {
    "airquality": ["default", "deep", "weights"],
    "Servo": ["default", "shallow"],
    "iris": ["default", "entropy", "priors"],
    "Glass": ["default", "deep", "entropy", "weights"],
    "BreastCancer": ["deep", "entropy", "weights"],
    "Soybean": ["default"],
}


def numbers(array):
    return [float(f"{x:.10g}") for x in np.ravel(array)]


def record_rpart(package, name, target, dropped, ordered):
    table, truth, new = holed_halves(real_table(package, name, dropped, ordered), target, seed=0)
    usable = truth.known & ~table.holes.all(axis=1)
    table, truth, new = (
        table.take(usable),
        truth.take(usable),
        new.take(np.arange(min(80, new.n_rows))),
    )
    weights, folds = 1 + np.arange(table.n_rows) % 7 / 4, np.arange(table.n_rows) % 10 + 1
    answers = {}
    for variant in RECORDED[name]:
        settings, options = VARIANTS[variant]
        given = weights if variant == "weights" else None
        answer = fit_rpart(table, truth, new, f"xval = extras$fold, {options}", given, folds)
        answers[variant] = {
            "settings": settings,
            "predicted": numbers(answer.predicted),
            "cp_table": numbers(answer.cp_table),
            "importance": numbers(answer.importance),
        }
    columns = [(each.name, each.kind, len(each.levels)) for each in (*table.columns, truth.column)]
    rows = pd.DataFrame(np.vstack([table.values, new.values]), columns=table.names)
    rows = rows.assign(**{target: pd.Series(truth.values), "weight": pd.Series(weights)})
    rows.to_csv(FOLDER / f"{name}.csv", index=False, float_format="%.10g")
    (FOLDER / f"{name}.json").write_text(
        json.dumps({"columns": columns, "answers": answers}) + "\n"
    )


def record_j48():
    """A table whose three leaves are so plain that gain and gain ratio find the same."""
    rng = np.random.default_rng(0)
    kind, size = rng.choice(["a", "b"], 300, p=[0.55, 0.45]), rng.integers(1, 7, 300)
    risk = np.where(kind == "a", 0.03, np.where(size > 2, 0.97, 0.1))
    train = pd.DataFrame({"kind": kind, "size": size}).mask(rng.random((300, 2)) < 0.25)
    train["y"] = np.where(rng.random(300) < risk, "yes", "no")
    new = pd.DataFrame(
        [(k, s, None) for k in ("a", "b", None) for s in (1, 5, None)], columns=train.columns
    )
    header = (
        "@relation r\n@attribute kind {a,b}\n@attribute size real\n@attribute y {no,yes}\n@data\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in (("train", train), ("new", new)):
            Path(folder, f"{name}.arff").write_text(
                header + frame.to_csv(header=False, index=False, na_rep="?")
            )
        command = [
            "weka",
            "-c",
            "weka.classifiers.trees.J48",
            "--",
            "-t",
            "train.arff",
            "-T",
            "new.arff",
        ]
        printed, predicted = (
            subprocess.run(
                command + more, cwd=folder, capture_output=True, text=True, check=True
            ).stdout
            for more in ([], ["-p", "0", "-distribution"])
        )
    lines = [line for line in printed.splitlines() if re.match(r"(\|\s+)*(kind|size) ", line)]
    new["y"] = [float(share) for share in re.findall(r",\*?([\d.]+)", predicted)]
    train.to_csv(FOLDER / "j48-train.csv", index=False, float_format="%g")
    new.rename(columns={"y": "p_yes"}).to_csv(
        FOLDER / "j48-new.csv", index=False, float_format="%g"
    )
    (FOLDER / "j48-tree.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    for entry in TABLES:
        if entry[1] in RECORDED:
            record_rpart(*entry)
    record_j48()
