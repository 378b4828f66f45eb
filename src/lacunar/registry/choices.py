"""A name, a name with settings, an instance or an estimator, to a strategy."""

import ast
from typing import Any, Generic, TypeVar, cast

import attrs

from lacunar.errors import LacunarError, SettingsError, unknown
from lacunar.registry.catalogue import plugins
from lacunar.registry.discovery import NAME
from lacunar.strategies import Imputer, Strategy, boolean, whole
from lacunar.strategies.base import default_settings
from lacunar.strategies.estimator_imputer import EstimatorImputer

Chosen = TypeVar("Chosen", bound=Strategy, covariant=True)

MAX_IMPUTATIONS = 10_000
_WORDS = {"true": True, "false": False, "none": None}


@attrs.frozen
class HostSettings:
    """Settings that may be written with any imputer's own, and that the host acts on."""

    m: int | None = attrs.field(default=None, validator=whole(1, MAX_IMPUTATIONS, optional=True))
    learner: Any = None
    indicators: bool = attrs.field(default=False, validator=boolean())


@attrs.frozen
class Choice(Generic[Chosen]):
    """A strategy as the user asked for it. `label` is their text."""

    label: str
    strategy: Chosen
    host: HostSettings = HostSettings()


def choose(spec: Any, *protocols: type[Any], **settings: Any) -> Choice[Any]:
    """Resolve `spec` to a strategy of one of the protocols. `settings` override its own."""
    protocols = protocols or (Strategy,)
    if isinstance(spec, str):
        name, written = parse(spec)
        return _build(spec, _class_named(name, protocols), written | settings)
    if isinstance(spec, type) and issubclass(spec, protocols):
        return _build(spec.name, spec, settings)
    if not isinstance(spec, Choice):
        is_transformer = hasattr(spec, "transform") and hasattr(spec, "get_params")
        strategy = EstimatorImputer(spec) if is_transformer else spec
        spec = Choice(strategy.describe() if isinstance(strategy, Strategy) else "", strategy)
    if not isinstance(spec.strategy, protocols):
        raise unknown(_kinds(protocols), spec.strategy, plugins().names(*protocols))
    if not settings:
        return cast(Choice[Any], spec)
    cls = type(spec.strategy)
    current = {name: getattr(spec.strategy, name) for name in default_settings(cls)}
    host = attrs.asdict(spec.host, recurse=False) if issubclass(cls, Imputer) else {}
    return _build(spec.label, cls, host | current | settings)


def parse(text: str) -> tuple[str, dict[str, Any]]:
    """Split `name(setting=literal, ...)`. Nothing is evaluated; a bare word is text."""
    name, bracket, rest = text.strip().partition("(")
    try:
        if not NAME.fullmatch(name.strip()):
            raise ValueError("it does not start with a name")
        call = ast.parse(f"name({rest if bracket else ')'}", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise ValueError("something follows the closing bracket")
        settings = {word.arg: _literal(word.value) for word in call.keywords if word.arg}
        if call.args or len(settings) < len(call.keywords):
            raise ValueError("each setting needs a name of its own")
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise SettingsError(
            f"Cannot read {text!r}: {getattr(error, 'msg', error)}. "
            "Write a name, with any settings in brackets, such as svd(rank=10)."
        ) from error
    return name.strip(), settings


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id, node.id)
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"{ast.unparse(node)} is not a plain value (text needs quotes)") from None


def _kinds(protocols: tuple[type[Any], ...]) -> str:
    return getattr(protocols[0], "kind", "strategy") if len(protocols) == 1 else "strategy"


def _class_named(name: str, protocols: tuple[type[Any], ...]) -> type[Strategy]:
    known = plugins()
    entry = known.strategies.get(name)
    if entry and issubclass(entry.cls, protocols):
        return entry.cls
    reasons = [
        f" The plugin {name!r} is broken: {f.error}" for f in known.failures if f.plugin == name
    ]
    if entry:
        reasons = [f" ({name!r} is among the {entry.cls.kind}s.)"]
    refusal = unknown(_kinds(protocols), name, known.names(*protocols))
    raise SettingsError(f"{refusal}{''.join(reasons)}")


def _build(label: str, cls: type[Strategy], settings: dict[str, Any]) -> Choice[Any]:
    own = list(default_settings(cls))
    hosts = list(attrs.fields_dict(HostSettings)) if issubclass(cls, Imputer) else []
    hosts = [name for name in hosts if name not in own]
    for name in settings:
        if name not in own + hosts:
            raise unknown(f"{cls.name} setting", name, own + hosts)
    try:
        strategy = cls(**{name: settings[name] for name in own if name in settings})
        host = HostSettings(**{name: settings[name] for name in hosts if name in settings})
    except (LacunarError, TypeError, ValueError) as error:
        # attrs' own validators put their message first among several arguments.
        raise SettingsError(f"In {label}: {error.args[0] if error.args else error}") from error
    return Choice(label, strategy, host)
