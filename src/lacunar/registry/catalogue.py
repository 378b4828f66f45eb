"""The plugins that this process knows: installed ones, and those registered in code."""

import functools
from importlib.metadata import entry_points
from typing import Any

from lacunar.errors import PluginError
from lacunar.hookspecs import PROTOCOLS
from lacunar.registry.discovery import Entry, Key, Plugins, check_class, discover, key_of
from lacunar.strategies import Strategy, from_function

_registered: dict[Key, Entry] = {}


@functools.cache
def _installed() -> Plugins:
    return discover(entry_points(group="lacunar"))


def plugins() -> Plugins:
    """Every known plugin, and those that failed to load.

    Returns
    -------
    Plugins
        `names(Imputer)` lists one kind, `strategies` has the four kinds of strategy by name, and
        `failures` the broken plugins with their errors.
    """
    installed = _installed()
    return Plugins(installed.entries | _registered, installed.failures)


def register(strategy: Any = None, /, **options: Any) -> Any:
    """Make a class or a function known by name in this process, and return it unchanged.

    It also works as a decorator, bare or with options. Registering a name again replaces it.

    Parameters
    ----------
    strategy : type or function
        A subclass of one of the eight base classes in `lacunar.strategies`, or a function.
    **options
        For a function: `name`, `kind` and traits, as in `lacunar.strategies.from_function`.
    """
    if strategy is None:
        return functools.partial(register, **options)
    is_function = callable(strategy) and not isinstance(strategy, type)
    if options and not is_function:
        raise PluginError("A class sets its own name and traits; options are for functions.")
    built = from_function(strategy, **options) if is_function else strategy
    cls = check_class(built, tuple(PROTOCOLS.values()))
    if owner := _installed().entries.get(key := key_of(cls, cls.name)):
        raise PluginError(
            f"The name {cls.name!r} is taken by {owner.distribution}. Choose another."
        )
    _registered[key] = Entry(cls, "registered")
    return strategy


def registered() -> tuple[type[Strategy], ...]:
    """The classes registered in code. A worker registers them again to know the same names."""
    return tuple(entry.cls for entry in _registered.values())
