"""A dry run: how much work a plan holds, and how much of it is left."""

import attrs
import pandas as pd

from lacunar.report.text import table
from lacunar.studies.plan.planning import Plan
from lacunar.studies.run.scheduling import missing_fits
from lacunar.studies.run.store import Store


@attrs.frozen(eq=False)
class Workload:
    settings: pd.DataFrame
    fits: int
    """A fit is one strategy on one repeat and fold. One that settings share counts once."""
    to_run: int

    @classmethod
    def of(cls, plan: Plan, store: Store, retry: bool = False) -> "Workload":
        missing = dict(zip(plan.keys, missing_fits(plan, store, retry), strict=True))
        rows = [
            {
                "setting": each.title,
                "strategies": len(each.entries),
                "repeats": each.repeats,
                "folds": each.folds,
                "fits": len(each.entries) * each.repeats * each.folds,
                "to_run": sum(int(missing[e.key][: each.repeats].sum()) for e in each.entries),
            }
            for each in plan.layout.settings
        ]
        fits = sum(flags.size for flags in missing.values())
        return cls(pd.DataFrame(rows), fits, sum(int(flags.sum()) for flags in missing.values()))

    def __str__(self) -> str:
        cells = self.settings.astype(str).rename(columns={"to_run": "to run"})
        stored = self.fits - self.to_run
        total = f"{self.fits:,} fits in all: {stored:,} stored, {self.to_run:,} to run."
        return "\n".join([*table(cells, words=[0]), "", total])
