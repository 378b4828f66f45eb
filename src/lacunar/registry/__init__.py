"""Entry points and registrations to named strategies."""

from lacunar.registry.catalogue import plugins, register, registered
from lacunar.registry.choices import Choice, HostSettings, choose, parse
from lacunar.registry.discovery import Entry, Failure, Plugins

__all__ = [
    "Choice",
    "Entry",
    "Failure",
    "HostSettings",
    "Plugins",
    "choose",
    "parse",
    "plugins",
    "register",
    "registered",
]
