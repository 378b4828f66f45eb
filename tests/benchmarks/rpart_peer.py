"""rpart's answers on a `Table`, and its trees in a form that can be walked beside ours."""

import dataclasses
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

_SCRIPT = """
library(rpart)
kinds <- read.csv("kinds.csv")
load <- function(file) {{
  d <- read.csv(file, colClasses = "numeric", blank.lines.skip = FALSE)
  for (j in which(kinds$levels > 0))
    d[[j]] <- factor(d[[j]], seq_len(kinds$levels[j]) - 1, ordered = kinds$ordered[j] > 0)
  d
}}
save <- function(x, name) if (length(x)) write.csv(x, paste0(name, ".out"))
extras <- read.csv("extras.csv")
fit <- rpart(y ~ ., load("train.csv"), maxcompete = 0, {options})
save(fit$frame[1:8], "frame"); save(fit$csplit, "csplit"); save(fit$cptable, "cp")
save(fit$variable.importance, "importance"); save(predict(fit, load("new.csv")), "predicted")
if (nrow(fit$frame) > 1) {{
  splits <- data.frame(var = rownames(fit$splits), fit$splits, row.names = NULL)
  splits$index <- sprintf("%.17g", splits$index)
  save(splits, "splits")
}}
"""


@dataclasses.dataclass
class Rule:
    """A split. `sides` maps a level to -1, 1 or 0; a cut sends low values to `low_side`."""

    column: int
    quality: float
    threshold: float = np.nan
    low_side: int = 0
    sides: tuple = ()

    def apply(self, values):
        x = values[:, self.column]
        if not len(self.sides):
            return self.low_side * (1 * (x < self.threshold) - 1 * (x >= self.threshold))
        return np.append(self.sides, 0)[np.nan_to_num(x, nan=-1).astype(int)]


@dataclasses.dataclass
class Node:
    risk: float
    primary: Rule | None = None
    surrogates: tuple = ()


@dataclasses.dataclass
class Answer:
    nodes: dict  # By rpart's numbers: the children of k are 2k and 2k + 1.
    predicted: np.ndarray
    cp_table: pd.DataFrame
    importance: np.ndarray


def fit_rpart(table, target, new, options="xval = 0", weights=None, folds=None):
    """`options` are further arguments of `rpart`, and may use `extras$fold`."""
    options += "" if weights is None else ", weights = extras$weight"
    columns, ones = [*table.columns, target.column], np.ones(table.n_rows)
    names = [*(f"x{j}" for j in range(table.n_columns)), "y"]
    inputs = {
        "kinds": pd.DataFrame(
            [(len(column.levels), int(column.kind == "ordered")) for column in columns],
            columns=["levels", "ordered"],
        ),
        "train": pd.DataFrame(np.column_stack([table.values, target.values]), columns=names),
        "new": pd.DataFrame(np.column_stack([new.values, np.zeros(new.n_rows)]), columns=names),
        "extras": pd.DataFrame(
            {"weight": ones if weights is None else weights, "fold": 1 if folds is None else folds}
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in inputs.items():
            frame.to_csv(Path(folder, f"{name}.csv"), index=False)
        script = _SCRIPT.format(options=options)
        subprocess.run(["Rscript", "-e", script], cwd=folder, check=True)
        out = {
            path.stem: pd.read_csv(path, index_col=0, float_precision="round_trip")
            for path in Path(folder).glob("*.out")
        }
    predicted = out["predicted"].to_numpy()
    importance = out["importance"]["x"] if "importance" in out else pd.Series(dtype=float)
    return Answer(
        _nodes(out),
        predicted if target.is_classes else predicted[:, 0],
        out["cp"],
        importance.reindex(names[:-1], fill_value=0.0).to_numpy(),
    )


def _nodes(out):
    rules = (_rule(split, out.get("csplit")) for split in out.get("splits", out["cp"]).itertuples())
    nodes = {}
    for row in out["frame"].itertuples():
        node = nodes[row.Index] = Node(row.dev)
        if row.var != "<leaf>":
            node.primary = next(rules)
            node.surrogates = [next(rules) for _ in range(row.nsurrogate)]
    return nodes


def _rule(split, subsets):
    column = int(split.var[1:])
    if abs(split.ncat) == 1:
        return Rule(column, split.improve, split.index, int(split.ncat))
    return Rule(column, split.improve, sides=subsets.to_numpy()[int(split.index) - 1] - 2)
