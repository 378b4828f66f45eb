"""Results on disk: one SQLite file, which any language can read and a kill cannot tear."""

import contextlib
import json
import math
import sqlite3
import weakref
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from lacunar.atomic import PathLike, check_writable
from lacunar.errors import DataError
from lacunar.studies.plan.contents import Contents
from lacunar.studies.run.scoring import Outcome

FORMAT = 1
_APPLICATION = int.from_bytes(b"Lacu")
_BUSY_SECONDS = 60
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE IF NOT EXISTS runs (run INTEGER PRIMARY KEY, started TEXT, layout TEXT);
CREATE TABLE IF NOT EXISTS fits (
    id INTEGER PRIMARY KEY, key TEXT, repeat INTEGER, fold INTEGER, run INTEGER,
    seconds REAL, failure TEXT, exceeded REAL, UNIQUE (key, repeat, fold)
);
CREATE TABLE IF NOT EXISTS scores (
    fit INTEGER, metric TEXT, term TEXT, at REAL, value REAL, row_type TEXT, row_values BLOB
);
CREATE TABLE IF NOT EXISTS notes (fit INTEGER, message TEXT, warn INTEGER);
CREATE INDEX IF NOT EXISTS scores_of_fit ON scores (fit);
CREATE INDEX IF NOT EXISTS notes_of_fit ON notes (fit);
COMMIT;
"""
_OF_ARM = "key = ? AND repeat < ?"


class Store:
    """Every fit ever finished, under the key of all that decides its scores.

    Without a path, the file is a temporary one that SQLite deletes.
    """

    def __init__(self, path: PathLike | None = None, *, existing: bool = False) -> None:
        if path is not None and not existing:
            check_writable(path)
        elif path is not None and not Path(path).is_file():
            raise DataError(f"There are no results at {path}. Check the path.")
        self.path, self._run = path, 0
        with self._explaining():
            name = "" if path is None else Path(path).absolute()
            self._db = sqlite3.connect(name, timeout=_BUSY_SECONDS, check_same_thread=False)
            weakref.finalize(self, self._db.close)
            if not self._one("SELECT count(*) FROM sqlite_master") and not existing:
                self._db.executescript(_SCHEMA)
            self._check_format()

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (), self._db.serialize()

    def __setstate__(self, image: bytes) -> None:
        self._db.deserialize(image)

    def begin(self, layout: Contents) -> None:
        with self._writing():
            insert = "INSERT INTO runs VALUES (NULL, datetime('now'), ?)"
            self._run = self._db.execute(insert, [json.dumps(attrs.asdict(layout))]).lastrowid or 0

    def add(self, outcomes: Iterable[Outcome], keys: tuple[str, ...]) -> None:
        """Store outcomes, all or none. Each replaces a failure, but never another's scores."""
        with self._writing():
            for outcome in outcomes:
                self._add(outcome, keys[outcome.fit.arm])

    def last_layout(self) -> Contents:
        text = self._one("SELECT max(layout) FROM runs WHERE run = (SELECT max(run) FROM runs)")
        try:
            return Contents.from_plain(json.loads(text))
        except (TypeError, ValueError, KeyError) as error:
            raise DataError(f"{self.path} describes no study. Run the study again.") from error

    def fits(self, key: str, repeats: int) -> Iterator[tuple[int, int, float, str | None, float]]:
        """Each fit's repeat, fold, seconds, failure and the time limit that it exceeded."""
        columns = "repeat, fold, seconds, failure, exceeded"
        query = f"SELECT {columns} FROM fits WHERE {_OF_ARM} ORDER BY repeat, fold"
        for repeat, fold, seconds, failure, exceeded in self._all(query, key, repeats):
            yield repeat, fold, seconds, failure, exceeded or math.inf

    def scores(self, key: str, repeats: int) -> Iterator[tuple[Any, ...]]:
        """Each score's repeat, fold, metric, term, position and value."""
        return self._joined("scores", "repeat, fold, metric, term, at, value", key, repeats)

    def rows(self, key: str, repeats: int, metric: str) -> Iterator[tuple[int, np.ndarray]]:
        """For each repeat, every test row's part in a plain score, where that was kept."""
        columns = "repeat, metric, term, at, row_type, row_values"
        for repeat, *name, kind, blob in self._joined("scores", columns, key, repeats):
            if kind and name == [metric, "", None]:
                yield repeat, np.frombuffer(zlib.decompress(blob), "?" if kind == "bool" else "<f4")

    def notes(self, key: str, repeats: int) -> Iterator[tuple[str, int]]:
        return self._joined("notes", "message, warn", key, repeats)

    def _add(self, outcome: Outcome, key: str) -> None:
        place, run = (key, outcome.fit.repeat, outcome.fit.fold), self._db.execute
        failed = "FROM fits WHERE (key, repeat, fold) = (?, ?, ?) AND failure IS NOT NULL"
        run(f"DELETE FROM notes WHERE fit IN (SELECT id {failed})", place)
        run(f"DELETE {failed}", place)
        row = *place, self._run, outcome.seconds, outcome.failure, outcome.exceeded
        added = run("INSERT OR IGNORE INTO fits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
        if added.rowcount:
            fit = added.lastrowid
            scores = [
                (fit, s.metric, s.term, s.at, s.value, *_blob(s.rows)) for s in outcome.scores
            ]
            self._db.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?)", scores)
            notes = [(fit, note.message, note.warn) for note in outcome.notes]
            self._db.executemany("INSERT INTO notes VALUES (?, ?, ?)", notes)

    def _joined(self, table: str, columns: str, key: str, repeats: int) -> Iterator[Any]:
        order = f"ORDER BY repeat, fold, {table}.rowid"
        query = f"SELECT {columns} FROM fits JOIN {table} ON fit = id WHERE {_OF_ARM} {order}"
        return self._all(query, key, repeats)

    def _all(self, query: str, *values: Any) -> Iterator[Any]:
        with self._explaining():
            yield from self._db.execute(query, values)

    def _one(self, query: str) -> Any:
        [(value,)] = self._all(query)
        return value

    def _check_format(self) -> None:
        if self._one("PRAGMA application_id") != _APPLICATION:
            raise DataError(f"{self.path} does not hold Lacunar's results. Name another file.")
        if (found := self._one("PRAGMA user_version")) > FORMAT:
            raise DataError(
                f"{self.path} is in format {found}, and this Lacunar reads up to {FORMAT}. "
                "Upgrade Lacunar, or name another file."
            )

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._explaining(), self._db:
            yield

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise DataError(
                f"Cannot keep results in {self.path or 'a temporary file'}: {error}. "
                "Name another file."
            ) from error


def _blob(rows: Any) -> tuple[str | None, bytes | None]:
    if rows is None:
        return None, None
    kind, code = ("bool", "?") if rows.dtype == bool else ("float32", "<f4")
    return kind, zlib.compress(rows.astype(code).tobytes(), 1)
