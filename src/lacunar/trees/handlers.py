"""What a split handler works with. It is defined with the handlers' contract."""

from lacunar.strategies.split_handler import HandlerTraits
from lacunar.strategies.splits import LEFT, RIGHT, Holes, Level, Ragged, Split, Stored, weights_of

__all__ = [
    "LEFT",
    "RIGHT",
    "HandlerTraits",
    "Holes",
    "Level",
    "Ragged",
    "Split",
    "Stored",
    "weights_of",
]
