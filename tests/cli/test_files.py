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
from click.testing import CliRunner

import lacunar
from lacunar.cli import main

MEDIAN = ("--imputer", "median")
# Each hole is written {as in the input|as its median}.
TEXTS = {
    "spelling": 'id,x,g\n007,1.50,"a, b"\n008,{NA|2.50},{|"a, b"}\n009,2.50,"a, b"\n010,3e0,c',
    "European": (
        "x;d\r\n1.000,50;13.01.2024\r\n{-|1.500,50};{|14.01.2024}\r\n"
        "\r\n2.000,50;15.01.2024\r\n;\r\n"
    ),
    "spaces": "x, g\n1, é\n {?|2}, é\n3, {|é}\n2, e\n",
    "quotes": '\ufeff"x","g"\n"1","a ""b""\nc"\n{""|"2"},{""|"a ""b""\nc"}\n'
    '"3","a ""b""\nc"\n"2","d"\n',
    "units": "p\tcost\tok\n10%\t$5.00\tTRUE\n{|15%}\t{#N/A|$6.00}\t{|TRUE}\n"
    "20%\t$7.00\tTRUE\n15%\t$6.00\tFALSE\n",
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
        ["010", 2, "b"],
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
    result = cli(
        "profile", "heart", "--marker", "pressure=200", "--ignore", "age", "--format", "csv"
    )
    assert "pressure,numeric,64" in result.stdout and "age" not in result.stdout


def test_an_unknown_output_format_is_refused_before_any_work(cli):
    result = cli("impute", "absent.csv", "-o", "out.docx")
    assert result.exit_code == 2 and "'.xlsx'" in result.stderr


def test_standard_input_and_the_rows_around_the_data_are_kept():
    text = 'sep=;\nq;x\nHow old?;Size?\n1;{|2}\n{|2};1\n3;3\nSource: "us\n'
    arguments = ["impute", "-", *MEDIAN, "--first-row", "4", "--last-row", "6"]
    assert CliRunner().invoke(main, arguments, input=version(text, 0)).stdout == version(text, 1)


@pytest.mark.parametrize(("source", "result"), [("sav", "dta"), ("dta", "sav"), ("sav", "xpt")])
def test_another_package_gets_the_codes_labels_and_dates(cli, source, result):
    day, hole = {"sav": (13_924_656_000.0, 9), "dta": (23_389.0, "a")}[source]
    frame = pd.DataFrame({"smokes": [0, 1, hole, 1], "day": day, "x": [1, np.nan, 3, 5]})
    getattr(pyreadstat, f"write_{source}")(
        frame,
        f"in.{source}",
        column_labels={"smokes": "Smokes now"},
        variable_value_labels={"smokes": {0: "No", 1: "Yes"}},
        variable_format={"day": {"sav": "DATE11", "dta": "%td"}[source]},
        **{"missing_ranges" if source == "sav" else "missing_user_values": {"smokes": [hole]}},
    )
    said = cli("impute", f"in.{source}", *MEDIAN, "--leave", "smokes", "-o", f"out.{result}").stderr
    written, meta = getattr(pyreadstat, f"read_{result.replace('xpt', 'xport')}")(f"out.{result}")
    assert written["smokes"].fillna(-1).tolist() == [0, 1, -1, 1]
    assert set(written["day"]) == set(pd.to_datetime(lacunar.read(f"in.{source}")["day"]).dt.date)
    assert meta.column_names_to_labels["smokes"] == "Smokes now" and "plain" in said
    labels = {} if result == "xpt" else {"smokes": {0: "No", 1: "Yes"}}
    assert meta.variable_value_labels == labels and ("without labels" in said) == (not labels)


@pytest.mark.parametrize(
    ("stored", "word", "written"),
    [
        (114, "a", 114),
        (117, "a", 117),
        (114, "é", 114),
        (117, "Malmö, Skåne", 117),
        (119, "a", 118),
    ],
)
def test_statas_format_is_kept_where_it_can_be(cli, stored, word, written):
    frame = pd.DataFrame({"x": [1, np.nan, 3], "g": [word, "b", "b"]})
    frame["c"] = pd.Categorical(["b", word, "b"], ["b", word])
    frame.to_stata("in.dta", version=stored, write_index=False, variable_labels={"x": word})
    said = cli("impute", "in.dta", *MEDIAN, "-o", "out.dta").stderr
    start = Path("out.dta").read_bytes()
    assert (int(start[28:31]) if start[:1] == b"<" else start[0]) == written
    assert (f"format {written}" in said) == (stored != written)
    with pd.read_stata("out.dta", iterator=True) as reader:
        assert reader.read().astype(object).equals(frame.fillna({"x": 2}).astype(object))
        assert reader.variable_labels()["x"] == word


def test_a_case_weight_that_cannot_be_kept_is_named(cli):
    pyreadstat.write_sav(pd.DataFrame({"w": [1.0, 2, 4], "x": [1, np.nan, 3]}), "in.sav")
    assert "weight" not in cli("impute", "in.sav", *MEDIAN, "-o", "out.sav").stderr
    data = Path("in.sav").read_bytes()
    Path("in.sav").write_bytes(data[:76] + b"\1\0\0\0" + data[80:])
    assert "WEIGHT BY" in cli("impute", "in.sav", *MEDIAN, "-o", "out.sav").stderr


@pytest.mark.parametrize("m", [1, 2])
@pytest.mark.parametrize("name", [None, "patient"])
def test_a_parquet_file_keeps_its_index(cli, name, m):
    index = pd.Index(["P1", "P2", "P3"], name=name)
    frame = pd.DataFrame({"k": pd.array([1, None, 2], "Int16"), "x": [4.0, 5, 6]}, index)
    frame.to_parquet("in.parquet")
    cli("impute", "in.parquet", *MEDIAN, "-m", m, "--indicators", "-o", "out.parquet")
    written = pd.read_parquet("out.parquet")
    assert written.index.equals(index.append([index] * (m - 1))) and written.index.name == name
    assert written["k"].tolist() == [1, 1.5, 2] * m


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "dta", "sav"])
def test_a_tick_box_keeps_its_holes_until_a_blank_has_a_meaning(cli, suffix):
    died = pd.Categorical(["Y"] * 3 + [None] * 9)
    lacunar.write(pd.DataFrame({"x": [1, np.nan, 3] * 4, "died": died}), f"in.{suffix}")
    said = cli("impute", f"in.{suffix}", *MEDIAN, "-o", f"out.{suffix}").stderr
    assert "--blank" in said and lacunar.read(f"out.{suffix}")["died"].count() == 3
    cli("impute", f"in.{suffix}", *MEDIAN, "-m", 2, "--blank", "died=N", "--save", "m.lacunar")
    cli("impute", f"in.{suffix}", "--model", "m.lacunar", "-o", f"out.{suffix}")
    assert lacunar.read(f"out.{suffix}")["died"].tolist() == list("YYYNNNNNNNNN") * 2


