"""What `read` leaves on a frame: the columns to ignore, and how its file was written.

pandas drops `attrs` in a merge, which would put an ignored column back into every model. So a
frame with such columns is of a subclass that keeps them. Merged in from the right, it has no say
in the result, and all that can be done is to recognise its column and say so.
"""

import collections
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import pandas as pd

from lacunar.errors import listing, warn

_IGNORED = "lacunar.ignored"
SPELLINGS = "lacunar.conventions"
"""One string of JSON, since pandas copies `attrs` deeply at every step."""
_CELLS_REMEMBERED = 20


class MarkedFrame(pd.DataFrame):
    """A DataFrame whose ignored columns stay ignored through `merge`, `join` and `concat`."""

    @property
    def _constructor(self) -> type["MarkedFrame"]:
        return MarkedFrame

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> Self:
        super().__finalize__(other, method, **options)  # type: ignore[misc]
        if method in ("merge", "concat"):
            parts = [other.left, other.right] if method == "merge" else list(other.objs)
            self.attrs[_IGNORED] = sorted(set().union(*map(ignored_in, parts)))
            for part in (part for part in parts if SPELLINGS in part.attrs):
                self.attrs.setdefault(SPELLINGS, part.attrs[SPELLINGS])
        return self


class _Ignored(NamedTuple):
    name: str
    beside: frozenset[str]
    cells: pd.Series


_lately_ignored: collections.deque[_Ignored] = collections.deque(maxlen=100)


def ignored_in(frame: pd.DataFrame) -> set[str]:
    return set(map(str, frame.attrs.get(_IGNORED, ())))


def ignoring(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The frame, with these columns too kept out of every model."""
    if not (ignored := ignored_in(frame) | set(names)):
        return frame
    marked = MarkedFrame(frame, copy=False)
    marked.attrs = {**frame.attrs, _IGNORED: sorted(ignored)}
    every = list(map(str, frame.columns))
    for j, name in enumerate(every):
        if name in ignored:
            cells = frame.iloc[:_CELLS_REMEMBERED, j].dropna().copy()
            _lately_ignored.append(_Ignored(name, frozenset(every) - {name}, cells))
    return marked


def warn_of_lost_marks(frame: pd.DataFrame, names: list[str], ignored: set[str]) -> None:
    """Name any column that was ignored in its file, and has since been merged into this frame."""
    lost, present = set(), set(names)
    for name, beside, cells in list(_lately_ignored):
        merged = name in present - ignored and present & beside and present - beside != {name}
        if merged and cells.isin(frame.iloc[:, names.index(name)]).mean() >= 0.5:
            lost.add(name)
    if lost:
        warn(
            f"Ignored when read, but used here, since pandas drops that in some merges: "
            f"{listing(sorted(lost))}. To keep such a column out, name it in ignore=."
        )
