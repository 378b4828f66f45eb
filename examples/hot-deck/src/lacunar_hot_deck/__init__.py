"""A hot deck within groups, as a Lacunar plugin."""

import attrs
import numpy as np

from lacunar import hookimpl
from lacunar.storage import storable
from lacunar.strategies import Imputer, ImputerTraits, whole
from lacunar.tables import Table

LACUNAR_API = 1


@storable("lacunar_hot_deck.decks")
@attrs.frozen(eq=False)
class Decks:
    """For each column, its donors' values and the groups that they belong to."""

    groups: list[int]
    donors: list[np.ndarray]
    keys: list[np.ndarray]
    min_donors: int

    def fill(self, table: Table, rng: np.random.Generator) -> np.ndarray:
        values = table.values.copy()
        # An infinite key stands for a hole, since NaN never equals itself.
        keys = np.nan_to_num(table.values[:, self.groups], nan=np.inf)
        for j, (donors, donor_keys) in enumerate(zip(self.donors, self.keys, strict=True)):
            rows = np.flatnonzero(table.holes[:, j])
            wanted, group_of = np.unique(keys[rows], axis=0, return_inverse=True)
            for group, key in enumerate(wanted):
                deck = donors[((donor_keys == key) | np.isinf(key)).all(axis=1)]
                deck = deck if len(deck) >= self.min_donors else donors
                values[rows[group_of == group], j] = rng.choice(deck, np.sum(group_of == group))
        return values


@attrs.frozen
class HotDeck(Imputer):
    """A random donor from the rows that agree on the `groups` (by default, the categoricals).

    Donors come from a bootstrap sample, which makes the draws proper: the approximate Bayesian
    bootstrap of Rubin and Schenker (1986). A group with under `min_donors` takes from all rows.
    It assumes that within a group, holes are completely at random and columns are unrelated.
    """

    name = "hot-deck"
    traits = ImputerTraits(categories=True, draws=True, proper=True, scale_equivariant=True)

    groups: list[str] | None = None
    min_donors: int = attrs.field(default=5, validator=whole(1))

    def fit(self, table: Table, rng: np.random.Generator) -> Decks:
        if self.groups is None:
            groups = np.flatnonzero(table.n_levels).tolist()
        else:
            groups = [table.position(name) for name in self.groups]
        observed = [np.flatnonzero(~holes) for holes in table.holes.T]
        samples = [rng.choice(rows, len(rows)) for rows in observed]
        donors = [table.values[rows, j] for j, rows in enumerate(samples)]
        keys = [table.values[np.ix_(rows, groups)] for rows in samples]
        return Decks(groups, donors, keys, self.min_donors)


@hookimpl
def lacunar_imputers() -> list[type[Imputer]]:
    return [HotDeck]
