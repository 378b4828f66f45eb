"""attrs validators for settings, with messages that give the allowed range."""

import math
import numbers
from collections.abc import Callable
from typing import Any

from lacunar.errors import SettingsError, listing

Validator = Callable[[Any, Any, Any], None]


def whole(low: int = 0, high: float = math.inf, *, optional: bool = False) -> Validator:
    """A validator for a setting that is a whole number.

    Parameters
    ----------
    low : int
        The least allowed.
    high : float
        The most.
    optional : bool
        Whether `None` will do too.
    """
    return _within(numbers.Integral, "a whole number", low, high, optional)


def number(low: float = -math.inf, high: float = math.inf, *, optional: bool = False) -> Validator:
    """A validator for a setting that is a finite number.

    Parameters
    ----------
    low : float
        The least allowed.
    high : float
        The most.
    optional : bool
        Whether `None` will do too.
    """
    return _within(numbers.Real, "a number", low, high, optional)


def one_of(*choices: object) -> Validator:
    """A validator for a setting with a few values.

    Parameters
    ----------
    *choices
        Those values.
    """
    return _requiring(f"one of {listing(choices)}", lambda value: value in choices)


def boolean() -> Validator:
    """A validator for a setting that is `True` or `False`."""
    return _requiring("True or False", lambda value: isinstance(value, bool))


def _within(kind: type, noun: str, low: float, high: float, optional: bool) -> Validator:
    def holds(value: Any) -> bool:
        if not isinstance(value, kind) or isinstance(value, bool):
            return optional and value is None
        number: Any = value
        return bool(low <= number <= high and abs(number) != math.inf)

    if high < math.inf:
        noun += f" from {low:,} to {high:,}"
    elif low > -math.inf:
        noun += f", {low:,} or more"
    return _requiring(noun + (", or None" if optional else ""), holds)


def _requiring(requirement: str, holds: Callable[[Any], bool]) -> Validator:
    def validate(instance: Any, field: Any, value: Any) -> None:
        if not holds(value):
            raise SettingsError(f"{field.name} must be {requirement}, not {value!r}.")

    return validate
