import attrs
import numpy as np
import pandas as pd
import pytest
from tests.studies.helpers import table

import lacunar
from lacunar.amputation import Amputation
from lacunar.strategies import Evaluator, Imputer, Metric, Score
from lacunar.studies import Data, Study, evaluate
from lacunar.tables.targets import split_target


def trials(data, strategies="median", **keys):
    seen = []

    @attrs.frozen
    class Watching(Evaluator):
        name, takes, holds_out = "watching", (Imputer,), True

        def metrics(self, data):
            return [Metric("nothing")]

        def evaluate(self, choice, trial):
            seen.append(trial)
            yield Score("nothing", 0)

    study = Study(data=data, strategies=strategies, evaluators=Watching(), **{"repeats": 1} | keys)
    assert lacunar.run_study(study, jobs=1).failures.empty
    seen = [trial for trial in seen if trial.repeat >= 0]
    return sorted(seen, key=lambda trial: (trial.owner, trial.repeat, trial.fold))


def numbered(rows=60):
    return table(rows).assign(row=np.arange(rows) + 0.5)


def rows_of(sample):
    return sample.before.values[:, -1].astype(int).tolist()


def test_folds_partition_the_rows_and_keep_the_classes_in_proportion():
    frame = numbered().assign(y=["rare"] * 10 + ["common"] * 50)
    made = trials(Data(frame, "y"))
    assert sorted(row for trial in made for row in rows_of(trial.held_out)) == list(range(60))
    for trial in made:
        assert sorted(rows_of(trial.data) + rows_of(trial.held_out)) == list(range(60))
        assert trial.held_out.target.values.sum() == 2
    plain = trials(Data(frame, "y"), stratify=False, repeats=3)
    assert {trial.held_out.target.values.sum() for trial in plain} != {2}


def test_a_group_stays_in_one_fold_and_is_no_predictor():
    frame = numbered().assign(patient=np.arange(60) // 4)
    for trial in trials(Data(frame, "y", group="patient")):
        assert "patient" not in trial.data.table.names
        assert not {r // 4 for r in rows_of(trial.data)} & {r // 4 for r in rows_of(trial.held_out)}


def test_rows_without_a_target_are_never_scored():
    frame = numbered()
    frame.loc[:9, "y"] = None
    assert sorted(r for t in trials(Data(frame, "y")) for r in rows_of(t.held_out)) == [
        *range(10, 60)
    ]


def test_strategies_share_holes_and_folds_but_repeats_do_not():
    made = trials(Data(numbered(), "y"), ["mean", "median"], holes="mcar", folds=2, repeats=2)
    for first, second in zip(made[:4], made[4:], strict=True):
        np.testing.assert_array_equal(first.held_out.table.values, second.held_out.table.values)
    assert rows_of(made[0].data) != rows_of(made[2].data)


@pytest.mark.parametrize("ampute_test", [True, False])
def test_a_generator_makes_fresh_training_and_test_rows(ampute_test):
    data = Data("waveform", rows=30, test_rows=90)
    first, second = trials(data, holes="mcar", repeats=2, ampute_test=ampute_test)
    assert (first.data.table.n_rows, first.held_out.table.n_rows) == (30, 90)
    assert first.held_out.table.holes.any() == ampute_test and first.data.table.holes.any()
    firsts = [s.before.values[0, 0] for t in (first, second) for s in (t.data, t.held_out)]
    assert len(set(firsts)) == 4


def test_held_out_holes_do_not_follow_the_target_unless_asked():
    def gap(**holes):
        data = Data(table(2000, rate=0).assign(y=np.arange(2000) % 2), "y")
        held_out = trials(data, holes={"mechanism": "mar", **holes}, folds=2)[0].held_out
        return (
            pd.Series(held_out.table.holes[:, 2]).groupby(held_out.target.values).mean().diff()[1]
        )

    assert abs(gap()) < 0.1 < 0.3 < gap(drivers=["y"])


def test_a_test_set_is_matched_by_name_and_may_hold_a_new_class():
    test = table(20, seed=1)
    test.loc[0, "y"] = "maybe"
    [trial] = trials(Data(table(), "y", test=test[["y", "c", "b", "a"]]))
    np.testing.assert_array_equal(trial.held_out.table.values, test[["a", "b", "c"]])
    assert [trial.held_out.target.classes[int(c)] for c in trial.held_out.target.values] == [
        *test.y
    ]


def test_evaluate_scores_as_a_study_does():
    done = evaluate("prediction", "median", *split_target(table(), "y"), amputation=Amputation())
    scores = lacunar.compare(table(), "y", "median", ampute="mcar", folds=3, repeats=1).scores
    assert [each.scores[0].value for each in done] == [*scores.query("metric == 'brier'")["value"]]
