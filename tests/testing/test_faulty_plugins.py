"""Plugins that are each wrong in one realistic way. The kit must name the right property."""

import json
import random
from typing import Any

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import lacunar
from lacunar.imputation import impute_table
from lacunar.prediction import fit_learner
from lacunar.strategies import (
    ColumnModel,
    ColumnModelTraits,
    Evaluator,
    Imputer,
    ImputerTraits,
    Learner,
    LearnerTraits,
    Mechanism,
    MechanismTraits,
    Metric,
    Ranker,
    RankerTraits,
    Score,
    Scores,
    SplitHandler,
    from_function,
)
from lacunar.tables import Target
from lacunar.testing import ContractError, contract
from lacunar.testing.properties import Violation

FAULTY = []


def breaks(name, **options):
    def add(plugin):
        cls = plugin if isinstance(plugin, type) else from_function(plugin, **options)
        FAULTY.append(pytest.param(cls, name, id=plugin.__name__))
        return cls

    return add


def with_means(rows, training):
    return np.where(np.isnan(rows), np.nanmean(training, axis=0), rows)


def with_donors(rows, training, choose):
    for j, column in enumerate(training.T):
        holes = np.isnan(rows[:, j])
        rows[holes, j] = choose(column[~np.isnan(column)], holes.sum())
    return rows


@breaks("observed-cells-untouched")
def computes_in_single_precision(rows, training):
    return with_means(rows, training).astype(np.float32)


@breaks("no-holes-left")
def skips_columns_complete_in_training(rows, training):
    return np.where(np.isnan(training).any(axis=0), with_means(rows, training), rows)


@breaks("valid-levels", categories=True)
def averages_category_codes(rows, training):
    return with_means(rows, training)


@breaks("new-rows-without-refitting")
def refits_on_new_rows(rows, training):
    return with_means(rows, np.vstack([training, rows]))


@breaks("same-seed-same-result", draws=True)
def ignores_the_seed(rows, training):
    return with_donors(rows, training, np.random.default_rng().choice)


@breaks("draws-vary", draws=True)
def has_a_fixed_seed(rows, training):
    return with_donors(rows, training, np.random.default_rng(42).choice)


@breaks("no-global-random-state", draws=True)
def seeds_the_global_state(rows, training, rng):
    random.seed(int(rng.integers(1000)))
    return with_donors(rows, training, lambda donors, n: random.choices(donors, k=n))


@breaks("draws-vary", draws=True, proper=True)
def claims_that_means_are_proper(rows, training):
    return with_means(rows, training)


@breaks("intervals-cover", draws=True, proper=True)
def forgets_parameter_uncertainty(rows, training, rng):
    return with_donors(rows, training, rng.choice)


@breaks("scale-equivariant", scale_equivariant=True)
def rounds_its_fills(rows, training):
    return np.where(np.isnan(rows), with_means(rows, training).round(2), rows)


@breaks("order-equivariant", order_equivariant=True)
def borrows_from_the_first_column(rows, training):
    filled = with_means(rows, training)
    return np.where(np.isnan(rows), filled + filled[:, :1] - np.nanmean(training[:, 0]), rows)


@breaks("accepts-most-tables")
def refuses_nearly_everything(rows, training):
    if len(training) < 39:
        raise lacunar.DataError("Too few rows.")
    return with_means(rows, training)


@breaks("accepts-most-tables")
def crashes_on_collinear_columns(rows, training):
    np.linalg.cholesky(np.atleast_2d(np.cov(with_means(training, training).T)))
    return with_means(rows, training)


@breaks("input-untouched")
class FillsInPlace(Imputer):
    name = "in-place"

    def fit(self, table, rng):
        return self

    def fill(self, table, rng):
        table.values[table.holes] = 0
        return table.values


@breaks("new-rows-without-refitting")
class KeepsLearning(Imputer):
    name = "keeps-learning"
    traits = ImputerTraits()

    @attrs.define
    class Model:
        seen: np.ndarray

        def fill(self, table, rng):
            filled = with_means(table.values, self.seen)
            self.seen = np.vstack([self.seen, table.values])
            return filled

    def fit(self, table, rng):
        return self.Model(table.values)


