import runpy
from pathlib import Path

import attrs
import numpy as np
import pytest
from tests.trees import naive

import lacunar
from lacunar.strategies import SplitHandler
from lacunar.trees import TreeSettings, fit_tree
from lacunar.trees.training import raw_weights

EXAMPLE = Path(__file__).parents[2] / "examples" / "split_handler.py"
TABLE, TARGET = naive.sample(0, 2, rows=200)


def handler(**methods):
    parts = {"name": "mine", "route": lambda self, stored, holes: holes.shares} | methods
    return attrs.frozen(type("Mine", (SplitHandler,), parts))()


def fit(chosen, **settings):
    return fit_tree(TABLE, TARGET, chosen, TreeSettings(**settings), np.random.default_rng(0))


def routing(weights):
    return {"route": lambda self, stored, holes: np.tile(weights, (len(holes), 1))}


def scribble(self, level):
    level.order[:] = -5


@pytest.mark.parametrize(
    ("methods", "fault"),
    [
        (routing([0.5, 0.6]), "sum to one"),
        (routing([1.5, -0.5]), "non-negative"),
        (routing([np.nan, 1]), "nan"),
        (routing([1.0]), "shape"),
        ({"route": lambda self, stored, holes: None}, "shape"),
        ({"route": lambda self, stored, holes: 1 / 0}, "ZeroDivisionError"),
        ({"score": lambda self, gain, observed: gain[:, :1]}, "scores"),
        ({"score": lambda self, gain, observed: gain * np.nan}, "scores"),
        ({"learn": lambda self, level: {"a": np.zeros(len(level) + 1)}}, "one entry"),
        ({"learn": lambda self, level: {"a": np.eye(len(level))}}, "between levels"),
        ({"learn": scribble}, "read-only"),
    ],
)
def test_a_faulty_handler_is_named(methods, fault):
    with pytest.raises(lacunar.PluginError, match=f"'mine'.*{fault}"):
        fit(handler(**methods))


def test_raw_weights_show_what_the_guard_would_refuse():
    faulty, rng = handler(**routing([0.5, 0.6])), np.random.default_rng(0)
    (returned,) = raw_weights(TABLE, TARGET, faulty, TreeSettings(), rng)
    assert (returned == [0.5, 0.6]).all()


def test_a_plain_numpy_handler_equals_the_built_in():
    np.testing.assert_allclose(fit(handler()).predict(TABLE), fit("fractional").predict(TABLE))


def test_scores_choose_the_column():
    second_only = handler(score=lambda self, gain, observed: gain * (np.arange(5) == 1))
    assert set(fit(second_only, cp=0, folds=0).nodes.column) == {1}


def test_weight_that_stops_takes_the_prediction_of_its_node():
    tree = fit(handler(**routing([0, 0, 1])), folds=0)
    stopped = TABLE.holes[:, tree.nodes.column[0]]
    np.testing.assert_allclose(tree.predict(TABLE)[stopped], 0.5)


def test_the_example_recovers_holes_from_a_correlated_column(tmp_path):
    runpy.run_path(str(EXAMPLE))
    frame = lacunar.datasets.chain(3000)
    frame["T"] = frame["S"] > 0
    frame.loc[::3, "S"] = np.nan
    train, new = frame[:2000], frame[2000:].assign(S=np.nan)
    proxy, majority = (
        lacunar.grow_tree(train, "T", name, max_depth=1) for name in ("proxy", "majority")
    )
    assert (
        (proxy.predict(new) == new["T"]).mean() > 0.8 > (majority.predict(new) == new["T"]).mean()
    )
    proxy.save(tmp_path / "tree")
    assert lacunar.load(tmp_path / "tree").predict_proba(new).equals(proxy.predict_proba(new))
