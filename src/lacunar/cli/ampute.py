"""`lacunar ampute`."""

from pathlib import Path
from typing import Any

import click

from lacunar.cli import options
from lacunar.cli.source import TableSource, table_source


@click.command("ampute")
@table_source
@click.option(
    "--mechanism",
    default="mcar",
    help="mcar (the default), mar, mnar, censor, monotone, block or a plugin.",
)
@click.option("--rate", default=0.3, show_default=True, help="The share of cells to hide.")
@click.option("--column", "columns", multiple=True, help="A column to make holes in. Repeatable.")
@click.option("--driver", "drivers", multiple=True, help="A column that drives them. Repeatable.")
@click.option("--strength", default=1.5, show_default=True, help="The slope of the dependence.")
@click.option("--tail", default="high", help="Which values are risky: high, low or both.")
@options.target
@options.seed
@options.output
@options.form
def command(
    source: TableSource,
    target: str | None,
    seed: int,
    output: Path | None,
    form: str | None,
    **how: Any,
) -> None:
    """Make holes in FILE by a known mechanism. The target never gets any."""
    import lacunar
    from lacunar.cli.output import show_table

    source.check_output(output)
    frame = source.load(seed)
    source.check_room(output)
    holed = lacunar.ampute(frame, target=source.target(target), seed=seed, **how)
    if output or form in (None, "csv"):
        source.write(holed, output)
    else:
        show_table(form, holed)
