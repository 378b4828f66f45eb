"""A strategy's contract, selected by its kind and by what it declares."""

import importlib
from collections.abc import Callable
from typing import Any

from lacunar.errors import unknown
from lacunar.registry import choose
from lacunar.tables import Table, Target
from lacunar.testing.properties import Case, Property
from lacunar.testing.running import Check

EXAMPLES = 50


def contract(strategy: Any, *, examples: int = EXAMPLES, seed: int = 0) -> list[Check]:
    """One callable check for each property that applies to a name, class or instance."""
    choice = choose(strategy)
    return [Check(choice, each, examples, seed) for each in _properties(choice.strategy)]


def contract_test(*strategies: Any, **options: int) -> Callable[[Check], None]:
    """A pytest test with a case for each property: `test_mine = contract_test("mine")`."""
    import pytest

    checks = [check for strategy in strategies for check in contract(strategy, **options)]

    @pytest.mark.parametrize("check", checks, ids=lambda check: f"{check.choice.label}-{check}")
    def test_contract(check: Check) -> None:
        check()

    return test_contract


def replay(
    strategy: Any,
    name: str,
    table: Table | None = None,
    target: Target | None = None,
    seed: int = 0,
) -> None:
    """Test one property on one table, and let its error through for a debugger."""
    chosen = choose(strategy).strategy
    properties = {each.name: each for each in _properties(chosen)}
    if name not in properties:
        raise unknown("property", name, properties)
    properties[name].test(chosen, *([Case(table, target, seed)] if table and target else []))


def _properties(strategy: Any) -> list[Property]:
    module = importlib.import_module(f"lacunar.testing.{strategy.kind.replace(' ', '_')}s")
    return list(module.properties(strategy))
