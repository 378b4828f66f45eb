from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
import pytest

import lacunar
from lacunar.amputation import Amputation
from lacunar.errors import SettingsError
from lacunar.registry import choose
from lacunar.strategies import Ranker, RankerTraits, Sample, Score, Scores, Trial
from lacunar.studies.plan.planning import plan_study
from lacunar.studies.plan.study_files import read_study
from lacunar.tables import Column, Table, Target
from lacunar_plugins.evaluators.discovery import Discovery

EXAMPLES = Path(__file__).parents[3] / "examples"


@attrs.frozen(eq=False)
class Given(Ranker):
    name: ClassVar[str] = "given"
    traits = RankerTraits(numeric_target=True)
    p_value: list
    seen: list = attrs.Factory(list)

    def score(self, features, target, rng):
        self.seen.append(features)
        return Scores(-np.array(self.p_value), np.array(self.p_value))


def measure(evaluator, strategy, values, y, amputation=None):
    table = Table.of_numbers(values)
    column = Column("y") if len(set(y)) > 2 else Column("y", "unordered", (0, 1))
    target = Target(y, column)
    data = Sample(Trial(None, amputation=amputation).ampute(table), table, target)
    held_out, test = None, np.arange(len(y)) % 3 == 0
    if evaluator.holds_out:
        data, held_out = data.take(~test), data.take(test)
    results = evaluator.evaluate(choose(strategy), Trial(data, held_out, amputation))
    return {(s.metric, s.at): s.value for s in results if isinstance(s, Score)}


@pytest.fixture
def sample():
    y = np.arange(600) % 2
    return np.random.default_rng(0).normal(size=(600, 2)) + y[:, None] * [2, 0], y


def test_rates_and_curves_by_hand(sample):
    scores = measure(Discovery(ridge=False), Given([0.001, 0.02, 0.005, 0.5]), *sample)
    assert scores["false_positive_rate", None] == scores["true_positive_rate", None] == 0.5
    assert scores["average_precision", None] == pytest.approx((1 + 2 / 3) / 2)
    assert [scores["precision", k] for k in (1, 2, 3, 4)] == [1, 1 / 2, 2 / 3, 1 / 2]
    assert [scores["recall", k] for k in (1, 2, 3, 4)] == [0.5, 0.5, 1, 1]


def test_named_features_settle_the_truth(sample):
    evaluator = Discovery(distractors=0, irrelevant="x2", ridge=False)
    scores = measure(evaluator, Given([0.5, 0.001]), *sample)
    assert (scores["false_positive_rate", None], scores["true_positive_rate", None]) == (1, 0)
    with pytest.raises(SettingsError, match="both"):
        Discovery(relevant="x1", irrelevant=["x1"])


def test_distractors_get_holes_of_their_own_in_the_same_columns(sample):
    ranker = Given([0.5] * 4)
    measure(Discovery(ridge=False), ranker, *sample, Amputation("mcar", 0.5, ["x1"]))
    assert ranker.seen[0].n_holes.tolist() == [300, 0, 300, 0]
    assert (ranker.seen[0].holes[:, 0] != ranker.seen[0].holes[:, 2]).any()


def test_the_ridge_takes_features_in_the_rankers_order(sample):
    scores = measure(Discovery(), Given([0.2, 0.1, 0.3, 0.4]), *sample)
    assert scores["auc", 1] == pytest.approx(0.5, abs=0.12)
    assert scores["auc", 2] == pytest.approx(0.921, abs=0.05)  # Phi(2 / sqrt(2)).


def test_a_numeric_target_gets_r_squared(sample):
    values, _ = sample
    assert measure(Discovery(), "debiased-t", values, values[:, 0])["r2", 1] > 0.99


def test_svd_makes_distractors_significant_and_the_default_does_not():
    frame = lacunar.datasets.digits()
    pixels, y = frame.iloc[:, :-1].to_numpy(), 1 * (frame["digit"] == 9).to_numpy()
    inked, holes = pixels[:, (pixels > 0).mean(axis=0) > 0.1], Amputation("mcar", 0.8)
    svd, ours = (
        measure(Discovery(ridge=False), strategy, inked, y, holes)["false_positive_rate", None]
        for strategy in ("svd(rank=20)", "debiased-t")
    )
    assert ours < 0.03 < 0.1 < svd


@pytest.mark.parametrize("figure", [1, 2, 3])
def test_the_papers_studies_are_valid(figure):
    study = read_study(EXAMPLES / f"seijo-pardo-figure-{figure}.toml")
    assert plan_study(study)
    assert "debiased-t" in study[0].strategies
