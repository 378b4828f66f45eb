"""`lacunar rank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lacunar.cli import options
from lacunar.cli.source import TableSource, table_source
from lacunar.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 30


@click.command("rank")
@table_source
@options.target
@options.task
@click.option("--ranker", help="A name with any settings. Default: debiased-t.")
@click.option("--fdr", type=float, help="Select features at this false discovery rate, as 0.05.")
@click.option("--distractors", type=int, help="Rank this many shuffled copies, for empirical p.")
@click.option("--audit", metavar="IMPUTER", help="List the verdicts that this imputer changes.")
@click.option("--level", type=float, help="The p-value that an audit calls a find. Default: 0.01.")
@click.option("--top", type=click.IntRange(min=1), help="Give only this many of the best features.")
@options.seed
@options.output
@options.form
def command(
    source: TableSource,
    target: str | None,
    task: str | None,
    audit: str | None,
    level: float | None,
    top: int | None,
    seed: int,
    output: Path | None,
    form: str | None,
    **ranking: Any,
) -> None:
    """Rank the features in FILE by their link with the target.

    A long table is cut short on the screen. Files, CSV and JSON hold every feature.
    """
    import lacunar.ranking
    from lacunar.cli.output import check_output, emit

    check_output(output, source.path)
    ranking = {key: value for key, value in ranking.items() if value is not None}
    if audit is not None and ranking:
        raise SettingsError(f"--audit compares two t-tests, so leave --{next(iter(ranking))} out.")
    if level is not None and audit is None:
        raise SettingsError("--level belongs to --audit. To select features, use --fdr.")
    target, frame = source.required_target(target), source.load(seed)
    if audit is None:
        result = lacunar.ranking.rank(frame, target, task=task, seed=seed, **ranking)
        verdict = _selection(result, ranking.get("fdr"))
    else:
        levels: dict[str, Any] = {} if level is None else {"level": level}
        result = lacunar.ranking.audit(frame, target, audit, task=task, seed=seed, **levels)
        verdict = _changes(result, audit)
    rows = result.iloc[:top].reset_index()
    if form != "json" and not (form is None and output and output.suffix.lower() == ".json"):
        rows["helpers"] = [", ".join(map(str, used)) for used in rows["helpers"]]
    emit(form, output, text=f"{verdict}\n\n{_table(rows, bool(top or output))}", rows=rows)


def _selection(result: "pd.DataFrame", fdr: float | None) -> str:
    if fdr is None:
        return f"{len(result):,} features, best first."
    found = f"{result['selected'].sum():,} of {len(result):,} features"
    return f"{found} selected at a false discovery rate of {100 * fdr:g}%."


def _changes(result: "pd.DataFrame", imputer: str) -> str:
    cases = result.groupby(["case", "reading"], sort=False).size().reset_index().to_numpy()
    lines = [f"  {case} ({count:,}): {reading}" for case, reading, count in cases]
    return "\n".join([f"Verdicts that imputing with {imputer} changes: {len(result):,}.", *lines])


def _table(rows: "pd.DataFrame", in_full: bool) -> str:
    if rows.empty:
        return ""
    selected = int(rows["selected"].sum()) if "selected" in rows else 0
    shown = rows if in_full else rows.head(max(_ROWS_SHOWN, selected))
    shown = shown.drop(columns="reading", errors="ignore")
    shown = shown.loc[:, (shown.notna() & shown.ne("")).any()]
    text = shown.to_string(index=False, na_rep="", float_format="{:.3g}".format)
    hidden = len(rows) - len(shown)
    return text + (f"\n... and {hidden:,} more. See --top and --output." if hidden else "")
