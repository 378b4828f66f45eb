import numpy as np
import pytest
from sklearn import ensemble, linear_model

from lacunar.prediction import fit_learner
from lacunar.tables import Column, Table, Target


def friedman(rows, seed, n_classes=0, holes=0.15):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 7))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3]
    y += rng.normal(size=rows)
    x[rng.random(x.shape) < holes] = np.nan
    if not n_classes:
        return Table.of_numbers(x), Target(y, Column("y"))
    cuts = {2: [16], 4: [8, 12, 16]}[n_classes]
    return Table.of_numbers(x), Target(np.digitize(y, cuts), Column("y", "unordered", (*cuts, 99)))


def fit(learner, table, target):
    return fit_learner(learner, table, target, np.random.default_rng(0))


def loss(target, predicted):
    truth = target.values[:, None] == np.arange(len(target.classes))
    return np.mean(((truth if target.is_classes else target.values) - predicted) ** 2)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(
    ("learner", "peer"), [("forest", "RandomForest"), ("boosting", "HistGradientBoosting")]
)
def test_ensembles_are_as_good_as_scikit_learns(learner, peer, n_classes):
    (table, target), (rows, truth) = friedman(600, 0, n_classes), friedman(3000, 1, n_classes)
    kind = "Classifier" if n_classes else "Regressor"
    model = getattr(ensemble, peer + kind)(random_state=0).fit(table.values, target.values)
    theirs = (model.predict_proba if n_classes else model.predict)(rows.values)
    assert loss(truth, fit(learner, table, target).predict(rows)) < 1.05 * loss(truth, theirs)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_linear_with_a_given_penalty_is_scikit_learns(n_classes):
    table, target = friedman(300, 0, n_classes, holes=0)
    z = table.z_scores()
    if n_classes:
        peer = linear_model.LogisticRegression(C=1 / 3, tol=1e-10, max_iter=1000)
        expected = peer.fit(z, target.values).predict_proba(z)
    else:
        expected = linear_model.Ridge(alpha=3).fit(z, target.values).predict(z)
    ours = fit("linear(penalty=3)", table, target).predict(table)
    np.testing.assert_allclose(ours, expected, atol=5e-4)


@pytest.mark.parametrize("noise", [0.1, 10])
def test_linear_chooses_a_penalty_near_the_best_in_hindsight(noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2100, 60))
    y = x @ rng.normal(size=60) + noise * rng.normal(size=2100)
    fitted = fit("linear", Table.of_numbers(x[:100]), Target(y[:100], Column("y")))
    ridges = (linear_model.Ridge(alpha).fit(x[:100], y[:100]) for alpha in np.logspace(-3, 4, 15))
    # It keeps new rows within the training range, so only such rows are compared.
    inside = ((x >= x[:100].min(axis=0)) & (x <= x[:100].max(axis=0))).all(axis=1)
    inside[:100] = False
    best = min(np.mean((ridge.predict(x[inside]) - y[inside]) ** 2) for ridge in ridges)
    assert np.mean((fitted.predict(Table.of_numbers(x[inside])) - y[inside]) ** 2) < 1.15 * best


@pytest.mark.parametrize("curved", [False, True])
def test_a_blend_is_about_as_good_as_its_best_part(curved):
    def made(rows, seed):
        table, target = friedman(rows, seed, holes=0)
        noise = 0.1 * np.random.default_rng(seed).normal(size=rows)
        return table, target if curved else Target(table.values.sum(axis=1) + noise, target.column)

    (table, target), (rows, truth) = made(500, 0), made(2000, 1)
    names = ["blend", "linear", "forest", "boosting"]
    blend, *parts = (loss(truth, fit(name, table, target).predict(rows)) for name in names)
    assert blend < 1.1 * min(parts) < 0.5 * max(parts)


@pytest.mark.parametrize("learner", ["linear", "forest", "boosting"])
def test_held_out_predictions_never_saw_a_rows_copies(learner):
    rng = np.random.default_rng(0)
    x, y = np.tile(rng.normal(size=(150, 30)), (3, 1)), np.tile(rng.normal(size=150), 3)
    groups = Table(np.tile(np.arange(150.0), 3)[:, None], (Column("row", role="group"),))
    held_out = fit(learner, Table.of_numbers(x).join(groups), Target(y, Column("y"))).held_out
    assert np.corrcoef(held_out, y)[0, 1] < 0.25
