"""What `compare` and `study` share: how work is run, and where its results go."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import click

from lacunar.cli import options

if TYPE_CHECKING:
    from lacunar.studies import Results

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
_FILE = click.Path(path_type=Path)

jobs = click.option(
    "--jobs", "-j", type=click.IntRange(min=1), help="Worker processes. Default: one a core."
)


def store(default: str) -> Decorator:
    meaning = f"A file that keeps each result as it comes, so that a rerun resumes. {default}"
    return click.option("--store", type=_FILE, help=meaning)


@attrs.frozen
class Outputs:
    form: str | None
    output: Path | None
    report: Path | None
    scores: Path | None

    def check(self, others: list[Path | None], *inputs: Path | None) -> None:
        from lacunar.cli.output import check_outputs

        check_outputs((self.output, self.report, self.scores, *others), *inputs)

    def deliver(self, results: "Results") -> None:
        """Exit with 1 if nothing could be scored, so that a script notices."""
        from lacunar.cli.output import emit

        results.warn()
        if self.scores:
            form = "json" if self.scores.suffix.lower() == ".json" else "csv"
            emit(form, self.scores, text="", rows=results.scores)
        if self.report:
            results.report(self.report)
            logging.getLogger("lacunar").info("The report is in %s.", self.report)
        summary = results.summary()
        document = {
            "verdict": results.verdict,
            "recommended": results.recommended,
            "summary": summary,
            "estimates": results.estimates,
            "mean_ranks": results.mean_ranks(),
            "failures": results.failures,
            "notes": results.notes,
            "versions": results.layout.versions,
        }
        emit(self.form, self.output, text=repr(summary), rows=summary, document=document)
        if summary["mean"].isna().all():
            raise click.exceptions.Exit(1)


def outputs(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for results, handed over as `outputs`."""

    @click.option("--report", type=_FILE, help="Write an HTML report that works offline.")
    @click.option("--scores", type=_FILE, help="Write every measurement, as CSV or JSON.")
    @options.output
    @options.form
    @functools.wraps(command)
    def with_outputs(**given: Any) -> None:
        chosen = Outputs(*(given.pop(name) for name in attrs.fields_dict(Outputs)))
        page = chosen.output and chosen.output.suffix.lower() in (".html", ".htm")
        if page and not (chosen.report or chosen.form):
            chosen = attrs.evolve(chosen, report=chosen.output, output=None)
        command(outputs=chosen, **given)

    return with_outputs
