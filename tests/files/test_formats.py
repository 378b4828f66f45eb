import datetime as dt
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

import lacunar

FRAME = pd.DataFrame(
    {
        "x": [1.5, np.nan, 0.1 + 0.2, -4e-7],
        "n": [1, 2, 3, 4],
        "g": ["=1+1", None, "None", "a, é"],
        "code": ["007", "010", None, "123"],
        "day": pd.to_datetime(["2024-01-13", None, "1999-12-31", "2024-02-01"]),
    }
)
SUFFIXES = [
    "csv",
    "tsv",
    "csv.gz",
    "tsv.zst",
    "txt.bz2",
    "xlsx",
    "parquet",
    "dta",
    "sav",
    "zsav",
    "xpt",
]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_is_written_is_read_back(tmp_path, suffix):
    lacunar.write(FRAME, path := tmp_path / f"a.{suffix}")
    pd.testing.assert_frame_equal(lacunar.read(path), FRAME, check_dtype=False, check_exact=True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_large_integers_and_a_last_row_of_holes_survive(tmp_path, suffix):
    frame = pd.DataFrame({"big": pd.array([2**62 + 1, 5, None]), "x": [1.5, 2.5, None]})
    lacunar.write(frame, path := tmp_path / f"a.{suffix}")
    pd.testing.assert_frame_equal(lacunar.read(path), frame)


def test_decimal_commas_are_written_with_semicolons(tmp_path):
    lacunar.write(FRAME[["x", "n"]].head(1), tmp_path / "a.csv", decimal=",")
    assert (tmp_path / "a.csv").read_text() == "x;n\n1,5;1\n"


def test_text_in_a_sheet_stays_text(tmp_path):
    words = ["=1+1", "{=A1}", "https://example.org", "007"]
    lacunar.write(pd.DataFrame({"=head": words}), tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [(c.value, c.data_type, c.hyperlink) for c in cells] == [
        (word, "s", None) for word in ["=head", *words]
    ]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.dta").write_text("old")
    with pytest.raises(lacunar.DataError, match="cannot hold"):
        lacunar.write(pd.DataFrame({"not a Stata name!": [1]}), path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_workbook_with_a_cover_a_title_and_numbers_as_text(tmp_path, noted):
    book = openpyxl.Workbook()
    book.active.append(["About this survey"])
    sheet = book.create_sheet("Data")
    for row in [["Title"], ["x", "day"], [1.5, dt.date(2024, 1, 2)], ["n/a", "?"], ["2.5", None]]:
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(lacunar.DataError, match="--skip-rows 1"):
        lacunar.read(path)
    frame, notes = noted(path, skip_rows=1)
    assert frame["x"].fillna(0).tolist() == [1.5, 0, 2.5]
    assert frame["day"].dropna().tolist() == [pd.Timestamp("2024-01-02")]
    assert "Read the sheet 'Data'" in notes
    pd.testing.assert_frame_equal(lacunar.read(path, sheet=2, skip_rows=1), frame)
    with pytest.raises(lacunar.SettingsError, match="'Sheet', 'Data'"):
        lacunar.read(path, sheet="Other")


def test_a_merged_label_is_no_hole(tmp_path):
    book = openpyxl.Workbook()
    for row in [["site", "x"], ["north", 1], [None, 2], [None, 3]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")
    assert lacunar.read(tmp_path / "a.xlsx")["site"].fillna("").tolist() == ["north", "north", ""]


def test_spss_labels_and_missing_codes(tmp_path, noted):
    pyreadstat.write_sav(
        pd.DataFrame({"health": [3, 1, 9, 2], "income": [5, -1, -8, 7], "kids": [0, 1, 8, 2]}),
        path := tmp_path / "a.sav",
        variable_value_labels={
            "health": {1: "poor", 2: "fair", 3: "good", 9: "refused"},
            "kids": {8: "eight or more"},
        },
        missing_ranges={"health": [9], "income": [{"lo": -9, "hi": -1}]},
        variable_measure={"health": "ordinal"},
    )
    frame, notes = noted(path)
    assert frame["health"].dtype == pd.CategoricalDtype(["poor", "fair", "good"], ordered=True)
    assert frame["health"].cat.codes.tolist() == [2, 0, -1, 1]
    assert frame["income"].dropna().tolist() == [5, 7]
    assert frame["kids"].tolist() == [0, 1, 8, 2]
    assert "'9 refused' x1" in notes and "'eight or more'" in notes
    assert lacunar.read(path, kinds={"health": "numeric"})["health"].dropna().tolist() == [3, 1, 2]


def test_stata_labels_and_lettered_holes(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"sex": [1, 2, "a", 1], "age": [30.5, "b", np.nan, 41.0]}),
        path := tmp_path / "a.dta",
        variable_value_labels={"sex": {1: "male", 2: "female", "a": "refused"}},
        missing_user_values={"sex": ["a"], "age": ["b"]},
    )
    frame = lacunar.read(path)
    assert frame["sex"].dropna().tolist() == ["male", "female", "male"]
    assert frame["age"].dtype == float and frame["age"].dropna().tolist() == [30.5, 41]


def test_a_stata_file_from_another_writer(tmp_path):
    frame = FRAME[["x", "day"]].assign(g=pd.Categorical(["b", None, "a", "b"], ["b", "a"]))
    frame.to_stata(tmp_path / "a.dta", write_index=False, convert_dates={"day": "td"})
    pd.testing.assert_frame_equal(lacunar.read(tmp_path / "a.dta"), frame, check_dtype=False)


def test_an_absent_extra_is_named(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(lacunar.DataError, match=r"lacunar\[stats-files\]"):
        lacunar.read(saved("x", "a.sav"))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "dta", "sav", "xpt"])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_dates_and_times_of_any_resolution_are_read_back(tmp_path, suffix, unit):
    frame = pd.DataFrame(
        {
            "day": np.array(["2024-01-15", "NaT", "1923-06-01"], f"M8[{unit}]"),
            "moment": np.array(["2024-01-15T10:30:05", "1959-12-31T23:00", "NaT"], f"M8[{unit}]"),
            "time": [dt.time(6, 30), None, dt.time(23, 59, 59)],
            "span": pd.to_timedelta(["30h", "5s", None]).as_unit(unit),
        }
    )
    lacunar.write(frame, path := tmp_path / f"a.{suffix}")
    if suffix == "dta":  # Stata has no durations.
        frame["span"] = frame["span"].dt.total_seconds()
    for name, column in lacunar.read(path).items():
        assert column.dropna().to_dict() == frame[name].dropna().to_dict()


def test_a_lettered_hole_above_a_plain_one_among_integers_and_dates(tmp_path):
    frame = pd.DataFrame({"age": np.int8([30, 99, 40, 98, 98]), "day": np.int8([1, 99, 2, 98, 3])})
    frame.to_stata(path := tmp_path / "a.dta", version=118, write_index=False)
    head, tag, data = path.read_bytes().partition(b"<data>")
    data = data[:10].replace(b"\x63", b"\x66").replace(b"\x62", b"\x65") + data[10:]  # .a and .
    before, _, after = head.rpartition(b"%8.0g")
    path.write_bytes(before + b"%td\0\0" + after + tag + data)
    pd.testing.assert_frame_equal(lacunar.read(path), pd.read_stata(path).astype({"day": "M8[us]"}))
    assert lacunar.read(path).isna().sum().tolist() == [3, 2]


def test_an_impossible_date_names_the_option_that_reads_it(tmp_path):
    frame = pd.DataFrame({"day": [1.0, 2e12]})
    pyreadstat.write_dta(frame, path := tmp_path / "a.dta", variable_format={"day": "%td"})
    with pytest.raises(lacunar.DataError, match="--kind day=numeric"):
        lacunar.read(path)
    assert lacunar.read(path, kinds={"day": "numeric"}).equals(frame)


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_errors_in_a_sheet_are_counted_holes(tmp_path, noted):
    rows = [[1, "#DIV/0!"], ["#N/A", "#N/A"], [3, "u"], ["#N/A", "#N/A"]]
    frame, notes = noted(workbook(tmp_path / "a.xlsx", ["a", "b"], *rows), kinds={"b": "text"})
    assert frame.isna().values.tolist() == [[False, True], [True] * 2, [False] * 2, [True] * 2]
    assert notes == "Markers read as holes: 'a' ('#N/A' x2), 'b' ('#DIV/0!' x1, '#N/A' x2)."


def test_a_formula_is_read_only_if_it_was_calculated(tmp_path):
    path = workbook(tmp_path / "a.xlsx", ["a", "b"], [1, 2], [3, "=A3*2"])
    with pytest.raises(lacunar.DataError, match="Cell B3 holds a formula"):
        lacunar.read(path)
    assert len(lacunar.read(path, last_row=2)) == 1
    for value in (6, 0):  # The 0 is what XlsxWriter stores when it is given no value.
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["a", 1, 3])
            sheet.write_column(0, 1, ["b", 2])
            sheet.write_formula(2, 1, "=A3*2", None, value)
        if value:
            assert lacunar.read(path)["b"].tolist() == [2, 6]
    with pytest.raises(lacunar.DataError, match="Cell B3 holds a formula"):
        lacunar.read(path)


