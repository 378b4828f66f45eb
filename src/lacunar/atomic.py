"""Files that appear whole or not at all."""

import contextlib
import logging
import os
import shutil
import signal
import threading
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
    if not os.access(path if path.exists() and not path.is_file() else path.parent, os.W_OK):
        raise DataError(f"Cannot write {path}: its folder is read-only. Choose another.")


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
        with _removed_if_killed(draft, path):
            draft.touch()
            if final.exists():
                shutil.copymode(final, draft)
            yield draft
            draft.replace(final)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _removed_if_killed(draft: Path, path: PathLike) -> Iterator[None]:
    """These signals end a process without running `finally`. A program's own handlers stay."""

    def stop(number: int, frame: object) -> None:
        draft.unlink(missing_ok=True)
        name = signal.Signals(number).name
        logging.getLogger("lacunar").error("Stopped by %s while writing %s.", name, path)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    in_main = threading.current_thread() is threading.main_thread()
    fatal = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP") and in_main]
    fatal = [each for each in fatal if signal.getsignal(each) == signal.SIG_DFL]
    for each in fatal:
        signal.signal(each, stop)
    try:
        yield
    finally:
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
