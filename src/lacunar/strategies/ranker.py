"""The contract of a ranker."""

import abc
from collections.abc import Sequence
from typing import ClassVar

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats
from lacunar.strategies.base import Strategy
from lacunar.strategies.imputer import Note
from lacunar.tables import Table, Target


@attrs.frozen(kw_only=True)
class RankerTraits:
    """What a ranker declares. The host acts on it, and `lacunar check` tests it.

    Parameters
    ----------
    valid_p_values : bool
        Its p-values hold their level. Only then does the host turn them into q-values.
    categories : bool
        It takes categorical features as codes. Otherwise the host encodes them as numbers.
    several_classes : bool
        It takes a target with over two classes. Every ranker takes two.
    numeric_target : bool
        It takes a numeric target.
    draws : bool
        Its scores depend on `rng`, so reordering columns or classes may move them by chance.
    """

    valid_p_values: bool = False
    categories: bool = False
    several_classes: bool = False
    numeric_target: bool = False
    draws: bool = False


@attrs.frozen(eq=False)
class Scores:
    """What a ranker found: one entry a feature, in the order of the table's columns.

    Parameters
    ----------
    score : array
        Finite, and higher for a more relevant feature.
    p_value : array, optional
        For each feature having nothing to do with the target.
    effect : array, optional
        In the feature's units. With two classes, the second's mean less the first's.
    ci_low : array, optional
        The lower end of the effect's 95% interval.
    ci_high : array, optional
        Its upper end.
    contrast : sequence of str, optional
        What each effect compares, in words.
    helpers : Sequence[sequence of int], optional
        For each feature, the positions of the other columns that its score drew on.
    untested : array of bool, optional
        Features with too few values to judge. They come last, whatever their other entries.
    notes : sequence of Note
        What the user should be told.
    """

    score: Floats
    p_value: Floats | None = None
    effect: Floats | None = None
    ci_low: Floats | None = None
    ci_high: Floats | None = None
    contrast: Sequence[str] | None = None
    helpers: Sequence[Sequence[int]] | None = None
    untested: Bools | None = None
    notes: tuple[Note, ...] = ()


class Ranker(Strategy, abc.ABC):
    """Scores how strongly each feature is related to the target.

    The host guarantees that the target is known in every row and varies, that every class
    occurs, and that every feature has four or more observed values, not all equal and none
    infinite. One class may still hold all of a feature's observed values.
    """

    __slots__ = ()
    kind: ClassVar[str] = "ranker"

    @property
    def traits(self) -> RankerTraits:
        """Override with a class attribute, or a property if it depends on the settings."""
        return RankerTraits()

    @abc.abstractmethod
    def score(self, features: Table, target: Target, rng: np.random.Generator) -> Scores:
        """Score every feature.

        Parameters
        ----------
        features : Table
            The columns, with their holes.
        target : Target
            It is known in every row.
        rng : numpy.random.Generator
            The source of all randomness.
        """
