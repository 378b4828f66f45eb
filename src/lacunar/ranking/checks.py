"""Checks on what a ranker returns."""

from typing import Any, NoReturn

import attrs
import numpy as np

from lacunar.arrays import Bools
from lacunar.errors import PluginError
from lacunar.strategies import Ranker, Scores
from lacunar.tables import Table

NUMBERS = ("score", "p_value", "effect", "ci_low", "ci_high")


def checked(returned: Any, features: Table, ranker: Ranker) -> Scores:
    """The scores as arrays, or an error that names the ranker and its fault."""

    def refuse(fault: str) -> NoReturn:
        raise PluginError(f"The ranker {ranker.name!r} {fault}.")

    def refuse_any(fault: str, faulty: Bools) -> None:
        if faulty.any():
            refuse(f"gave {fault} to the feature {features.names[faulty.argmax()]!r}")

    if not isinstance(returned, Scores):
        refuse(f"returned {type(returned).__name__}, not lacunar.strategies.Scores")
    count = features.n_columns
    arrays: dict[str, Any] = {"untested": np.zeros(count, dtype=bool)}
    for name in (*NUMBERS, "untested"):
        if name == "score" or getattr(returned, name) is not None:
            values = np.asarray(getattr(returned, name))
            if values.shape != (count,) or values.dtype.kind not in "biuf":
                found = f"{values.dtype} values of shape {values.shape}"
                refuse(f"returned {found} as {name}, not a number for each of {count} features")
            arrays[name] = values.astype(bool if name == "untested" else np.float64)
    for name in ("contrast", "helpers"):
        if (entries := getattr(returned, name)) is not None and len(entries) != count:
            refuse(f"returned {len(entries)} entries as {name} for {count} features")

    scores, tested = attrs.evolve(returned, **arrays), ~arrays["untested"]
    refuse_any("a score that is not finite", tested & ~np.isfinite(scores.score))
    if scores.p_value is not None:
        within = (scores.p_value >= 0) & (scores.p_value <= 1)
        refuse_any("a p-value outside 0 to 1", tested & ~within)
    elif ranker.traits.valid_p_values:
        refuse("declares valid p-values but returned none")
    if scores.helpers is not None:
        used = {position for positions in scores.helpers for position in positions}
        if not used <= set(range(count)):
            refuse("returned a helper that is not the position of a column")
    return scores
