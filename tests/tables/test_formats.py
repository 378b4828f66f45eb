import datetime as dt
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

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
