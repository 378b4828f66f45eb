"""The multinomial logit and proportional odds models."""

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.storage import storable
from lacunar_plugins.numerics.terms import Singles

# Smaller factors add nothing to a sum, and their products would be subnormal, which is very slow.
_NEGLIGIBLE = 1e-9


@storable("chained-multinomial")
@attrs.frozen
class Multinomial:
    """One row of coefficients for each level but the first. Two levels make it logistic."""

    def start(self, shares: Floats, n_terms: int) -> Floats:
        theta = np.zeros((len(shares) - 1, n_terms))
        theta[:, 0] = np.log(shares[1:] / shares[0])
        return theta.ravel()

    def prior(self, n_levels: int, n_terms: int) -> Floats:
        # As if every level had coefficients of its own, so the first is not special.
        prior = np.zeros((n_levels - 1, n_terms) * 2)
        slopes = np.arange(1, n_terms)
        prior[:, slopes, :, slopes] = 2 * (np.eye(n_levels - 1) - 1 / n_levels)
        return prior.reshape((n_levels - 1) * n_terms, -1)

    def probabilities(self, theta: Floats, x: Singles) -> Floats:
        odds = np.zeros((len(theta) // len(x) + 1, x.shape[1]))
        odds[1:] = theta.reshape(-1, len(x)).astype(np.float32) @ x
        odds -= odds.max(axis=0)
        np.exp(np.maximum(odds, -300, out=odds), out=odds)
        odds /= odds.sum(axis=0)
        return odds

    def gradient(self, x: Singles, codes: Ints, weights: Floats, probabilities: Floats) -> Floats:
        residuals = (codes == np.arange(1, len(probabilities))[:, None]) - probabilities[1:]
        return (_singles(residuals * weights) @ x.T).astype(np.float64).ravel()

    def information(
        self, x: Singles, codes: Ints, weights: Floats, probabilities: Floats
    ) -> Floats:
        q, others = len(x), probabilities[1:]
        information = np.empty((len(others) * q,) * 2)
        if len(others) > 1:
            information = -_weighted_products(x, others * np.sqrt(weights))
        for k, root in enumerate(np.sqrt(weights * others * (1 - others))):
            span = slice(k * q, (k + 1) * q)
            information[span, span] = _weighted_products(x, root[None])
        return information


@storable("chained-ordinal")
@attrs.frozen
class Ordinal:
    """Proportional odds (McCullagh 1980): a cut between each two levels, then the slopes."""

    def start(self, shares: Floats, n_terms: int) -> Floats:
        below = shares.cumsum()[:-1]
        return np.concatenate([np.log(below / (1 - below)), np.zeros(n_terms - 1)])

    def prior(self, n_levels: int, n_terms: int) -> Floats:
        return np.diag(np.repeat([0.0, 1.0], [n_levels - 1, n_terms - 1]))

    def probabilities(self, theta: Floats, x: Singles) -> Floats:
        from scipy.special import expit

        n_cuts = len(theta) - len(x) + 1
        below = np.zeros((n_cuts + 2, x.shape[1]))
        below[1:-1] = expit(theta[:n_cuts, None] - theta[n_cuts:].astype(np.float32) @ x[1:])
        below[-1] = 1
        return below[1:] - below[:-1]

    def gradient(self, x: Singles, codes: Ints, weights: Floats, probabilities: Floats) -> Floats:
        up, down = weights * _at_cuts(codes, probabilities)[1]
        cuts = np.bincount(codes, up)[:-1] + np.bincount(codes, down)[1:]
        return np.concatenate([cuts, -(x[1:] @ _singles(up + down))])

    def information(
        self, x: Singles, codes: Ints, weights: Floats, probabilities: Floats
    ) -> Floats:
        below, slopes = _at_cuts(codes, probabilities)
        bends = weights * slopes * (slopes - 1 + 2 * below)
        cross = weights * slopes[0] * slopes[1]
        up, down = bends + cross
        cuts, beside = np.arange(len(probabilities) - 1)[:, None], np.bincount(codes, cross)[1:-1]
        among_cuts = np.diag(np.bincount(codes, bends[0])[:-1] + np.bincount(codes, bends[1])[1:])
        among_cuts += np.diag(beside, 1) + np.diag(beside, -1)
        between = -_singles((cuts == codes) * up + (cuts == codes - 1) * down) @ x[1:].T
        among_slopes = _weighted_products(x[1:], np.sqrt(np.maximum(up + down, 0))[None])
        return np.block([[among_cuts, between], [between.T, among_slopes]])


def _at_cuts(codes: Ints, probabilities: Floats) -> tuple[Floats, Floats]:
    """For the cuts above and below each row's level: the probability below the cut, and the
    slope of the row's log-likelihood with respect to it.
    """
    rows = np.arange(len(codes))
    own = np.maximum(probabilities[codes, rows], 1e-12)
    upper = probabilities.cumsum(axis=0)[codes, rows]
    below = np.clip([upper, upper - own], 0, 1)
    return below, below * (1 - below) / [own, -own]


def _weighted_products(x: Singles, factors: Floats) -> Floats:
    """The cross-products of every term times every row of `factors`."""
    from lacunar_plugins.numerics.kernels import cross_products

    return cross_products((_singles(factors)[:, None] * x).reshape(-1, x.shape[1]))


def _singles(factors: Floats) -> Singles:
    return (factors * (np.abs(factors) > _NEGLIGIBLE)).astype(np.float32)