FIRST = "k;w;region;code;day\n" + "".join(
    f"{i % 8 or -99};{50 + 5 * (i % 8)},5;{['DE', 'NA'][i % 2]};0{i % 3};{13 + i % 9}/01/2024\n"
    for i in range(48)
)


@pytest.mark.parametrize("command", ["impute", "tree"])
def test_a_saved_model_reads_a_new_file_as_it_read_the_first(cli, command):
    Path("first.csv").write_text(FIRST)
    Path("new.csv").write_text("k;w;region;code;day\n-99;1,500;NA;10;01/02/2024\nNA;;NA;;\n")
    how = MEDIAN if command == "impute" else ("--target", "code")
    cli(command, "first.csv", "--marker", -99, *how, "--save", "m.lacunar")
    row = lacunar.read("new.csv", like=lacunar.load("m.lacunar")).iloc[0]
    assert np.isnan(row["k"])
    assert row[["w", "region", "day"]].tolist() == [1.5, "NA", pd.Timestamp("2024-02-01")]
    result = cli(command, "new.csv", "--model", "m.lacunar")
    assert result.exit_code == 0
    if command == "impute":
        assert result.stdout.splitlines()[1:] == [
            "4;1,500;NA;10;01/02/2024",
            "4;68,000;NA;00;17/01/2024",
        ]


def test_a_model_takes_the_first_files_markers_for_holes_in_a_frame():
    Path("first.csv").write_text(FIRST)
    frame = lacunar.read("first.csv", markers=-99)
    new = frame[:1].assign(k=-99)
    assert lacunar.impute(frame, "median").apply(new)[0]["k"].item() == 4
    recoded = frame.assign(k=frame["k"] - 100)  # Now -99 is a value.
    assert lacunar.impute(recoded, "median").apply(new)[0]["k"].item() == -99


@pytest.mark.parametrize(("other", "fill"), [("0,5", "2,1250"), ("x", "2.1250")])
def test_a_fraction_among_whole_numbers_is_written_so_that_it_reads_back(cli, other, fill):
    Path("in.csv").write_text("k;x\n" + "".join(f"{k};{other}\n" for k in ["", *"12222233"]))
    cli("impute", "in.csv", "--imputer", "mean", "-o", "out.csv")
    assert Path("out.csv").read_text().splitlines()[1] == f"{fill};{other}"
    assert lacunar.read("out.csv")["k"][0] == 2.125
