"""What a profile found, as plain values."""

import attrs
import pandas as pd

from lacunar.profiling.little import LittleTest


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Findings:
    """`Profile` describes the fields."""

    columns: pd.DataFrame
    rows: pd.Series
    patterns: pd.DataFrame
    n_patterns: int
    monotone_order: tuple[str, ...] | None
    never_together: list[tuple[str, str]]
    co_missingness: pd.DataFrame
    little: LittleTest | None
    tests: pd.DataFrame
    fdr: float
    notes: tuple[str, ...]
    suspects_codes: bool
    next_step: str
    name: str = "the table"

    @property
    def monotone(self) -> bool:
        return self.monotone_order is not None

    @property
    def predictors(self) -> pd.DataFrame:
        """The `tests` that are discoveries at the false discovery rate `fdr`."""
        return self.tests[self.tests["q_value"] <= self.fdr]
