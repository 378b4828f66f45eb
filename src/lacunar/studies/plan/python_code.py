"""A study that was made in Python, written out again for its report."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from lacunar.registry import Choice
from lacunar.strategies.base import Strategy, default_settings
from lacunar.studies.plan.study import Study
from lacunar.studies.plan.trials import Rows


def recipe(studies: Sequence[Study]) -> str:
    """The code that runs it. A table or a function appears as a name, for the reader to supply."""
    imports = "from lacunar.studies import Data, Study, run_study"
    code = _code(studies[0] if len(studies) == 1 else list(studies))
    if "Amputation(" in code:
        imports += "\nfrom lacunar.amputation import Amputation"
    return f"{imports}\n\nrun_study({code})"


def _code(thing: Any) -> str:
    if isinstance(thing, Strategy | Choice):
        return repr(thing.describe() if isinstance(thing, Strategy) else thing.label)
    if isinstance(thing, Rows):
        return "frame"
    if attrs.has(type(thing)):
        given = [
            f"{name}={code}"
            for name, default in default_settings(type(thing)).items()
            if (code := _code(getattr(thing, name))) != _code(default)
        ]
        return f"{type(thing).__name__}({', '.join(given)})"
    if isinstance(thing, Mapping):
        return f"{{{', '.join(f'{key!r}: {_code(value)}' for key, value in thing.items())}}}"
    if isinstance(thing, list | tuple):
        return f"[{', '.join(map(_code, thing))}]"
    if len(getattr(thing, "shape", ())) == 2:
        return "frame"
    if len(getattr(thing, "shape", ())) == 1:
        return "weights"
    return getattr(thing, "__name__", None) or repr(thing)
