"""The contract of every evaluator."""

from typing import ClassVar

from lacunar.strategies.base import Strategy


class Evaluator(Strategy):
    __slots__ = ()
    kind: ClassVar[str] = "evaluator"
