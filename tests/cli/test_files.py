"""Users' files through the commands: an output differs from its input only in the holes."""

import datetime as dt
import gzip
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import lacunar

MEDIAN = ("--imputer", "median")
# Each hole is written {as in the input|as its median}.
TEXTS = {
    "spelling": 'id,x,g\n007,1.50,"a, b"\n008,{NA|2.50},{|"a, b"}\n009,2.50,"a, b"\n010,3e0,c',
    "European": (
        "x;d\r\n1.000,50;13.01.2024\r\n{-|1.500,50};{|14.01.2024}\r\n"
        "\r\n2.000,50;15.01.2024\r\n;\r\n"
    ),
    "spaces": "x, g\n1, é\n {?|2}, é\n3, {|é}\n",
    "quotes": '\ufeff"x","g"\n"1","a ""b""\nc"\n{""|"2"},{""|"a ""b""\nc"}\n"3","a ""b""\nc"\n',
    "units": "p\tcost\tok\n10%\t$5.00\tTRUE\n{|15%}\t{#N/A|$6.00}\t{|TRUE}\n20%\t$7.00\tTRUE\n",
    "large": "k,x\n9007199254740993,1\n9007199254740995,{|2}\n12,3\n",
    "row labels": "x\ty\nr1\t1\t5\nr2\t{NA|2}\t6\nr3\t3\t7\n",
}


def version(template, side):
    parts = template.replace("}", "{").split("{")
    return "".join(part.split("|")[side] if i % 2 else part for i, part in enumerate(parts))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", TEXTS)
def test_only_the_holes_change(cli, name):
    Path("in.csv").write_bytes(version(TEXTS[name], 0).encode())
    expected = version(TEXTS[name], 1).encode()
    cli("impute", "in.csv", *MEDIAN, "-o", "out.csv")
    assert Path("out.csv").read_bytes() == expected
    assert cli("impute", "in.csv", *MEDIAN).stdout_bytes == expected


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.xlsx", "out.parquet"])
def test_a_long_table_with_indicators_reads_back(cli, name, output):
    Path("in.csv").write_bytes(version(TEXTS[name], 0).encode())
    cli("impute", "in.csv", *MEDIAN, "-m", 2, "--indicators", "-o", output)
    expected = lacunar.impute(lacunar.read("in.csv"), "median", indicators=True)[0]
    long = lacunar.read(output, fix_names=True)
    assert long.columns[0] == "imputation"
    assert long[long.pop("imputation") == 2].values.tolist() == expected.values.tolist()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_is_kept(cli, encoding):
    Path("in.csv").write_bytes(version(TEXTS["spaces"], 0).encode(encoding))
    cli("impute", "in.csv", *MEDIAN, "-m", 2, "--separate", "-o", "out.csv.gz")
    written = gzip.decompress(Path("out-2.csv.gz").read_bytes())
    assert written == version(TEXTS["spaces"], 1).encode(encoding)


def test_amputation_only_empties_cells(cli):
    rows = [f"{i:03d};{i},50;0{1 + i % 9}.01.2024" for i in range(40)]
    Path("in.csv").write_text("\n".join(["id;x;day", *rows]))
    holed = cli("ampute", "in.csv", "--id", "id", "--rate", 0.25).stdout.splitlines()[1:]
    before, after = (np.array([row.split(";") for row in each]) for each in (rows, holed))
    assert ((before == after) | (after == "")).all() and (after == "").sum() == 20


def test_a_sheet_keeps_its_cells_and_its_text(cli):
    book = openpyxl.Workbook()
    book.active.title = "Visits"
    for row in [
        ["Title"],
        ["id", "x", "g"],
        ["007", 1, "=A1"],
        ["008", "n/a", None],
        ["009", 3, "=A1"],
    ]:
        book.active.append(row)
    book.active["C3"].data_type = book.active["C5"].data_type = "s"
    book.save("in.xlsx")
    cli("impute", "in.xlsx", "--skip-rows", 1, *MEDIAN, "-o", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx")["Visits"]
    assert sheet["A1"].value == "Title"
    assert [(c.value, c.data_type) for c in sheet[4]] == [("008", "s"), (2, "n"), ("=A1", "s")]


def test_a_sheet_that_holds_numbers_and_dates_as_text_is_filled_likewise(cli):
    cells = {"x": ["1,5", None, "3,5"], "day": ["13/01/2024", None, "15/01/2024"], "k": [1, 2, 3]}
    lacunar.write(pd.DataFrame(cells), "in.xlsx")
    cli("impute", "in.xlsx", *MEDIAN, "-o", "out.xlsx")
    assert [c.value for c in openpyxl.load_workbook("out.xlsx").active[3]] == [
        "2,5",
        "14/01/2024",
        2,
    ]


@pytest.mark.parametrize("m", [1, 2])
@pytest.mark.parametrize(("suffix", "hole"), [("sav", 9), ("dta", "a")])
def test_a_labelled_file_keeps_its_codes_and_labels(cli, suffix, hole, m):
    labels = {"q": {2: "no", 5: "yes", hole: "refused"}}
    holes = {"missing_ranges" if suffix == "sav" else "missing_user_values": {"q": [hole]}}
    frame = pd.DataFrame({"q": [5, 2, hole, 5], "x": [1.5, None, 2.5, 3.5]})
    write, read = (getattr(pyreadstat, f"{verb}_{suffix}") for verb in ("write", "read"))
    write(
        frame, f"in.{suffix}", column_labels=["Asked", "X"], variable_value_labels=labels, **holes
    )
    cli("impute", f"in.{suffix}", *MEDIAN, "-m", m, "-o", f"out.{suffix}")
    written, meta = read(f"out.{suffix}", user_missing=True)
    assert written[["q", "x"]].values.tolist() == [[5, 1.5], [2, 2.5], [5, 2.5], [5, 3.5]] * m
    assert meta.variable_value_labels == labels and meta.column_names_to_labels["q"] == "Asked"


def test_a_parquet_file_keeps_its_types(cli):
    columns = {
        "k": pa.array([1, None, 3, 5], pa.int16()),
        "ok": [True, None, True, False],
        "day": [dt.date(2024, 1, 1), None, dt.date(2024, 1, 3), dt.date(2024, 1, 9)],
        "cost": [Decimal("1.10"), None, Decimal("3.10"), Decimal("4.00")],
    }
    pq.write_table(table := pa.table(columns), "in.parquet")
    cli("impute", "in.parquet", *MEDIAN, "-o", "out.parquet")
    assert pq.read_table("out.parquet").equals(table.take([0, 2, 2, 3]))


def test_options_apply_to_a_bundled_table(cli):
    result = cli("profile", "pima", "--marker", "triceps=99", "--ignore", "age", "--format", "csv")
    assert "triceps,numeric,228" in result.stdout and "age" not in result.stdout


def test_an_unknown_output_format_is_refused_before_any_work(cli):
    result = cli("impute", "absent.csv", "-o", "out.docx")
    assert result.exit_code == 2 and "'.xlsx'" in result.stderr
