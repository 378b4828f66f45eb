"""Notes on a file's columns, gathered so that a wide file gives a few warnings, not thousands."""

from collections import defaultdict

from lacunar.errors import warn

_COLUMNS_SHOWN = 25


class Notes:
    def __init__(self) -> None:
        self._columns: defaultdict[str, list[str]] = defaultdict(list)
        self._said: list[str] = []

    def add(self, sentence: str, column: str, detail: str = "") -> None:
        """Note a column under a sentence, in which `{}` stands for all such columns."""
        self._columns[sentence].append(f"{column!r} ({detail})" if detail else repr(column))

    def say(self, sentence: str) -> None:
        """Note something about the whole table."""
        self._said.append(sentence)

    def sentences(self) -> list[str]:
        return self._said + [each.format(_cut(names)) for each, names in self._columns.items()]

    def warn(self) -> None:
        for sentence in self.sentences():
            warn(sentence)


def _cut(columns: list[str]) -> str:
    hidden = len(columns) - _COLUMNS_SHOWN
    return ", ".join(columns[:_COLUMNS_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")
