"""A strategy's contract, selected by its kind and by what it declares."""

import importlib
from collections.abc import Callable
from typing import Any

from lacunar.errors import unknown
from lacunar.hookspecs import kind_named
from lacunar.registry import Choice, choose
from lacunar.tables import Table, Target
from lacunar.testing.properties import Case, Property
from lacunar.testing.shrinking import Check

EXAMPLES = 50


def contract(
    strategy: Any, *, examples: int = EXAMPLES, seed: int = 0, kind: str | None = None
) -> list[Check]:
    """One callable check for each property that applies to a plugin.

    Parameters
    ----------
    strategy : str, class or instance
        A name may carry settings.
    examples : int
        How many tables each property is tried on.
    seed : int
        Decides those tables.
    kind : str, optional
        Such as "learner". It is needed for a function or an estimator of any kind but an imputer,
        and for a name that a strategy has too.
    """
    choice = _chosen(strategy, kind)
    return [Check(choice, each, examples, seed) for each in _properties(choice.strategy)]


def contract_test(*strategies: Any, **options: Any) -> Callable[[Check], None]:
    """A pytest test with a case for each property: `test_mine = contract_test("mine")`.

    Parameters
    ----------
    *strategies : str, class or instance
        The plugins to test.
    **options
        Those of `contract`.
    """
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
    kind: str | None = None,
) -> None:
    """Test one property on one table, and let its error through for a debugger.

    Parameters
    ----------
    strategy : str, class or instance
        The plugin.
    name : str
        The property.
    table : Table, optional
        The table from the report. A simulation has none.
    target : Target, optional
        Its target.
    seed : int
        The seed from the report.
    kind : str, optional
        As in `contract`.
    """
    chosen = _chosen(strategy, kind).strategy
    properties = {each.name: each for each in _properties(chosen)}
    if name not in properties:
        raise unknown("property", name, properties)
    properties[name].test(chosen, *([Case(table, target, seed)] if table and target else []))


def _chosen(strategy: Any, kind: str | None) -> Choice[Any]:
    return choose(strategy, *([kind_named(kind)] if kind else []))


def _properties(strategy: Any) -> list[Property]:
    module = importlib.import_module(f"lacunar.testing.{strategy.kind.replace(' ', '_')}s")
    return list(module.properties(strategy))
