"""The table that a command works on: a file or a bundled data set, with how to read it."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import click

from lacunar.errors import SettingsError

if TYPE_CHECKING:
    import pandas as pd


@attrs.frozen
class Source:
    name: str

    @property
    def path(self) -> Path | None:
        """The file, or `None` for a bundled data set. A file of the same name comes first."""
        from lacunar.datasets import DATASETS

        return None if self.name in DATASETS and not Path(self.name).is_file() else Path(self.name)

    def load(self, seed: int = 0) -> "pd.DataFrame":
        import pandas as pd

        from lacunar import datasets

        return pd.read_csv(self.path) if self.path else datasets.load(self.name, seed)

    def sibling(self, name: str) -> "Source":
        """A second table, read with the same options."""
        return attrs.evolve(self, name=name)

    def target(self, given: str | None) -> str | None:
        """The target that was given, otherwise a bundled data set's own."""
        from lacunar.datasets import DATASETS

        return given if given is not None or self.path else DATASETS[self.name].target

    def required_target(self, given: str | None) -> str:
        if (target := self.target(given)) is None:
            raise SettingsError("Name the column to predict with --target COLUMN.")
        return target


def table_source(command: Callable[..., None]) -> Callable[..., None]:
    """Add the argument FILE and the reading options, handed over as `source`."""

    @click.argument("file")
    @functools.wraps(command)
    def with_source(file: str, **options: Any) -> None:
        command(source=Source(file), **options)

    return with_source
