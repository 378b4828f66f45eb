"""`lacunar tree`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lacunar.cli import options
from lacunar.cli.source import TableSource, table_source
from lacunar.errors import DataError, SettingsError

if TYPE_CHECKING:
    import pandas as pd

    from lacunar.trees import Tree

_FILE = click.Path(path_type=Path)
_PICTURES = (".png", ".svg", ".pdf")
_COLUMNS_SHOWN = 15


def _priors(ctx: click.Context, option: click.Parameter, given: Sequence[str]) -> Any:
    if list(given) == ["equal"]:
        return "equal"
    try:
        return {text.rpartition("=")[0]: float(text.rpartition("=")[2]) for text in given} or None
    except ValueError:
        raise click.BadParameter("write equal, or CLASS=SHARE for each class.") from None


@click.command("tree")
@table_source
@options.target
@options.task
@click.option("--missing", help="surrogate (the default), fractional, mia, majority or a plugin.")
@click.option("--weights", metavar="COLUMN", help="A column of case weights.")
@click.option("--prior", "priors", multiple=True, callback=_priors, help="equal, or CLASS=SHARE.")
@click.option("--criterion", help="For classes: gini (the default) or entropy.")
@click.option("--min-split", type=int, help="The fewest rows in a node that splits. Default: 20.")
@click.option("--min-leaf", type=int, help="The fewest rows on a side of a split. Default: 7.")
@click.option("--max-depth", type=int, help="By default there is no limit.")
@click.option("--cp", type=float, help="The share of the error a split must save. Default: 0.01.")
@click.option("--folds", type=int, help="For cross-validation; 0 for none. Default: 10.")
@click.option("--rule", help="Which pruned tree to keep: min (the default) or 1se.")
@click.option("--jobs", type=int, help="Threads for cross-validation. Default: 1.")
@click.option("--predict", metavar="FILE", help="Predict the rows of a second file.")
@click.option("--path", "row", type=click.IntRange(min=1), help="Explain this row, from 1.")
@click.option("--plot", type=_FILE, help="Draw the tree in a .png, .svg or .pdf file.")
@click.option("--save", type=_FILE, help="Save the tree, for new rows.")
@click.option("--model", type=_FILE, help="Predict FILE with a saved tree.")
@options.seed
@options.output
@options.form
def command(
    source: TableSource,
    predict: str | None,
    row: int | None,
    plot: Path | None,
    save: Path | None,
    model: Path | None,
    seed: int,
    output: Path | None,
    form: str | None,
    **growing: Any,
) -> None:
    """Grow a tree on FILE, holes and all, and print it.

    With --predict, CSV and --output hold the predictions, and --path explains a predicted row.
    """
    from lacunar.cli.output import check_outputs
    from lacunar.tables.frame_predictions import prediction_columns
    from lacunar.trees import grow_tree

    growing = {key: value for key, value in growing.items() if value is not None}
    if model and (growing or save or predict):
        raise SettingsError("--model predicts FILE, so it takes no growing options or --predict.")
    second = source.sibling(predict) if predict else source
    check_outputs([output, save, plot], source.path, second.path, model)
    if plot and plot.suffix.lower() not in _PICTURES:
        raise SettingsError(f"--plot needs a name that ends in {', '.join(_PICTURES)}.")
    if model:
        tree = _saved(model)
        rows = source.load(seed, like=tree)
    else:
        rows = source.load(seed)
        target = source.required_target(growing.pop("target", None))
        tree = grow_tree(rows, target, seed=seed, **growing)
        if predict:
            rows = second.load(seed + 1, like=tree)  # A generator then makes other rows.
    if row and row > len(rows):
        raise SettingsError(f"--path must be from 1 to {len(rows):,}, the number of rows.")
    predictions = prediction_columns(tree, rows) if predict or model else None
    path = tree.path(rows.iloc[[row - 1]]) if row else None
    if save:
        tree.save(save)
    if plot:
        _draw(tree, plot)
    _deliver(None if model else tree, path, predictions, output, form)


def _saved(path: Path) -> "Tree":
    from lacunar.storage import load
    from lacunar.trees import Tree

    if not isinstance(saved := load(path), Tree):
        raise DataError(f"{path} holds no tree. Make one with lacunar tree FILE --save.")
    return saved


def _draw(tree: "Tree", path: Path) -> None:
    from lacunar.atomic import replacing

    with replacing(path) as draft:
        tree.plot().savefig(draft, format=path.suffix.lower()[1:], dpi=150)


def _deliver(
    tree: "Tree | None",
    path: "pd.DataFrame | None",
    predictions: "pd.DataFrame | None",
    output: Path | None,
    form: str | None,
) -> None:
    """Predictions take an output file, and the rest is then printed."""
    from lacunar.cli.output import emit, emit_predictions

    parts = {} if tree is None else _parts(tree)
    if path is not None:
        parts["path"] = path.reset_index()
    if predictions is not None and output:
        emit_predictions(predictions, output, form)
        output = form = None
    elif predictions is not None:
        parts["predictions"] = predictions
    if parts:
        rows = next(parts[name] for name in ("predictions", "path", "nodes") if name in parts)
        counts = {"rows": tree.n_rows, "skipped": tree.n_skipped} if tree else {}
        text = "" if form in ("csv", "json") else _text(tree, parts)
        emit(form, output, text=text, rows=rows, document=counts | parts)


def _parts(tree: "Tree") -> dict[str, "pd.DataFrame"]:
    return {
        "nodes": tree.nodes().reset_index(),
        "cp_table": tree.cp_table(),
        "importance": tree.importance().reset_index(),
    }


def _text(tree: "Tree | None", parts: dict[str, "pd.DataFrame"]) -> str:
    tables = {name: part for name, part in parts.items() if name != "nodes" and len(part)}
    if tree is not None:
        tables["importance"] = parts["importance"].head(_COLUMNS_SHOWN)
    blocks = [
        f"{name.replace('_', ' ')}:\n{table.to_string(index=False)}"
        for name, table in tables.items()
    ]
    return "\n\n".join(blocks if tree is None else [tree.rules(), *blocks])
