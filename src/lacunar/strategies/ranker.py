"""The contract of every ranker."""

from typing import ClassVar

from lacunar.strategies.base import Strategy


class Ranker(Strategy):
    __slots__ = ()
    kind: ClassVar[str] = "ranker"
