"""The fitted imputer at the level of data frames."""

from collections.abc import Hashable, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from lacunar.atomic import PathLike
from lacunar.errors import SettingsError
from lacunar.imputation.blanks import with_blanks
from lacunar.imputation.model import TableModel
from lacunar.seeding import generator
from lacunar.storage import save, storable
from lacunar.tables import Table
from lacunar.tables.conventions import Conventions
from lacunar.tables.filling import with_fills
from lacunar.tables.frames import as_frame, like, match_rows
from lacunar.tables.pandas_versions import detached


@storable("imputation-model")
@attrs.frozen(eq=False, repr=False)
class ImputationModel:
    """Fills new rows. It holds no training rows, except those that its method needs as donors.

    Attributes
    ----------
    imputer : str
        Its name, with any settings.
    fitted : TableModel
        The same model, for `Table`s.
    left : sequence of str
        Columns that help to fill others, but whose own holes stay.
    delta : dict
        The shift of each named column's fills.
    blank : dict
        What a hole means in these columns.
    spellings : dict
        How the training file wrote each column, for `read(like=)`.
    """

    imputer: str
    fitted: TableModel
    left: tuple[str, ...]
    delta: dict[str, float]
    blank: dict[str, Any] = attrs.field(factory=dict)
    spellings: dict[str, dict[str, Any]] = attrs.field(factory=dict)

    @property
    def conventions(self) -> Conventions:
        """How the first file was read, for `lacunar.read(path, like=model)`."""
        target = (self.fitted.target,) if self.fitted.target else ()
        return Conventions(self.spellings, self.fitted.columns + target)

    def apply(self, rows: Any, seed: int | None = 0) -> list[Any]:
        """The m completions of new rows. A target is never read, and is returned as given.

        Parameters
        ----------
        rows : DataFrame or array
            Their columns are matched by name.
        seed : int or None
            Seeds every draw. `None` draws a fresh seed.
        """
        own = Conventions(self.spellings, self.fitted.columns)
        frame = with_blanks(own.without_markers(as_frame(rows)), self.blank)
        used = [j for j, column in enumerate(self.fitted.columns) if column.kind != "identifier"]
        table = match_rows(frame, [self.fitted.columns[j] for j in used])
        padded = table
        if len(used) < len(self.fitted.columns):  # New rows need no identifiers.
            values = np.zeros((len(frame), len(self.fitted.columns)), order="F")
            values[:, used] = table.values
            padded = Table(values, self.fitted.columns)
        return [
            like(self.finish(frame, padded, completed), rows)
            for completed in self.fitted.fill(padded, generator(seed, "apply"))
        ]

    def save(self, path: PathLike) -> None:
        """Write a file that `lacunar.load` opens.

        Parameters
        ----------
        path : str or path
            The file.
        """
        save(self, path)

    def finish(self, frame: pd.DataFrame, original: Table, completed: Table) -> pd.DataFrame:
        """Write one completion into its frame, with any shift and indicators.

        Parameters
        ----------
        frame : DataFrame
            The user's rows.
        original : Table
            Their table, with its holes.
        completed : Table
            The same, filled.
        """
        if self.delta:
            shifts = np.array([self.delta.get(name, 0.0) for name in original.names])
            completed = completed.with_values(completed.values + original.holes * shifts)
        written = [
            j
            for j, column in enumerate(completed.columns)
            if column.kind != "identifier" and column.name not in self.left
        ]
        holes = original.holes[:, written]
        result = (
            with_fills(frame, completed.select(written), holes) if holes.any() else detached(frame)
        )
        if not len(self.fitted.indicated):
            return result
        flags = self.fitted.indicators(original, taken=map(str, frame.columns))
        extra = pd.DataFrame(flags.values.astype(bool), frame.index, list(flags.names))
        joined = pd.concat([result, extra], axis=1)
        joined.attrs = result.attrs
        return joined

    def __repr__(self) -> str:
        return f"<ImputationModel {self.imputer}, m={len(self.fitted.fitted)}>"


def checked_delta(
    delta: Mapping[Hashable, float], table: Table, model: TableModel
) -> dict[str, float]:
    if not isinstance(delta, Mapping):
        raise SettingsError("delta gives each column's shift, such as delta={'income': -500}.")
    categorical = {c.name for c in model.view.preparation.columns if c.categorical}
    for name, shift in delta.items():
        column = table.columns[table.position(name)]
        if column.kind != "numeric" or column.unit != "number" or column.name in categorical:
            raise SettingsError(
                f"delta shifts numbers, and {column.name!r} holds labels, dates or two values."
            )
        if not (isinstance(shift, int | float | np.number) and np.isfinite(shift)):
            raise SettingsError(f"The shift of {column.name!r} must be a number, not {shift!r}.")
    return {str(name): float(shift) for name, shift in delta.items()}
