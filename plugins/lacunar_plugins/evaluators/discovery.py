"""The `discovery` evaluator."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from lacunar import DataError, SettingsError, hookimpl
from lacunar.arrays import Bools, Floats, Ints
from lacunar.registry import Choice, choose
from lacunar.strategies import (
    Evaluator,
    Imputer,
    Metric,
    Note,
    Ranker,
    Sample,
    Score,
    Trial,
    boolean,
    number,
    whole,
)
from lacunar.tables import Encoding, Table, Target
from lacunar_plugins.metrics.classes import auc_rows

if TYPE_CHECKING:
    from lacunar.ranking import Ranking

_KEPT = "features kept"
_LINE_UP = ("debiased-t", "t-test", "t-test(imputer=median)", "t-test(imputer=svd)")


def _names(names: Any) -> tuple[str, ...]:
    return tuple(map(str, [names] if isinstance(names, str | int) else names))


def _a_ranker(instance: Any, field: Any, ranker: Any) -> None:
    choose(ranker, Ranker)


@attrs.frozen
class Discovery(Evaluator):
    """Add distractors, make holes and rank: are the real features told from the shuffled ones?

    Each feature gets `distractors` shuffled copies. Real features count as relevant, unless
    `relevant` names those that are or `irrelevant` those that are not. A p-value under `level`
    is a find. With `ridge`, a ridge regression on the best features predicts held-out rows.

    A ranker is given the holes, and its ridge the medians. An imputer's table goes both to
    `ranker` and to the ridge, as in Figure 1 of Seijo-Pardo et al. (2018).
    """

    name: ClassVar[str] = "discovery"
    takes = (Ranker, Imputer)
    repeats = 5
    needs_target = True

    distractors: int = attrs.field(default=1, validator=whole(0, 100))
    level: float = attrs.field(default=0.01, validator=number(1e-12, 0.5))
    relevant: tuple[str, ...] = attrs.field(default=(), converter=_names)
    irrelevant: tuple[str, ...] = attrs.field(default=(), converter=_names)
    ridge: bool = attrs.field(default=True, validator=boolean())
    ranker: Any = attrs.field(default="t-test", validator=_a_ranker)

    def __attrs_post_init__(self) -> None:
        if both := sorted(set(self.relevant) & set(self.irrelevant)):
            raise SettingsError(f"{both[0]!r} is both relevant and irrelevant. Name it once.")

    @property
    def holds_out(self) -> bool:
        return self.ridge

    def metrics(self, data: Sample) -> list[Metric]:
        if not data.target:
            raise DataError("Features are ranked against a target. Name the column to predict.")
        relevant, irrelevant = (each.any() for each in self._truth(data.table))
        offered = {
            Metric("average_precision", "higher"): relevant and irrelevant,
            Metric("false_positive_rate"): irrelevant,
            Metric("true_positive_rate", "higher"): relevant,
            Metric("precision", "higher", along=_KEPT, against="recall"): relevant and irrelevant,
            Metric("recall", "higher", along=_KEPT): relevant and irrelevant,
            Metric(_ridge_metric(data.target), "higher", along=_KEPT): self.ridge,
        }
        return [metric for metric, defined in offered.items() if defined]

    def line_up(self, data: Sample) -> list[str]:
        two_classes = data.target and len(data.target.classes) == 2
        return [*_LINE_UP, *(["modified-t"] if two_classes else [])]

    def caveat(self, choice: Choice[Any]) -> str:
        valid = isinstance(choice.strategy, Ranker) and choice.strategy.traits.valid_p_values
        return "" if valid else "no valid p-values"

    def evaluate(self, choice: Choice[Any], trial: Trial) -> Iterator[Score | Note]:
        from lacunar.imputation import impute_table
        from lacunar.ranking import rank_table

        target, imputes = trial.data.target, isinstance(choice.strategy, Imputer)
        assert target
        table, new = _with_distractors(trial, self.distractors)
        if imputes or new:
            imputer = choose(choice, Imputer, m=1) if imputes else "median"
            imputed = impute_table(table, imputer, trial.own("impute"), target)
            yield from imputed.notes if imputes else ()
        shown, ranker = (imputed[0], self.ranker) if imputes else (table, choice)
        ranking = rank_table(shown, target, ranker, trial.own("rank"))
        yield from ranking.notes
        # Ties are broken by lot, since names and positions give the distractors away.
        lots = trial.shared("ties").random(table.n_columns)
        order = np.lexsort((lots, -ranking.score, ranking.flag != ""))
        yield from self._finds(ranking, order, *self._truth(trial.data.table))
        if new and trial.held_out and trial.held_out.target:
            filled = next(imputed.model.fill(new, trial.own("fill")))
            yield from _ridge_curve(imputed[0], target, filled, trial.held_out.target, order)

    def _truth(self, real: Table) -> tuple[Bools, Bools]:
        """Which of the features and their distractors are relevant, and which are not."""
        relevant, irrelevant = np.zeros((2, real.n_columns * (1 + self.distractors)), dtype=bool)
        irrelevant[real.n_columns :] = True
        irrelevant[[real.position(name) for name in self.irrelevant]] = True
        relevant[[real.position(name) for name in self.relevant]] = True
        return relevant if self.relevant else ~irrelevant, irrelevant

    def _finds(
        self, ranking: "Ranking", order: Ints, relevant: Bools, irrelevant: Bools
    ) -> Iterator[Score]:
        found = np.where(np.isnan(ranking.p_value), np.nan, ranking.p_value < self.level)
        if irrelevant.any():
            # A feature that cannot be tested cannot be found, and would flatter the rate.
            tested = found[irrelevant & (ranking.flag == "")]
            yield Score("false_positive_rate", tested.mean() if len(tested) else np.nan)
        if relevant.any():
            yield Score("true_positive_rate", found[relevant].mean())
        if relevant.any() and irrelevant.any():
            yield from _precision_and_recall(relevant[order][(relevant | irrelevant)[order]])


def _with_distractors(trial: Trial, copies: int) -> tuple[Table, Table | None]:
    """The training rows and any held-out rows, each followed by distractors with their own holes.

    Held-out rows take the distractors of training rows at random, so that the holes in them
    cannot follow a held-out target.
    """
    from lacunar.ranking import as_distractors, shuffled

    data, held_out, rng = trial.data, trial.held_out, trial.shared("distractors")
    table, new = data.table, held_out.table if held_out else None
    for copy in range(copies):
        complete = shuffled(data.before, rng)
        holed = trial.ampute(complete, data.target, f"holes of copy {copy}")
        if new and held_out:
            like = complete if held_out.table is held_out.before else holed
            new = new.join(as_distractors(like.take(rng.choice(like.n_rows, new.n_rows)), table))
        table = table.join(as_distractors(holed, table))
    return table, new


def _sizes(n_features: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 11 and so on, then all."""
    steps = np.sqrt(2) ** np.arange(2 * n_features.bit_length() + 1)
    return sorted({min(round(step), n_features) for step in steps.tolist()})


