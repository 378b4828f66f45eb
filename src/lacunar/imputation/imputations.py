"""`impute` and its result."""

from typing import Any

import attrs

from lacunar.imputation.fitting import ImputedTable, impute_table
from lacunar.imputation.preparation import complete
from lacunar.registry import choose
from lacunar.seeding import generator
from lacunar.storage import save, storable
from lacunar.strategies import Imputer
from lacunar.tables import as_frame, match_rows, split_target, to_table, with_fills


@storable("imputations")
@attrs.frozen(eq=False)
class Imputations:
    frame: Any
    imputed: ImputedTable

    @property
    def notes(self) -> Any:
        return self.imputed.notes

    def __len__(self) -> int:
        return len(self.imputed)

    def __getitem__(self, index: int) -> Any:
        return with_fills(self.frame, complete(self.imputed.joint, self.imputed.fills[index]))

    def apply(self, rows: Any, seed: int = 0) -> list[Any]:
        model = self.imputed.model
        table = match_rows(as_frame(rows), model.columns)
        return [with_fills(rows, each) for each in model.fill(table, generator(seed, "apply"))]

    def save(self, path: Any) -> None:
        save(self, path)


def impute(
    data: Any, imputer: Any = "chained", *, target: Any = None, seed: int = 0, **settings: Any
) -> Imputations:
    frame = as_frame(data)
    table, known = (to_table(frame), None) if target is None else split_target(frame, target)
    choice = choose(imputer, Imputer, **settings)
    return Imputations(frame, impute_table(table, choice, generator(seed, "impute"), known))
