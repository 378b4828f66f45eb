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
        learners = {e.learner for e in self.entries if "learner" not in e.strategy}
        return [
            e.strategy
            + (f" + {e.learner}" if len(learners) > 1 and "learner" not in e.strategy else "")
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
