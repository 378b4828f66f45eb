"""`lacunar impute`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from lacunar.cli import options
from lacunar.cli.source import TableSource, table_source
from lacunar.errors import DataError, SettingsError

_NUMBERING = "imputation"


def _shifts(ctx: click.Context, option: click.Parameter, given: Sequence[str]) -> Any:
    try:
        return {text.rpartition("=")[0]: float(text.rpartition("=")[2]) for text in given} or None
    except ValueError:
        raise click.BadParameter("write COLUMN=SHIFT, such as income=-500.") from None


def _blanks(ctx: click.Context, option: click.Parameter, given: Sequence[str]) -> Any:
    if not all("=" in text for text in given):
        raise click.BadParameter("write COLUMN=VALUE, such as died=no.")
    return dict(text.rpartition("=")[::2] for text in given) or None


@click.command("impute")
@table_source
@click.option(
    "--imputer", help="A name with any settings, such as 'svd(rank=5)'. Default: chained."
)
@click.option("-m", "--m", type=int, help="Imputations. Default: 5 if proper, otherwise 1.")
@options.target
@click.option("--leave", multiple=True, help="A column whose holes stay. Repeatable.")
@click.option(
    "--blank", multiple=True, callback=_blanks, help="COLUMN=VALUE: what a hole there means."
)
@click.option("--delta", multiple=True, callback=_shifts, help="COLUMN=SHIFT for its fills.")
@click.option("--indicators", is_flag=True, help="Add a column that marks each column's holes.")
@click.option("--separate", is_flag=True, help="Write OUT-1, OUT-2 and so on, not one long file.")
@click.option("--save", type=click.Path(path_type=Path), help="Save the model, for new rows.")
@click.option("--model", type=click.Path(path_type=Path), help="Fill FILE with a saved model.")
@click.option("--pool", "formula", help="Print a pooled model, such as 'y ~ age + sex'.")
@click.option("--family", help="Of the pooled model: linear, logistic or poisson.")
@options.seed
@options.output
@options.form
def command(
    source: TableSource,
    separate: bool,
    save: Path | None,
    model: Path | None,
    formula: str | None,
    family: str | None,
    seed: int,
    output: Path | None,
    form: str | None,
    **fitting: Any,
) -> None:
    """Fill the holes in FILE.

    Several imputations make one long table, numbered in a column `imputation`.
    """
    import lacunar
    from lacunar.cli.output import check_outputs, emit

    source.check_output(output)
    if separate and not output:
        raise SettingsError("--separate needs --output, to name the files.")
    fitting = {
        key: value
        for key, value in fitting.items()
        if value not in (None, ()) and value is not False
    }
    if model and (fitting or save or formula):
        raise SettingsError("--model applies a saved model, so it takes no fitting options.")
    saved = _saved(model) if model else None
    m = len(saved.fitted.fitted) if saved else _planned_m(fitting)
    check_outputs([save, *(_numbered(output, m) if separate else [output])], source.path, model)
    frame = source.load(seed, like=saved)
    source.check_room(output, 1 if separate else m)
    if saved:
        _deliver(saved.apply(frame, seed), source, output, form, separate)
        return
    done = lacunar.impute(frame, seed=seed, **fitting)
    for note in done.notes:
        if not note.warn:
            logging.getLogger("lacunar").info("Note: %s", note.message)
    pooled = done.pool(formula, family) if formula else None
    if save:
        done.model.save(save)
    if output or not (pooled or save):
        _deliver(done, source, output, form, separate)
    if pooled:
        emit(form, None, text=repr(pooled), rows=pooled.summary().reset_index())


def _planned_m(fitting: dict[str, Any]) -> int:
    from lacunar.imputation.table_imputation import n_imputations
    from lacunar.registry import choose
    from lacunar.strategies import Imputer

    m = {"m": fitting["m"]} if "m" in fitting else {}
    return n_imputations(choose(fitting.get("imputer", "chained"), Imputer, **m))


def _numbered(output: Path | None, m: int) -> list[Path]:
    from lacunar.files.writing import path_with

    return [path_with(output, i + 1) for i in range(m)] if output else []


def _saved(path: Path) -> Any:
    from lacunar.storage import load

    if not hasattr(saved := load(path), "apply"):
        raise DataError(f"{path} holds no imputation model. Make one with --save.")
    return getattr(saved, "model", saved)


def _deliver(
    tables: Sequence[Any],
    source: TableSource,
    output: Path | None,
    form: str | None,
    separate: bool,
) -> None:
    import pandas as pd

    from lacunar.cli.output import show_table

    as_the_input = output or form in (None, "csv")
    if output and separate:
        for table, path in zip(tables, _numbered(output, len(tables)), strict=True):
            source.write(table, path)
    elif len(tables) == 1:
        source.write(tables[0], output) if as_the_input else show_table(form, tables[0])
    else:
        column, taken = _NUMBERING, set(tables[0].columns)
        while column in taken:
            column += "_"
        if as_the_input:
            source.write_long(tables, output, column)
        else:
            numbered = dict(enumerate(tables, 1))
            show_table(form, pd.concat(numbered, names=[column]).reset_index(column))
