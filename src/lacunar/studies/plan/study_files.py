"""A TOML file to studies. It is data: nothing in it is imported or evaluated."""

import contextlib
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lacunar.atomic import PathLike
from lacunar.errors import DataError, LacunarError, SettingsError
from lacunar.studies.plan.study import Origin, Study, build, listed

FORMAT = 1


def read_study(path: PathLike) -> tuple[Study, ...]:
    """The study in a file: one for each `[[part]]`, which inherits the keys at the top."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        document = tomllib.loads(text)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    _check_format(document.pop("format", FORMAT), path)
    parts: dict[str, Any] = {
        f"part[{i}]": part for i, part in enumerate(listed(document.pop("part", None)), 1)
    }
    rerun = shlex.join(["lacunar", "study", str(path)])
    studies = []
    for key, part in (parts or {"": {}}).items():
        if not isinstance(part, dict):
            raise SettingsError(f"In {path}, at {key}: write each part as a [[part]] table.")
        origin = Origin(rerun, path, text, key, tuple(part))
        with located(origin, ""):
            keys = {"name": Path(path).stem} | document | part
            studies.append(build(Study, keys, origin=origin))
    return tuple(studies)


def _check_format(found: Any, path: PathLike) -> None:
    if type(found) is not int or not 1 <= found <= FORMAT:
        raise SettingsError(
            f"In {path}, at format: this Lacunar reads format {FORMAT}, not {found!r}. "
            "Correct it, or upgrade Lacunar."
        )


@contextlib.contextmanager
def located(origin: Origin, key: str) -> Iterator[None]:
    """Name the key at fault in any refusal."""
    try:
        yield
    except LacunarError as error:
        if origin.file is None:
            raise
        raise type(error)(f"{origin.locate(key)}{error}") from error
