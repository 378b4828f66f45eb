"""`lacunar plugins`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lacunar.cli import options

if TYPE_CHECKING:
    from lacunar.registry.discovery import Entry, Plugins


@click.command("plugins")
@options.output
@options.form
def command(output: Path | None, form: str | None) -> None:
    """List the installed plugins, and any broken ones."""
    import attrs

    import lacunar
    from lacunar.cli.output import check_output, emit

    check_output(output)
    known = lacunar.plugins()
    records = sorted(map(_record, known.entries.values()), key=lambda record: record["name"])
    failures = [attrs.asdict(failure) for failure in known.failures]
    rows = [*records, *({"kind": "broken", **failure} for failure in failures)]
    document = {"strategies": records, "failures": failures}
    emit(form, output, text=_text(records, known), rows=rows, document=document)


def _record(entry: "Entry") -> dict[str, Any]:
    return {
        "kind": entry.cls.kind,
        "name": entry.cls.name,
        "distribution": f"{entry.distribution} {entry.version}".strip(),
        "settings": ", ".join(f"{name}={value!r}" for name, value in entry.settings.items()),
        "summary": entry.summary,
    }


def _text(records: list[dict[str, Any]], known: "Plugins") -> str:
    from lacunar.hookspecs import PROTOCOLS

    lines = []
    for protocol in PROTOCOLS.values():
        lines.append(f"{protocol.kind.capitalize()}s")
        for record in (each for each in records if each["kind"] == protocol.kind):
            settings = record["settings"] and f"Settings: {record['settings']}"
            lines += [
                f"  {record['name']}  ({record['distribution']})",
                *_wrapped(record["summary"]),
                *_wrapped(settings),
            ]
        lines.append("")
    lines.append("Imputers also take m and indicators, and they and split handlers take learner")
    lines.append("and extra_holes.")
    if known.failures:
        lines += ["", "Broken plugins"]
    for failure in known.failures:
        lines += [f"  {failure.plugin}  ({failure.distribution})", *_wrapped(failure.error)]
    return "\n".join(lines)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, 80, initial_indent=" " * 6, subsequent_indent=" " * 6)
