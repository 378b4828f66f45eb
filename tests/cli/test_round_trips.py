"""Generated tables through `impute`, in every format: each unchanged cell stays as it was stored.

The files are read back by pandas, openpyxl, Arrow and the csv module, not by Lacunar's readers.
SPSS files have no other reader in Python, so they are read raw by pyreadstat.
"""

import csv
import datetime as dt
import re
import tempfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import lacunar
from lacunar.cli import main

N = 12
NAMES = {
    "odd": ["a b", "=sum", "naïve", 'q"1', "x.1", "名前", "a,b", "-"],
    "Stata": ["a", "_c", "Age", "age", "x" * 31, "q1_2", "é", "y9"],
    "SPSS": ["a", "q1.a", "Age", "größe", "x" * 40, "filter_$", "c_", "y9"],
    "SAS": ["A", "_B", "AGE", "DTHFL", "ABCDEFGH", "Q1_2", "C", "Y9"],
}
LABELS = {0: "no", 1: "yes", 7: "perhaps"}


def cells(values):
    return st.lists(values, min_size=N, max_size=N)


def whole(low, high, step=1):
    return cells(st.integers(low, high).map(lambda n: n * step))


fractions = cells(st.floats(-1e6, 1e6).map(lambda x: x if abs(x) > 1e-9 else 0.1 + 0.2))
words = cells(st.sampled_from(["north", "é, è", "=A1", "None"]))
days = cells(st.dates(dt.date(1910, 1, 1), dt.date(2100, 1, 1)))
moments = cells(st.datetimes(dt.datetime(1910, 1, 1), dt.datetime(2100, 1, 1)))
spans = cells(st.integers(0, 10**6).map(lambda n: dt.timedelta(seconds=n)))
wide = whole(2**53, 2**62)


@st.composite
def tables(draw, kinds, names):
    """By name: a kind's description, and its cells with `None` for each hole."""
    chosen = draw(st.lists(st.sampled_from(kinds), min_size=2, max_size=len(names)))
    table = {}
    for name, (values, *description) in zip(draw(st.permutations(names)), chosen, strict=False):
        holes = draw(st.sets(st.integers(0, N - 1), max_size=3)) if table else ()
        table[name] = [None if i in holes else v for i, v in enumerate(draw(values))], *description
    return table


