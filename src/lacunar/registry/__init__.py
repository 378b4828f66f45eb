"""Entry points and registrations to named plugins."""

from lacunar.registry.catalogue import plugins, register
from lacunar.registry.choices import choose
from lacunar.strategies.choice import Choice

__all__ = ["Choice", "choose", "plugins", "register"]
