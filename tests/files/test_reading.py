import csv
import datetime as dt
import gzip
import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import lacunar
from lacunar.files import grid, reading, text_rows
from lacunar.tables import to_table

CLEAN = """age,income,city,visit,smoker
31,1200.5,Zürich,2024-01-13,true
,2300.25,None,2024-02-01,false
58,,São Paulo,,
47,980.75,,2023-12-31,true
"""
EXPECTED = pd.DataFrame(
    {
        "age": [31, np.nan, 58, 47],
        "income": [1200.5, 2300.25, np.nan, 980.75],
        "city": ["Zürich", "None", "São Paulo", None],
        "visit": pd.to_datetime(["2024-01-13", "2024-02-01", None, "2023-12-31"]),
        "smoker": pd.array([True, False, None, True]),
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())


def with_dates(*dates):
    text = CLEAN
    for old, new in zip(("2024-01-13", "2024-02-01", "2023-12-31"), dates, strict=True):
        text = text.replace(old, new)
    return text


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "mark before quotes": QUOTED.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "spaces after separators": CLEAN.replace(",", ", "),
    "spaces before quotes": QUOTED.replace(",", ", "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "rows of separators": CLEAN + ",,,,\n,,,,\n",
    "a separator after each row": CLEAN.replace("\n", ",\n"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("2300", "2.300"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "day first": with_dates("13/01/2024", "01/02/2024", "31/12/2023"),
    "month first": with_dates("1/13/2024", "2/1/2024", "12/31/2023"),
    "month names": with_dates("13JAN2024", "01FEB2024", "31DEC2023"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(saved, form):
    pd.testing.assert_frame_equal(lacunar.read(saved(FORMS[form])), EXPECTED)


def test_a_compressed_file(saved):
    path = saved(gzip.compress(CLEAN.encode()), "table.csv.gz")
    pd.testing.assert_frame_equal(lacunar.read(path), EXPECTED)


@pytest.mark.parametrize(
    ("text", "flag", "options", "last_row"),
    [
        ('a,b\n"1,500",x\n"2,250",y\n', "--decimal ,", {"decimal": ","}, [2.25, "y"]),
        ('a,b\n"1,500",x\n"2,250",y\n', "--thousands ,", {"thousands": ","}, [2250, "y"]),
        ("a;b\n1.500;x\n2.250;y\n", "--thousands .", {"thousands": "."}, [2250, "y"]),
        ("a;b\n1.500;x\n2.250;y\n", "--decimal .", {"decimal": "."}, [2.25, "y"]),
        ("a,b\n700,x\n2.250,y\n", "--thousands .", {"thousands": "."}, [2250, "y"]),
        ("Report\n\na,b\n1,x\n2,y\n", "--skip-rows 2", {"skip_rows": 2}, [2, "y"]),
        ("Report,\na,b\n1,x\n2,y\n", "--skip-rows 1", {"skip_rows": 1}, [2, "y"]),
        ("Report,2024\na,b\n1,x\n2,y\n", "--skip-rows", {"skip_rows": 1}, [2, "y"]),
        ("a,b,c\n1,x,3\n2,y\n", "--pad-rows", {"pad_rows": True}, [2, "y", None]),
        ("a,a\n1,x\n2,y\n", "--fix-names", {"fix_names": True}, [2, "y"]),
        (
            "39,a,7,b,13,c,d\n2,e,3,f,4,g,h\n",
            "--no-header",
            {"header": False},
            [2, "e", 3, "f", 4, *"gh"],
        ),
        ("y,n,y\nn,n,y\n", "--no-header", {"header": False}, ["n", "n", "y"]),
        ("5.1,3.5\n4.9,3.0\n", "--no-header", {"header": False}, [4.9, 3.0]),
        ("a,b\n1,x\n3,x\nlost,y\n", "--marker a=lost", {"markers": {"a": "lost"}}, [None, "y"]),
        ("a,b\n1,x\n3,x\nX,y\n", "--kind a=category", {"kinds": {"a": "category"}}, ["X", "y"]),
        (
            "a,b\n01/02/2024,y\n",
            "--day-first",
            {"day_first": True},
            [pd.Timestamp("2024-02-01"), "y"],
        ),
        (
            "a,b\n01/02/2024,y\n",
            "--month-first",
            {"day_first": False},
            [pd.Timestamp("2024-01-02"), "y"],
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(saved, text, flag, options, last_row):
    with pytest.raises(lacunar.DataError, match=flag):
        lacunar.read(saved(text))
    row = lacunar.read(saved(text), **options).iloc[-1]
    assert [None if pd.isna(cell) else cell for cell in row] == last_row


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n\n", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n", "Line 3 has 3 cells"),
        ('a,b\n"x,1\ny,2\nz,3\n', "Line 2 has a quotation mark"),
        (bytes(range(256)) * 9, "not look like text"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(lacunar.DataError, match=f"table.csv.*{cause}"):
        lacunar.read(saved(content))


@pytest.mark.parametrize(
    "name", ["a.xlsx", "a.parquet", "a.dta", "a.sav", "a.sas7bdat", "a.csv.gz"]
)
def test_a_file_that_is_not_what_its_name_says(saved, name):
    with pytest.raises(lacunar.DataError, match=name):
        lacunar.read(saved(CLEAN, name))


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ";;"},
        {"decimal": ",", "thousands": ","},
        {"encoding": "klingon"},
        {"skip_rows": -1},
        {"kinds": {"age": "round"}},
        {"kinds": {"weight": "text"}},
        {"na_values": ["x"]},
    ],
)
def test_bad_options(saved, options):
    with pytest.raises(lacunar.SettingsError):
        lacunar.read(saved(CLEAN), **options)


@pytest.mark.parametrize("marker", ["NA", "n/a", "NaN", "NULL", "?", ".", "-", "#N/A", "nA"])
@pytest.mark.parametrize("n_before", [1, 400])
def test_markers_among_numbers_and_dates_are_holes_and_are_named(saved, noted, marker, n_before):
    frame, notes = noted(saved("x,d\n" + "1.5,2024-01-02\n" * n_before + f"{marker},{marker}\n"))
    assert [dtype.kind for dtype in frame.dtypes] == ["f", "M"]
    assert frame.isna().sum().tolist() == [1, 1]
    assert f"'x' ({marker!r} x1)" in notes and f"'d' ({marker!r} x1)" in notes


@pytest.mark.parametrize(
    ("cells", "number", "levels"),
    [
        ("red None ?", "NA", ["red", "None"]),
        ("YES NO NA", "NA", ["YES", "NO"]),
        ("DE FR NA", "NA", ["DE", "FR", "NA"]),
        ("+ ++ -", "-", ["+", "++", "-"]),
        ("red blue NA", "", ["red", "blue", "NA"]),
    ],
)
def test_markers_among_words(saved, noted, cells, number, levels):
    rows = zip(cells.split(), ["1", number, "2"], strict=True)
    frame, notes = noted(saved("g,x\n" + "".join(f"{g},{x}\n" for g, x in rows)))
    assert frame["g"].dropna().tolist() == levels
    assert "'g'" in notes


def test_a_wide_file_names_its_rare_marker(saved, noted):
    rows = [[f"x{j}" for j in range(40)], ["1"] * 40, ["NA"] * 39 + ["?"]]
    _, notes = noted(saved("\n".join(map(",".join, rows))))
    assert notes == "Markers read as holes: 'NA' x39 in 39 columns, '?' x1 in 'x39'."


def test_own_markers_for_all_columns_and_for_one(saved):
    path = saved("id,a,b,g\n999,999,0,x\n1,-99.0,999,unknown\n2,0,5,y\n")
    frame = lacunar.read(path, markers={"*": [999, -99], "b": 0, "G": "unknown"}, identifiers="id")
    assert frame.isna().sum().tolist() == [0, 2, 2, 1]


@pytest.mark.parametrize("n_before", [3, 5000])
def test_a_stray_word_is_reported_with_its_column_and_row(saved, n_before):
    text = "a,b\n" + "".join(f"x,{i}.5\n" for i in range(n_before)) + "y,about 3\n"
    with pytest.raises(lacunar.DataError, match=f"'b'.*'about 3' in data row {n_before + 1} "):
        lacunar.read(saved(text))


def test_a_scale_with_a_word_is_text_and_says_so(saved, noted):
    frame, notes = noted(saved("children,x\n" + "0,1\n1,1\n2,1\n3+,1\n" * 5))
    assert frame["children"].tolist()[:4] == ["0", "1", "2", "3+"]
    assert "'children' ('3+' in data row 4)" in notes


def test_likely_codes_and_like_levels_are_pointed_out_and_left(tmp_path, noted):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(40, 90, (200, 4)), columns=["a", "b", "c", "fine"])
    frame.loc[:2, ["a", "b", "c"]] = [-99, 999, 0]
    frame = frame.assign(count=rng.poisson(3, 200), g=["New York", "new york", "NewYork", "x"] * 50)
    frame.to_csv(tmp_path / "a.csv", index=False)
    read, notes = noted(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(read, frame)
    assert "'a' (-99 x3), 'b' (999 x3), 'c' (0 x3)." in notes
    assert "'New York' and 'new york' and 'NewYork'" in notes


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("90210", "02134", "02134"),
        ("7", "9007199254740993", 9007199254740993),
        ("7", "123456789012345678901234", "123456789012345678901234"),
        ("7", "7.5", 7.5),
        ("0.25", "0.1234567890123456789", 0.1234567890123456789),
    ],
)
@pytest.mark.parametrize("n_before", [1, 400])
def test_no_digit_is_lost(saved, first, last, expected, n_before):
    frame = lacunar.read(saved("a,b\n" + f"{first},1\n" * n_before + f",1\n{last},1\n"))
    assert frame["a"].tolist()[-1] == expected
    assert frame["a"].isna().sum() == 1


def test_declared_kinds_reach_the_table(saved):
    path = saved("id,note,site,size,grade,code\n007,1,1,S,2,01\n008,oops,2,L,1,02\n009,3,1,,3,03\n")
    kinds = {"site": "category", "size": ["S", "M", "L"], "grade": "ordered", "code": "numeric"}
    frame = lacunar.read(path, identifiers=["ID"], ignore="note", kinds=kinds)
    assert frame["id"].tolist() == ["007", "008", "009"]
    assert [(column.kind, column.levels) for column in to_table(frame).columns] == [
        ("identifier", ()),
        ("identifier", ()),
        ("unordered", (1, 2)),
        ("ordered", ("S", "M", "L")),
        ("ordered", (1, 2, 3)),
        ("numeric", ()),
    ]


@pytest.mark.parametrize("text", ['"","a","b"\n"1",5,"x"\n"2",6,NA\n', "a\tb\n1\t5\tx\n2\t6\t\n"])
def test_row_labels_as_r_writes_them_stay_out_of_models(saved, text):
    frame = lacunar.read(saved(text))
    assert frame["a"].tolist() == [5, 6] and frame["b"].isna().tolist() == [False, True]
    assert to_table(frame).columns[0].kind == "identifier"


def test_an_empty_row_among_the_data_stays_and_a_row_of_totals_goes(saved, noted):
    frame, notes = noted(saved("g,x\na,1\n,\nb,2\nc,4\nTotal,7\n"))
    assert frame["x"].fillna(0).tolist() == [1, 0, 2, 4]
    assert "totals" in notes


def test_times_with_offsets_are_instants(saved):
    frame = lacunar.read(saved("t,x\n2020-01-01T10:00+01:00,1\n2020-07-01T10:00+02:00,2\n"))
    assert frame["t"].dt.hour.tolist() == [9, 8]


def test_a_large_file_gives_the_frame_that_pandas_wrote(tmp_path):
    rng, n = np.random.default_rng(0), 60_000
    words = rng.choice(["plain", "a, b", 'say "x"', "two\nlines", "é"], n)
    frame = pd.DataFrame({"x": rng.normal(size=n), "k": rng.integers(0, 50, n), "g": words})
    expected = frame.mask(rng.random(frame.shape) < 0.1).assign(y=1)
    expected.to_csv(tmp_path / "a.csv", index=False)
    pd.testing.assert_frame_equal(lacunar.read(tmp_path / "a.csv"), expected, check_exact=True)


@pytest.mark.parametrize("cut", [40, 41])
def test_letters_beyond_the_part_that_shows_the_encoding(saved, monkeypatch, cut):
    monkeypatch.setattr(text_rows, "_ENCODING_BYTES", cut)
    assert lacunar.read(saved("a,b\n1," + "é" * 50))["b"][0] == "é" * 50
    late = saved("a,b\n" + "1,x\n" * 5000 + "2,é\n", encoding="cp1252")
    with pytest.raises(lacunar.DataError, match="--encoding cp1252"):
        lacunar.read(late)
    assert lacunar.read(late, encoding="cp1252")["b"].iloc[-1] == "é"


@pytest.mark.parametrize(("module", "limit"), [(reading, "MAX_BYTES"), (grid, "MAX_COLUMNS")])
def test_limits(saved, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 4)
    with pytest.raises(lacunar.DataError, match="limit"):
        lacunar.read(saved(CLEAN))


def outcome(path, **options):
    """The first column's dtype and sorted values, or that it was refused."""
    try:
        column = lacunar.read(path, **options).iloc[:, 0]
    except lacunar.DataError:
        return "refused"
    return column.dtype, sorted(column.dropna().tolist()), column.isna().sum()


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("usual", ["{}", "{}.25", "2024-01-{:02}", "T{}"])
@pytest.mark.parametrize(
    "cell",
    [
        *("007", " 007", '"007"', "008.45", "1.500", "0x1F", "0X1F", "-007", "+7", "1e3", "true"),
        *("nan", "NA", "inf", "12345678901234567890", "28/01/2024", "10:30", "1_000", "5%"),
    ],
)
def test_a_cell_is_read_alike_in_the_first_row_and_in_the_last(saved, separator, usual, cell):
    cells = [usual.format(1 + i % 28) for i in range(400)]

    def file(column):
        return saved("".join(f"{a}{separator}0{i % 9}\n" for i, a in enumerate(["a", *column])))

    assert outcome(file([cell, *cells]), header=True) == outcome(file([*cells, cell]), header=True)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(("cell", "value"), [("30,500", 30500), ("1.101", 1.101)])
@pytest.mark.parametrize("other", ["1,4", "61,5", "1.5", "x"])
def test_another_column_may_raise_a_question_but_never_changes_a_value(
    saved, separator, cell, value, other
):
    path = saved(f"a{separator}b\n" + f'"{cell}"{separator}"{other}"\n' * 5)
    found = outcome(path)
    assert found == "refused" or found[1] == [value] * 5
    assert found != "refused" or other != "1.5"
    assert outcome(path, thousands=",")[1] == [value] * 5


@pytest.mark.parametrize("options", [{"thousands": ","}, {"kinds": {"answers": "category"}}])
def test_answers_with_commas_stay_labels(saved, options):
    frame = lacunar.read(saved('x,answers\n1.5,"1,4"\n2.5,"1,40"\n3.5,2\n'), **options)
    assert frame["answers"].tolist() == ["1,4", "1,40", "2"] and frame["x"][0] == 1.5


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["008.45", "250.1", "250.10"], {}, ["008.45", "250.1", "250.10"]),
        (["250.1", "250.10"], {"kinds": {"a": "category"}}, ["250.1", "250.10"]),
        (["$1,200", "$950", "($5)"], {}, [1200, 950, -5]),
        (["13.01.24", "01.02.24"], {}, pd.to_datetime(["2024-01-13", "2024-02-01"])),
        (
            ["01/02/2024 10:30", "13/02/2024", "2024-03-04", "5 Mar 2024"],
            {},
            map(pd.Timestamp, ["2024-02-01 10:30", "2024-02-13", "2024-03-04", "2024-03-05"]),
        ),
        (
            ["45292", "45292.5"],
            {"kinds": {"a": "date"}},
            map(pd.Timestamp, ["2024-01-01", "2024-01-01 12:00"]),
        ),
        (
            ["7:05", "23:59:30", "1:15 PM"],
            {},
            [dt.time(7, 5), dt.time(23, 59, 30), dt.time(13, 15)],
        ),
        (["30:00:00", "0:15:00"], {}, pd.to_timedelta(["30h", "15min"])),
        (["25:30", "12:10"], {}, ["25:30", "12:10"]),
        (["1.2.10", "1.3.11"], {}, ["1.2.10", "1.3.11"]),
    ],
)
def test_columns_as_people_type_them(saved, cells, options, expected):
    path = saved("a,b\n" + "".join(f'"{cell}",x\n' for cell in cells))
    assert lacunar.read(path, **options)["a"].tolist() == list(expected)


