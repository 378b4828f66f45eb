"""What every kind of strategy shares."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import attrs

from lacunar.errors import LacunarError, PluginError, SettingsError, listing, unknown
from lacunar.tables.table import DECLARED_ROLES, Table


class Strategy:
    """What every plugin is: a frozen attrs class whose fields are its settings.

    Attributes
    ----------
    name : str
        What users call it: letters, digits and hyphens.
    kind : str
        Set by its base class.
    namespace : str
        Imputers, split handlers, rankers and evaluators share one set of names. Each other kind
        has its own, so a learner and an imputer may both be called `forest`.
    collects : str or None
        The field, if any, that gathers in a dict all settings that are not fields.
    """

    __slots__ = ()
    name: ClassVar[str]
    kind: ClassVar[str]
    namespace: ClassVar[str] = "strategy"
    collects: ClassVar[str | None] = None

    def describe(self) -> str:
        """The name with any changed settings, in the form that users write."""
        defaults = default_settings(type(self))
        changed = [
            f"{name}={value!r}"
            for name, value in settings_of(self).items()
            if name != self.collects and repr(value) != repr(defaults[name])
        ]
        if self.collects:
            changed += [f"{name}={value!r}" for name, value in getattr(self, self.collects).items()]
        return f"{self.name}({', '.join(changed)})" if changed else self.name


def as_roles(given: Iterable[str]) -> frozenset[str]:
    roles = frozenset([given] if isinstance(given, str) else given)
    for role in roles.difference(DECLARED_ROLES):
        raise unknown("role", role, DECLARED_ROLES)
    return roles


def require_roles(strategy: Strategy, honoured: frozenset[str], table: Table) -> None:
    """A role is never dropped in silence."""
    for role in sorted(table.roles.intersection(DECLARED_ROLES) - honoured):
        names = (
            list(table.limits)
            if role == "limits"
            else [c.name for c in table.columns if c.role == role]
        )
        raise SettingsError(
            f"The {strategy.kind} {strategy.name!r} would ignore the {role} given for "
            f"{listing(names)}. Choose one that declares the role {role!r}, or leave it out."
        )


def settings_of(strategy: Strategy) -> dict[str, Any]:
    return {name: getattr(strategy, name) for name in default_settings(type(strategy))}


def default_settings(cls: type) -> dict[str, Any]:
    """Each setting's default, or `attrs.NOTHING` where it is required."""
    fields = attrs.fields(cls) if attrs.has(cls) else ()
    return {field.name: _default(field.default) for field in fields if field.init}


def _default(default: Any) -> Any:
    factory = getattr(default, "factory", None)
    return factory() if factory and not default.takes_self else default


def blaming(strategy: Strategy) -> contextlib.AbstractContextManager[None]:
    """Let a plugin's refusals through, and put its name on its crashes.

    Parameters
    ----------
    strategy : Strategy
        The plugin whose code runs inside the block.
    """
    return blaming_by_name(strategy.kind, strategy.name)


@contextlib.contextmanager
def blaming_by_name(kind: str, name: str) -> Iterator[None]:
    try:
        yield
    except LacunarError:
        raise
    except SystemExit as error:
        raise PluginError(f"The {kind} {name!r} called sys.exit.") from error
    except Exception as error:
        raise PluginError(f"The {kind} {name!r} failed: {type(error).__name__}: {error}") from error
