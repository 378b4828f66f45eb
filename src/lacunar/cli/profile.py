"""`lacunar profile`."""

import shlex
import warnings
from pathlib import Path

import attrs
import click

from lacunar.cli import options
from lacunar.cli.source import TableSource, table_source
from lacunar.errors import DataWarning, warn

_PAGES = (".html", ".htm")


@click.command("profile")
@table_source
@options.target
@click.option("--fdr", default=0.05, show_default=True, help="Among the predictors of holes.")
@click.option("--report", type=click.Path(path_type=Path), help="Write an HTML page with plots.")
@options.seed
@options.output
@options.form
def command(
    source: TableSource,
    target: str | None,
    fdr: float,
    report: Path | None,
    seed: int,
    output: Path | None,
    form: str | None,
) -> None:
    """Show where the holes in FILE are, and what they depend on."""
    import lacunar
    from lacunar.cli.output import check_output, emit

    if output and output.suffix.lower() in _PAGES and not (form or report):
        report, output = output, None
    check_output(output, source.path, report)
    check_output(report, source.path)
    with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
        frame = source.load(seed)
    said = [str(each.message) for each in caught if each.category is DataWarning]
    for note in said:
        warn(note)
    found = lacunar.profile(frame, target=source.target(target), fdr=fdr, seed=seed)
    next_step = _next_command(source, target, has_holes=bool(found.rows.any()))
    new = tuple(note for note in found.notes if note not in said)
    found = attrs.evolve(found, name=Path(source.name).name, next_step=next_step, notes=new)
    whole = attrs.evolve(found, notes=(*said, *new))
    if report:
        whole.report(report)
    text = repr(whole if output else found)
    emit(form, output, text=text, rows=found.columns.reset_index(), document=whole.to_dict())


def _next_command(source: TableSource, target: str | None, has_holes: bool) -> str:
    table = source.arguments() + ([] if target is None else ["--target", target])
    if source.target(target) is not None:
        words = ["compare", *table] + ([] if has_holes else ["--ampute", "mcar", "--rate", "0.3"])
    else:
        verb, result = ("impute", "imputed") if has_holes else ("ampute", "holed")
        words = [verb, *table, "--output", str(source.output_name(result))]
    return shlex.join(["lacunar", *words])
