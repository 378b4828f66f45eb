"""Searching for the smallest case that breaks a property, and reporting it."""

import contextlib
import random
import traceback
import warnings
from pathlib import Path
from typing import Any

import attrs
import hypothesis
from hypothesis.errors import NoSuchExample

from lacunar.errors import DataWarning, LacunarError, PluginError
from lacunar.registry import Choice
from lacunar.strategies import Strategy
from lacunar.tables import Table, to_frame
from lacunar.testing.properties import Case, NothingToTest, Property, Violation

_SHRINKING_RUNS = 400


class ContractError(AssertionError):
    """A strategy broke a property. The message has the table, and code that reproduces it."""


@attrs.frozen
class Check:
    """One property of one plugin. Calling it raises `ContractError` if it does not hold.

    Attributes
    ----------
    choice : Choice
        The plugin.
    property : Property
        What is tested. `str(check)` is its name.
    examples, seed : int
        How many tables are tried, and which.
    """

    choice: Choice[Any]
    property: Property
    examples: int
    seed: int

    def __str__(self) -> str:
        return self.property.name

    def __call__(self) -> None:
        search = _Search(self)
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            search.run()
        if search.fault:
            raise ContractError(self._report(search.fault, search.smallest))
        allowed = self.property.refusals_allowed
        if len(search.refusals) > allowed * (search.n_served + len(search.refusals)):
            raise ContractError(
                f"{self.choice.label} breaks {self}: it refused {len(search.refusals)} tables "
                f"and served {search.n_served}. The last refusal: {search.refusals[-1]}"
            )

    def _report(self, fault: str, case: Case | None) -> str:
        lines = [f"{self.choice.label} breaks {self}: {fault}", ""]
        code = ["from lacunar.testing import replay"]
        arguments = f"{self.choice.label!r}, {str(self)!r}"
        if case:
            shown = to_frame(case.table.join(case.target.as_table()))
            lines += [
                "The smallest table found (y is the target):",
                "",
                shown.to_string(na_rep="?"),
                "",
            ]
            code = [
                "from numpy import nan",
                "from lacunar.tables import Column, Table, Target",
                *code,
                f"table = {_source(case.table)}",
                f"target = Target({case.target.values.tolist()}, {case.target.column})",
            ]
            arguments += f", table, target, seed={case.seed}"
        if (strategy := self.choice.strategy).namespace != Strategy.namespace:
            arguments += f", kind={strategy.kind!r}"
        return "\n".join([*lines, "To reproduce:", "", *code, f"replay({arguments})"])


@attrs.define
class _Search:
    check: Check
    fault: str = ""
    smallest: Case | None = None
    n_served: int = 0
    refusals: list[str] = attrs.Factory(list)
    runs_left: int = _SHRINKING_RUNS
    # Hypothesis runs a case again, and a strategy that ignores its seed may not fail twice.
    verdicts: dict[tuple[Any, ...], bool] = attrs.Factory(dict)

    def run(self) -> None:
        if self.check.property.cases is None:
            self.fault = self._fault()
            return
        settings = hypothesis.settings(
            max_examples=self.check.examples,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        with contextlib.suppress(NoSuchExample):
            hypothesis.find(
                self.check.property.cases,
                self._fails,
                settings=settings,
                random=random.Random(self.check.seed),
            )

    def _fails(self, case: Case) -> bool:
        key = (
            case.table.values.tobytes(),
            case.table.columns,
            case.target.values.tobytes(),
            case.seed,
        )
        if key not in self.verdicts:
            fault = self._fault(case) if self.runs_left > 0 else ""
            self.verdicts[key] = bool(fault)
            self.runs_left -= bool(self.fault)
            size = case.table.values.size
            if fault and (not self.smallest or size <= self.smallest.table.values.size):
                self.fault, self.smallest = fault, case
        return self.verdicts[key]

    def _fault(self, *case: Case) -> str:
        try:
            self.check.property.test(self.check.choice.strategy, *case)
        except NothingToTest:
            return ""
        except Violation as violation:
            return str(violation)
        except Exception as error:
            if isinstance(error, LacunarError) and not isinstance(error, PluginError):
                self.refusals.append(str(error))
                return ""
            if isinstance(error, PluginError) and not error.__cause__:
                return str(error)
            crash = error.__cause__ if isinstance(error, PluginError) and error.__cause__ else error
            where = traceback.extract_tb(crash.__traceback__)[-1]
            return f"It crashed with {crash!r} at {Path(where.filename).name}, line {where.lineno}."
        self.n_served += 1
        return ""


def _source(table: Table) -> str:
    return f"Table(\n    {table.values.tolist()},\n    {table.columns},\n)"
