"""Entry points to strategy classes. A broken plugin is recorded and stops nothing else."""

import inspect
import re
from collections.abc import Iterable, Iterator
from importlib.metadata import EntryPoint
from typing import Any

import attrs
import pluggy

from lacunar import hookspecs
from lacunar.errors import PluginError, listing
from lacunar.strategies import Scorer, Strategy, from_function
from lacunar.strategies.base import default_settings
from lacunar.strategies.functions import FORMS
from lacunar.strategies.scorer import JUDGED

NAME = re.compile(r"[A-Za-z][\w-]*")


@attrs.frozen
class Entry:
    """A strategy class, and the distribution that it came from."""

    cls: type[Strategy]
    distribution: str
    version: str = ""

    @property
    def settings(self) -> dict[str, Any]:
        return {k: v for k, v in default_settings(self.cls).items() if k != self.cls.collects}

    @property
    def summary(self) -> str:
        return " ".join((self.cls.__doc__ or "").strip().split("\n\n")[0].split())


@attrs.frozen
class Failure:
    plugin: str
    distribution: str
    error: str


Key = tuple[str, str]
"""A namespace and a name."""


def key_of(kind: type[Strategy], name: str) -> Key:
    """Metrics are columns of results too, so outside strategies `log_loss` is `log-loss`."""
    return kind.namespace, name if kind.namespace == Strategy.namespace else name.replace("_", "-")


@attrs.frozen
class Plugins:
    """The known plugins, and those that could not be used."""

    entries: dict[Key, Entry]
    failures: tuple[Failure, ...]

    @property
    def strategies(self) -> dict[str, Entry]:
        """The imputers, split handlers, rankers and evaluators, by name."""
        return {name: e for (space, name), e in self.entries.items() if space == Strategy.namespace}

    def names(self, *protocols: type[Strategy]) -> list[str]:
        """The names of the given kinds, or of the four kinds of strategy."""
        if not protocols:
            return sorted(self.strategies)
        return sorted(e.cls.name for e in self.entries.values() if issubclass(e.cls, protocols))

    def named(self, name: str) -> list[Entry]:
        """The plugins of any kind that go by a name, a strategy first."""
        keys = dict.fromkeys(key_of(kind, name) for kind in hookspecs.PROTOCOLS.values())
        return [self.entries[key] for key in keys if key in self.entries]


def discover(points: Iterable[EntryPoint]) -> Plugins:
    entries: dict[Key, Entry] = {}
    failures = []
    for (distribution, version), point in _in_stable_order(points):
        try:
            classes = list(_classes_of(point.load()))
        except (Exception, SystemExit) as error:
            cause = "" if isinstance(error, PluginError) else f"{type(error).__name__}: "
            failures.append(Failure(point.name, distribution, f"{cause}{error}"))
            continue
        for cls in classes:
            owner = entries.setdefault(key_of(cls, cls.name), Entry(cls, distribution, version))
            if owner.cls is not cls:
                taken = f"The name {cls.name!r} is taken by {owner.distribution}. Choose another."
                failures.append(Failure(point.name, distribution, taken))
    return Plugins(entries, tuple(failures))


def check_class(cls: Any, protocols: tuple[type[Strategy], ...]) -> type[Strategy]:
    if not (isinstance(cls, type) and issubclass(cls, protocols)):
        wanted = " or ".join(protocol.__name__ for protocol in protocols)
        raise PluginError(f"{cls!r} is not a subclass of {wanted} from lacunar.strategies.")
    if not NAME.fullmatch(str(getattr(cls, "name", ""))):
        raise PluginError(f"{cls.__name__} needs a `name` of letters, digits and hyphens.")
    if inspect.isabstract(cls):
        lacking = listing(sorted(vars(cls)["__abstractmethods__"]))
        raise PluginError(f"{cls.__name__} does not define {lacking}.")
    if issubclass(cls, Scorer) and not (cls.judges and set(cls.judges) <= set(JUDGED)):
        raise PluginError(f"The metric {cls.name!r} must judge some of {listing(JUDGED)}.")
    return cls


def _in_stable_order(points: Iterable[EntryPoint]) -> list[tuple[tuple[str, str], EntryPoint]]:
    """The host's own distribution first, so that installing a package never changes a name."""
    owners: dict[Any, tuple[str, str]] = {None: ("unknown", "")}
    owned = []
    for point in points:
        if point.dist is not None and point.dist not in owners:  # Parsing metadata is slow.
            metadata = point.dist.metadata
            owners[point.dist] = (metadata["Name"], metadata["Version"])
        owned.append((owners[point.dist], point))
    return sorted(owned, key=lambda pair: (pair[0][0] != "lacunar", pair[0], pair[1].name))


def _classes_of(plugin: object) -> Iterator[type[Strategy]]:
    written_for = getattr(plugin, "LACUNAR_API", hookspecs.API_VERSION)
    if written_for != hookspecs.API_VERSION:
        raise PluginError(
            f"It was written for version {written_for} of the hooks, and this Lacunar has "
            f"version {hookspecs.API_VERSION}. Upgrade whichever is older."
        )
    # A manager each, since pluggy leaves a plugin with a bad hook half registered.
    manager = pluggy.PluginManager("lacunar")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin, name="plugin")
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        raise PluginError(
            f"It has no hook. Mark one of {listing(hookspecs.PROTOCOLS)} with @lacunar.hookimpl."
        )
    for hook, protocol in hookspecs.PROTOCOLS.items():
        for classes in getattr(manager.hook, hook)():
            if not isinstance(classes, Iterable):
                raise PluginError(f"{hook} must return a list of classes, not {classes!r}.")
            for each in classes:
                plain = inspect.isfunction(each) and protocol.kind in FORMS
                yield check_class(
                    from_function(each, kind=protocol.kind) if plain else each, (protocol,)
                )
