"""A TOML file to studies. It is data: nothing in it is imported or evaluated."""

import contextlib
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lacunar.atomic import PathLike
from lacunar.errors import DataError, LacunarError, SettingsError
from lacunar.registry.choices import parse
from lacunar.studies.plan.line_ups import expand
from lacunar.studies.plan.study import Origin, Study, build, listed

FORMAT = 2
_LEARNER = re.compile(r"""(^|\blearner\s*=\s*["']?)(boosting\b|linear\s*\([^)]*\))""")


def read_study(path: PathLike) -> tuple[Study, ...]:
    """The study in a file: one for each `[[part]]`, which inherits the keys at the top."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        document = tomllib.loads(text)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    _check_format(version := document.pop("format", 1), path)
    parts: dict[str, Any] = {
        f"part[{i}]": part for i, part in enumerate(listed(document.pop("part", None)), 1)
    }
    rerun = shlex.join(["lacunar", "study", str(path)])
    studies = []
    for key, part in (parts or {"": {}}).items():
        if not isinstance(part, dict):
            raise SettingsError(f"In {path}, at {key}: write each part as a [[part]] table.")
        origin = Origin(rerun, path, text, key, tuple(part), version)
        with located(origin, ""):
            keys = {"name": Path(path).stem} | document | part
            studies.append(build(Study, _from_1(keys) if version == 1 else keys, origin=origin))
    return tuple(studies)


def _from_1(keys: dict[str, Any]) -> dict[str, Any]:
    """In format 1, `boosting` and the settings of `linear` were scikit-learn's."""

    def named(found: re.Match[str]) -> str:
        if found[2] == "boosting":
            return f"{found[1]}HistGradientBoosting"
        return found[1] + _linear_from_1(parse(found[2])[1])

    def migrated(spec: Any) -> list[Any]:
        with contextlib.suppress(
            LacunarError, TypeError, ValueError
        ):  # Planning will name the key at fault.
            texts = expand(spec)
            new = [_LEARNER.sub(named, text) if isinstance(text, str) else text for text in texts]
            return new if new != texts else [spec]
        return [spec]

    lists = (key for key in ("learners", "strategies") if key in keys)
    return keys | {
        key: [new for spec in listed(keys[key]) for new in migrated(spec)] for key in lists
    }


def _linear_from_1(settings: dict[str, Any]) -> str:
    if settings.keys() <= {"C", "alpha", "max_iter", "tol", "solver"}:
        return f"linear(penalty={settings.get('alpha', 1 / (settings.get('C') or 1)):g})"
    written = ", ".join(f"{name}={value!r}" for name, value in settings.items())
    return f"{'Ridge' if 'alpha' in settings else 'LogisticRegression'}({written})"


def _check_format(found: Any, path: PathLike) -> None:
    if type(found) is not int or not 1 <= found <= FORMAT:
        raise SettingsError(
            f"In {path}, at format: this Lacunar reads formats 1 to {FORMAT}, not {found!r}. "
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
