"""A strategy together with the way in which it was asked for."""

from typing import Any, Generic, TypeVar

import attrs

from lacunar.strategies.base import Strategy
from lacunar.strategies.validators import boolean, whole

Chosen = TypeVar("Chosen", bound=Strategy, covariant=True)

MAX_IMPUTATIONS = 10_000


@attrs.frozen
class HostSettings:
    """Settings that may be written with any imputer's own, and that the host acts on."""

    m: int | None = attrs.field(default=None, validator=whole(1, MAX_IMPUTATIONS, optional=True))
    learner: Any = None
    indicators: bool = attrs.field(default=False, validator=boolean())
    extra_holes: bool = attrs.field(default=False, validator=boolean())


OF_LEARNING = ("learner", "extra_holes")
"""The host's settings that a split handler or a baseline takes too."""


@attrs.frozen
class Choice(Generic[Chosen]):
    """A strategy as the user asked for it.

    Parameters
    ----------
    label : str
        The user's text, such as "svd(rank=2, m=3)".
    strategy : Strategy
        The instance, with its own settings.
    host : HostSettings
        What was written with it for the host to act on: `m`, `learner`, `indicators` and
        `extra_holes`.
    """

    label: str
    strategy: Chosen
    host: HostSettings = HostSettings()
