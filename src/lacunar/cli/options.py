"""Options that several commands share."""

from pathlib import Path

import click

target = click.option("--target", metavar="COLUMN", help="The column to predict.")
task = click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="How to treat the target. By default, numbers with over two values are a regression.",
)
seed = click.option("--seed", type=click.IntRange(min=0), default=0, help="Seeds every draw.")
output = click.option(
    "--output", "-o", type=click.Path(path_type=Path), help="A file for the result."
)
form = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    help="By default, what the output file's name says, otherwise table.",
)
