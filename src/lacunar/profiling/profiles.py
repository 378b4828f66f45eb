"""The result of `profile`."""

from typing import TYPE_CHECKING, Any

import attrs

from lacunar.arrays import Bools
from lacunar.atomic import PathLike, write_text
from lacunar.profiling import sections
from lacunar.profiling.findings import Findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Profile(Findings):
    """Where a table's holes are, and what they depend on. Print it to read it.

    Attributes
    ----------
    columns : DataFrame
        By column: its `kind`, its `holes` and their `share` of the rows.
    rows : Series
        The number of holes in each row.
    patterns : DataFrame
        The commonest of the `n_patterns`: the columns with `holes`, the `rows` and their `share`.
    monotone_order : tuple or None
        An order of the columns in which a hole is followed only by holes.
    never_together : list
        The pairs of columns that no row observes both of.
    co_missingness : DataFrame
        The correlation between having a hole in one column and in another.
    little : LittleTest or None
        Little's test: its `statistic`, `df` and `p_value`.
    tests, predictors : DataFrame
        Whether each `predictor` says where each `column` has holes, and the discoveries at `fdr`.
    notes : tuple of str
        What was set aside, sampled or suspected.
    """

    _holes: Bools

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
        from lacunar.report.page import render

        figures = {}
        if n_incomplete := len(self.co_missingness):
            figures = {
                sections.COLUMNS: self.plot_matrix(),
                sections.PATTERNS: self.plot_patterns(),
            }
        if n_incomplete > 1:
            figures[sections.TOGETHER] = self.plot_co_missingness()
        title, parts = f"Holes in {self.name}", sections.sections(self, n_lines=1000)
        return render("profile.html", title=title, sections=parts, figures=figures)

    def report(self, path: PathLike) -> None:
        """Write the HTML page.

        Parameters
        ----------
        path : str or path
            The file.
        """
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
            "verdict": sections.verdict(self),
            "notes": self.notes,
            "next_step": self.next_step,
        }

    def __repr__(self) -> str:
        return sections.as_text(sections.sections(self, n_lines=10))

    def _repr_html_(self) -> str:
        from lacunar.report.page import render

        return render("profile_sections.html", sections=sections.sections(self, 10), figures={})
