"""A tree at the level of data frames: growing it, predicting with it and reading it."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.cores import n_workers
from lacunar.errors import DataError, unknown, warn
from lacunar.seeding import generator
from lacunar.storage import storable
from lacunar.tables import Column, Table
from lacunar.tables.conventions import Conventions
from lacunar.tables.frame_predictions import PredictsFrames
from lacunar.tables.frames import as_frame
from lacunar.tables.targets import split_target, with_presence, without_weights
from lacunar.trees.explain import outline
from lacunar.trees.explain.paths import steps
from lacunar.trees.predict.fitted import FittedTree
from lacunar.trees.settings import TreeSettings
from lacunar.trees.training import fit_tree

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINES_IN_REPR = 200


def grow_tree(
    frame: Any,
    target: Hashable,
    missing: Any = "surrogate",
    *,
    task: str | None = None,
    weights: Any = None,
    ignore: Iterable[Hashable] = (),
    jobs: int = 1,
    seed: int | None = 0,
    **settings: Any,
) -> "Tree":
    """Grow a classification or regression tree on a table with holes, and prune it.

    Parameters
    ----------
    frame : DataFrame or array
        The table, from pandas or Polars, with NaN or null for holes.
    target : column name
        The column to predict.
    missing : str or SplitHandler
        What a split does with holes: "surrogate", "fractional", "mia", "majority" or a plugin.
    task : {"classification", "regression"}, optional
        By default text, boolean, categorical and two-valued targets are classes.
    weights : column name or array, optional
        A weight for each row.
    ignore : column names
        Columns that take no part.
    jobs : int
        How many threads share the cross-validation, or -1 for one a core.
    seed : int or None
        It deals the folds.
    **settings
        Those of `TreeSettings`: `criterion`, `min_split`, `min_leaf`, `max_depth`, `cp`, `folds`,
        `rule` and `priors`.
    """
    chosen, threads = _settings(settings), n_workers(jobs)
    frame, weights = without_weights(as_frame(frame), weights, target)
    features, truth = split_target(frame, target, task, ignore)
    features = with_presence(features)
    fitted = fit_tree(features, truth, missing, chosen, generator(seed, "folds"), weights, threads)
    n_skipped = len(frame) - int(np.count_nonzero(truth.known))
    if n_skipped:
        warn(f"Skipped {outline.count_text(n_skipped)} without a value of {truth.column.name!r}.")
    return Tree(fitted, chosen, len(frame), n_skipped, Conventions.of(frame).spellings)


def _settings(given: dict[str, Any]) -> TreeSettings:
    known = attrs.fields_dict(TreeSettings)
    if strangers := [name for name in given if name not in known]:
        raise unknown("tree setting", strangers[0], known)
    return TreeSettings(**given)


@storable("tree")
@attrs.frozen(eq=False, repr=False)
class Tree(PredictsFrames):
    """A pruned tree. It holds no training rows. Print it to read its rules.

    Attributes
    ----------
    fitted : FittedTree
        The same tree, for `Table`s.
    settings : TreeSettings
        How it was grown and pruned.
    n_rows : int
        The rows that were given.
    n_skipped : int
        Those that had no target.
    spellings : dict
        How the training file wrote each column, for `read(like=)`.
    """

    fitted: FittedTree
    settings: TreeSettings
    n_rows: int
    n_skipped: int
    spellings: dict[str, dict[str, Any]] = attrs.field(factory=dict)

    @property
    def conventions(self) -> Conventions:
        """How the first file was read, for `lacunar.read(path, like=tree)`."""
        return Conventions(self.spellings, self.fitted.columns)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return self.fitted.n_splits + 1

    @property
    def depth(self) -> int:
        """The most splits on the way to a leaf."""
        return max(place.depth for place in outline.places(self.fitted))

    @property
    def _shape(self) -> tuple[tuple[Column, ...], Column]:
        return self.fitted.columns, self.fitted.target

    def _predict_table(self, table: Table) -> Floats:
        return self.fitted.predict(table)

    def rules(self, remarks: bool = True) -> str:
        """The tree as text.

        Parameters
        ----------
        remarks : bool
            Show the handler's too, such as each split's surrogates.
        """
        return "\n".join([*self._heading(), *outline.rules(self.fitted, remarks)])

    def nodes(self) -> pd.DataFrame:
        """A row for each node, in the order of the rules. The root's parent is 0."""
        fitted, nodes = self.fitted, self.fitted.nodes
        node, parent, depth = np.array(list(outline.places(fitted))).T
        columns = {
            "parent": parent + 1,
            "depth": depth,
            "condition": [outline.condition(fitted, each) for each in node],
            "rows": nodes.count[node],
            "weight": nodes.weight[node],
            "risk": nodes.risk[node],
            "prediction": self._labelled(nodes.value[node]),
            "leaf": nodes.split[node] < 0,
            "remarks": ["; ".join(outline.remarks(fitted, each)) for each in node],
        }
        return pd.DataFrame(columns, pd.Index(node + 1, name="node"))

    def cp_table(self) -> pd.DataFrame:
        """The nested pruned trees. Errors are shares of the root's error on the training rows."""
        steps = self.fitted.steps
        columns: dict[str, Any] = {"cp": steps.cp, "splits": steps.n_splits, "error": steps.error}
        if steps.cv_error is not None:
            columns |= {"cv_error": steps.cv_error, "cv_se": steps.cv_se}
        return pd.DataFrame(columns | {"chosen": steps.n_splits == self.fitted.n_splits})

    def importance(self) -> pd.DataFrame:
        """Each column's fall in impurity, best first: from its `own` splits, `credited` to it as
        a surrogate, their `total`, and that as a `share` of all."""
        own, credited = self.fitted.importance()
        total = own + credited
        frame = pd.DataFrame(
            {"own": own, "credited": credited, "total": total, "share": total / (total.sum() or 1)},
            pd.Index([column.name for column in self.fitted.columns], name="column"),
        )
        return frame.sort_values("total", ascending=False, kind="stable")

    def path(self, row: Any) -> pd.DataFrame:
        """The nodes that one row reaches, and what sent it to each.

        The frame also has the `weight` that arrives, and the part of it that `stops` there.

        Parameters
        ----------
        row : Series, dict or DataFrame
            One row.
        """
        index, table = self._matched(row)
        if len(index) != 1:
            raise DataError(f"path takes one row, not {len(index):,}. Give frame.iloc[[i]].")
        places, decided_by, weight, stops = zip(*steps(self.fitted, table), strict=True)
        node = np.array([place.node for place in places])
        columns = {
            "condition": [outline.condition(self.fitted, each) for each in node],
            "decided_by": decided_by,
            "weight": weight,
            "stops": stops,
            "prediction": self._labelled(self.fitted.nodes.value[node]),
        }
        return pd.DataFrame(columns, pd.Index(node + 1, name="node"))

    def plot(self) -> "Figure":
        """A matplotlib figure of the tree, or of its top levels if it is large."""
        from lacunar.trees.explain.drawing import draw

        return draw(self.fitted, self._title())

    def __str__(self) -> str:
        return self.rules()

    def __repr__(self) -> str:
        if len(self.fitted.nodes.split) > _LINES_IN_REPR:
            return f"<{self._title()}: {self.n_leaves:,} leaves. Print it for the rules.>"
        return self.rules(remarks=False)

    def _title(self) -> str:
        kind = "Classification" if self.classes else "Regression"
        return f"{kind} tree for {self.fitted.target.name} ({self.fitted.handler.name or 'plain'})"

    def _heading(self) -> list[str]:
        used = round(self.fitted.nodes.count[0])
        empty = "no weight or no predictor"
        skipped = {"no target": self.n_skipped, empty: self.n_rows - self.n_skipped - used}
        notes = [f"; skipped {n:,} with {why}" for why, n in skipped.items() if n]
        leaves = f"{self.n_leaves:,} {'leaf' if self.n_leaves == 1 else 'leaves'}"
        summary = f"{leaves} from {outline.count_text(used)}{''.join(notes)}"
        return [self._title(), summary, outline.legend(self.fitted), ""]
