"""From the scores of encoded columns back to the features that they encode."""

import attrs
import numpy as np

from lacunar.arrays import Bools, Floats, Ints
from lacunar.ranking.checks import NUMBERS
from lacunar.strategies import Scores
from lacunar.tables import Table


def best_level(scores: Scores, encoded: Table, sources: Ints) -> Scores:
    """Give each feature the entries of its best encoded column.

    The p-value is Simes's (1986) over the feature's levels, so it allows for having picked one.

    Parameters
    ----------
    scores : Scores
        One entry for each encoded column.
    encoded : Table
        Those columns.
    sources : array of int
        The feature that each came from, as in `Encoding.sources`.
    """
    if len(sources) == sources[-1] + 1:
        return scores
    untested = np.zeros(len(sources), dtype=bool) if scores.untested is None else scores.untested
    widths = np.bincount(sources)
    starts = np.cumsum(widths) - widths
    best = np.lexsort((-scores.score, untested, sources))[starts]
    numbers = {
        name: values[best] for name in NUMBERS if (values := getattr(scores, name)) is not None
    }
    if scores.p_value is not None:
        numbers["p_value"] = _simes(scores.p_value, untested, sources, starts)
    contrast = [
        _for_level(scores.contrast[j] if scores.contrast else "", encoded.names[j], width)
        for j, width in zip(best, widths, strict=True)
    ]
    helpers = None
    if scores.helpers is not None:
        helpers = [tuple(dict.fromkeys(int(sources[h]) for h in scores.helpers[j])) for j in best]
    return attrs.evolve(
        scores, **numbers, contrast=contrast, helpers=helpers, untested=untested[best]
    )


def _simes(p_value: Floats, untested: Bools, sources: Ints, starts: Ints) -> Floats:
    p_value = np.where(untested, np.inf, p_value)
    ordered = p_value[np.lexsort((p_value, sources))]
    tested = np.bincount(sources, weights=~untested).clip(min=1)
    position = np.arange(len(sources)) - starts[sources] + 1
    return np.asarray(np.minimum.reduceat(ordered * tested[sources] / position, starts).clip(max=1))


def _for_level(contrast: str, level: str, width: int) -> str:
    return contrast if width == 1 else f"{contrast} in {level}".removeprefix(" in ")
