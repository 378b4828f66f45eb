"""The multinomial logit and proportional odds models."""

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.storage import storable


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

    def probabilities(self, theta: Floats, x: Floats) -> Floats:
        odds = np.zeros((len(theta) // len(x) + 1, x.shape[1]))
        np.matmul(theta.reshape(-1, len(x)), x, out=odds[1:])
        odds -= odds.max(axis=0)
        # The floor keeps products clear of subnormal numbers, which are very slow.
        np.exp(np.maximum(odds, -100, out=odds), out=odds)
        odds /= odds.sum(axis=0)
        return odds

    def derivatives(
        self, x: Floats, codes: Ints, weights: Floats, probabilities: Floats
    ) -> tuple[Floats, Floats]:
        q, others = len(x), probabilities[1:]
        residuals = (codes == np.arange(1, len(probabilities))[:, None]) - others
        gradient = ((residuals * weights) @ x.T).ravel()
        information = np.empty((len(gradient),) * 2)
        if len(others) > 1:
            spread = ((others * np.sqrt(weights))[:, None] * x).reshape(len(gradient), -1)
            information = -(spread @ spread.T)
        for k, share in enumerate(others):
            own, span = x * np.sqrt(weights * share * (1 - share)), slice(k * q, (k + 1) * q)
            information[span, span] = own @ own.T
        return gradient, information


@storable("chained-ordinal")
@attrs.frozen
class Ordinal:
    """Proportional odds (McCullagh 1980): a cut between each two levels, then the slopes."""

    def start(self, shares: Floats, n_terms: int) -> Floats:
        below = shares.cumsum()[:-1]
        return np.concatenate([np.log(below / (1 - below)), np.zeros(n_terms - 1)])

    def prior(self, n_levels: int, n_terms: int) -> Floats:
        return np.diag(np.repeat([0.0, 1.0], [n_levels - 1, n_terms - 1]))

    def probabilities(self, theta: Floats, x: Floats) -> Floats:
        from scipy.special import expit

        n_cuts = len(theta) - len(x) + 1
        cuts = np.concatenate([[-np.inf], theta[:n_cuts], [np.inf]])
        return np.diff(expit(cuts[:, None] - theta[n_cuts:] @ x[1:]), axis=0)

    def derivatives(
        self, x: Floats, codes: Ints, weights: Floats, probabilities: Floats
    ) -> tuple[Floats, Floats]:
        rows, cuts = np.arange(len(codes)), np.arange(len(probabilities) - 1)[:, None]
        own = np.maximum(probabilities[codes, rows], 1e-12)
        upper = probabilities.cumsum(axis=0)[codes, rows].clip(0, 1)
        lower = np.maximum(upper - own, 0)
        # A row's probability lies between two cuts. These are its slopes at either one.
        up, down = upper * (1 - upper) / own, -lower * (1 - lower) / own
        at_upper, at_lower = (
            np.vstack([cuts == codes, -x[1:]]),
            np.vstack([cuts == codes - 1, -x[1:]]),
        )
        cross = weights * up * down
        bend_up = weights * up * (up - 1 + 2 * upper)
        bend_down = weights * down * (down - 1 + 2 * lower)
        information = (at_upper * bend_up + at_lower * cross) @ at_upper.T
        information += (at_lower * bend_down + at_upper * cross) @ at_lower.T
        return at_upper @ (weights * up) + at_lower @ (weights * down), information