def class_gaps(features, target):
    filled = with_means(features, features)
    return filled[target == 1].mean(axis=0) - filled[target == 0].mean(axis=0)


@breaks("class-names-change-nothing", kind="ranker")
def keeps_the_sign(features, target):
    return class_gaps(features, target)


@breaks("column-order-changes-nothing", kind="ranker")
def breaks_ties_by_position(features, target):
    return np.abs(class_gaps(features, target)).argsort().argsort() - 0.01 * np.arange(
        features.shape[1]
    )


@breaks("every-feature-once", kind="ranker")
def drops_sparse_features(features, target):
    return np.abs(class_gaps(features, target))[np.isnan(features).mean(axis=0) < 0.5]


@breaks("p-values-hold-their-level")
class TestsAfterImputing(Ranker):
    __test__ = False
    name = "after-imputing"
    traits = RankerTraits(valid_p_values=True)

    def score(self, features, target, rng):
        from scipy.stats import ttest_ind

        filled = impute_table(features, "regression", rng)[0].values
        result = ttest_ind(filled[target.values == 0], filled[target.values == 1])
        return Scores(np.abs(result.statistic), result.pvalue)


@breaks("weights-sum-to-one")
class LosesWeight(SplitHandler):
    """Its shares are of all the node's rows, those with holes included."""

    name = "loses-weight"

    def learn(self, level):
        return {"shares": level.sent / np.array([[split.weights.sum()] for split in level])}

    def route(self, stored, holes):
        return stored["shares"][holes.splits]


@breaks("weights-are-non-negative")
class OvershootsTheMajority(SplitHandler):
    name = "overshoots"

    def route(self, stored, holes):
        return 0.5 + 3 * (holes.shares - 0.5)


@breaks("plain-tree-without-holes")
class PenalisesCompleteColumnsToo(SplitHandler):
    name = "penalises"

    def score(self, gain, observed):
        return gain * observed - 1

    def route(self, stored, holes):
        return holes.shares


@breaks("rows-predicted-alone")
class LearnsFromNewRows(SplitHandler):
    name = "learns-from-new-rows"

    def route(self, stored, holes):
        share = holes.table.holes.mean()
        return np.tile([share, 1 - share], (len(holes), 1))


class Plain(Evaluator):
    takes = (Imputer,)
    holds_out = True

    def metrics(self, data):
        return [Metric("mean")]


@breaks("held-out-targets-never-reach-the-strategy")
class ImputesBeforeSplitting(Plain):
    name = "leaks"

    def evaluate(self, choice, trial):
        parts = trial.data, trial.held_out
        table = trial.data.table.with_values(np.vstack([part.table.values for part in parts]))
        target = Target(np.hstack([part.target.values for part in parts]), trial.data.target.column)
        yield Score("mean", impute_table(table, choice, trial.own("a"), target)[0].values.mean())


@breaks("same-seed-same-result")
class MakesItsOwnGenerator(Plain):
    name = "unseeded"

    def evaluate(self, choice, trial):
        completed = impute_table(trial.data.table, choice, np.random.default_rng())[0]
        yield Score("mean", completed.values.mean())


@attrs.frozen(eq=False)
class Calling:
    """Stands for any fitted thing."""

    predict: Any = None
    fill: Any = None


def least_squares(x, y):
    slopes = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), y)[0]
    return lambda rows: slopes[0] + rows @ slopes[1:]


class Regressor(Learner):
    def check(self, target):
        if target.is_classes:
            raise lacunar.SettingsError("Numbers only.")

    def fit(self, table, target, rng):
        line = least_squares(table.features().values, target.values)
        return Calling(lambda rows: line(rows.features().values))


@breaks("rows-predicted-alone")
class CentresEachBatch(Regressor):
    name = "batch"

    def fit(self, table, target, rng):
        line = least_squares(table.values - table.values.mean(axis=0), target.values)
        return Calling(lambda rows: line(rows.values - rows.values.mean(axis=0)))


@breaks("uses-weights")
class DropsItsWeights(Regressor):
    name, traits = "unweighted", LearnerTraits(roles=["weight"])


