import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer

import lacunar
from lacunar.registry import choose
from lacunar.registry.choices import parse
from lacunar.strategies import Imputer


def test_settings_are_literals():
    assert parse(" svd ") == ("svd", {})
    assert parse("t-test(a=1, b='x(y)', c=[1.5, None], d=linear, e=true)") == (
        "t-test",
        {"a": 1, "b": "x(y)", "c": [1.5, None], "d": "linear", "e": True},
    )


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("medain", "Did you mean 'median'"),
        ("surrogate", "among the split handlers"),
        ("median(rank=2)", "Unknown median setting 'rank'.*'m'"),
        ("median(m=0)", "m must be a whole number from 1"),
        ("median(m=2.5)", "m must be a whole number"),
        ("median(3)", "needs a name"),
        ("median(m=1, m=2)", "Cannot read"),
        ("median(m=1", "Cannot read"),
        ("median(m=1)(m=2)", "Cannot read"),
        ("median(m=len('ab'))", "not a plain value"),
        ("", "Cannot read"),
        (3, "Unknown imputer 3"),
    ],
)
def test_refusals_name_the_cause(spec, cause):
    with pytest.raises(lacunar.SettingsError, match=cause):
        choose(spec, Imputer)


def test_names_classes_and_instances_agree():
    named = choose("svd(rank=2, m=3)")
    assert (named.label, named.host.m) == ("svd(rank=2, m=3)", 3)
    assert choose(named.strategy).label == "svd(rank=2)"
    assert choose(type(named.strategy), rank=2).strategy == named.strategy
    assert choose(named, indicators=True).host.m == 3


def test_a_registered_function_has_settings_and_fills_new_rows():
    @lacunar.register
    def low_value(rows, training, quantile=0.0):
        return np.where(np.isnan(rows), np.nanquantile(training, quantile, axis=0), rows)

    done = lacunar.impute(pd.DataFrame({"a": [2, 4, 6, None]}), "low-value(quantile=1)")
    assert done[0]["a"].tolist() == [2, 4, 6, 6]
    assert done.apply(pd.DataFrame({"a": [None, 1000]}))[0]["a"].tolist() == [6, 1000]
    strategy = cloudpickle.loads(cloudpickle.dumps(choose("low-value(quantile=1)").strategy))
    assert strategy.describe() == "low-value(quantile=1)"


def test_a_registered_function_ranks():
    lacunar.register(lambda x, y: np.nanstd(x, axis=0), name="spread", kind="ranker")
    ranking = lacunar.rank(lacunar.datasets.heart(), target="disease", ranker="spread")
    assert ranking.index[0] == "cholesterol"


def test_a_registered_function_runs_in_workers():
    lacunar.register(lambda rows, training: np.nan_to_num(rows), name="zero")
    heart = lacunar.datasets.heart()
    one, two = (
        lacunar.compare(heart, target="disease", strategies=["zero"], jobs=jobs) for jobs in (1, 2)
    )
    assert two.failures.empty
    pd.testing.assert_frame_equal(one.scores, two.scores)


def test_bad_registrations_are_refused():
    with pytest.raises(lacunar.PluginError, match="rows, training"):
        lacunar.register(lambda rows: rows, name="one")
    with pytest.raises(lacunar.PluginError, match="taken"):
        lacunar.register(lambda rows, training: rows, name="median")
    with pytest.raises(lacunar.PluginError, match="does not define 'fit'"):
        lacunar.register(type("Unfinished", (Imputer,), {"name": "unfinished"}))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", [SimpleImputer(), KNNImputer(), IterativeImputer()], ids=str)
def test_scikit_learn_imputers_work_as_they_are(estimator):
    heart = lacunar.datasets.heart()[::6]
    numbers = heart.select_dtypes("number")
    numbers += np.random.default_rng(0).random(numbers.shape)  # No neighbours tie.
    filled = lacunar.impute(numbers, estimator)[0]
    assert not hasattr(estimator, "n_features_in_")
    np.testing.assert_allclose(filled, estimator.fit(numbers).transform(numbers))
    mixed = lacunar.ampute(heart[:150].assign(group=list("abc") * 50), rate=0.1)
    assert set(lacunar.impute(mixed, estimator)[0]["group"]) == set("abc")


def test_a_sampling_estimator_with_a_fixed_state_still_varies():
    sampler = IterativeImputer(sample_posterior=True, random_state=0, max_iter=1)
    done = lacunar.impute(lacunar.datasets.heart()[::18], sampler, m=2)
    assert not done[0].equals(done[1])
