import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import lacunar


@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
def test_matches_scikit_learn(criterion):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 5)).astype(np.float32).astype(float)  # As scikit-learn rounds.
    y = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=3000)
    x[rng.random(x.shape) < [0.3, 0.1, 0.3, 0, 0.5]] = np.nan
    x[(y > 1) & (rng.random(3000) < 0.5), 4] = np.nan
    regression = criterion == "squared_error"
    y = y if regression else np.digitize(y, [-1, 1])
    weights = rng.uniform(0.5, 2, 2000)  # Unequal weights leave no ties among classes.
    peer = (DecisionTreeRegressor if regression else DecisionTreeClassifier)(
        criterion=criterion, min_samples_split=60, min_samples_leaf=20, random_state=0
    ).fit(x[:2000], y[:2000], weights)
    frame = pd.DataFrame(x).assign(y=y)
    kind = {} if regression else {"task": "classification", "criterion": criterion}
    tree = lacunar.grow_tree(
        frame[:2000], "y", "mia", weights=weights, min_split=60, min_leaf=20, cp=-1, folds=0, **kind
    )
    assert tree.n_leaves == peer.get_n_leaves() > 40
    ours = (tree.predict if regression else tree.predict_proba)(frame)
    np.testing.assert_allclose(ours, (peer.predict if regression else peer.predict_proba)(x))


def test_a_hole_follows_the_larger_branch_where_training_saw_none():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": list("aabbb")})
    settings = {"min_split": 2, "min_leaf": 1, "folds": 0}
    for table in (frame, frame.assign(x=-frame["x"])):
        assert lacunar.grow_tree(table, "y", "mia", **settings).predict({"x": None}).item() == "b"
