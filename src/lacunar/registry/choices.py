"""A name, a name with settings, an instance or an estimator, to a strategy."""

import ast
import inspect
from typing import Any, cast

import attrs

from lacunar.errors import LacunarError, SettingsError, unknown
from lacunar.registry.catalogue import plugins
from lacunar.registry.discovery import NAME
from lacunar.strategies import (
    ColumnModel,
    Imputer,
    Learner,
    Mechanism,
    Scorer,
    SplitHandler,
    Strategy,
    from_function,
)
from lacunar.strategies.base import default_settings
from lacunar.strategies.choice import OF_LEARNING, Choice, HostSettings
from lacunar.strategies.estimators import (
    EstimatorImputer,
    GivenColumnModel,
    GivenLearner,
    PairedLearner,
    configured,
)

_WORDS = {"true": True, "false": False, "none": None}
_PREDICTORS: dict[type, type] = {Learner: GivenLearner, ColumnModel: GivenColumnModel}


def choose(spec: Any, *protocols: type[Any], **settings: Any) -> Choice[Any]:
    """Find the plugin that a user means.

    Parameters
    ----------
    spec : str, class, instance, Choice, function or estimator
        Text is a name with any settings, as in "svd(rank=2)". A function may be a mechanism or a
        metric. A scikit-learn estimator may be an imputer, a learner or a column model, and the
        last two may give its class's name. A learner's may leave out Classifier or Regressor.
    *protocols : type
        The base classes that will do, such as `Imputer`. By default, any.
    **settings
        These replace its own.
    """
    protocols = protocols or (Strategy,)
    if isinstance(spec, str):
        name, written = parse(spec)
        if (cls := _class_named(name, protocols)) is None:
            estimator = _estimator_named(name, protocols[0], written | settings)
            return Choice(spec, _adopted(estimator, protocols))
        return _build(spec, cls, written | settings)
    if inspect.isfunction(spec) and protocols in ((Mechanism,), (Scorer,)):
        spec = from_function(spec, kind=protocols[0].kind)
    if isinstance(spec, type) and issubclass(spec, protocols):
        return _build(spec.name, spec, settings)
    if not isinstance(spec, Choice):
        strategy = _adopted(spec, protocols)
        spec = Choice(strategy.describe() if isinstance(strategy, Strategy) else "", strategy)
    if not isinstance(spec.strategy, protocols):
        raise unknown(_kinds(protocols), spec.strategy, plugins().names(*protocols))
    if not settings:
        return cast(Choice[Any], spec)
    cls = type(spec.strategy)
    current = {name: getattr(spec.strategy, name) for name in default_settings(cls)}
    host = {name: getattr(spec.host, name) for name in _host_settings(cls)}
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


def _class_named(name: str, protocols: tuple[type[Any], ...]) -> type[Strategy] | None:
    """`None` for what may be the name of a scikit-learn class."""
    known = plugins()
    found = [entry.cls for entry in known.named(name)]
    if fitting := [cls for cls in found if issubclass(cls, protocols)]:
        return fitting[0]
    if protocols[0] in _PREDICTORS and name[0].isupper():
        return None
    reasons = [f" ({name!r} is among the {cls.kind}s.)" for cls in found[:1]] or [
        f" The plugin {name!r} is broken: {f.error}" for f in known.failures if f.plugin == name
    ]
    refusal = unknown(_kinds(protocols), name, known.names(*protocols))
    raise SettingsError(f"{refusal}{''.join(reasons)}")


def _estimator_named(name: str, protocol: type[Any], settings: dict[str, Any]) -> Any:
    from sklearn.utils import all_estimators

    classes = dict(all_estimators(["classifier", "regressor"]))
    if protocol is Learner and {f"{name}Classifier", f"{name}Regressor"} <= classes.keys():
        return PairedLearner(
            classes[f"{name}Classifier"], classes[f"{name}Regressor"], settings=settings
        )
    if name not in classes:
        raise unknown(protocol.kind, name, [*plugins().names(protocol), *classes])
    return configured(classes[name], settings)


def _adopted(spec: Any, protocols: tuple[type[Any], ...]) -> Any:
    """A scikit-learn estimator as a plugin of the kind that is wanted. Anything else stays."""
    if isinstance(spec, type) or not hasattr(spec, "get_params"):
        return spec
    if protocols[0] in _PREDICTORS and hasattr(spec, "predict"):
        return _PREDICTORS[protocols[0]](spec)
    return EstimatorImputer(spec) if hasattr(spec, "transform") else spec


def _host_settings(cls: type[Strategy]) -> tuple[str, ...]:
    if issubclass(cls, Imputer):
        return tuple(attrs.fields_dict(HostSettings))
    return OF_LEARNING if issubclass(cls, SplitHandler) else ()


def _build(label: str, cls: type[Strategy], settings: dict[str, Any]) -> Choice[Any]:
    own = list(default_settings(cls))
    hosts = [name for name in _host_settings(cls) if name not in own]
    if cls.collects:
        further = {name: value for name, value in settings.items() if name not in own}
        settings = {name: value for name, value in settings.items() if name in own}
        settings[cls.collects] = settings.get(cls.collects, {}) | further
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
