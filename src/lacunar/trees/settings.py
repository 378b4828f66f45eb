"""How a tree is grown and pruned."""

from collections.abc import Hashable, Mapping
from typing import Any

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.errors import SettingsError, listing, unknown
from lacunar.storage import storable
from lacunar.strategies import number, one_of, whole
from lacunar.tables import Target

Priors = str | tuple[float, ...] | dict[Hashable, float] | None


def _as_priors(given: Any) -> Priors:
    if given is None or (isinstance(given, str) and given == "equal"):
        return given
    named = hasattr(given, "items")
    try:
        shares = np.array([v for _, v in given.items()] if named else given, dtype=np.float64)
    except (TypeError, ValueError):
        shares = np.array(np.nan)
    if shares.ndim != 1 or not (np.isfinite(shares) & (shares > 0)).all():
        raise SettingsError(
            "priors must be 'equal', a positive number for each class, or a mapping from class "
            f"to positive number, not {given!r}."
        )
    return dict(zip(given.keys(), shares.tolist(), strict=True)) if named else (*shares.tolist(),)


def _not_one(instance: object, field: object, folds: int) -> None:
    if folds == 1:
        raise SettingsError("folds must be 2 or more, or 0 for no cross-validation, not 1.")


@storable("tree-settings")
@attrs.frozen(kw_only=True)
class TreeSettings:
    """The defaults are rpart's, except that depth has no limit.

    Parameters
    ----------
    criterion : {"gini", "entropy"}
        The impurity of classes. Numbers are always split by squared error.
    min_split : int
        The fewest rows in a node that may be split.
    min_leaf : int
        The fewest scored rows on either side of a split.
    max_depth : int, optional
        The most splits on the way to a leaf.
    cp : float
        The share of the root's error that a split must save. Below zero, nothing is pruned.
    folds : int
        Of the cross-validation that prunes. With 0, `cp` alone does.
    rule : {"min", "1se"}
        Keep the tree of lowest cross-validated error, or the smallest within a standard error.
    priors : "equal", list or dict, optional
        The classes' shares among future rows, if not those of the training rows.
    """

    criterion: str = attrs.field(default="gini", validator=one_of("gini", "entropy"))
    min_split: int = attrs.field(default=20, validator=whole(2))
    min_leaf: int = attrs.field(default=7, validator=whole(1))
    max_depth: int | None = attrs.field(default=None, validator=whole(0, optional=True))
    cp: float = attrs.field(default=0.01, validator=number(-1, 1))
    folds: int = attrs.field(default=10, validator=[whole(0), _not_one])
    rule: str = attrs.field(default="min", validator=one_of("min", "1se"))
    priors: Priors = attrs.field(default=None, converter=_as_priors, hash=False)

    def prior_shares(self, target: Target) -> Floats | None:
        """The priors in the order of the target's classes, to any scale.

        Parameters
        ----------
        target : Target
            The classes.
        """
        if self.priors is None:
            return None
        if not target.is_classes:
            raise SettingsError("priors apply to classes, and this is a regression. Drop them.")
        if isinstance(self.priors, str):
            return np.ones(len(target.classes))
        if len(self.priors) != len(target.classes):
            raise SettingsError(f"priors needs one number for each of {listing(target.classes)}.")
        if not isinstance(self.priors, Mapping):
            return np.array(self.priors)
        shares = {str(label): share for label, share in self.priors.items()}
        names = [str(label) for label in target.classes]
        if strangers := [name for name in shares if name not in names]:
            raise unknown("class in priors", strangers[0], names)
        return np.array([shares[name] for name in names])
