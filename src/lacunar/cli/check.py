"""`lacunar check`."""

from pathlib import Path

import click

from lacunar.cli import options


@click.command("check")
@click.argument("name")
@click.option("--examples", type=click.IntRange(min=10), help="Tables to try for each property.")
@click.option("--kind", help="Such as learner, if plugins of several kinds have the name.")
@options.seed
@options.output
@options.form
def command(
    name: str,
    examples: int | None,
    kind: str | None,
    seed: int,
    output: Path | None,
    form: str | None,
) -> None:
    """Test a plugin against the contract of its kind.

    NAME may carry settings, as in 'svd(rank=2)'. The exit status is 1 if a property fails.
    """
    from tqdm import tqdm

    from lacunar.cli.output import check_output, emit
    from lacunar.testing import ContractError, contract
    from lacunar.testing.contracts import EXAMPLES

    check_output(output)
    reports = {}
    checks = contract(name, examples=examples or EXAMPLES, seed=seed, kind=kind)
    for check in tqdm(checks, unit="property", leave=False, disable=None):
        try:
            check()
            reports[str(check)] = ""
        except ContractError as error:
            reports[str(check)] = str(error)
    failures = [report for report in reports.values() if report]
    lines = [f"{'FAILED' if report else 'ok':6}  {each}" for each, report in reports.items()]
    lines += [f"\n{report}" for report in failures]
    lines.append(f"\n{name} keeps {len(reports) - len(failures)} of {len(reports)} properties.")
    rows = [
        {"property": each, "passed": not report, "report": report}
        for each, report in reports.items()
    ]
    emit(form, output, text="\n".join(lines), rows=rows)
    raise click.exceptions.Exit(1 if failures else 0)
