"""How a run's results are labelled and grouped. This is stored, so fields may only be added."""

from typing import Any

import attrs

from lacunar.strategies import Metric


@attrs.frozen
class Contender:
    """One strategy and learner in one setting."""

    key: str
    """The digest of all that decides its scores."""
    strategy: str
    learner: str = ""
    caveat: str = ""
    attainable: bool = True
    baseline: bool = False
    effort: float = 0.0
    dropped: bool = False
    """It ran only in the first round of a search."""

    @property
    def text(self) -> str:
        """The strategy with its learner, as users write it."""
        if not self.learner or "learner" in self.strategy:
            return self.strategy
        name, _, rest = self.strategy.strip().partition("(")
        learner = self.learner if self.learner.isidentifier() else repr(self.learner)
        return f"{name}({', '.join(filter(None, [rest[:-1].strip(', '), f'learner={learner}']))})"


@attrs.frozen
class Setting:
    """One data set, kind and rate of holes, and evaluator. Its entries share their trials."""

    dataset: str
    mechanism: str
    rate: float
    evaluator: str
    fingerprint: str
    seed: int
    scheme: str
    generated: bool
    repeats: int
    folds: int
    caption: str
    metrics: tuple[Metric, ...]
    entries: tuple[Contender, ...]
    searched: bool = False
    """Only the best few go on after the first repeat."""
    sample_rows: int = 0
    """If it is not zero, that repeat trains on this many rows."""

    def repeats_of(self, entry: Contender) -> int:
        return 1 if entry.dropped else self.repeats

    @property
    def labels(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("dataset", "mechanism", "rate", "evaluator")}

    @property
    def has_one_test_set(self) -> bool:
        return self.scheme == "test" and (not self.generated or self.repeats == 1)

    @property
    def title(self) -> str:
        holes = f", {self.mechanism} {100 * self.rate:g}%" if self.mechanism != "none" else ""
        return f"{self.dataset}{holes}: {self.evaluator}"

    @property
    def names(self) -> list[str]:
        """A name for each entry, which says its learner only where the setting has several."""
        learners = {e.learner for e in self.entries if "learner" not in e.strategy} - {""}
        return [
            e.strategy
            + (
                f" + {e.learner}"
                if len(learners) > 1 and e.learner and "learner" not in e.strategy
                else ""
            )
            + (f" [{e.caveat}]" if e.caveat else "")
            for e in self.entries
        ]


@attrs.frozen
class Contents:
    name: str
    settings: tuple[Setting, ...]
    versions: dict[str, str]
    rerun: str = ""
    text: str = ""
    """The study file, if there was one."""

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Contents":
        settings = []
        for setting in plain["settings"]:
            metrics = tuple(Metric(**each) for each in setting["metrics"])
            entries = tuple(Contender(**each) for each in setting["entries"])
            settings.append(Setting(**setting | {"metrics": metrics, "entries": entries}))
        return attrs.evolve(cls(**plain), settings=tuple(settings))