def check(suffix, write, read, table, m, is_hole):
    """`read` gives the stored cells by column, and whatever else must be kept."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, f"in.{suffix}"), Path(folder, f"out.{suffix}")
        write(table, source)
        left = list(table)[-1]
        arguments = ["impute", source, "--imputer", "mean", "-m", m, "--leave", left, "-o", result]
        run = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert run.exit_code == 0, run.stderr
        (before, described), (after, again) = read(source), read(result)
        assert list(after)[m > 1 :] == list(before)
        assert {name: again[name] for name in described} == described
        for name, old in before.items():
            for a, b in zip(old * m, after[name], strict=True):
                assert repr(a) == repr(b) or (is_hole(a) and name != left), name
        first, second = lacunar.read(source), lacunar.read(result)[:N]
        set_aside = "".join(re.findall("(?:Ignored, identifiers|Only one distinct).*", run.stderr))
        for name, column in first.items():
            seen = column.notna()
            assert second[name][seen].tolist() == column[seen].tolist(), name
            if name != left and repr(name) not in set_aside:
                assert second[name].notna().all(), name


def examples(kinds, names):
    seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)
    return lambda test: seeded(given(tables(kinds, NAMES[names]), st.sampled_from([1, 2]))(test))


def spelled(values, form):
    return (values.map(lambda column: [form(cell) for cell in column]),)


@examples(
    [
        spelled(fractions, repr),
        spelled(fractions, "{:.2f}".format),
        spelled(whole(1, 99), "{:03}".format),
        spelled(wide, str),
        spelled(words, str),
        spelled(days, "{:%d.%m.%Y}".format),
        spelled(moments, dt.datetime.isoformat),
        spelled(moments, "{:%H:%M}".format),
        spelled(spans, lambda span: str(pd.Timedelta(span))),
    ],
    "odd",
)
def test_text(table, m):
    def write(table, path):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([table, *zip(*(c for (c,) in table.values()), strict=True)])

    def read(path):
        with path.open(newline="", encoding="utf-8") as file:
            return {name: rest for name, *rest in zip(*csv.reader(file), strict=True)}, {}

    check("csv", write, read, table, m, lambda cell: not cell)


@examples(
    [
        (fractions, "General"),
        (fractions, "0.0%"),
        (whole(1, 9999), "00000"),
        (wide.map(lambda column: list(map(str, column))), "@"),
        (cells(st.sampled_from(["north", "é, è", "None"])), "General"),
        (cells(st.booleans()), "General"),
        (days, "dd.mm.yyyy"),
        (moments, "yyyy-mm-dd hh:mm"),
        (cells(st.times()), "hh:mm"),
        (spans, "[h]:mm:ss"),
    ],
    "odd",
)
def test_excel(table, m):
    def write(table, path):
        sheet = openpyxl.Workbook().active
        for j, (name, (values, form)) in enumerate(table.items(), start=1):
            sheet.cell(1, j, name).data_type = "s"
            for i, value in enumerate(values, start=2):
                hole = "#DIV/0!" if i % 2 else None
                sheet.cell(i, j, hole if value is None else value).number_format = form
        sheet.title = "Visits"
        sheet.parent.save(path)

    def read(path):
        columns = openpyxl.load_workbook(path, data_only=True)["Visits"].columns
        return {
            top.value: [(c.value, c.value is not None and c.number_format) for c in rest]
            for top, *rest in columns
        }, {}

    check("xlsx", write, read, table, m, lambda cell: cell[0] in (None, "#DIV/0!"))


@examples(
    [
        (fractions, pa.float64()),
        (fractions, pa.float32()),
        (whole(-100, 100), pa.int8()),
        (wide, pa.int64()),
        (whole(0, 10**6, Decimal("0.01")), pa.decimal128(12, 2)),
        (words, pa.string()),
        (words, pa.dictionary(pa.int8(), pa.string())),
        (cells(st.booleans()), pa.bool_()),
        (days, pa.date32()),
        (moments, pa.timestamp("ms", "Asia/Tokyo")),
        (moments, pa.timestamp("ns")),
        (cells(st.times()), pa.time64("us")),
        (spans, pa.duration("s")),
    ],
    "odd",
)
def test_parquet(table, m):
    def write(table, path):
        pq.write_table(pa.table({name: pa.array(*each) for name, each in table.items()}), path)

    def read(path):
        stored = pq.read_table(path)
        narrow = [f.name for f in stored.schema if table.get(f.name, "  ")[1] == pa.int8()]
        columns = {name: stored[name].to_pylist() for name in stored.column_names}
        columns |= {name: [c if c is None else float(c) for c in columns[name]] for name in narrow}
        return columns, {f.name: f.type for f in stored.schema if f.name not in narrow}

    check("parquet", write, read, table, m, lambda cell: cell is None)


def labelled_frame(table, hole):
    """Every other hole among numbers is the format's own code for one."""

    def column(values):
        text = any(isinstance(value, str) for value in values)
        holes = ["", ""] if text else [np.nan, hole]
        filled = [
            holes[i % 2] if v is None else v if text else float(v) for i, v in enumerate(values)
        ]
        return pd.Series(filled, dtype=object)

    return pd.DataFrame({name: column(values) for name, (values, *_) in table.items()})


def described(table):
    return {
        "variable_format": {name: form for name, (_, form, _) in table.items() if form},
        "column_labels": {name: f"About {j}" for j, name in enumerate(table)},
        "file_label": "A study",
    }


def value_labels(table):
    return {name: labels for name, (_, _, labels) in table.items() if labels}


