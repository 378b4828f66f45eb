"""The contract of a column model: how chained equations draw one column from the others."""

import sys
from typing import Any, ClassVar, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from lacunar.arrays import Floats
from lacunar.errors import PluginError
from lacunar.storage import storable
from lacunar.strategies.base import Strategy, blaming
from lacunar.strategies.imputer import Note
from lacunar.tables import Column, Table

Singles = NDArray[np.float32]


@attrs.frozen(kw_only=True)
class ColumnModelTraits:
    """What a column model declares. The host acts on it, and `lacunar check` tests it.

    Parameters
    ----------
    proper : bool
        Its fills are draws with all the noise that is left, so the imputations may be pooled.
    resamples : bool
        Its fit carries the uncertainty of its own parameters. Otherwise the host hands it a
        bootstrap sample of the rows.
    trees : bool
        It splits on its predictors, so a category of many levels comes as a few numbers.
    """

    proper: bool = False
    resamples: bool = False
    trees: bool = False


@attrs.frozen(eq=False, kw_only=True)
class ColumnTask:
    """One column of one table, as `ColumnModel.prepare` gets it.

    Parameters
    ----------
    table : Table
        The training table, with its holes.
    position : int
        The column to draw.
    n_terms : int
        How many predictors it has.
    centre, scale : float
        Its median and standard deviation.
    lean : float
        1 or -1 if its holes clearly hide higher or lower values than those seen, otherwise 0.
    bounds : pair of floats, or None
        The user's limits for its fills.
    donors : int
        The size of a pool of donors.
    proper : bool
        Whether the parameters are to be drawn.
    notes : list of Note
        Append what the user should be told.
    """

    table: Table
    position: int
    n_terms: int
    centre: float
    scale: float
    lean: float = 0.0
    bounds: tuple[float, float] | None = None
    donors: int = 5
    proper: bool = True
    notes: list[Note] = attrs.field(factory=list)

    @property
    def column(self) -> Column:
        """The column to draw."""
        return self.table.columns[self.position]


class FittedColumn(Protocol):
    """What a `ColumnMethod` fits."""

    def fill(self, x: Singles, rng: np.random.Generator) -> Floats:
        """A value for each row, in the column's own units or codes.

        Parameters
        ----------
        x : array of float32
            A row of ones and then the terms, by rows.
        rng : numpy.random.Generator
            The source of all randomness.
        """

    def reduced(self, max_donors: int) -> "FittedColumn | None":
        """What is worth keeping for new rows, or `None` to be fitted again when they come.

        Parameters
        ----------
        max_donors : int
            How many training values it may keep.
        """


class ColumnMethod(Protocol):
    """What `ColumnModel.prepare` returns: a column model, set up for one column."""

    @property
    def max_rows(self) -> int:
        """Beyond this many rows, each fit takes a fresh random sample, and fills go in turns."""

    def fit(
        self, x: Singles, y: Floats, rng: np.random.Generator, previous: FittedColumn | None
    ) -> FittedColumn:
        """Fit it for one sweep.

        Parameters
        ----------
        x : array of float32
            A row of ones and then the terms, by rows.
        y : array
            The column's observed numbers or codes in those rows.
        rng : numpy.random.Generator
            The source of all randomness.
        previous : FittedColumn or None
            The fit of the sweep before, as a place to start.
        """


class ColumnModel(Strategy):
    """Draws one column from the others. Write `fit`, or for full control `prepare`."""

    __slots__ = ()
    kind: ClassVar[str] = "column model"
    namespace: ClassVar[str] = "column model"

    @property
    def traits(self) -> ColumnModelTraits:
        """Override with a class attribute, or a property if it depends on the settings."""
        return ColumnModelTraits()

    def suits(self, column: Column) -> bool:
        """Whether it can draw such a column. By default, it draws numbers.

        Parameters
        ----------
        column : Column
            A numeric column of two values comes as a category.
        """
        return not column.categorical

    def fit(self, x: Floats, y: Floats, column: Column, rng: np.random.Generator) -> Any:
        """Return an object whose `fill(x, rng)` draws a value for each row of a new `x`.

        Parameters
        ----------
        x : array
            Rows by terms: standardised numbers and 0/1 indicators, with no holes and no
            intercept. A column without predictors gets one term of ones.
        y : array
            The column's numbers or codes in those rows. Not every level need occur.
        column : Column
            Its name, kind and levels.
        rng : numpy.random.Generator
            The source of all randomness.
        """
        raise PluginError(f"The column model {self.name!r} defines neither `fit` nor `prepare`.")

    def prepare(self, task: ColumnTask) -> ColumnMethod:
        """Do once what holds for a column in every sweep.

        The default calls `fit`, checks its fills and keeps them within the bounds. An override
        does without all that, and without copies of the predictors.

        Parameters
        ----------
        task : ColumnTask
            The column, and the settings of the chain.
        """
        return _ByFit(self, task.column, task.bounds, task.proper and not self.traits.resamples)


@storable("column-method")
@attrs.frozen(eq=False)
class _ByFit:
    model: ColumnModel
    column: Column
    bounds: tuple[float, float] | None
    bootstrap: bool
    max_rows = sys.maxsize

    def fit(
        self, x: Singles, y: Floats, rng: np.random.Generator, previous: FittedColumn | None
    ) -> "_Checked":
        rows = rng.integers(len(y), size=len(y)) if self.bootstrap else np.arange(len(y))
        with blaming(self.model):
            return _Checked(self, self.model.fit(_by_rows(x)[rows], y[rows], self.column, rng))


@storable("column-fit")
@attrs.frozen(eq=False)
class _Checked:
    method: _ByFit
    fitted: Any

    def fill(self, x: Singles, rng: np.random.Generator) -> Floats:
        model, column, bounds = self.method.model, self.method.column, self.method.bounds
        with blaming(model):
            fills = np.asarray(self.fitted.fill(_by_rows(x), rng), dtype=np.float64)
        valid = (
            np.isin(fills, range(len(column.levels))) if column.categorical else np.isfinite(fills)
        )
        if fills.shape != x.shape[1:] or not valid.all():
            wanted = "a level's code" if column.categorical else "a finite number"
            raise PluginError(
                f"The column model {model.name!r} must fill {column.name!r} with {wanted} for each "
                f"of {x.shape[1]:,} rows, and gave {np.array2string(fills, threshold=6)}."
            )
        return fills.clip(*bounds) if bounds else fills

    def reduced(self, max_donors: int) -> "_Checked":
        return self


def _by_rows(x: Singles) -> Floats:
    return (x[1:] if len(x) > 1 else x).T.astype(np.float64, order="C")
