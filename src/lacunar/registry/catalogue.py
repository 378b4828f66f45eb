"""The strategies that this process knows: installed ones, and those registered in code."""

import functools
from importlib.metadata import entry_points
from typing import Any

from lacunar.errors import PluginError
from lacunar.hookspecs import PROTOCOLS
from lacunar.registry.discovery import Entry, Plugins, check_class, discover
from lacunar.strategies import Strategy

_registered: dict[str, Entry] = {}


@functools.cache
def _installed() -> Plugins:
    return discover(entry_points(group="lacunar"))


def plugins() -> Plugins:
    """Every known strategy by name, and the plugins that failed to load."""
    installed = _installed()
    return Plugins(installed.strategies | _registered, installed.failures)


def register(strategy: Any) -> Any:
    """Make a strategy class known by name in this process."""
    cls = check_class(strategy, tuple(PROTOCOLS.values()))
    if owner := _installed().strategies.get(cls.name):
        raise PluginError(f"The name {cls.name!r} is taken by {owner.distribution}.")
    _registered[cls.name] = Entry(cls, "registered")
    return strategy


def registered() -> tuple[type[Strategy], ...]:
    """The classes registered in code. A worker registers them again to know the same names."""
    return tuple(entry.cls for entry in _registered.values())
