"""The `reconstruction` evaluator."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import DataError, hookimpl
from lacunar.arrays import Bools, Floats
from lacunar.registry import Choice
from lacunar.strategies import Evaluator, Imputer, Metric, Note, Sample, Score, Trial, number
from lacunar.tables import Amputation, Encoding, Table, ampute_table

# The energy distance compares all pairs, so it is taken on a random subset of the rows.
_ENERGY_ROWS = 500


@attrs.frozen
class Reconstruction(Evaluator):
    """Hide known cells, impute, and compare the fills with what was hidden.

    It scores the study's own holes, or else hides the share `rate` of the observed cells at
    random. `rmse` is in column SDs. It and `category_error` favour fills that shrink to the
    centre, so strategies are ranked by the energy distance (Szekely and Rizzo, 2013) between
    completed and true rows, which is zero only if their joint distributions agree. Each measure
    is taken on each of the m tables, and averaged.
    """

    name: ClassVar[str] = "reconstruction"
    takes = (Imputer,)

    rate: float = attrs.field(default=0.2, validator=number(0.001, 0.95))

    def metrics(self, data: Sample) -> Sequence[Metric]:
        categorical = data.table.n_levels > 0
        present = {"rmse": not categorical.all(), "category_error": categorical.any()}
        return [Metric("energy"), *(Metric(name) for name in present if present[name])]

    def line_up(self, data: Sample) -> Sequence[str]:
        return ["median", "regression", "svd", "general-location(m=5)", "chained"]

    def evaluate(self, choice: Choice[Any], trial: Trial) -> Iterator[Score | Note]:
        from lacunar.imputation import impute_table

        truth, holed = trial.data.before, trial.data.table
        if trial.amputation is None:
            holed = ampute_table(truth, Amputation("mcar", self.rate), trial.shared("hide"))
        # No imputer can fill a column that lost all its values.
        hidden = holed.holes & ~truth.holes & ~holed.holes.all(axis=0)
        if not hidden.any():
            raise DataError("No cell was hidden, so there is nothing to score. Raise the rate.")
        imputed = impute_table(holed, choice, trial.own("impute"), trial.data.target)
        rows = trial.shared("rows").permutation(np.flatnonzero(hidden.any(axis=1)))[:_ENERGY_ROWS]
        geometry = _Geometry.of(truth)
        true_points = geometry.points(truth.take(rows))
        measured = []
        for completed in imputed:
            filled = truth.with_values(np.where(hidden, completed.values, truth.values))
            energy = energy_distance(geometry.points(filled.take(rows)), true_points)
            measured.append([energy, *_cell_errors(filled, truth, hidden)])
        wanted = {metric.name for metric in self.metrics(trial.data)}
        names = ("energy", "rmse", "category_error")
        for name, value in zip(names, np.mean(measured, axis=0), strict=True):
            if name in wanted:
                yield Score(name, float(value))
        yield from imputed.notes


def energy_distance(first: Floats, second: Floats) -> float:
    """The unbiased estimate for paired rows. Chance can put it just below zero.

    A row is never compared with its own partner, whose observed cells it shares.
    """
    n = len(first)
    if n < 2:
        return np.nan

    def mean_distance(a: Floats, b: Floats) -> float:
        squares = a @ (-2 * b.T)
        squares += (a * a).sum(axis=1)[:, None]
        squares += (b * b).sum(axis=1)
        np.fill_diagonal(squares, 0)
        return float(np.sqrt(np.abs(squares, out=squares), out=squares).sum()) / (n * (n - 1))

    across = mean_distance(first, second)
    return 2 * across - mean_distance(first, first) - mean_distance(second, second)


@attrs.frozen
class _Geometry:
    """Rows as points: each column spans one SD, and an unknown cell sits at the centre."""

    encoding: Encoding
    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, truth: Table) -> "_Geometry":
        encoding = Encoding.fit(truth)
        centre, variance = _moments(encoding.encode(truth))
        total = np.bincount(encoding.sources, variance)[encoding.sources]
        return cls(encoding, centre, np.sqrt(np.where(total > 0, total, 1)))

    def points(self, table: Table) -> Floats:
        standardised = (self.encoding.encode(table).values - self.centre) / self.scale
        return np.asarray(np.nan_to_num(standardised))


def _moments(table: Table) -> tuple[Floats, Floats]:
    counts = np.maximum(table.n_rows - table.holes.sum(axis=0), 1)
    mean = np.nansum(table.values, axis=0) / counts
    return mean, np.nansum((table.values - mean) ** 2, axis=0) / counts


def _cell_errors(filled: Table, truth: Table, hidden: Bools) -> tuple[float, float]:
    variance = _moments(truth)[1]
    differences = np.where(hidden, filled.values - truth.values, 0)
    counts, categorical = hidden.sum(axis=0), truth.n_levels > 0
    numeric = ~categorical & (variance > 0)
    squared = ((differences[:, numeric] ** 2).sum(axis=0) / variance[numeric]).sum()
    wrong = np.float64(np.count_nonzero(differences[:, categorical]))
    with np.errstate(invalid="ignore"):  # No hidden cell of a kind leaves its error undefined.
        return np.sqrt(squared / counts[numeric].sum()), wrong / counts[categorical].sum()


@hookimpl
def lacunar_evaluators() -> list[type[Evaluator]]:
    return [Reconstruction]