@breaks("beats-the-base-rate")
class SwapsItsClasses(Learner):
    name = "swapped"

    def fit(self, table, target, rng):
        fitted = fit_learner("linear", table, target, rng)
        return Calling(lambda rows: fitted.predict(rows)[..., :: -1 if target.is_classes else 1])


@breaks("intervals-cover")
class KeepsItsLineFixed(ColumnModel):
    name, traits = "fixed-line", ColumnModelTraits(proper=True, resamples=True)

    def fit(self, x, y, column, rng):
        line = least_squares(x, y)
        return Calling(fill=lambda rows, rng: line(rows) + rng.choice(y - line(x), len(rows)))


@breaks("follows-its-predictors")
class DrawsAnyDonor(ColumnModel):
    name = "any-donor"

    def fit(self, x, y, column, rng):
        return Calling(fill=lambda rows, rng: rng.choice(y, len(rows)))


@breaks("meets-the-rate", kind="mechanism")
def keeps_the_share_that_it_should_hide(values, rate, rng):
    return rng.random(values.shape) > rate


@breaks("follows-its-drivers")
class ForgetsItsDrivers(Mechanism):
    name, traits = "undriven", MechanismTraits(drivers="required")

    def hide(self, table, request, rng):
        return rng.random(table.values.shape) < request.rate


@breaks("better-scores-better", kind="metric", judges="classes")
def accuracy_declared_as_a_loss(truth, predicted):
    return predicted.argmax(axis=1) == truth


@breaks("row-order-changes-nothing", kind="metric", judges="numbers")
def sorts_only_the_truth(truth, predicted):
    return np.abs(np.sort(truth) - predicted)


for role, name in [
    ("group", "uses-groups"),
    ("time", "uses-time"),
    ("weight", "uses-weights"),
    ("limits", "keeps-limits"),
]:
    breaks(name, roles=[role])(with_means)


@pytest.mark.parametrize(("plugin", "name"), FAULTY)
def test_the_fault_is_caught_and_reproduced(plugin, name):
    lacunar.register(plugin)
    [check] = [each for each in contract(plugin.name) if str(each) == name]
    with pytest.raises(ContractError, match=f"{plugin.name} breaks {name}") as caught:
        check()
    report, _, code = str(caught.value).partition("To reproduce:")
    # An unseeded plugin may pass by chance on the smallest table.
    if code and name != "same-seed-same-result":
        with pytest.raises(ValueError if "crashed" in report else Violation):
            exec(code, {})


def test_an_imputer_that_honours_every_role_passes():
    class Careful(Imputer):
        name = "careful"
        traits = ImputerTraits(categories=True, roles=["group", "time", "weight", "limits"])

        def fit(self, table, rng):
            return Calling(fill=self.fill)

        def fill(self, table, rng):
            frame = pd.DataFrame(table.values, columns=table.names)
            given = [table.position_of(role) for role in ("time", "group", "weight")]
            by = next((table.values[:, j] for j in given if j is not None), np.zeros(len(frame)))
            for name, limits in table.limits.items():
                frame[name] = frame[name].fillna(pd.Series(limits[:, 0]))
            return frame.fillna(frame.groupby(by).transform("mean")).to_numpy()

    checks = [each for each in contract(Careful) if str(each).startswith(("uses", "keeps"))]
    assert [check() for check in checks] == [None] * 4


def test_an_estimator_keeps_the_contract_of_a_column_model():
    for estimator in (
        DecisionTreeRegressor(min_samples_leaf=3),
        DecisionTreeClassifier(max_depth=2),
    ):
        checks = contract(estimator, kind="column-model", examples=15)
        assert "intervals-cover" in map(str, checks)
        for check in checks:
            check()


def test_the_command_prints_a_small_table_and_blames_nothing_else(cli):
    lacunar.register(averages_category_codes)
    result = cli("check", "averages-category-codes", "--format", "json")
    [failure] = [row for row in json.loads(result.stdout) if not row["passed"]]
    assert (result.exit_code, failure["property"]) == (1, "valid-levels")
    table = failure["report"].split("\n\n")[2].splitlines()
    assert len(table) <= 5 and table[0].split() == ["x1", "y"]
