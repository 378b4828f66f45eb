"""Making holes in a `Table`, under the rules that hold for every mechanism."""

import functools
from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import DataError, PluginError, SettingsError, listing, unknown
from lacunar.registry import Choice, choose
from lacunar.strategies import HoleRequest, Mechanism, blaming
from lacunar.tables import Table, Target

TAILS = ("high", "low", "both")


def _names(names: Any) -> tuple[str, ...]:
    listed = () if names is None else [names] if isinstance(names, str | int) else names
    return tuple(dict.fromkeys(map(str, listed)))


@attrs.frozen
class Amputation:
    """Which holes to make.

    Parameters
    ----------
    mechanism : str, Mechanism or function
        "mcar", "mar", "mnar", "censor", "monotone", "block" or a plugin, with any settings.
    rate : float
        The share of the observed cells in `columns` to hide, from 0 to below 1.
    columns : sequence of str
        The columns that get holes. By default the mechanism chooses, and most take all.
    drivers : sequence of str
        The columns whose standardised sum drives the holes. They get none.
    strength : float
        The slope of a hole's log-odds on its standardised cause.
    tail : {"high", "low", "both"}
        Which values of that cause are risky.
    """

    mechanism: Any = "mcar"
    rate: float = 0.3
    columns: tuple[str, ...] = attrs.field(default=(), converter=_names)
    drivers: tuple[str, ...] = attrs.field(default=(), converter=_names)
    strength: float = 1.5
    tail: str = "high"

    def __attrs_post_init__(self) -> None:
        takes_drivers = self.choice.strategy.traits.drivers != "none"
        if self.tail not in TAILS:
            raise unknown("tail", self.tail, TAILS)
        if not (_is_number(self.rate) and 0 <= self.rate < 1):
            raise SettingsError(
                f"rate must be a share from 0 to 1 (below 1; 0.3 is 30%), not {self.rate!r}."
            )
        if not (_is_number(self.strength) and 0 <= self.strength < np.inf):
            raise SettingsError(f"strength must be a number, 0 or more, not {self.strength!r}.")
        if self.drivers and not takes_drivers:
            raise SettingsError(f"{self.choice.label!r} takes no drivers. Use 'mar'.")
        if both := [name for name in self.drivers if name in self.columns]:
            raise SettingsError(
                f"Holes in a driver would not be at random: {listing(both)}. "
                "Take it out of the columns, or use 'mnar'."
            )

    @functools.cached_property
    def choice(self) -> Choice[Mechanism]:
        """The mechanism itself."""
        return choose(self.mechanism, Mechanism)

    def apply(self, table: Table, rng: np.random.Generator, target: Target | None = None) -> Table:
        """The table with more holes.

        Parameters
        ----------
        table : Table
            The predictors.
        rng : numpy.random.Generator
            The source of all randomness.
        target : Target, optional
            It gets no holes, and may be a driver.
        """
        mechanism, (chosen, drivers) = self.choice.strategy, affected(self, table, target)
        drive = _drive(table.join(target.as_table()) if target else table, drivers)
        request = HoleRequest(self.rate, drive, self.strength, self.tail)
        with blaming(mechanism):
            hidden = np.asarray(mechanism.hide(table.select(chosen), request, rng))
        if hidden.dtype != bool or hidden.shape != (table.n_rows, len(chosen)):
            raise PluginError(
                f"The mechanism {mechanism.name!r} must return booleans of shape "
                f"{table.n_rows, len(chosen)}, not {hidden.dtype} of shape {hidden.shape}."
            )
        values = table.values.copy(order="F")
        for j, rows in zip(chosen, hidden.T, strict=True):
            values[rows, j] = np.nan
        return table.with_values(values)


def affected(
    amputation: Amputation, table: Table, target: Target | None
) -> tuple[list[int], tuple[str, ...]]:
    """The positions of the columns that get holes, and the names of the drivers."""
    mechanism, drivers = amputation.choice.strategy, amputation.drivers
    if target and target.column.name in amputation.columns:
        raise SettingsError(f"The target {target.column.name!r} never gets holes.")
    chosen = [table.position(name) for name in amputation.columns]
    free = [
        j
        for j, column in enumerate(table.columns)
        if column.kind != "identifier"
        and column.role == "feature"
        and column.name not in (*amputation.columns, *drivers)
    ]
    if mechanism.traits.drivers == "required" and not drivers:
        varying = [table.names[j] for j in free if _varies(table.values[:, j])]
        drivers = (target.column.name,) if target else tuple(varying[: None if chosen else 1])
        if not drivers:
            others = [table.names[j] for j in free]
            raise DataError(
                f"{mechanism.name!r} needs a column that varies and gets no holes, to drive it. "
                + (f"These are constant: {listing(others)}." if others else "None is left.")
            )
    if not chosen:
        with blaming(mechanism):
            left = [j for j in free if table.names[j] not in drivers]
            chosen = [j for j in mechanism.default_columns(left) if j in left]
    if not chosen:
        raise DataError("No column is left to get holes: all are drivers or identifiers.")
    return chosen, drivers


def _drive(table: Table, drivers: tuple[str, ...]) -> Floats:
    if not drivers:
        return np.zeros(table.n_rows)
    causes = table.select([table.position(name) for name in drivers])
    for name, values in zip(drivers, causes.values.T, strict=True):
        if not _varies(values):
            raise DataError(
                f"Column {name!r} is constant or an identifier, so it cannot drive holes. "
                "Choose another driver."
            )
    total: Floats = causes.z_scores().sum(axis=1)
    if total.std() < 1e-6:
        raise DataError(f"The drivers {listing(drivers)} cancel each other. Drop one of them.")
    total -= total.mean()
    return total / float(total.std())


def _varies(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)
