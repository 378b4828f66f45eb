import importlib
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import lacunar
from lacunar.sklearn import (
    FeatureSelector,
    ImputedClassifier,
    ImputedRegressor,
    Imputer,
    TreeClassifier,
    TreeRegressor,
)


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    y = rng.choice(["no", "yes"], 200)
    signal = (y == "yes") + rng.normal(0, 0.4, 200)
    frame = pd.DataFrame(
        {
            "age": 40 + 10 * signal,
            "noise": rng.normal(size=200),
            "town": np.where(signal > 0.5, "Leeds", rng.choice(["Bath", "York"], 200)),
        },
        index=rng.permutation(200) + 1000,
    )
    return frame.mask(rng.random(frame.shape) < 0.2), y


def test_numbers_give_what_simple_imputer_gives(people):
    X = people[0][["age", "noise"]].to_numpy()
    ours, theirs = Imputer("median(indicators=True)"), SimpleImputer(strategy="median")
    theirs.set_params(add_indicator=True)
    np.testing.assert_allclose(ours.fit_transform(X[:150]), theirs.fit_transform(X[:150]))
    np.testing.assert_allclose(ours.transform(X[150:]), theirs.transform(X[150:]))
    assert list(ours.get_feature_names_out()) == ["x0", "x1", "x0_missing", "x1_missing"]


@pytest.mark.parametrize("form", [lambda X: X, pd.DataFrame.to_numpy, lambda X: X.values.tolist()])
def test_text_is_filled_with_its_labels(people, form):
    X = people[0]
    filled = pd.DataFrame(Imputer().fit(form(X)).transform(form(X))).to_numpy()
    assert set(filled[:, 2]) == {"Bath", "Leeds", "York"} and not pd.isna(filled).any()
    assert (filled == X.to_numpy())[X.notna()].all()


@pytest.mark.parametrize("columns", [["age", "noise"], ["age", "town"]])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output_keeps_names_and_index(people, columns, library):
    X = people[0][columns]
    out = Imputer("median(indicators=True)").set_output(transform=library).fit_transform(X)
    assert list(out.columns) == [*columns, *(f"{name}_missing" for name in columns)]
    assert library == "polars" or out.index.equals(X.index)


def test_an_empty_column_stays_and_stops_no_pipeline():
    X = np.array([[4, np.nan], [6, np.nan], [np.nan, np.nan]])
    with pytest.warns(lacunar.DataWarning, match="Empty"):
        imputer = Imputer("mean").fit(X)
    assert imputer.transform([[np.nan, np.nan], [1, 2]]).tolist() == [[5, 0], [1, 2]]


@pytest.mark.parametrize(("strategy", "shown"), [("chained", True), ("regression", False)])
def test_only_draws_for_training_rows_use_the_target(strategy, shown):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    X = np.column_stack([3 * y + rng.normal(size=600), rng.normal(size=600)])
    X[:400, 0] = np.nan
    imputer = Imputer(strategy)
    training, new = imputer.fit_transform(X, y), imputer.transform(X)
    assert (np.corrcoef(training[:400, 0], y[:400])[0, 1] > 0.7) == shown
    assert abs(np.corrcoef(new[:400, 0], y[:400])[0, 1]) < 0.15


def test_a_pipeline_encodes_what_the_imputer_filled(people):
    text = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((OneHotEncoder(), text), remainder="passthrough")
    pipeline = make_pipeline(FeatureSelector(), Imputer(), encoder, LogisticRegression())
    assert cross_val_score(pipeline, *people, cv=3, error_score="raise").mean() > 0.8
    assert list(pipeline.fit(*people)[0].get_feature_names_out()) == ["age", "town"]


def test_a_grid_searches_the_settings_of_a_strategy():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 150)
    X = np.column_stack([x, np.where(rng.random(150) < 0.5, np.nan, np.sin(2 * x))])
    pipeline = make_pipeline(Imputer("knn"), LinearRegression())
    search = GridSearchCV(pipeline, {"imputer__strategy__k": [2, 45]}, cv=3, error_score="raise")
    search.fit(X, np.sin(2 * x))
    assert search.best_params_ == {"imputer__strategy__k": 2}
    assert clone(search.best_estimator_).get_params()["imputer__strategy__k"] == 2


def test_a_scikit_learn_imputer_keeps_its_own_parameters():
    imputer = Imputer(KNNImputer()).set_params(strategy__n_neighbors=1)
    assert imputer.fit_transform([[1, 5], [9, 7], [2, np.nan]])[2, 1] == 5


@pytest.mark.parametrize("missing", ["surrogate", "fractional"])
def test_the_trees_are_those_of_grow_tree(people, missing):
    X, y = people
    classifier = TreeClassifier(missing, folds=0).fit(X, y)
    tree = lacunar.grow_tree(X.assign(y=y), target="y", missing=missing, folds=0)
    np.testing.assert_allclose(classifier.predict_proba(X), tree.predict_proba(X))
    assert str(classifier.tree_).count("\n") == str(tree).count("\n")
    assert classifier.feature_importances_.argmin() == 1

    others = X.drop(columns="age")
    regressor = TreeRegressor(missing, folds=0).fit(others, X["age"])
    tree = lacunar.grow_tree(X, target="age", missing=missing, folds=0)
    np.testing.assert_allclose(regressor.predict(others), tree.predict(others))


def test_the_average_is_of_one_learner_for_each_imputation(people):
    X, y = people[0][["age", "noise"]], people[1] == "yes"
    by_hand = make_pipeline(SimpleImputer(), LinearRegression()).fit(X, y).predict(X)
    np.testing.assert_allclose(
        ImputedRegressor("mean", LinearRegression()).fit(X, y).predict(X), by_hand
    )
    assert len(ImputedClassifier("chained(m=3)").fit(X, y).model_.learners) == 3


@pytest.mark.parametrize("model", [TreeClassifier(), ImputedClassifier(learner="linear")])
def test_a_pickled_model_predicts_any_new_row(people, model):
    X, y = people
    y = pd.Series(y).mask(np.arange(200) < 10)
    fitted = clone(model).fit(X, y)
    new = pd.DataFrame({"age": [None, 55], "noise": [None, 0.0], "town": [None, "Hull"]})
    served = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(served.predict_proba(new), fitted.predict_proba(new))
    assert served.predict(new)[1] == "yes"


def test_an_imputer_from_a_function_pickles(install):
    install("zeros", "import numpy\ndef zeros(rows, training): return numpy.nan_to_num(rows)")
    lacunar.register(importlib.import_module("a_zeros").zeros, name="from-function")
    fitted = Imputer("from-function").fit([[1.0], [2.0], [4.0]])
    assert pickle.loads(pickle.dumps(fitted)).transform([[np.nan]]).tolist() == [[0]]


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (Imputer("chained(m=5)"), "ImputedClassifier"),
        (Imputer("surrogate"), "split handlers"),
        (FeatureSelector("s2n"), "no valid p-values"),
        (FeatureSelector(k=0), "whole number"),
        (ImputedClassifier(learner=LinearRegression()), "needs a classifier"),
    ],
)
def test_refusals(people, estimator, cause):
    with pytest.raises(lacunar.SettingsError, match=cause):
        estimator.fit(*people)
