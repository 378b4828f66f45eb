import attrs
import numpy as np
from scipy import stats
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from lacunar import hookimpl
from lacunar.storage import storable
from lacunar.strategies import ColumnModel, ColumnModelTraits, EstimatorLearner, from_function

LACUNAR_API = 1


@attrs.frozen
class ExtraTrees(EstimatorLearner):
    """Extremely randomised trees, with scikit-learn's settings."""

    name = "extra-trees"

    def estimator(self, classes):
        cls = ExtraTreesClassifier if classes else ExtraTreesRegressor
        return self.configured(cls, n_estimators=30)


@storable("lacunar_sensors.score-line")
@attrs.frozen(eq=False)
class ScoreLine:
    slopes: np.ndarray
    spread: float
    seen: np.ndarray

    def fill(self, x, rng):
        scores = rng.normal(self.slopes[0] + x @ self.slopes[1:], self.spread)
        return np.quantile(self.seen, stats.norm.cdf(scores))


@attrs.frozen
class NormalScores(ColumnModel):
    """A straight line on the column's normal scores, so that fills keep its skew."""

    name = "normal-scores"
    traits = ColumnModelTraits(proper=True)

    def fit(self, x, y, column, rng):
        scores = stats.norm.ppf((stats.rankdata(y) - 0.5) / len(y))
        terms = np.column_stack([np.ones(len(x)), x])
        slopes = np.linalg.lstsq(terms, scores)[0]
        return ScoreLine(slopes, float(np.std(scores - terms @ slopes)), y)


def outage(values, rate, rng, length=10):
    """Each column loses runs of neighbouring rows."""
    return (rng.random(values.shape) < rate)[np.arange(len(values)) // length]


def worst_tenth(truth, predicted):
    """The absolute error that a tenth of the rows exceed."""
    return np.quantile(np.abs(predicted - truth), 0.9)


@hookimpl
def lacunar_learners():
    return [ExtraTrees]


@hookimpl
def lacunar_column_models():
    return [NormalScores]


@hookimpl
def lacunar_mechanisms():
    return [outage]


@hookimpl
def lacunar_metrics():
    return [from_function(worst_tenth, kind="metric", judges="numbers")]