def test_dates_that_no_format_fits_get_a_note_whose_advice_works(saved, noted):
    path = saved("a,b\n24-01-13,x\n24-02-01,y\n")
    assert "--date-format" in noted(path)[1]
    assert lacunar.read(path, date_format="%y-%m-%d")["a"][0] == pd.Timestamp("2024-01-13")


def test_day_and_month_have_one_order_in_a_column(saved):
    with pytest.raises(lacunar.DataError, match="'01/13/2024' in data row 3 is not one"):
        lacunar.read(saved("a,b\n13/01/2024,x\n14/01/2024,x\n01/13/2024,x\n"))


@pytest.mark.parametrize("n_before", [1, 400])
def test_where_labels_are_quoted_only_a_bare_na_is_a_hole(saved, n_before):
    text = '"arm","region","x"\n' + '"T1","DE",1\n' * n_before + 'NA,"NA",NA\n"T2",NA,2\n'
    frame = lacunar.read(saved(text))[-2:].fillna({"arm": "", "region": ""})
    assert frame[["arm", "region"]].values.tolist() == [["", "NA"], ["T2", ""]]
    unquoted = lacunar.read(saved("arm,x\nT1,1\nNA,NA\nT2,2\n"))
    assert unquoted["arm"].dropna().tolist() == ["T1", "T2"]


