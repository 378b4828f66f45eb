"""What a contract is made of, and the properties that several kinds share."""

import random
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from hypothesis import strategies as st

from lacunar.tables import Table, Target
from lacunar.testing.generators import labelled_tables

REFUSALS_ALLOWED = 0.75


class Violation(Exception):
    """A property does not hold."""


class NothingToTest(Exception):
    """The host would not hand this table to the strategy at all."""


@attrs.frozen(eq=False)
class Case:
    table: Table
    target: Target
    seed: int = 0

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


@attrs.frozen
class Property:
    """`test(strategy, case)` raises a `Violation`. A simulation has no cases: `test(strategy)`."""

    test: Callable[..., None]
    cases: st.SearchStrategy[Case] | None
    name: str = attrs.field(
        default=attrs.Factory(lambda self: self.test.__name__.replace("_", "-"), takes_self=True)
    )
    refusals_allowed: float = 1.0


def cases(**options: Any) -> st.SearchStrategy[Case]:
    pairs = labelled_tables(**options)
    return st.builds(lambda pair, seed: Case(pair[0], pair[1], seed), pairs, st.integers(0, 9))


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise Violation(fault)


def same(first: Any, second: Any, tolerance: Any = 0.0) -> bool:
    """Equal in shape and, within an absolute tolerance, in value. NaN equals NaN."""
    a, b = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    return a.shape == b.shape and bool(np.isclose(a, b, 0, tolerance, equal_nan=True).all())


def common_properties(
    run: Callable[[Any, Case], Any], generated: st.SearchStrategy[Case]
) -> list[Property]:
    """For any kind, given how to run a strategy on a case and get an array."""

    def accepts_most_tables(strategy: Any, case: Case) -> None:
        run(strategy, case)

    def input_untouched(strategy: Any, case: Case) -> None:
        try:
            run(strategy, case)
        except Exception as error:
            # Tables are read-only, which turns the fault into this error from NumPy or numba.
            if "read-only" in str(error) or "readonly" in str(error):
                raise Violation("It writes into its input. Work on a copy.") from error
            raise

    def same_seed_same_result(strategy: Any, case: Case) -> None:
        require(
            same(run(strategy, case), run(strategy, case)),
            "Two runs with one seed differ. Take all randomness from the generator that is given.",
        )

    def no_global_random_state(strategy: Any, case: Case) -> None:
        run(strategy, case)  # An import on first use may draw numbers of its own.
        _advance_global_state()
        before = _global_state()
        run(strategy, case)
        require(
            _global_state() == before,
            "It uses or seeds the global state of numpy.random or random.",
        )

    tests = (input_untouched, same_seed_same_result, no_global_random_state)
    return [
        Property(accepts_most_tables, generated, refusals_allowed=REFUSALS_ALLOWED),
        *(Property(test, generated) for test in tests),
    ]


def untouched(table: Table, call: Callable[[Table], Any]) -> Any:
    """Call on a private copy, and notice a write even if the copy was made writable."""
    copy = table.with_values(table.values.copy(order="F"))
    result = call(copy)
    if not same(copy.values, table.values):
        raise ValueError("the read-only input was changed")
    return result


def _advance_global_state() -> None:
    """So that a strategy which reseeds cannot end in the state that it started from."""
    random.random()
    np.random.random()  # noqa: NPY002


def _global_state() -> tuple[Any, ...]:
    state: Any = np.random.get_state()  # noqa: NPY002
    return random.getstate(), state[1].tobytes(), state[2:]
