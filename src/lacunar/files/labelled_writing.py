"""Variables to a Stata, SPSS or SAS transport file."""

import contextlib
import errno
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from lacunar.errors import DataError
from lacunar.files.clocks import Clock, Package
from lacunar.files.notes import Notes
from lacunar.files.stand_ins import StandIns
from lacunar.files.variables import Variable

PACKAGES: dict[str, Package] = {".dta": "Stata", ".sav": "SPSS", ".zsav": "SPSS", ".xpt": "SAS"}
# A format's number, and the Stata that pyreadstat names it by. Only Stata/MP opens format 119.
_STATA = {113: 8, 114: 10, 115: 12, 117: 13, 118: 14, 119: 15}
_STATA_COLUMNS, _STATA_LONG, _STATA_TEXT, _STATA_TITLE = 32_767, 2_147_483_620, 244, 80
_SAS_NAME, _SAS_TITLE, _SAS_TEXT = 8, 40, 200  # The limits of transport version 5.
_SAS_SMALLEST, _SAS_LARGEST = 5.4e-79, 7.2e75
_CUT_SHORT = "the disk took only part of it, and may be full"


def library() -> Any:
    try:
        import pyreadstat
    except ImportError as error:
        raise DataError(
            "Stata, SPSS and SAS files need an extra: pip install 'lacunar[stats-files]'"
        ) from error
    return pyreadstat


@attrs.frozen(kw_only=True)
class Heading:
    """What a file says of itself."""

    package: Package
    version: int | None = None
    encoding: str | None = None
    """Of an older Stata file or a SAS file, where it is not UTF-8."""
    title: str = ""
    table_name: str | None = None
    documents: Sequence[str] = ()
    compressed: bool = False
    informats: dict[str, str] = attrs.field(factory=dict)

    @property
    def longest_name(self) -> int:
        return {"SPSS": 64, "SAS": _SAS_NAME if self.version == 5 else 32}.get(self.package, 32)


def moved(variable: Variable, package: Package, notes: Notes) -> Variable:
    """A variable of another package, with its codes and meaning."""
    values, name = variable.values, variable.name
    if (coded := variable.coded).any():
        values = np.where(coded, "" if variable.is_text else np.nan, values).astype(values.dtype)
        notes.add(f"{package} has no such codes for holes, so they are plain holes in {{}}.", name)
    clock = variable.clock and Clock(package, variable.clock.sort)
    if clock and variable.clock:
        values = clock.stored(variable.clock.seconds(values))
        if not clock.form:
            notes.add(f"{package} has no durations, so these are in seconds: {{}}.", name)
    title = variable.title and variable.title[: _STATA_TITLE if package == "Stata" else None]
    if title != variable.title:
        notes.add(f"Cut to Stata's {_STATA_TITLE} characters: the labels of {{}}.", name)
    form = clock.form if clock else None
    return attrs.evolve(variable, values=values, missing=(), title=title, clock=clock, form=form)


def write_variables(
    variables: Sequence[Variable], heading: Heading, path: Path | None, suffix: str, notes: Notes
) -> None:
    """Without a path, only see whether the format can hold them."""
    module, package = library(), heading.package
    variables = [_fitted(each, package, notes) for each in variables]
    stand_ins = StandIns(heading.encoding) if heading.encoding else None
    if stand_ins:
        try:
            title = stand_ins.text(heading.title)
            variables = [stand_ins.variable(each) for each in variables]
            heading = attrs.evolve(heading, title=title)
        except UnicodeEncodeError:
            notes.say(f"Written in UTF-8, since {heading.encoding} lacks a letter of the fills.")
            stand_ins = None

    def by_name(field: str) -> dict[str, Any]:
        return {each.name: getattr(each, field) for each in variables if getattr(each, field)}

    options: dict[str, Any] = {"file_label": heading.title, "column_labels": by_name("title")}
    options["variable_format"] = by_name("form")
    if package == "Stata":
        write, read = module.write_dta, module.read_dta
        options["version"] = _STATA[_stata_version(variables, heading, notes)]
        options["variable_value_labels"] = by_name("labels")
        options["missing_user_values"] = {v.name: _letters(v) for v in variables if _letters(v)}
    elif package == "SPSS":
        write, read = module.write_sav, module.read_sav
        options["variable_value_labels"] = by_name("labels")
        options["missing_ranges"] = {
            name: [span["lo"] if span["lo"] == span["hi"] else span for span in spans]
            for name, spans in by_name("missing").items()
        }
        options["variable_measure"] = by_name("measure")
        options["variable_display_width"] = by_name("width")
        options["note"] = list(heading.documents) or None
        options["compress"] = suffix == ".zsav"
        options["row_compress"] = heading.compressed and suffix != ".zsav"
    else:
        write, read = module.write_xport, module.read_xport
        options["file_format_version"] = _sas_version(variables, heading, notes)
        options["table_name"] = heading.table_name
        options["variable_informat"] = heading.informats
    frame = pd.DataFrame({each.name: _cells(each, package) for each in variables}, copy=False)
    with _explained(suffix):
        write(frame, os.devnull if path is None else str(path), **options)
    if path and path.is_file():
        _check_whole(read, path, frame)
        if stand_ins:
            stand_ins.restore(path, b"\0" if package == "Stata" else b" ")