def description(meta):
    fields = "original_variable_types column_names_to_labels variable_value_labels missing_ranges"
    by_name = {
        name: [getattr(meta, field).get(name) for field in fields.split()]
        for name in meta.column_names
    }
    return by_name | {"": (meta.file_label, meta.table_name)}


@examples(
    [
        (fractions, "%9.2f", None),
        (cells(st.sampled_from(list(LABELS))), "%8.0g", LABELS | {"b": "refused"}),
        (words, "%12s", None),
        (whole(-9000, 30_000), "%td", None),
        (whole(0, 2 * 10**12), "%tc", None),
        (whole(10**12, 2 * 10**12), "%tcHH:MM", None),
        (whole(1, 86_399, 1000), "%tcHH:MM:SS", None),
        (whole(0, 800), "%tm", None),
    ],
    "Stata",
)
def test_stata(table, m):
    def write(table, path):
        letters = {name: ["b"] for name, (_, form, _) in table.items() if form != "%12s"}
        more = {"missing_user_values": letters, "variable_value_labels": value_labels(table)}
        pyreadstat.write_dta(
            labelled_frame(table, "b"), path, version=14, **described(table), **more
        )

    def read(path):
        raw = {"convert_dates": False, "convert_categoricals": False, "convert_missing": True}
        stored = pd.read_stata(path, **raw).map(lambda cell: getattr(cell, "string", cell))
        meta = pyreadstat.read_dta(path, metadataonly=True, user_missing=True)[1]
        return stored.to_dict("list"), description(meta) | {"format": path.read_bytes()[:31]}

    check("dta", write, read, table, m, lambda cell: cell in (".", ".b", ""))


@pytest.mark.parametrize("suffix", ["sav", "zsav"])
@examples(
    [
        (fractions, "F9.3", None),
        (cells(st.sampled_from(list(LABELS))), "F1.0", LABELS | {-9e9: "refused"}),
        (words, "A20", None),
        (whole(130_000, 170_000, 86_400), "EDATE10", None),
        (whole(13 * 10**9, 14 * 10**9), "DATETIME20", None),
        (whole(0, 86_399), "TIME8", None),
        (whole(0, 10**6), "TIME11.2", None),
        (whole(0, 10**6), "DTIME13", None),
    ],
    "SPSS",
)
def test_spss(suffix, table, m):
    def write(table, path):
        codes = {name: [-9e9] for name, (_, form, _) in table.items() if form != "A20"}
        more = {"missing_ranges": codes, "variable_value_labels": value_labels(table)}
        frame = labelled_frame(table, -9e9)
        pyreadstat.write_sav(frame, path, compress=suffix == "zsav", **described(table), **more)

    def read(path):
        stored, meta = pyreadstat.read_sav(
            path, disable_datetime_conversion=True, user_missing=True
        )
        return stored.to_dict("list"), description(meta) | {"format": path.read_bytes()[:4]}

    check(suffix, write, read, table, m, lambda cell: cell in ("", -9e9) or cell != cell)


@examples(
    [
        (fractions, "BEST12.", None),
        (cells(st.sampled_from(["Y", "N", "U"])), "$1.", None),
        (whole(-9000, 30_000), "DATE9.", None),
        (whole(0, 2 * 10**9), "DATETIME20.", None),
        (whole(0, 10**6), "TIME8.", None),
    ],
    "SAS",
)
def test_sas_transport(table, m):
    def write(table, path):
        # A transport file does not count its rows, so pandas takes short ones for padding.
        frame = labelled_frame(table, np.nan).assign(PAD="x" * 90)[["PAD", *table]]
        pyreadstat.write_xport(
            frame, path, file_format_version=5, table_name="DM", **described(table)
        )

    def read(path):
        meta = pyreadstat.read_xport(path, metadataonly=True)[1]
        return pd.read_sas(path).to_dict("list"), description(meta)

    check("xpt", write, read, table, m, lambda cell: cell == b"" or cell != cell)
