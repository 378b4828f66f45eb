"""Data frames and arrays to `Table`."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lacunar.arrays import Floats
from lacunar.errors import DataError, SettingsError, listing, unknown
from lacunar.tables import polars_frames, series
from lacunar.tables.marks import ignored_in, warn_of_lost_marks
from lacunar.tables.pandas_versions import detached
from lacunar.tables.table import Column, Role, Table


def as_frame(data: Any) -> pd.DataFrame:
    """Any supported table as a pandas frame that later edits to the original do not reach."""
    if isinstance(data, pd.DataFrame):
        return _without_views(detached(data))
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pd.DataFrame(data)
    if polars_frames.is_polars(data):
        return polars_frames.to_pandas(data)
    raise DataError(
        f"Expected a DataFrame or a two-dimensional array, not {type(data).__name__}. "
        "Open a file with lacunar.read."
    )


def _without_views(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas can hold Arrow's string views, but cannot work on them."""
    for j, dtype in enumerate(frame.dtypes.tolist()):
        if isinstance(dtype, pd.ArrowDtype) and pa.types.is_string_view(dtype.pyarrow_dtype):
            text = pa.array(frame.iloc[:, j].array).cast(pa.large_string())
            frame.isetitem(j, pd.arrays.ArrowExtensionArray(text))
    return frame


def like(frame: pd.DataFrame, original: Any) -> Any:
    """A result in the container that the user gave."""
    if polars_frames.is_polars(original):
        return polars_frames.from_pandas(frame, original)
    return frame.to_numpy(copy=True) if isinstance(original, np.ndarray) else frame


def find_column(frame: pd.DataFrame, name: Hashable) -> int:
    """A column's position: by its exact name, else by the one that differs only in case."""
    return find_name(column_names(frame), name)


def find_name(names: Sequence[str], name: Hashable) -> int:
    if str(name) in names:
        return names.index(str(name))
    near = [j for j, each in enumerate(names) if loosely(each) == loosely(name)]
    if len(near) != 1:
        raise unknown("column", name, names)
    return near[0]


def loosely(name: Hashable) -> str:
    """A name without what people type differently: case, outer spaces and how accents are coded."""
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def column_names(frame: pd.DataFrame) -> list[str]:
    names = [str(label) for label in frame.columns.tolist()]
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"Column names are repeated: {listing(repeated)}. Rename them.")
    return names


def to_table(
    frame: pd.DataFrame,
    ignore: Iterable[Hashable] = (),
    *,
    group: Hashable | None = None,
    time: Hashable | None = None,
    weight: Hashable | None = None,
) -> Table:
    """Every column of a frame, as strategies see it.

    Parameters
    ----------
    frame : DataFrame
        The user's table.
    ignore : column names
        These, and nearly all-distinct text, become identifiers.
    group, time, weight : column name, optional
        The column that has each role. It must have no holes.
    """
    if 0 in frame.shape:
        raise DataError(f"The table has no {'columns' if len(frame) else 'rows'}.")
    names = column_names(frame)
    roles = _by_position(names, {"group": group, "time": time, "weight": weight})
    ignored = ignored_names(frame, ignore) - {names[j] for j in roles}
    warn_of_lost_marks(frame, names, ignored | {names[j] for j in roles})
    columns = [Column(name) for name in names]
    plain = [name not in ignored and j not in roles for j, name in enumerate(names)]
    values, others = _plain_numbers(frame, plain)
    for j, cells in _columns_at(frame, others):
        if j in roles:
            columns[j], values[:, j] = series.in_role(names[j], cells, roles[j])
        else:
            convert = series.identifier if names[j] in ignored else series.describe
            columns[j], values[:, j] = convert(names[j], cells)
    return _finite(Table(values, tuple(columns)), frame)