def test_stored_numbers_beside_typed_ones_keep_their_size(tmp_path):
    path = workbook(tmp_path / "a.xlsx", ["a", "b"], [1.234, 1.234], ["2,5", "n/a"], [3, 2.345])
    for options in ({}, {"decimal": ","}):
        frame = lacunar.read(path, **options)
        assert frame.fillna(0).values.tolist() == [[1.234, 1.234], [2.5, 0], [3, 2.345]]


def test_a_hidden_sheet_is_not_the_default(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", ["k", "v"], [1, 2]))
    for row in (["a", "b"], [5, 6]):
        (book["data"] if "data" in book else book.create_sheet("data")).append(row)
    book.worksheets[0].sheet_state, book.active = "hidden", 1
    book.save(path)
    assert list(lacunar.read(path)) == ["a", "b"]


def test_row_labels_are_written(tmp_path):
    frame = pd.DataFrame({"a": [1.5, 2.5]}, index=["P1", "P2"])
    for name in ("a.parquet", "a.csv"):
        lacunar.write(frame, tmp_path / name)
    pd.testing.assert_frame_equal(lacunar.read(tmp_path / "a.parquet"), frame)
    assert (tmp_path / "a.csv").read_text() == "index,a\nP1,1.5\nP2,2.5\n"


def test_a_number_beyond_the_format_is_refused(tmp_path):
    with pytest.raises(lacunar.DataError, match=r"SAS cannot hold the value 1e\+80 of column 'a'"):
        lacunar.write(pd.DataFrame({"a": [1e80]}), tmp_path / "a.xpt")
