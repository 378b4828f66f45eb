"""Notes on a file's columns, gathered so that a wide file gives a few warnings, not thousands."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from lacunar.errors import listing, warn

_COLUMNS_SHOWN = 25


class Notes:
    def __init__(self) -> None:
        self._said: list[str] = []
        self._markers: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._columns: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def say(self, sentence: str) -> None:
        """Note something about the whole table."""
        self._said.append(sentence)

    def add(self, sentence: str, column: str, detail: str = "") -> None:
        """Note a column under a sentence, in which `{}` stands for all such columns."""
        self._columns[sentence][f"{column!r} ({detail})" if detail else repr(column)] = None

    def add_markers(self, column: str, counts: Mapping[str, int]) -> None:
        """Note how often each marker was read as a hole."""
        if counts:
            self._markers[column].update(counts)

    def names(self, sentence: str) -> bool:
        """Whether any column was noted under this sentence."""
        return sentence in self._columns

    def sentences(self) -> list[str]:
        by_column = len(self._markers) <= _COLUMNS_SHOWN
        markers = self._markers_by_column() if by_column else self._columns_by_marker()
        found = [f"Markers read as holes: {_cut(markers)}."] if markers else []
        named = [each.format(_cut(list(columns))) for each, columns in self._columns.items()]
        return found + self._said + named

    def warn(self) -> None:
        for sentence in self.sentences():
            warn(sentence)

    def _markers_by_column(self) -> list[str]:
        return [
            f"{column!r} ({', '.join(f'{marker!r} x{n:,}' for marker, n in counts.items())})"
            for column, counts in self._markers.items()
        ]

    def _columns_by_marker(self) -> list[str]:
        """For a wide file, where a rare marker must not be lost behind a common one."""
        found: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for column, counts in self._markers.items():
            for marker, count in counts.items():
                found[marker][column] = count
        return [
            f"{marker!r} x{counts.total():,} in "
            + (listing(counts) if len(counts) <= _COLUMNS_SHOWN else f"{len(counts):,} columns")
            for marker, counts in found.items()
        ]


def _cut(columns: list[str]) -> str:
    hidden = len(columns) - _COLUMNS_SHOWN
    return ", ".join(columns[:_COLUMNS_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")
