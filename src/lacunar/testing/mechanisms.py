"""The contract of a mechanism."""

from collections.abc import Iterator

import numpy as np

from lacunar.amputation import Amputation
from lacunar.arrays import Bools
from lacunar.strategies import Mechanism
from lacunar.tables import Table
from lacunar.testing.properties import Case, Property, cases, common_properties, require, untouched

_TABLES = 20
# Over five standard errors, even if rows lose all their cells together.
_RATE_TOLERANCE = 0.02


def properties(mechanism: Mechanism) -> Iterator[Property]:
    generated = cases()
    yield from common_properties(_holes, generated)
    yield Property(rate_zero_hides_nothing, generated)
    yield Property(meets_the_rate, None, refusals_allowed=0)
    if mechanism.traits.drivers != "none":
        yield Property(follows_its_drivers, None, refusals_allowed=0)


def rate_zero_hides_nothing(mechanism: Mechanism, case: Case) -> None:
    require((_holes(mechanism, case, 0.0) == case.table.holes).all(), "It hid cells at rate 0.")


def meets_the_rate(mechanism: Mechanism) -> None:
    for rate in (0.1, 0.3, 0.6):
        share = np.mean([_simulated(mechanism, rate, seed)[1] for seed in range(_TABLES)])
        require(
            abs(share - rate) < _RATE_TOLERANCE,
            f"At a rate of {rate:.0%}, it hid {share:.1%} of the cells.",
        )


def follows_its_drivers(mechanism: Mechanism) -> None:
    table, holes = _simulated(mechanism, 0.3, 0)
    lost, driver = holes.mean(axis=1), table.values[:, 0]
    # Any relation will do, so the rows are compared in thirds.
    thirds = [part.mean() for part in np.array_split(lost[np.argsort(driver)], 3)]
    require(np.ptp(thirds) > 0.1, "It declares drivers, but its holes hardly depend on them.")


def _holes(mechanism: Mechanism, case: Case, rate: float = 0.3) -> Bools:
    made = Amputation(mechanism, rate)
    holed: Table = untouched(case.table, lambda table: made.apply(table, case.rng(), case.target))
    return holed.holes


def _simulated(mechanism: Mechanism, rate: float, seed: int) -> tuple[Table, Bools]:
    rng = np.random.default_rng(seed)
    table = Table.of_numbers(rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 5)))
    drivers = table.names[: mechanism.traits.drivers != "none"]
    holed = Amputation(mechanism, rate, table.names[1:], drivers).apply(table, rng)
    return table, holed.holes[:, 1:]
