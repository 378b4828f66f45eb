"""The result of ranking a table."""

import functools
import numbers

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lacunar.arrays import Bools, Floats, Ints
from lacunar.errors import SettingsError
from lacunar.fdr import q_values
from lacunar.strategies import Note


@attrs.frozen(eq=False, kw_only=True)
class Ranking:
    """One entry a feature, in the order of the table's columns. NaN: the ranker gives none.

    Attributes
    ----------
    ranker : str
        Its name, with any settings.
    valid_p_values : bool
        Whether the ranker declares that they hold their level.
    names : sequence of str
        The features.
    score : array
        Higher for a more relevant feature.
    effect : array
        In the feature's units.
    ci_low : array
        The lower end of the effect's 95% interval.
    ci_high : array
        Its upper end.
    p_value : array
        The ranker's own.
    empirical_p : array, optional
        From the distractors, if any were ranked.
    n_observed : array of int
        The rows in which the feature has a value.
    helpers : list of tuples
        The other columns that each score drew on.
    contrast : array
        What each effect compares, in words.
    flag : array
        Why a feature could not be judged, or "".
    notes : sequence of Note
        What was set aside or done another way.
    """

    ranker: str
    valid_p_values: bool
    names: tuple[str, ...]
    score: Floats
    effect: Floats
    ci_low: Floats
    ci_high: Floats
    p_value: Floats
    empirical_p: Floats | None
    n_observed: Ints
    helpers: list[tuple[str, ...]]
    contrast: NDArray[np.object_]
    flag: NDArray[np.object_]
    notes: tuple[Note, ...]

    @functools.cached_property
    def q_value(self) -> Floats:
        """Benjamini and Hochberg's (1995), over the features that are not flagged."""
        if not self.valid_p_values:
            return np.full(len(self.names), np.nan)
        q_value, tested = np.ones(len(self.names)), self.flag == ""
        q_value[tested] = q_values(self.p_value[tested])
        return q_value

    @functools.cached_property
    def order(self) -> Ints:
        """The positions of the features, best first and flagged ones last. Names break ties."""
        return np.lexsort((np.array(self.names), -self.score, self.flag != ""))

    def selected(self, fdr: float) -> Bools:
        """Which features to keep.

        Parameters
        ----------
        fdr : float
            The largest share of them that is expected to be false.
        """
        require_share("fdr", fdr)
        if not self.valid_p_values:
            raise SettingsError(
                f"The ranker {self.ranker!r} has no valid p-values, so it cannot hold a false "
                "discovery rate. Use the default ranker, or keep a number of the best features."
            )
        return self.q_value <= fdr

    def to_frame(self) -> pd.DataFrame:
        """One row a feature, best first."""
        shown = "score effect ci_low ci_high p_value q_value empirical_p n_observed helpers"
        columns = {name: getattr(self, name) for name in [*shown.split(), "contrast", "flag"]}
        frame = pd.DataFrame(
            {name: values for name, values in columns.items() if values is not None},
            index=pd.Index(self.names, name="feature"),
        )
        return frame.take(self.order)


def require_share(name: str, value: object) -> None:
    if not (isinstance(value, numbers.Real) and 0 < float(value) < 1):
        raise SettingsError(f"{name} must be between 0 and 1, such as 0.05, not {value!r}.")
