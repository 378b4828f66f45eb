"""The contract of every split handler."""

from typing import ClassVar

from lacunar.strategies.base import Strategy


class SplitHandler(Strategy):
    __slots__ = ()
    kind: ClassVar[str] = "split handler"
