"""Running any learner on a `Table`, under the rules that hold for all of them."""

from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.errors import DataError, PluginError, SettingsError
from lacunar.registry import choose
from lacunar.storage import storable
from lacunar.strategies import FittedLearner, Learner, SplitHandler, blaming
from lacunar.strategies.base import blaming_by_name, require_roles
from lacunar.tables import Encoding, Table, Target


def fit_learner(
    learner: Any,
    table: Table,
    target: Target,
    rng: np.random.Generator,
    handler: SplitHandler | None = None,
) -> FittedLearner:
    """Fit a learner to the rows that have a target, and check what it predicts.

    Parameters
    ----------
    learner : str, Learner, Choice or estimator
        In any form that `choose` takes.
    table : Table
        The training rows. Empty columns are left out.
    target : Target
        Their target, with NaN where it is unknown.
    rng : numpy.random.Generator
        The source of all randomness.
    handler : SplitHandler, optional
        For a learner that grows trees.
    """
    chosen: Any = choose(learner, Learner).strategy
    traits = chosen.traits
    require_roles(chosen, traits.roles, table)
    if handler and not traits.split_handlers:
        raise SettingsError(f"The learner {chosen.describe()} takes no split handler.")
    used = target.known if table.weights is None else target.known & (table.weights > 0)
    if not used.any():
        raise DataError("No row has both a target and a weight above zero.")
    if not used.all():
        table, target = table.take(used), target.take(used)
    usable = np.flatnonzero(table.n_holes < table.n_rows)
    if all(table.columns[j].role != "feature" for j in usable) or np.ptp(target.values) == 0:
        return Constant.of(target, table.weights)
    table = table.select(usable)
    encoding = None if traits.categories else Encoding.fit(table)
    shown = encoding.encode(table) if encoding else table
    with blaming(chosen):
        fitted = chosen.fit(shown, target, rng, **({"handler": handler} if handler else {}))
    return _CheckedLearner(chosen.describe(), fitted, usable, encoding, len(target.classes))


@storable("constant-prediction")
@attrs.frozen(eq=False)
class Constant:
    prediction: Floats

    @classmethod
    def of(cls, target: Target, weights: Floats | None) -> "Constant":
        values = target.values
        if target.is_classes:
            values = values[:, None] == np.arange(len(target.classes))
        return cls(np.average(values, axis=0, weights=weights, keepdims=True))

    def predict(self, table: Table) -> Floats:
        return self.prediction.repeat(table.n_rows, axis=0)


@storable("checked-learner")
@attrs.frozen(eq=False)
class _CheckedLearner:
    name: str
    fitted: FittedLearner
    usable: Ints
    encoding: Encoding | None
    n_classes: int

    @property
    def held_out(self) -> Floats | None:
        return getattr(self.fitted, "held_out", None)

    def predict(self, table: Table) -> Floats:
        table = table.select(self.usable)
        with blaming_by_name(Learner.kind, self.name):
            shown = self.encoding.encode(table) if self.encoding else table
            predicted = np.asarray(self.fitted.predict(shown), dtype=np.float64)
        if fault := self._fault(predicted, table.n_rows):
            raise PluginError(f"The learner {self.name} {fault}.")
        return predicted

    def _fault(self, predicted: Floats, n_rows: int) -> str:
        shape = (n_rows, self.n_classes) if self.n_classes else (n_rows,)
        if predicted.shape != shape:
            return f"gave predictions of shape {predicted.shape}, not {shape}"
        if not np.isfinite(predicted).all():
            return "gave predictions that are not all finite"
        # Some libraries work in single precision.
        if self.n_classes and ((predicted < 0).any() or (abs(predicted.sum(1) - 1) > 1e-4).any()):
            return "gave probabilities that are negative or do not sum to one"
        return ""
