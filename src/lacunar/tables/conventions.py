"""How a table's file was written, which a model keeps so that it reads new files alike."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from lacunar.errors import listing, warn
from lacunar.storage import storable
from lacunar.tables.marks import SPELLINGS
from lacunar.tables.table import Column


@storable("conventions")
@attrs.frozen(eq=False)
class Conventions:
    """By column name: what `lacunar.read` was told or found, and what a model made of it."""

    spellings: dict[str, dict[str, Any]] = attrs.field(factory=dict)
    """Any of `markers`, `decimal`, `day_first`, `date_format` and `verbatim`."""
    columns: tuple[Column, ...] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame, columns: Sequence[Column] = ()) -> "Conventions":
        """Those that `read` left on a frame, with its columns as a model describes them."""
        spellings = json.loads(frame.attrs.get(SPELLINGS, "{}"))
        for name, j in _with_markers(frame, spellings).items():
            # A column that holds a marker was changed after reading, and it is a value now.
            own = spellings[name]
            own["markers"] = [m for m in own["markers"] if not holds(frame.iloc[:, j], m).any()]
        return cls(spellings, tuple(columns))

    def attach(self, frame: pd.DataFrame) -> None:
        frame.attrs.pop(SPELLINGS, None)
        if self.spellings:
            frame.attrs[SPELLINGS] = json.dumps(self.spellings)

    def without_markers(self, frame: pd.DataFrame) -> pd.DataFrame:
        """New rows, with a hole wherever they have what marked one in the first file."""
        frame, emptied = frame.copy(deep=False), []
        positions = _with_markers(frame, self.spellings)
        for name in positions.keys() & {c.name for c in self.columns if c.kind != "identifier"}:
            series = frame.iloc[:, positions[name]]
            marked = [holds(series, marker) for marker in self.spellings[name]["markers"]]
            if (holes := np.logical_or.reduce(marked)).any():
                frame.isetitem(positions[name], with_holes(series, holes).array)
                emptied.append(name)
        if emptied:
            warn(f"The first file's markers were taken for holes in {listing(sorted(emptied))}.")
        return frame


def holds(series: pd.Series, marker: str) -> Any:
    """Which cells of a typed column equal a marker: -99 also finds -99.0."""
    dtype = series.dtype
    kind = dtype.categories.dtype.kind if isinstance(dtype, pd.CategoricalDtype) else dtype.kind
    codes: list[Any] = [marker]
    with contextlib.suppress(ValueError):
        if kind == "M":
            codes = [pd.Timestamp(marker, tz=getattr(dtype, "tz", None))]
        elif kind in "iuf":
            codes = [pd.to_numeric(marker.replace(",", "."))]
        elif pd.api.types.infer_dtype(series) == "date":
            codes = [pd.Timestamp(marker).date()]
    return series.isin(codes).to_numpy(dtype=bool)


def with_holes(series: pd.Series, holes: Any) -> pd.Series:
    """A column with more holes, and every other cell exact."""
    if series.dtype.kind in "iu" and is_wide(series):
        series = series.convert_dtypes()
    series = series.mask(holes)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.remove_unused_categories()
    return series


def is_wide(series: pd.Series) -> bool:
    """Whether it has integers that a float would change."""
    if pd.api.types.infer_dtype(series) != "integer" or not len(observed := series.dropna()):
        return False
    return max(-int(observed.min()), int(observed.max())) > 2**53


def _with_markers(frame: pd.DataFrame, spellings: Mapping[str, Any]) -> dict[str, int]:
    marked = {name for name, own in spellings.items() if own.get("markers")}
    names = map(str, frame.columns) if marked else ()
    return {name: j for j, name in enumerate(names) if name in marked}
