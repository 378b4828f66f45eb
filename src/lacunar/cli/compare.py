"""`lacunar compare`."""

import logging
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lacunar.cli import options, study_options
from lacunar.cli.source import TableSource, table_source
from lacunar.cli.study_options import Decorator, Outputs
from lacunar.errors import SettingsError

if TYPE_CHECKING:
    from lacunar.studies import Data

_OF_THE_DATA = ("target", "task", "group", "time", "weights", "keep", "test", "rows", "test_rows")


def _repeatable(flag: str, name: str, meaning: str, **more: Any) -> Decorator:
    return click.option(flag, name, multiple=True, help=f"{meaning} Repeatable.", **more)


@click.command("compare")
@table_source
@options.target
@options.task
@_repeatable("--strategy", "strategies", "A name with any settings, such as 'svd(rank=5)'.")
@_repeatable(
    "--learner",
    "learners",
    "boosting (the default), forest, linear, blend, tree, a plugin or a scikit-learn class.",
)
@_repeatable("--evaluator", "evaluators", "Default: prediction, or reconstruction with no target.")
@click.option(
    "--metric", help="What to rank by, such as auc or a plugin. Default: the evaluator's first."
)
@_repeatable(
    "--ampute", "mechanisms", "Make holes: mcar, mar, mnar, censor, monotone, block or a plugin."
)
@_repeatable("--rate", "rates", "The share of cells to hide. Default: 0.3.", type=float)
@_repeatable("--column", "columns", "A column to make holes in.")
@_repeatable("--driver", "drivers", "A column that drives the holes.")
@click.option("--complete-test", is_flag=True, help="Make no holes in held-out rows.")
@click.option("--folds", type=int, help="Of the cross-validation. Default: 5.")
@click.option(
    "--repeats", type=int, help="Default: 5 for prediction; 2 past 5,000 rows or in a search."
)
@click.option("--group", metavar="COLUMN", help="Keep rows with the same value here in one fold.")
@click.option("--time", metavar="COLUMN", help="Predict each later period from the earlier ones.")
@click.option("--weights", metavar="COLUMN", help="Weight the rows, in fitting and in scoring.")
@_repeatable("--keep", "keep", "Use a column that looks like an identifier.")
@click.option("--test", metavar="FILE", help="A test set, or complete-rows, in place of folds.")
@click.option("--rows", type=int, help="Training rows from a generator, such as waveform.")
@click.option("--test-rows", type=int, help="Test rows from a generator, in place of folds.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="After which one fit has failed.")
@click.option("--save", type=click.Path(path_type=Path), help="Fit and save what is recommended.")
@options.seed
@study_options.jobs
@study_options.store("Default: none.")
@study_options.outputs
def command(
    source: TableSource,
    outputs: Outputs,
    mechanisms: Sequence[str],
    rates: Sequence[float],
    columns: Sequence[str],
    drivers: Sequence[str],
    complete_test: bool,
    jobs: int | None,
    store: Path | None,
    save: Path | None,
    **given: Any,
) -> None:
    """Say which missing-data strategy suits FILE, or a bundled data set such as heart.

    With a target, strategies are scored by cross-validated prediction, and one is recommended.
    Without one, they are scored by how well they restore hidden cells.
    """
    from lacunar.studies import Study
    from lacunar.studies.comparing import holes_of, run_plan
    from lacunar.studies.modelling import fit_recommended, require_one_model
    from lacunar.studies.plan.planning import plan_study
    from lacunar.studies.plan.study import Origin
    from lacunar.studies.run.store import Store

    outputs.check([store, save], source.path, given["test"] and Path(given["test"]))
    if (columns or drivers) and not (mechanisms or rates):
        raise SettingsError("--column and --driver say where holes are made. Add --ampute.")
    data = _data(source, **{name: given.pop(name) for name in _OF_THE_DATA})
    kinds = [
        {"mechanism": mechanism, "columns": columns, "drivers": drivers}
        for mechanism in mechanisms or ["mcar"] * bool(rates)
    ]
    study = Study(
        data=data,
        holes=holes_of(kinds, rates),
        ampute_test=not complete_test,
        origin=Origin(_as_typed(source)),
        **{name: value for name, value in given.items() if value is not None},
    )
    plan = plan_study(study)
    if save:
        require_one_model(plan)
    results = run_plan(plan, Store(store), jobs=jobs, isolate=True)
    outputs.deliver(results)
    if save:
        fit_recommended(plan, results).save(save)
        logging.getLogger("lacunar").info(
            "Saved. Next: lacunar predict %s FILE", shlex.quote(str(save))
        )


def _data(source: TableSource, target: str | None, test: str | None, **keys: Any) -> "Data":
    from lacunar.datasets import DATASETS
    from lacunar.studies import Data
    from lacunar.studies.plan.data_sets import COMPLETE_ROWS

    if not source.path and DATASETS[source.name].generated:
        ignore = [*source.reading.get("ignore", ()), *source.reading.get("identifiers", ())]
        return Data(source.name, target, ignore=ignore, test=test, **keys)
    frame = source.load()
    held_out = test if test in (None, COMPLETE_ROWS) else source.sibling(str(test)).load(like=frame)
    return Data(frame, source.target(target), name=Path(source.name).stem, test=held_out, **keys)


def _as_typed(source: TableSource) -> str:
    """This command, for the report to show."""
    context, words = click.get_current_context(), ["lacunar", "compare", *source.arguments()]
    for option in context.command.params:
        value = context.params[str(option.name)]
        typed = context.get_parameter_source(str(option.name)) != click.core.ParameterSource.DEFAULT
        if typed and isinstance(option, click.Option) and option.name not in source.reading:
            for each in value if option.multiple else [value]:
                words += [option.opts[0]] if option.is_flag else [option.opts[0], str(each)]
    return shlex.join(words)
