"""Everything that Lacunar raises or warns about."""

import difflib
import sys
import warnings
from collections.abc import Iterable

__all__ = [
    "DataError",
    "DataWarning",
    "LacunarError",
    "PluginError",
    "SettingsError",
    "listing",
    "unknown",
]

_NAMES_SHOWN = 25


class LacunarError(Exception):
    """A refusal whose message names the cause and the remedy."""


class DataError(LacunarError, ValueError):
    """A table or a file cannot be used as it is."""


class SettingsError(LacunarError, ValueError):
    """A name or a setting is unknown or out of range."""


class PluginError(LacunarError):
    """A plugin failed or broke its contract."""


class DataWarning(UserWarning):
    """A note on the data: something was set aside, assumed or done another way."""


def warn(message: str) -> None:
    """Issue a `DataWarning` that points at the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("lacunar"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def listing(names: Iterable[object]) -> str:
    """Names for a message, cut short where there are many.

    Parameters
    ----------
    names : iterable
        Each is quoted.
    """
    quoted = [repr(str(name)) for name in names]
    hidden = len(quoted) - _NAMES_SHOWN
    return ", ".join(quoted[:_NAMES_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")


def unknown(what: str, name: object, known: Iterable[object]) -> SettingsError:
    """The error for an unknown name, answered with the known ones.

    Parameters
    ----------
    what : str
        The sort of thing, such as "column".
    name : object
        What the user wrote.
    known : iterable
        What would have done.
    """
    names = [str(each) for each in known]
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    choices = f"Choose from: {listing(names)}." if names else "There are none to choose from."
    return SettingsError(f"Unknown {what} {name!r}.{hint} {choices}")
