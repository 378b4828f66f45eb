"""Metrics for predicted probabilities of classes."""

from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.arrays import Bools, Floats
from lacunar.strategies import Scorer

# A tree's leaf can give the true class no probability, and one such row must not make it infinite.
_LEAST_PROBABILITY = 1e-15


@attrs.frozen
class Error(Scorer):
    """The share of rows whose most probable class is wrong."""

    name: ClassVar[str] = "error"
    judges = ("classes",)

    def score(self, truth: Floats, predicted: Floats) -> Any:
        return predicted.argmax(axis=1) != truth


@attrs.frozen
class Brier(Scorer):
    """The squared error of the probabilities: 0 to 1 for two classes, and 0 to 2 for more."""

    name: ClassVar[str] = "brier"
    judges = ("classes",)

    def score(self, truth: Floats, predicted: Floats) -> Any:
        squares = ((predicted - (truth[:, None] == np.arange(predicted.shape[1]))) ** 2).sum(axis=1)
        return squares / 2 if predicted.shape[1] == 2 else squares


@attrs.frozen
class LogLoss(Scorer):
    """Minus the natural logarithm of the true class's probability."""

    name: ClassVar[str] = "log_loss"
    judges = ("classes",)

    def score(self, truth: Floats, predicted: Floats) -> Any:
        own = predicted[np.arange(len(truth)), truth.astype(np.int64)]
        return -np.log(np.maximum(own, _LEAST_PROBABILITY))


@attrs.frozen
class Auc(Scorer):
    """The area under the ROC curve, averaged over each class against the rest."""

    name: ClassVar[str] = "auc"
    best = "higher"
    judges = ("classes",)

    def score(self, truth: Floats, predicted: Floats) -> Any:
        return _against_the_rest(auc_rows, truth, predicted)


@attrs.frozen
class AveragePrecision(Scorer):
    """The area under the precision-recall curve: of the second class, or each against the rest."""

    name: ClassVar[str] = "average_precision"
    best = "higher"
    judges = ("classes",)

    def score(self, truth: Floats, predicted: Floats) -> Any:
        from sklearn.metrics import average_precision_score

        if np.ptp(truth) == 0:
            return np.nan
        return _against_the_rest(average_precision_score, truth, predicted)


def _against_the_rest(measure: Callable[..., Any], truth: Floats, predicted: Floats) -> Any:
    classes = [1] if predicted.shape[1] == 2 else np.unique(truth).astype(np.int64).tolist()
    return np.mean([measure(truth == k, predicted[:, k]) for k in classes], axis=0)


def auc_rows(positive: Bools, scores: Floats) -> Floats:
    """Each row's part in the AUC: their mean is the AUC, and their variance gives DeLong's."""
    positive = np.asarray(positive, dtype=bool)
    if positive.all() or not positive.any():
        return np.full(len(positive), np.nan)
    level = np.unique(scores, return_inverse=True)[1]
    cell = 2 * level + positive
    shares = np.bincount(cell, minlength=2 * level.max() + 2).reshape(-1, 2) / len(cell)
    negatives, positives = (shares / shares.sum(axis=0)).T
    # At each distinct score, the share of the other class that is beaten. A tie counts half.
    beaten = np.column_stack(
        [1 - positives.cumsum() + positives / 2, negatives.cumsum() - negatives / 2]
    )
    area = positives @ beaten[:, 1]
    return np.asarray(area + (beaten - area) / shares.sum(axis=0)).ravel()[cell]


@hookimpl
def lacunar_metrics() -> list[type[Scorer]]:
    return [Error, Auc, Brier, LogLoss, AveragePrecision]
