"""The `blend` learner."""

from typing import Any, ClassVar

import attrs
import numpy as np

from lacunar import SettingsError, hookimpl
from lacunar.arrays import Floats
from lacunar.registry import choose
from lacunar.storage import storable
from lacunar.strategies import FittedLearner, Learner, LearnerTraits, SplitHandler
from lacunar.tables import Table, Target
from lacunar_plugins.learners.training_set import TrainingSet

# Shares are drawn towards equal ones, as if by this many rows on which those were best.
_PRIOR_ROWS = 10


@storable("blend-learner")
@attrs.frozen(eq=False)
class FittedBlend:
    parts: tuple[FittedLearner, ...]
    shares: Floats

    def predict(self, table: Table) -> Floats:
        pairs = zip(self.shares, self.parts, strict=True)
        return np.asarray(sum(share * part.predict(table) for share, part in pairs))


def _several(given: Any) -> tuple[Any, ...]:
    if not isinstance(given, list | tuple) or not given:
        raise SettingsError(f"learners must be a list such as ['linear', 'forest'], not {given!r}.")
    return tuple(given)


@attrs.frozen
class Blend(Learner):
    """A weighted mean of learners, each weighted by how it does on rows that it did not see.

    If one of them does not report such predictions, all count the same.
    """

    name: ClassVar[str] = "blend"

    learners: tuple[Any, ...] = attrs.field(
        default=("linear", "forest", "boosting"), converter=_several
    )

    @property
    def _parts(self) -> list[Learner]:
        return [choose(each, Learner).strategy for each in self.learners]

    @property
    def traits(self) -> LearnerTraits:
        traits = [part.traits for part in self._parts]
        return LearnerTraits(
            categories=True,
            holes=all(each.holes for each in traits),
            split_handlers=any(each.split_handlers for each in traits)
            and all(each.holes or each.split_handlers for each in traits),
            roles=frozenset.intersection(*(each.roles for each in traits)),
            effort=sum(each.effort for each in traits),
        )

    def check(self, target: Target) -> None:
        for part in self._parts:
            part.check(target)

    def fit(
        self,
        table: Table,
        target: Target,
        rng: np.random.Generator,
        handler: SplitHandler | None = None,
    ) -> FittedBlend:
        from lacunar.prediction import fit_learner

        fits = [
            fit_learner(
                part, table, target, stream, handler if part.traits.split_handlers else None
            )
            for part, stream in zip(self._parts, rng.spawn(len(self.learners)), strict=True)
        ]
        shares = _shares([getattr(fit, "held_out", None) for fit in fits], table, target)
        used = np.flatnonzero(shares)
        return FittedBlend(tuple(fits[k] for k in used), shares[used])


def _shares(held_out: list[Any], table: Table, target: Target) -> Floats:
    """The mix of least squared error (Breiman 1996), with no share below zero."""
    from scipy.optimize import nnls

    n = len(held_out)
    if any(each is None for each in held_out):
        return np.full(n, 1 / n)
    data = TrainingSet.of(table, target)
    errors = np.reshape(held_out, (n, table.n_rows, -1)) - data.outcomes
    known = ~np.isnan(errors).any(axis=(0, 2))
    errors = (errors[:, known] * np.sqrt(data.weights[known])[:, None]).reshape(n, -1)
    if not (least := (errors**2).sum(axis=1).min(initial=np.inf)) > 0 or not known.any():
        return np.full(n, 1 / n)
    pull = np.sqrt(_PRIOR_ROWS / data.weights[known].sum()) * (np.eye(n) - 1 / n)
    # Any solution of these equations is, up to its scale, the best whose shares sum to one.
    equations = np.vstack([errors.T / np.sqrt(least), pull, np.ones(n)])
    shares = nnls(equations, np.arange(len(equations)) == len(equations) - 1)[0]
    return np.asarray(shares / shares.sum())


@hookimpl
def lacunar_learners() -> list[type[Learner]]:
    return [Blend]
