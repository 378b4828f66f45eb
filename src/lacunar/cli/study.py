"""`lacunar study`."""

import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import click

from lacunar.cli import study_options
from lacunar.cli.study_options import Outputs
from lacunar.errors import SettingsError

if TYPE_CHECKING:
    from lacunar.studies import Study
    from lacunar.studies.plan.planning import Plan

_STORE_SUFFIX = ".sqlite"


@click.command("study")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check the file and count the work, but run nothing.")
@click.option("--repeats", type=int, help="In place of the file's, as for a quick first look.")
@click.option("--seed", type=click.IntRange(min=0), help="In place of the file's.")
@click.option("--retry", is_flag=True, help="Run stored failures again.")
@study_options.jobs
@click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster.")
@study_options.store("Default: FILE's name with .sqlite, in the current folder.")
@study_options.outputs
def command(
    file: Path,
    dry_run: bool,
    retry: bool,
    jobs: int | None,
    scheduler: str | None,
    store: Path | None,
    outputs: Outputs,
    **overrides: int | None,
) -> None:
    """Run the study in a TOML FILE, or what is left of it.

    If FILE is a store of results (.sqlite), show them without running anything.
    """
    from lacunar.studies import read_results
    from lacunar.studies.comparing import run_plan
    from lacunar.studies.plan.planning import plan_study
    from lacunar.studies.plan.study_files import read_study
    from lacunar.studies.run.store import Store

    changes = {key: value for key, value in overrides.items() if value is not None}
    if file.suffix == _STORE_SUFFIX:
        if changes or dry_run or retry or store:
            raise SettingsError(f"{file} holds results. To run a study, give its TOML file.")
        outputs.check([], file)
        outputs.deliver(read_results(file))
        return
    plan = plan_study([_changed(study, changes) for study in read_study(file)])
    store = store or Path(file.stem + _STORE_SUFFIX)
    outputs.check([store], file, *plan.files)
    if dry_run:
        _count(plan, store, retry, outputs)
        return
    try:
        results = run_plan(
            plan, Store(store), jobs=jobs, scheduler=scheduler, retry=retry, isolate=True
        )
    except KeyboardInterrupt:
        logging.getLogger("lacunar").info("Stopped. Run it again to resume from %s.", store)
        raise click.exceptions.Exit(130) from None
    outputs.deliver(results)


def _changed(study: "Study", changes: dict[str, int]) -> "Study":
    typed = shlex.join(word for key, value in changes.items() for word in (f"--{key}", str(value)))
    origin = attrs.evolve(study.origin, rerun=f"{study.origin.rerun} {typed}".strip())
    return attrs.evolve(study, origin=origin, **changes)  # type: ignore[arg-type]


def _count(plan: "Plan", store: Path, retry: bool, outputs: Outputs) -> None:
    from lacunar.cli.output import emit
    from lacunar.studies.run.store import Store
    from lacunar.studies.summary.workload import Workload

    work = Workload.of(plan, Store(store if store.exists() else None), retry)
    document = {"fits": work.fits, "to_run": work.to_run, "settings": work.settings}
    emit(outputs.form, outputs.output, text=str(work), rows=work.settings, document=document)