def _precision_and_recall(relevant: Bools) -> Iterator[Score]:
    """`relevant` is in the order of the ranking."""
    hits = np.cumsum(relevant)
    precision = hits / np.arange(1, len(hits) + 1)
    yield Score("average_precision", precision[relevant].mean())
    for size in _sizes(len(hits)):
        yield Score("precision", precision[size - 1], at=size)
        yield Score("recall", hits[size - 1] / hits[-1], at=size)


def _ridge_metric(target: Target) -> str:
    return "auc" if target.is_classes else "r2"


def _ridge_curve(
    table: Table, target: Target, new: Table, truth: Target, order: Ints
) -> Iterator[Score]:
    """The penalty is the number of standardised columns, as if they explained half the variance."""
    from sklearn.linear_model import ridge_regression

    table, target = table.take(target.known), target.take(target.known)
    encoding = Encoding.fit(table)
    training, held_out = _standardised(encoding.encode(table).values, encoding.encode(new).values)
    responses = _responses(target)
    centre, places = responses.mean(axis=0), np.argsort(order)[encoding.sources]
    for size in _sizes(len(order)):
        kept = places < size
        slopes = ridge_regression(training[:, kept], responses - centre, float(kept.sum()))
        predicted = held_out[:, kept] @ np.atleast_2d(slopes).T + centre
        yield Score(_ridge_metric(target), _accuracy(predicted, truth), at=size)


def _standardised(training: Floats, new: Floats) -> tuple[Floats, Floats]:
    """A column that was empty in training, and so is still empty, becomes 0."""
    training, new = np.nan_to_num(training), np.nan_to_num(new)
    centre = training.mean(axis=0)
    scale = np.where(np.ptp(training, axis=0) > 0, training.std(axis=0), np.inf)
    return (training - centre) / scale, (new - centre) / scale


def _responses(target: Target) -> Floats:
    column = target.values[:, None]
    return 1.0 * (column == np.arange(len(target.classes))) if target.is_classes else column


def _accuracy(predicted: Floats, truth: Target) -> float:
    """The mean AUC of each class against the rest, or R squared."""
    if truth.is_classes:
        present = np.unique(truth.values).astype(int)
        return float(
            np.mean([auc_rows(truth.values == k, predicted[:, k]).mean() for k in present])
        )
    spread = truth.values.var()
    return float(1 - np.mean((predicted[:, 0] - truth.values) ** 2) / spread) if spread else np.nan


@hookimpl
def lacunar_evaluators() -> list[type[Evaluator]]:
    return [Discovery]
