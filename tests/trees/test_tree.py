import io
import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lacunar

HANDLERS = ["surrogate", "fractional", "mia", "majority"]
SMALL = {"min_split": 2, "min_leaf": 1, "cp": 0, "folds": 0}
AWKWARD = Path(__file__).parents[1] / "data" / "awkward"
_ = np.nan


def small_tree(missing="surrogate", settings=(), **columns):
    return lacunar.grow_tree(pd.DataFrame(columns), "y", missing, **SMALL | dict(settings))


@pytest.fixture(scope="module")
def heart():
    frame = lacunar.datasets.heart()
    frame["band"] = pd.cut(frame["age"], [0, 25, 40, 99], labels=["young", "middle", "old"])
    frame["ward"] = np.where(frame["max_rate"] % 3 > 0, "north", "south")
    return frame


def test_holes_do_not_leak_between_candidate_splits():
    tree = small_tree("mia", {"max_depth": 1}, x=[_, _, 1, 2, 8, 9], y=[2, 4, 3, 3, 20, 22])
    nodes = tree.nodes()
    np.testing.assert_allclose(nodes["risk"] / nodes["rows"], [72.67, 0.5, 1.0], atol=0.005)
    assert "holes go left" in tree.rules()


def test_a_hole_or_an_unseen_level_is_predicted():
    tree = small_tree("fractional", x=list("aaab"), y=[0, 0, 0, 1])
    with pytest.warns(lacunar.DataWarning, match="'c'"):
        assert tree.predict_proba(pd.DataFrame({"x": ["c", None]}))[1].tolist() == [0.25, 0.25]


def test_a_surrogate_is_used():
    tree = small_tree(x1=np.arange(1, 8), x2=np.arange(10, 80, 10), y=[0, 0, 0, 0, 1, 1, 1])
    assert tree.predict(pd.DataFrame({"x1": [_, 7], "x2": [70, _]})).tolist() == [1, 1]


@pytest.mark.parametrize("missing", HANDLERS)
def test_rows_with_every_predictor_missing_stay_in_order(missing):
    tree = small_tree(missing, x=[1, 2, 3, 8, 9], y=list("aaabb"))
    predicted = tree.predict(pd.DataFrame({"x": [1, _, 9]}, index=[7, 7, 2]))
    assert predicted.tolist() == ["a", "a", "b"] and predicted.index.tolist() == [7, 7, 2]


@pytest.mark.parametrize(
    "labels",
    [
        [False, False, True, True],
        [7, 7, 2**60 + 1, 2**60 + 1],
        ["b", "b", "None", "None"],
        pd.Categorical(["z", "z", "a", "a"], categories=["z", "unused", "a"]),
        pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03", "2020-01-04"]),
        pd.to_timedelta([1, 2, 3, 4], unit="h"),
    ],
    ids=["boolean", "integer", "text", "categorical", "date", "duration"],
)
def test_predictions_are_the_original_labels(labels):
    tree = small_tree(x=[1, 2, 3, 4], y=labels)
    assert tree.predict(pd.DataFrame({"x": [1, 2, 3, 4]})).tolist() == list(labels)


def test_probabilities_have_a_column_for_each_class_in_category_order():
    tree = small_tree(x=[1, 2], y=pd.Categorical(["z", "a"], categories=["z", "m", "a"]))
    assert tree.predict_proba({"x": 2}).iloc[0].to_dict() == {"z": 0, "m": 0, "a": 1}
    with pytest.raises(lacunar.SettingsError, match="regression"):
        small_tree(x=[1, 2, 3], y=[1, 2, 3]).predict_proba({"x": 2})


def test_rows_without_a_target_are_skipped_and_counted(heart):
    holed = heart.assign(disease=heart["disease"].where(heart.index % 8 > 0))
    with pytest.warns(lacunar.DataWarning, match="Skipped 115 rows"):
        tree = lacunar.grow_tree(holed, "disease")
    assert tree.n_skipped == 115 and "805 rows; skipped 115 with no target" in str(tree)
    assert tree.nodes().equals(lacunar.grow_tree(holed.dropna(subset="disease"), "disease").nodes())


@pytest.mark.parametrize("missing", HANDLERS)
def test_new_rows_are_matched_by_name_and_predicted_alone_as_in_company(heart, missing):
    tree = lacunar.grow_tree(heart, "disease", missing, cp=0, folds=0)
    shuffled = heart.drop(columns="disease").iloc[::-1, ::-1].astype({"band": object})
    together = tree.predict_proba(shuffled).sort_index()
    pd.testing.assert_frame_equal(together, tree.predict_proba(heart))
    for i in (2, 9, 75):
        np.testing.assert_allclose(tree.predict_proba(heart.iloc[i]), together.iloc[[i]])


def test_weights_are_never_a_predictor(heart):
    frame = heart.assign(w=np.where(heart["disease"] == "yes", 3.0, 1.0))
    expected = lacunar.grow_tree(heart, "disease", weights=frame["w"].to_numpy()).nodes()
    for weights in ("w", frame["w"]):
        assert lacunar.grow_tree(frame, "disease", weights=weights).nodes().equals(expected)
    assert "w" in frame


