"""The scikit-learn adapters beside scikit-learn's own estimators."""

import functools
import warnings

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import SelectKBest
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from tests.benchmarks.harness import Case, holed_waveform, timed

from lacunar.sklearn import FeatureSelector, ImputedClassifier, Imputer, TreeClassifier

IMPUTERS = [
    ("mean", SimpleImputer(), (300, 100_000)),
    ("median", SimpleImputer(strategy="median"), (300, 100_000)),
    ("knn", KNNImputer(), (300, 3000)),
    ("regression", IterativeImputer(), (300, 10_000)),
    ("chained", IterativeImputer(sample_posterior=True, max_iter=5, random_state=0), (300, 10_000)),
]


@functools.cache
def arrays(rows, seed=0):
    complete, holed = holed_waveform(rows, seed=seed)
    numbers = [frame.drop(columns="class").to_numpy() for frame in (complete, holed)]
    return *numbers, complete["class"].to_numpy(dtype=int)


@functools.cache
def fitted(estimator, rows):
    _, X, y = arrays(rows)
    with warnings.catch_warnings(action="ignore"):
        return clone(estimator).fit(X, y)


def fill(estimator, rows):
    return estimator.fit_transform(arrays(rows)[1])


def fill_error(rows, filled):
    complete, holed, _ = arrays(rows)
    return np.sqrt(np.mean((filled - complete)[np.isnan(holed)] ** 2))


def one_row(estimator, method):
    call, row = getattr(fitted(estimator, 3000), method), arrays(3000, 1)[1][:1]
    return timed(lambda: call(row), budget=0.1)


def fit(estimator, rows):
    return estimator.fit(*arrays(rows)[1:])


def test_error(model):
    _, X, y = arrays(3000, 1)
    return 1 - model.score(X, y)


@functools.cache
def wide():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 5000))
    return np.where(rng.random(X.shape) < 0.3, np.nan, X), rng.integers(2, size=1000)


def pair(feature, table, job, ours, peer, name=None, error=None):
    sides = [functools.partial(job, estimator) for estimator in (ours, peer)]
    return Case(feature, table, "adapter", sides[0], name or type(peer).__name__, sides[1], error)


def cases():
    for name, peer, sizes in IMPUTERS:
        ours = Imputer(name)
        for rows in sizes:
            job, error = functools.partial(fill, rows=rows), functools.partial(fill_error, rows)
            yield pair(name, f"waveform {rows:,}", job, ours, peer, error=error)
        yield pair(name, "one new row", functools.partial(one_row, method="transform"), ours, peer)

    sizes = {"min_samples_split": 20, "min_samples_leaf": 7, "random_state": 0}
    tree, peer = TreeClassifier("mia", cp=-1, folds=0), DecisionTreeClassifier(**sizes)
    for rows in (300, 100_000):
        job = functools.partial(fit, rows=rows)
        yield pair("mia", f"waveform {rows:,}", job, tree, peer, error=test_error)
    yield pair("mia", "one new row", functools.partial(one_row, method="predict"), tree, peer)

    draws = [IterativeImputer(sample_posterior=True, max_iter=5, random_state=i) for i in range(5)]
    members = [(str(i), make_pipeline(each, LogisticRegression())) for i, each in enumerate(draws)]
    yield pair(
        "five learners averaged",
        "waveform 3,000",
        functools.partial(fit, rows=3000),
        ImputedClassifier("chained", LogisticRegression()),
        VotingClassifier(members, voting="soft"),
        "IterativeImputer, voting",
        test_error,
    )
    yield pair(
        "t-test",
        "1,000 x 5,000",
        lambda selector: clone(selector).fit(*wide()),
        FeatureSelector("t-test", k=10),
        make_pipeline(SimpleImputer(), SelectKBest()),
        "SimpleImputer, SelectKBest",
    )
