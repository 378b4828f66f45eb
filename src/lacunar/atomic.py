"""Files that appear whole or not at all."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from lacunar.errors import DataError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Refuse an output path before any work is spent on it."""
    path = Path(path)
    if path.is_dir():
        raise DataError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not path.parent.is_dir():
        raise DataError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a path to write to. It replaces `path` only if the block succeeds."""
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A device or a pipe must be written to, not replaced.
        return
    final = Path(path).resolve()
    draft = final.with_name(f".{uuid.uuid4().hex[:12]}{''.join(final.suffixes[-2:])}")
    try:
        draft.touch()
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        draft.replace(final)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