@pytest.mark.parametrize("priors", ["equal", (1, 1), {"yes": 0.5, "no": 0.5}])
def test_priors_set_the_shares_at_the_root(heart, priors):
    tree = lacunar.grow_tree(heart, "disease", priors=priors, max_depth=0)
    np.testing.assert_allclose(tree.predict_proba(heart[:1]), 0.5)


@pytest.mark.parametrize("missing", HANDLERS)
def test_a_path_adds_up_to_the_prediction(heart, missing):
    tree = lacunar.grow_tree(heart, "pressure", missing, cp=0.002, folds=0)
    rows = heart[:12].assign(age=_, max_rate=_)
    for (_label, row), predicted in zip(rows.iterrows(), tree.predict(rows), strict=True):
        path = tree.path(row)
        assert path["stops"] @ path["prediction"] == pytest.approx(predicted)
        assert path["weight"].iloc[0] == pytest.approx(1)
        assert path["decided_by"].str.contains("is missing; ").any()


def test_a_path_and_the_rules_name_the_surrogate():
    tree = small_tree(x1=np.arange(1, 8), x2=[70, 60, 50, 15, 30, 20, 10], y=[0, 0, 0, 0, 1, 1, 1])
    assert "surrogate: left if x2 >= 40 (agreement 0.857, adjusted 0.667)" in str(tree)
    reasons = [
        tree.path({"x1": a, "x2": b})["decided_by"].iloc[1] for a, b in [(2, _), (_, 5), (_, _)]
    ]
    assert reasons == [
        "x1 = 2",
        "x1 is missing; surrogate 1: left if x2 >= 40",
        "x1 is missing; majority",
    ]


@pytest.mark.parametrize("x", [[1, 2, _, _], ["a", "b", None, None]], ids=["numbers", "levels"])
def test_a_split_on_missingness_reads_as_one(x):
    tree = small_tree("mia", x=x, y=list("ppqq"))
    leaves = tree.nodes().iloc[1:].set_index("condition")["prediction"]
    assert leaves.to_dict() == {"x is observed": "p", "x is missing": "q"}
    assert tree.predict(pd.DataFrame({"x": x})).tolist() == list("ppqq")


@pytest.mark.parametrize("missing", [*HANDLERS, "surrogate(max_surrogates=1)"])
def test_saving_changes_nothing(heart, missing, tmp_path):
    tree = lacunar.grow_tree(heart, "disease", missing, cp=0, priors={"yes": 1, "no": 2})
    tree.save(tmp_path / "tree.lacunar")
    loaded = lacunar.load(tmp_path / "tree.lacunar")
    assert loaded.predict_proba(heart).equals(tree.predict_proba(heart))
    assert str(loaded) == str(tree) and loaded.settings == tree.settings
    assert loaded.cp_table().equals(tree.cp_table())
    assert loaded.importance().equals(tree.importance())
    assert pickle.loads(pickle.dumps(tree)).predict(heart).equals(tree.predict(heart))


def test_a_plot_shows_labels_as_text_and_only_the_top_of_a_large_tree(heart):
    figure = small_tree(y=["$a^$", "b"], **{"$x_$": [1, 2]}).plot()
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert "$x_$ < 1.5" in [text.get_text() for text in figure.axes[0].texts]
    large = lacunar.grow_tree(heart, "pressure", **SMALL)
    (axes,) = large.plot().axes
    assert f"of {large.depth}" in axes.get_title() and len(axes.texts) < 100
    assert "Print it" in repr(large)


@pytest.mark.parametrize("name", sorted(json.loads((AWKWARD / "expected.json").read_text())))
def test_awkward_tables_are_predicted_or_refused(name):
    path = AWKWARD / f"{name.removesuffix('.csv')}.csv"
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    target = frame.columns[-1 if frame.iloc[:, -1].nunique() > 1 else 0]
    if "infinite" in name:
        with pytest.raises(lacunar.DataError, match="infinite"):
            lacunar.grow_tree(frame, target)
        return
    for missing in HANDLERS:
        with warnings.catch_warnings(action="ignore", category=lacunar.DataWarning):
            tree = lacunar.grow_tree(frame, target, missing)
        assert tree.predict(frame).notna().sum() == len(frame)
        assert len(tree.nodes()) == 2 * tree.n_leaves - 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "desease"}, "Did you mean 'disease'"),
        ({"missing": "median"}, "among the imputers"),
        ({"minsplit": 5}, "Did you mean 'min_split'"),
        ({"min_leaf": 0}, "min_leaf must be"),
        ({"folds": 1}, "folds must be"),
        ({"rule": "max"}, "'1se'"),
        ({"jobs": 0}, "jobs must be"),
        ({"priors": [1]}, "one number for each"),
        ({"priors": {"pos": 1, "neg": 1}}, "'no'"),
        ({"target": "pressure", "priors": "equal"}, "regression"),
        ({"weights": [1, 2]}, "920 rows"),
        ({"weights": "cholesterol"}, "data row 306 is nan"),
        ({"weights": "disease"}, "is the target"),
        ({"weights": np.zeros(920)}, "above zero"),
        ({"weights": pd.Series(1.0, range(1, 921))}, "another index"),
    ],
)
def test_bad_input_is_refused_with_its_cause(heart, arguments, message):
    with pytest.raises(lacunar.LacunarError, match=message):
        lacunar.grow_tree(heart, **{"target": "disease"} | arguments)
