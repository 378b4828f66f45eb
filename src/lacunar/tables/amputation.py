"""Making holes in a `Table` by a known mechanism."""

from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.errors import DataError, SettingsError, listing, unknown
from lacunar.tables.table import Table, Target

MECHANISMS = ("mcar", "mar", "mnar", "censor", "monotone", "block")
TAILS = ("high", "low", "both")


def _names(names: Any) -> tuple[str, ...]:
    listed = () if names is None else [names] if isinstance(names, str | int) else names
    return tuple(dict.fromkeys(map(str, listed)))


@attrs.frozen
class Amputation:
    """Hide the share `rate` of the observed cells in `columns`.

    Each cell gets a risk: `strength` times a standardised score, plus logistic noise. The
    riskiest are hidden, which is a logistic model of missingness that meets the rate exactly.

    - `mcar`: noise alone.
    - `mar`: the score is the sum of the `drivers`, which get no holes.
    - `mnar`: the score is the cell's own value. `censor`: the same, without noise.
    - `monotone`: a row that loses a column loses all later ones. `block`: it loses them all.
      Rows are chosen at random, or by `drivers`.

    `tail` says which scores are risky.
    """

    mechanism: str = "mcar"
    rate: float = 0.3
    columns: tuple[str, ...] = attrs.field(default=(), converter=_names)
    drivers: tuple[str, ...] = attrs.field(default=(), converter=_names)
    strength: float = 1.5
    tail: str = "high"

    def __attrs_post_init__(self) -> None:
        if self.mechanism not in MECHANISMS:
            raise unknown("mechanism", self.mechanism, MECHANISMS)
        if self.tail not in TAILS:
            raise unknown("tail", self.tail, TAILS)
        if not (_is_number(self.rate) and 0 <= self.rate < 1):
            raise SettingsError(
                f"rate must be a share from 0 to 1 (below 1; 0.3 is 30%), not {self.rate!r}."
            )
        if not (_is_number(self.strength) and 0 <= self.strength < np.inf):
            raise SettingsError(f"strength must be a number, 0 or more, not {self.strength!r}.")
        if self.drivers and self.mechanism in ("mcar", "mnar", "censor"):
            raise SettingsError(f"{self.mechanism!r} takes no drivers. Use 'mar'.")
        if both := [name for name in self.drivers if name in self.columns]:
            raise SettingsError(
                f"Holes in a driver would not be at random: {listing(both)}. "
                "Take it out of the columns, or use 'mnar'."
            )

    def roles(self, table: Table, target: Target | None) -> tuple[list[int], tuple[str, ...]]:
        """The positions of the columns that get holes, and the names of the drivers."""
        if target and target.column.name in self.columns:
            raise SettingsError(f"The target {target.column.name!r} never gets holes.")
        chosen = [table.position(name) for name in self.columns]
        free = [
            j
            for j, column in enumerate(table.columns)
            if column.kind != "identifier" and column.name not in (*self.columns, *self.drivers)
        ]
        drivers = self.drivers
        if self.mechanism == "mar" and not drivers:
            varying = [table.names[j] for j in free if _varies(table.values[:, j])]
            drivers = (target.column.name,) if target else tuple(varying[: None if chosen else 1])
            if not drivers:
                others = [table.names[j] for j in free]
                raise DataError(
                    "'mar' needs a column that varies and gets no holes, to drive it. "
                    + (f"These are constant: {listing(others)}." if others else "None is left.")
                )
        if not chosen:
            chosen = [j for j in free if table.names[j] not in drivers]
            chosen = chosen[len(chosen) // 2 :] if self.mechanism == "block" else chosen
        if not chosen:
            raise DataError("No column is left to get holes: all are drivers or identifiers.")
        return chosen, drivers


def ampute_table(
    table: Table, amputation: Amputation, rng: np.random.Generator, target: Target | None = None
) -> Table:
    """The table with more holes. The target, which is not in it, may be a driver."""
    chosen, drivers = amputation.roles(table, target)
    score = _driver_score(table.join(target.as_table()) if target else table, drivers)
    values = table.values.copy(order="F")
    row_risk = _risk(score, amputation, rng)
    # One rounding for all columns keeps a monotone pattern nested.
    by_row, rounding = amputation.mechanism in ("monotone", "block"), rng.random()
    for j, rate in zip(chosen, _rates(amputation, len(chosen)), strict=True):
        if by_row:
            values[_riskiest(row_risk, rate, rounding), j] = np.nan
            continue
        own = amputation.mechanism in ("mnar", "censor")
        risk = _risk(_standardised(table.values[:, j]) if own else score, amputation, rng)
        rows = np.flatnonzero(~table.holes[:, j])
        values[rows[_riskiest(risk[rows], rate, rng.random())], j] = np.nan
    return table.with_values(values)


def _rates(amputation: Amputation, n_columns: int) -> Floats:
    """Equal rates, or for a monotone pattern rising ones with the same mean."""
    slope = min(amputation.rate, 1 - amputation.rate) * (amputation.mechanism == "monotone")
    rates: Floats = amputation.rate + slope * np.linspace(-1, 1, n_columns + 2)[1:-1]
    return rates


def _risk(score: Floats, amputation: Amputation, rng: np.random.Generator) -> Floats:
    if amputation.tail != "high":
        score = -score if amputation.tail == "low" else np.abs(score)
    noise = rng.logistic(size=len(score))
    if amputation.mechanism == "censor":
        return np.argsort(np.lexsort((noise, score))).astype(np.float64)  # Noise breaks ties.
    return amputation.strength * score + noise


def _riskiest(risk: Floats, rate: float, rounding: float) -> Bools:
    count = int(rate * len(risk) + rounding)
    hidden = np.zeros(len(risk), dtype=bool)
    if count:
        hidden[np.argpartition(risk, -count)[-count:]] = True
    return hidden


def _driver_score(table: Table, drivers: tuple[str, ...]) -> Floats:
    score = np.zeros(table.n_rows)
    for name in drivers:
        values = table.values[:, table.position(name)]
        if not _varies(values):
            raise DataError(
                f"Column {name!r} is constant or an identifier, so it cannot drive holes. "
                "Choose another driver."
            )
        score += _standardised(values)
    if drivers and score.std() < 1e-6:
        raise DataError(f"The drivers {listing(drivers)} cancel each other. Drop one of them.")
    return _standardised(score)


def _standardised(values: Floats) -> Floats:
    """Z-scores. A hole counts as average, so that risk depends only on what is observed."""
    if not _varies(values):
        return np.zeros(len(values))
    scores: Floats = np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values))
    return scores


def _varies(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)
