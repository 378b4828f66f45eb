"""A fitted imputer with everything that the host did around it."""

from collections.abc import Iterable, Iterator

import attrs
import numpy as np

from lacunar.arrays import Floats, Ints
from lacunar.errors import LacunarError, PluginError
from lacunar.imputation.checks import checked
from lacunar.imputation.preparation import Preparation
from lacunar.seeding import draw_seed, generator
from lacunar.storage import storable
from lacunar.strategies import FittedImputer, Imputer
from lacunar.strategies.base import require_roles
from lacunar.tables import Column, Encoding, Table, Target


@storable("view")
@attrs.frozen(eq=False)
class View:
    """The way from a table to what one imputer sees, and back to fills."""

    imputer: str
    preparation: Preparation
    encoding: Encoding | None

    @classmethod
    def fit(cls, table: Table, imputer: Imputer) -> tuple["View", Table]:
        """The view, and the table as prepared but not yet encoded."""
        require_roles(imputer, imputer.traits.roles, table)
        preparation = Preparation.fit(table)
        prepared = preparation.narrow(table)
        encoding = None if imputer.traits.categories else Encoding.fit(prepared)
        return cls(imputer.name, preparation, encoding), prepared

    def shown(self, prepared: Table) -> Table:
        return self.encoding.encode(prepared) if self.encoding else prepared

    def fills(self, returned: object, shown: Table, prepared: Table, table: Table) -> Floats:
        return self.preparation.fills(self.decoded(returned, shown, prepared), table)

    def decoded(self, returned: object, shown: Table, prepared: Table) -> Floats:
        values = checked(returned, shown, self.imputer)
        return self.encoding.decode(values, prepared) if self.encoding else values


@storable("table-model")
@attrs.frozen(eq=False)
class TableModel:
    """Fills new rows m times, without refitting and without their target.

    Attributes
    ----------
    columns : sequence of Column
        Those of the training table.
    target : Column, optional
        The target, if the imputer was shown it.
    view : View
        What the host set aside or recoded for the imputer.
    fitted : tuple[FittedImputer or None, ...]
        One for each imputation; `None` where no column needed a model.
    indicated : array of int
        The columns that get a missing indicator: none, or those with holes at fitting.
    """

    columns: tuple[Column, ...]
    target: Column | None
    view: View
    fitted: tuple[FittedImputer | None, ...]
    indicated: Ints

    def fill(self, table: Table, rng: np.random.Generator, by_row: bool = False) -> Iterator[Table]:
        """Yield the m completions of new rows.

        Parameters
        ----------
        table : Table
            The new rows, in the columns of the fit.
        rng : numpy.random.Generator
            The source of all randomness.
        by_row : bool
            Fill each row alone, with draws that are seeded by its own values. It is slower, but no
            row's fills then depend on the others.
        """
        call = self._call_by_row if by_row else self._call
        joint = table
        if self.target:
            joint = table.join(Target(np.full(table.n_rows, np.nan), self.target).as_table())
        prepared = self.view.preparation.narrow(joint)
        shown = self.view.shown(prepared)
        n_holes = np.count_nonzero(table.holes)
        for fitted in self.fitted:
            if not n_holes:
                yield table
                continue
            returned = call(fitted, shown, rng) if fitted else shown.values
            if self.view.preparation.changes_nothing and not table.inapplicable:
                values = self.view.decoded(returned, shown, prepared)
                yield table.with_values(values[:, : table.n_columns].copy(order="F"))
            else:
                yield table.filled(self.view.fills(returned, shown, prepared, joint)[:n_holes])

    def indicators(self, table: Table, taken: Iterable[str] = ()) -> Table:
        """A 0/1 column for each indicated column of a table that still has its holes.

        Parameters
        ----------
        table : Table
            The rows.
        taken : sequence of str
            Further names to avoid.
        """
        used, columns = {*table.names, *taken}, []
        for j in self.indicated:
            name = f"{table.names[j]}_missing"
            while name in used:
                name += "_"
            used.add(name)
            columns.append(Column(name))
        return Table(table.holes[:, self.indicated], tuple(columns))

    def for_learning(self, completed: Table, original: Table) -> Table:
        """What a learner gets: no column that stayed empty, and any indicators.

        Parameters
        ----------
        completed : Table
            One completion.
        original : Table
            The same rows, with their holes.
        """
        preparation = self.view.preparation
        filled = ~np.isnan(preparation.constants)
        filled[preparation.kept] = True
        usable = completed.select(np.flatnonzero(filled[: len(self.columns)]))
        return usable.join(self.indicators(original)) if len(self.indicated) else usable

    def _call_by_row(self, fitted: FittedImputer, shown: Table, rng: np.random.Generator) -> Floats:
        values, seed = np.array(shown.values, order="C"), draw_seed(rng)
        needed = shown.holes.any(axis=1, where=[each.role != "target" for each in shown.columns])
        keys = np.where(shown.holes, np.inf, values + 0.0)  # NaN and zero have several spellings.
        values[shown.holes] = 0  # A complete row's target is never used.
        for i in np.flatnonzero(needed):
            row, own = shown.take(np.array([i])), generator(seed, keys[i].tobytes().hex())
            values[i] = checked(self._call(fitted, row, own), row, self.view.imputer)[0]
        return values

    def _call(self, fitted: FittedImputer, shown: Table, rng: np.random.Generator) -> object:
        try:
            return fitted.fill(shown, rng)
        except LacunarError:
            raise
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"The imputer {self.view.imputer!r} failed on new rows: {error!r}"
            ) from error
