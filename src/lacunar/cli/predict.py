"""`lacunar predict`."""

from pathlib import Path

import click

from lacunar.cli import options
from lacunar.cli.source import TableSource, table_source
from lacunar.errors import DataError


@click.command("predict")
@click.argument("model", type=click.Path(path_type=Path))
@table_source
@options.output
@options.form
def command(model: Path, source: TableSource, output: Path | None, form: str | None) -> None:
    """Predict the rows of FILE with a MODEL that compare --save or tree --save wrote.

    Columns that the model does not use, such as identifiers, come first.
    """
    from lacunar.cli.output import check_output, emit_predictions
    from lacunar.storage import load
    from lacunar.tables.frame_predictions import PredictsFrames, prediction_columns

    check_output(output, source.path, model)
    if not isinstance(saved := load(model), PredictsFrames):
        raise DataError(f"{model} holds no model. Make one with lacunar compare FILE --save.")
    rows = source.load(like=saved)
    emit_predictions(prediction_columns(saved, rows, with_unused=True), output, form)