def shortened(name: str, longest: int, taken: set[str]) -> str:
    """A name for a column that Lacunar adds, within a format's limit."""
    numbered = (f"{name[: longest - len(str(n)) - 1]}_{n}" for n in itertools.count(1))
    names = itertools.chain([name[:longest]], numbered)
    return next(each for each in names if each.lower() not in taken)


@contextlib.contextmanager
def _explained(suffix: str) -> Iterator[None]:
    module = library()
    try:
        yield
    except (module.ReadstatError, module.PyreadstatError, OverflowError) as error:
        if "unable to write" in str(error).lower():  # ReadStat does not pass the cause on.
            raise OSError(errno.EIO, _CUT_SHORT) from error
        raise DataError(
            f"A {suffix} file cannot hold this table: {error}. Rename or convert that column, or "
            "write a .csv or .parquet file."
        ) from error


def _check_whole(read: Any, path: Path, frame: pd.DataFrame) -> None:
    """pyreadstat does not notice when the disk takes only part of its last write."""
    try:
        written = read(str(path), usecols=[frame.columns[-1]], disable_datetime_conversion=True)[0]
    except library().ReadstatError as error:
        raise OSError(errno.EIO, _CUT_SHORT) from error
    if len(written) != len(frame):
        raise OSError(errno.EIO, _CUT_SHORT)


def _fitted(variable: Variable, package: Package, notes: Notes) -> Variable:
    """Without the labels and lettered holes that the format cannot take."""
    name, tags = variable.name, variable.tags
    labels = {
        code.lower() if isinstance(code, str) and not variable.is_text else code: label
        for code, label in variable.labels.items()
        if _takes_label(package, code, variable.is_text)
    }
    if len(labels) < len(variable.labels):
        notes.add("Written as codes, without labels that the format cannot hold: {}.", name)
    if tags is not None:
        lettered = np.char.isalpha(tags) & (package == "Stata")
        if (~lettered & (tags != "")).any():
            notes.add("Lettered holes were written as plain ones in {}.", name)
        tags = np.where(lettered, np.char.lower(tags), "")
    if not variable.is_text:
        sizes = np.abs(variable.values)
        small, large = (_SAS_SMALLEST, _SAS_LARGEST) if package == "SAS" else (0, 2.0**1023)
        if len(beyond := variable.values[(sizes >= large) | ((sizes > 0) & (sizes < small))]):
            raise DataError(
                f"{package} cannot hold the value {beyond[0]} of column {name!r}. Write a .csv or "
                ".parquet file."
            )
    return attrs.evolve(variable, labels=labels, tags=tags)


def _takes_label(package: Package, code: Any, is_text: bool) -> bool:
    if package == "Stata" and not is_text:
        if isinstance(code, str):
            return code.isalpha()
        return float(code).is_integer() and abs(code) <= _STATA_LONG
    return package == "SPSS" and isinstance(code, str) == is_text


def _letters(variable: Variable) -> list[str]:
    used = [] if variable.tags is None else np.unique(variable.tags).tolist()
    return sorted({code for code in (*used, *variable.labels) if isinstance(code, str) and code})


def _cells(variable: Variable, package: Package) -> pd.Series:
    if variable.is_text:
        return pd.Series(variable.values, dtype=object)
    cells, observed = pd.Series(variable.values), variable.values[~np.isnan(variable.values)]
    integers = (observed == np.rint(observed)) & (np.abs(observed) <= _STATA_LONG)
    if variable.tags is not None and (variable.tags != "").any():
        # As doubles, since pyreadstat misreads integers beside lettered holes.
        return pd.Series(np.where(variable.tags == "", cells, variable.tags.astype(object)))
    as_integers = package == "Stata" and variable.whole and integers.all() and len(observed)
    return cells.astype("Int32") if as_integers else cells


def _texts(variables: Sequence[Variable]) -> Iterator[str]:
    for each in variables:
        yield from (each.name, each.title or "", *each.labels.values())
        yield from pd.unique(each.values) if each.is_text else ()


def _stata_version(variables: Sequence[Variable], heading: Heading, notes: Notes) -> int:
    if len(variables) > _STATA_COLUMNS:
        return 119
    version = min((each for each in _STATA if each >= (heading.version or 118)), default=118)
    cells = (cell for each in variables if each.is_text for cell in pd.unique(each.values))
    # Stata reads UTF-8 from format 118 on.
    if version < 118 and not all(map(str.isascii, [heading.title, *_texts(variables)])):
        version = 118
    elif version < 117 and any(len(cell) > _STATA_TEXT for cell in cells):
        version = 117
    version = min(version, 118)
    if heading.version not in (None, version):
        notes.say(f"Written in Stata's format {version}, where the input has {heading.version}.")
    return version


def _sas_version(variables: Sequence[Variable], heading: Heading, notes: Notes) -> int:
    """Version 5 wherever it will do, since many programs read no other."""
    names = [heading.table_name or "", *(each.name for each in variables)]
    fits = (
        max(map(len, names)) <= _SAS_NAME
        and all(len((each.title or "").encode()) <= _SAS_TITLE for each in variables)
        and all(len(text.encode()) <= _SAS_TEXT for text in _texts(variables))
    )
    if heading.version == 5 and not fits:
        notes.say("Written as transport version 8, since a text is too long for version 5.")
    return 5 if fits and heading.version != 8 else 8
