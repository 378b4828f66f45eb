"""Did the chains mix, and do the fills look like the observed values?"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from lacunar.arrays import Floats
from lacunar.errors import LacunarError
from lacunar.imputation.table_imputation import ImputedTable
from lacunar.strategies import Note
from lacunar.tables import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen(eq=False, repr=False)
class Diagnostics:
    _imputed: ImputedTable
    notes: tuple[Note, ...]
    """Everything that was chosen, set aside or done another way."""

    def traces(self) -> pd.DataFrame:
        """The mean and SD of each column's fills, by imputation and step of the chain."""
        names, chains = self._chains()
        steps = [range(1, chains.shape[0] + 1), range(1, chains.shape[1] + 1), names]
        index = pd.MultiIndex.from_product(steps, names=["imputation", "step", "column"])
        return pd.DataFrame(chains.reshape(-1, 2), index, ["mean", "sd"]).reset_index()

    def r_hat(self) -> pd.DataFrame:
        """Gelman and Rubin's R-hat on the later half of the chains, for each column's fills.

        Values near 1 mean that the chains agree. On a few steps it is noisy, so no alarm is tied
        to it: run more sweeps before judging.
        """
        names, chains = self._chains()
        later = chains[:, chains.shape[1] // 2 :]
        m, n = later.shape[:2]
        if m < 2 or n < 2:
            raise LacunarError("R-hat needs two or more imputations of three or more steps each.")
        within = later.var(axis=1, ddof=1).mean(axis=0)
        between = later.mean(axis=1).var(axis=0, ddof=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.where(within + between == 0, 1.0, (n - 1) / n + between / within)
        return pd.DataFrame(np.sqrt(ratio), pd.Index(names, name="column"), ["mean", "sd"])

    def distributions(self) -> pd.DataFrame:
        """Observed against filled values: statistics of numbers, and each level's share."""
        rows = [
            (column.name, *row)
            for column, observed, filled in self._samples()
            for row in zip(
                *_described(column, observed), _described(column, filled)[1], strict=True
            )
        ]
        return pd.DataFrame(rows, columns=["column", "statistic", "observed", "filled"])

    def plot_traces(self) -> "Figure":
        from lacunar.report.imputation_plots import trace_plot

        names, chains = self._chains()
        return trace_plot(names, chains[..., 0])

    def plot_distributions(self) -> "Figure":
        from lacunar.report.imputation_plots import distribution_plot

        return distribution_plot(
            [(c.name, [str(level) for level in c.levels], *pair) for c, *pair in self._samples()]
        )

    def _chains(self) -> tuple[list[str], Floats]:
        traces, view = self._imputed.traces, self._imputed.model.view
        if traces is None:
            raise LacunarError(f"The imputer {view.imputer!r} ran no chain, so it has no traces.")
        shown = view.shown(view.preparation.narrow(self._imputed.joint))
        holed = np.flatnonzero(shown.holes.any(axis=0))
        return [shown.names[j] for j in holed], traces[:, :, holed]

    def _samples(self) -> Iterator[Any]:
        """Each filled column, its observed values, and its fills from all imputations."""
        table = self._imputed.joint
        counts = table.holes.sum(axis=0)
        for j, end in enumerate(np.cumsum(counts)):
            filled = np.concatenate([fills[end - counts[j] : end] for fills in self._imputed.fills])
            if len(filled) and not np.isnan(filled[0]):
                yield table.columns[j], table.observed(j), filled

    def __repr__(self) -> str:
        table = self.distributions().to_string(index=False, float_format="{:.4g}".format)
        return "\n".join([table, *(note.message for note in self.notes)])


def _described(column: Column, values: Floats) -> tuple[list[str], list[float]]:
    if column.categorical:
        shares = np.bincount(values.astype(np.int64), minlength=len(column.levels)) / len(values)
        return [f"share of {level}" for level in column.levels], shares.tolist()
    statistics = [values.mean(), values.std(), *np.quantile(values, [0, 0.5, 1])]
    return ["mean", "sd", "min", "median", "max"], statistics
