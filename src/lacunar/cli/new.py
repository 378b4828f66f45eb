"""`lacunar new`."""

import shlex
from pathlib import Path

import click


@click.command("new")
@click.argument("kind")
@click.argument("name")
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    help="A new or empty folder for the package. Default: lacunar-NAME.",
)
def command(kind: str, name: str, output: Path | None) -> None:
    """Write an installable plugin package with a small working example.

    KIND is imputer, split-handler, ranker, evaluator, learner, column-model, mechanism or metric.
    """
    from lacunar.scaffold import write_package

    folder = write_package(kind, name, output)
    place = shlex.quote(str(folder.resolve()))
    click.echo(f"Wrote {folder}. Next:\n\n  pip install -e {place}\n  lacunar check {name}")
