"""The result of `profile`."""

from typing import TYPE_CHECKING, Any

import attrs
import pandas as pd

from lacunar.arrays import Bools
from lacunar.atomic import PathLike, write_text
from lacunar.tables.profiling import terminal, wording
from lacunar.tables.profiling.little import LittleTest

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Profile:
    """Where a table's holes are, and what they depend on."""

    columns: pd.DataFrame
    """By column: its `kind`, its `holes` and their `share` of the rows."""
    rows: pd.Series
    """The number of holes in each row."""
    patterns: pd.DataFrame
    """The commonest patterns: the columns with `holes`, the `rows` and their `share`."""
    n_patterns: int
    monotone_order: tuple[str, ...] | None
    """The order of the columns in which a hole is followed only by holes, if there is one."""
    never_together: list[tuple[str, str]]
    co_missingness: pd.DataFrame
    """The correlation between having a hole in one column and in another."""
    little: LittleTest | None
    tests: pd.DataFrame
    """For every pair: whether the `predictor` says where the `column` has holes."""
    fdr: float
    notes: tuple[str, ...]
    suspects_codes: bool
    """Whether some values look like codes for holes. A note names them."""
    next_step: str
    name: str = "the table"
    _holes: Bools

    @property
    def monotone(self) -> bool:
        return self.monotone_order is not None

    @property
    def predictors(self) -> pd.DataFrame:
        """The `tests` that are discoveries at the false discovery rate `fdr`."""
        return self.tests[self.tests["q_value"] <= self.fdr]

    def plot_matrix(self) -> "Figure":
        """Where the holes are, with the rows in the table's order."""
        from lacunar.report.profile_plots import matrix_plot

        return matrix_plot(self._holes, list(self.columns.index))

    def plot_patterns(self) -> "Figure":
        """The commonest patterns, and how many rows have each."""
        from lacunar.report.profile_plots import patterns_plot

        counts = self.patterns["rows"].to_numpy()
        return patterns_plot(list(self.patterns["holes"]), counts, self.n_patterns, len(self.rows))

    def plot_co_missingness(self) -> "Figure":
        """Which columns have their holes in the same rows, with like columns side by side."""
        from lacunar.report.profile_plots import co_missingness_plot

        return co_missingness_plot(self.co_missingness.to_numpy(), list(self.co_missingness.index))

    def to_html(self) -> str:
        """One page with the plots, which needs no network."""
        from lacunar.report import render

        figures = {}
        if n_incomplete := len(self.co_missingness):
            figures = {wording.COLUMNS: self.plot_matrix(), wording.PATTERNS: self.plot_patterns()}
        if n_incomplete > 1:
            figures[wording.TOGETHER] = self.plot_co_missingness()
        title, sections = f"Holes in {self.name}", wording.sections(self, n_lines=1000)
        return render("profile.html", title=title, sections=sections, figures=figures)

    def report(self, path: PathLike) -> None:
        """Write the HTML page."""
        write_text(path, self.to_html())

    def to_dict(self) -> dict[str, Any]:
        """The findings, as `lacunar profile --format json` gives them."""
        by_count = self.rows.value_counts().sort_index().rename_axis("holes")
        return {
            "n_rows": len(self.rows),
            "columns": self.columns.reset_index().to_dict("records"),
            "rows": by_count.reset_index(name="rows").to_dict("records"),
            "n_patterns": self.n_patterns,
            "patterns": self.patterns.to_dict("records"),
            "monotone": self.monotone,
            "monotone_order": self.monotone_order,
            "never_together": self.never_together,
            "little": self.little and attrs.asdict(self.little),
            "fdr": self.fdr,
            "predictors": self.predictors.to_dict("records"),
            "verdict": wording.verdict(self),
            "notes": self.notes,
            "next_step": self.next_step,
        }

    def __repr__(self) -> str:
        return terminal.as_text(wording.sections(self, n_lines=10))

    def _repr_html_(self) -> str:
        from lacunar.report import render

        return render("profile_sections.html", sections=wording.sections(self, 10), figures={})