def test_a_last_row_of_markers_is_a_row(saved):
    assert len(lacunar.read(saved("a,b\n1,2\n3,4\nNA,NA\n"))) == 3


@pytest.mark.parametrize("n_rows", [200, 40_000])
@pytest.mark.parametrize(
    ("make", "codes"),
    [
        (lambda rng, n: rng.uniform(1, 60, n).round(1), [-200]),
        (lambda rng, n: rng.lognormal(3, 1, n).round(1), [-12345]),
        (lambda rng, n: rng.integers(1, 6, n), [8, 9]),
        (lambda rng, n: rng.integers(1, 8, n), [9]),
        (lambda rng, n: rng.integers(0, 11, n), [77, 88, 99]),
        (lambda rng, n: rng.integers(0, 2, n), [-9]),
        (lambda rng, n: np.datetime64("2020-01-01") + rng.integers(0, 900, n), ["1900-01-01"]),
        (lambda rng, n: np.datetime64("2020-01-01") + rng.integers(0, 900, n), ["9999-12-31"]),
        (lambda rng, n: rng.choice([10, 20, 40, 80], n), []),
        (lambda rng, n: rng.lognormal(3, 1, n).round(1), []),
        (lambda rng, n: rng.poisson(2, n), []),
    ],
)
def test_a_code_is_pointed_out_by_how_it_stands_apart(saved, noted, make, codes, n_rows):
    rng = np.random.default_rng(0)
    cells = make(rng, n_rows).astype(str).astype(object)
    for i, code in zip(rng.permutation(n_rows), codes * (n_rows // 20), strict=False):
        cells[i] = str(code)
    path = saved("a,b\n" + "".join(f"{cell},x\n" for cell in cells))
    frame, notes = noted(path)
    assert sorted(re.findall(r"([-\d]+) x", notes)) == sorted(map(str, codes))
    assert ("with no holes" in repr(lacunar.profile(frame))) == (not codes)
    assert lacunar.read(path, markers=codes)["a"].isna().sum() == len(codes) * (n_rows // 20)


BODY = "".join(f"s{i % 3},{i},{2 * i}\n" for i in range(20))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ('"Your\nsite?",Your age?,Agree?\n{id 1},{id 2},{id 3}\n', ""),
        ("", "\nSource: the registry\n"),
        ("", "s1,see note,see note\n"),
        ("", ",190,380\n"),
        ("", "All,190,380\n"),
        ("", "Total (n=20),190,380\nAverage,9.5,19\n"),
    ],
)
def test_following_the_advice_leaves_out_rows_that_are_no_data(
    saved, noted, suffix, above, below, tmp_path
):
    path = saved(text := "site,a,b\n" + above + BODY + below)
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in csv.reader(io.StringIO(text)):
            book.active.append([int(cell) if cell.isdigit() else cell for cell in row])
        book.save(path := tmp_path / "a.xlsx")
    try:
        said = noted(path)[1]
    except lacunar.DataError as error:
        said = str(error)
    advice = {name: int(row) for name, row in re.findall(r"\((first_row|last_row)=(\d+)", said)}
    clean = lacunar.read(saved("site,a,b\n" + BODY, "clean.csv"))
    pd.testing.assert_frame_equal(lacunar.read(path, **advice), clean, check_dtype=False)


def test_excels_separator_line_and_a_named_header_row(saved):
    stated = saved("sep=|\r\n" + CLEAN.replace(",", "|"))
    pd.testing.assert_frame_equal(lacunar.read(stated), EXPECTED)
    pd.testing.assert_frame_equal(lacunar.read(saved("Title\n\n" + CLEAN), header_row=3), EXPECTED)
    for rows in ({"header_row": 0}, {"header_row": 2, "first_row": 2}, {"last_row": "9"}):
        with pytest.raises(lacunar.SettingsError, match="a row's number"):
            lacunar.read(stated, **rows)


def test_a_zip_of_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("data/a.csv", CLEAN)
        archive.writestr("__MACOSX/data/._a.csv", "\0")
    pd.testing.assert_frame_equal(lacunar.read(path), EXPECTED)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(lacunar.DataError, match=r"'data/a.csv', 'b.csv'"):
        lacunar.read(path)


def test_the_separator_of_long_lines(saved):
    names = ";".join(f"question {i}, part a" for i in range(400))
    assert lacunar.read(saved(names + f"\n{';'.join('1' * 400)}" * 5)).shape == (5, 400)
