"""Results to standard output or a file, as a table, CSV or one JSON document."""

import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lacunar.atomic import check_writable, write_text
from lacunar.errors import DataError, SettingsError

if TYPE_CHECKING:
    import pandas as pd

# A signed number is no formula.
_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@]|[+-](?!\d*\.?\d+$))")
_TYPED_FILES = (".xlsx", ".parquet", ".pq", ".dta", ".sav", ".zsav", ".xpt")
_TABLE_FILES = (*_TYPED_FILES, ".tsv", ".tab", ".gz", ".bz2", ".zst")


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if output is None:
        return
    check_writable(output)
    if output.suffix.lower() in _TABLE_FILES:
        from lacunar.files.writing import check_format

        check_format(output)
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise DataError(f"{output} is an input, and would be lost. Choose another output.")


def check_outputs(outputs: Iterable[Path | None], *inputs: Path | None) -> None:
    seen: set[Path] = set()
    for path in filter(None, outputs):
        check_output(path, *inputs)
        if path.resolve() in seen:
            raise SettingsError(f"Two results would be written to {path}. Give each its own file.")
        seen.add(path.resolve())


def emit(
    form: str | None, output: Path | None, *, text: str, rows: Any, document: Any = None
) -> None:
    """Show `text` as the table, `rows` as CSV, and `document` (by default the rows) as JSON.

    `rows` is a frame, or a list of records, which spares a plain listing the import of pandas.
    """
    if output and output.suffix.lower() in _TABLE_FILES and form != "json":
        from lacunar.files import write

        cells = _frame(rows).map(lambda c: ", ".join(map(str, c)) if type(c) is tuple else c)
        write(cells if output.suffix.lower() in _TYPED_FILES else _as_texts(cells), output)
        return
    form = form or (output.suffix.lower().lstrip(".") if output else "table")
    if form == "json":
        text = json.dumps(_plain(rows if document is None else document), indent=2)
    elif form == "csv":
        text = _as_texts(_frame(rows)).to_csv(index=False, lineterminator="\n")
    if output:
        write_text(output, text.rstrip("\n") + "\n")
    else:
        click.echo(text.rstrip("\n").encode() if form == "csv" else text.rstrip("\n"))


def emit_predictions(predictions: "pd.DataFrame", output: Path | None, form: str | None) -> None:
    """As CSV, unless the form or the file's name asks for something else."""
    text = predictions.to_string(index=False) if form == "table" else ""
    form = form or ("json" if output and output.suffix.lower() == ".json" else "csv")
    emit(form, output, text=text, rows=predictions)


def show_table(form: str | None, table: "pd.DataFrame") -> None:
    """Print the user's own data in full: as CSV, unless another form is asked for."""
    if form == "json":
        emit(form, None, text="", rows=table)
    elif form == "table":
        click.echo(table.to_string(index=False))
    else:
        click.echo(table.to_csv(index=False, lineterminator="\n").encode(), nl=False)


def _frame(rows: Any) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows)


def _as_texts(rows: "pd.DataFrame") -> "pd.DataFrame":
    return rows.map(_as_text).rename(columns=_as_text)


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a user's label as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _plain(item: Any) -> Any:
    """Strict JSON: holes and infinities become null, and unusual labels become text."""
    import numpy as np
    import pandas as pd

    if isinstance(item, pd.DataFrame):
        return _plain(item.to_dict("records"))
    if isinstance(item, np.generic):
        return _plain(item.item())
    if isinstance(item, dict):
        return {str(key): _plain(value) for key, value in item.items()}
    if isinstance(item, float):
        return item if math.isfinite(item) else None
    if isinstance(item, str | int):
        return item
    if isinstance(item, Iterable):
        return [_plain(each) for each in item]
    return None if pd.isna(item) else str(item)