def _by_position(names: list[str], given: dict[Role, Hashable | None]) -> dict[int, Role]:
    roles: dict[int, Role] = {}
    for role, name in given.items():
        if name is not None and roles.setdefault(j := find_name(names, name), role) != role:
            raise SettingsError(
                f"Column {names[j]!r} cannot be both the {roles[j]} and the {role}."
            )
    return roles


def ignored_names(frame: pd.DataFrame, ignore: Iterable[Hashable] = ()) -> set[str]:
    """The columns to keep out of every model: those named, and those declared at reading."""
    named = {str(frame.columns[find_column(frame, name)]) for name in as_names(ignore)}
    return named | ignored_in(frame)


def match_rows(frame: pd.DataFrame, columns: Sequence[Column]) -> Table:
    """New rows in the columns of a fit, matched by name and by level label."""
    chosen = match_columns(frame, columns)
    if chosen != list(range(frame.shape[1])):
        frame = frame.iloc[:, chosen]
    plain = [column.kind == "numeric" and column.unit == "number" for column in columns]
    values, others = _plain_numbers(frame, plain)
    for j, cells in _columns_at(frame, others):
        values[:, j] = series.convert(columns[j], cells)
    return _finite(Table(values, tuple(columns)), frame)


def match_columns(frame: pd.DataFrame, columns: Sequence[Column]) -> list[int]:
    """Where each column of a fit stands in a frame of new rows."""
    positions = {name: j for j, name in enumerate(column_names(frame))}
    if absent := [column.name for column in columns if column.name not in positions]:
        raise DataError(
            f"The new rows lack columns that were there at fitting: {listing(absent)}. "
            "Add them, empty if their values are unknown."
        )
    return [positions[column.name] for column in columns]


def to_frame(table: Table) -> pd.DataFrame:
    """A table as a frame of floats and categoricals, with its level labels.

    Parameters
    ----------
    table : Table
        Its dates and times stay seconds.
    """
    cells: dict[str, Any] = {}
    for column, values in zip(table.columns, table.values.T, strict=True):
        cells[column.name] = values
        if column.categorical:
            codes = np.nan_to_num(values, nan=-1).astype(np.int64)
            levels = pd.Index(column.levels, tupleize_cols=False)
            cells[column.name] = pd.Categorical.from_codes(codes, levels, column.kind == "ordered")
    return pd.DataFrame(cells, index=pd.RangeIndex(table.n_rows))


def as_names(names: Iterable[Hashable]) -> list[Hashable]:
    """A lone name means that column, not its letters."""
    return [names] if isinstance(names, str) else list(names)


def _plain_numbers(frame: pd.DataFrame, allowed: list[bool]) -> tuple[Floats, list[int]]:
    """Convert NumPy-numeric columns in one step, and list the columns that remain."""
    plain = np.array(allowed, dtype=bool) & np.array(
        [isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes.tolist()],
        dtype=bool,
    )
    if plain.all():
        return frame.to_numpy(dtype=np.float64), []
    values = np.empty(frame.shape, order="F")
    if plain.any():
        values[:, plain] = frame.take(np.flatnonzero(plain), axis=1).to_numpy(dtype=np.float64)
    return values, np.flatnonzero(~plain).tolist()


def _columns_at(frame: pd.DataFrame, positions: list[int]) -> Iterable[tuple[int, pd.Series]]:
    """One pass over all the columns is quicker than picking most of them."""
    if 2 * len(positions) < frame.shape[1]:
        return [(j, frame.iloc[:, j]) for j in positions]
    columns = [cells for _, cells in frame.items()]
    return [(j, columns[j]) for j in positions]


def _finite(table: Table, frame: pd.DataFrame) -> Table:
    infinite = np.isinf(table.values)
    if infinite.any():
        row, j = np.argwhere(infinite)[0]
        raise DataError(
            f"Column {table.names[j]!r} holds an infinite value in data row {row + 1} (index "
            f"{frame.index[row]}). Replace it with a number, or with a hole if it is unknown."
        )
    return table
