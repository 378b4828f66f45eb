"""What every kind of strategy shares."""

import contextlib
from collections.abc import Iterator
from typing import Any, ClassVar

import attrs

from lacunar.errors import LacunarError, PluginError


class Strategy:
    """A frozen attrs class whose fields are its settings, registered under `name`."""

    __slots__ = ()
    name: ClassVar[str]
    kind: ClassVar[str]

    def describe(self) -> str:
        """The name with any changed settings, in the form that users write."""
        defaults = default_settings(type(self))
        changed = [
            f"{name}={value!r}"
            for name, value in settings_of(self).items()
            if repr(value) != repr(defaults[name])
        ]
        return f"{self.name}({', '.join(changed)})" if changed else self.name


def settings_of(strategy: Strategy) -> dict[str, Any]:
    return {name: getattr(strategy, name) for name in default_settings(type(strategy))}


def default_settings(cls: type) -> dict[str, Any]:
    """Each setting's default, or `attrs.NOTHING` where it is required."""
    fields = attrs.fields(cls) if attrs.has(cls) else ()
    return {field.name: _default(field.default) for field in fields if field.init}


def _default(default: Any) -> Any:
    factory = getattr(default, "factory", None)
    return factory() if factory and not default.takes_self else default


@contextlib.contextmanager
def blaming(strategy: Strategy) -> Iterator[None]:
    """Let a plugin's refusals through, and put its name on its crashes."""
    try:
        yield
    except LacunarError:
        raise
    except SystemExit as error:
        raise PluginError(f"The {strategy.kind} {strategy.name!r} called sys.exit.") from error
    except Exception as error:
        raise PluginError(
            f"The {strategy.kind} {strategy.name!r} failed: {type(error).__name__}: {error}"
        ) from error
