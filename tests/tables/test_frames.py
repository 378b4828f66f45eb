"""Every kind of frame comes back as it went in, but for its holes."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import lacunar
from lacunar.tables.frames import match_rows

DAYS = [dt.datetime(2020, 1, day) for day in (1, 5, 9)]
SPANS = [dt.timedelta(hours=hours) for hours in (1, 5, 9)]
WORDS = ["a", "b", "b"]
NUMBERS = ["float32", "Float32", "Int8", "UInt64", "int64[pyarrow]", "float[pyarrow]", "object"]
DTYPES = [
    *(([1, 5, 9], dtype) for dtype in [*NUMBERS, "Sparse[float]"]),
    *((WORDS, dtype) for dtype in ["str", "string", "object", "category", "string[pyarrow]"]),
    (WORDS, pd.ArrowDtype(pa.large_string())),
    (WORDS, pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
    (WORDS, pd.CategoricalDtype(["b", "unused", "a"], ordered=True)),
    *(([False, True, True], dtype) for dtype in ["boolean", "bool[pyarrow]", "object"]),
    *((DAYS, dtype) for dtype in ["M8[s]", "M8[ns]", "datetime64[us, Asia/Tokyo]", "object"]),
    (DAYS, "timestamp[ms][pyarrow]"),
    (DAYS, "period[D]"),
    *(([day.date() for day in DAYS], dtype) for dtype in ["object", "date32[pyarrow]"]),
    *((SPANS, dtype) for dtype in ["m8[s]", "m8[ns]", "duration[us][pyarrow]"]),
    ([Decimal("1.10"), Decimal("5.25"), Decimal("9.00")], pd.ArrowDtype(pa.decimal128(5, 2))),
]


def median(data, **options):
    return lacunar.impute(data, "median", **options)


@pytest.mark.parametrize(("values", "dtype"), DTYPES, ids=lambda each: str(each)[:24])
def test_each_dtype_is_kept(values, dtype):
    def frame(last):
        return pd.DataFrame({"a": pd.Series([*values, values[1], last], dtype=dtype), "x": 1.0})

    pd.testing.assert_frame_equal(median(frame(None))[0], frame(values[1]))
    assert lacunar.profile(frame(None)).columns["holes"].tolist() == [1, 0]


@pytest.mark.parametrize(
    "index",
    [[7, 3, 5], ["a", "a", "b"], pd.to_datetime(DAYS), pd.MultiIndex.from_arrays([WORDS, DAYS])],
)
@pytest.mark.parametrize(
    "labels", [[0, 1], [2.5, None], pd.MultiIndex.from_arrays([[1, 1], ["a", "b"]])]
)
def test_any_index_and_labels_are_kept(index, labels):
    def frame(number, word):
        return pd.DataFrame([[1.0, "u"], [number, "v"], [3.0, word]], index, labels)

    pd.testing.assert_frame_equal(median(frame(np.nan, None))[0], frame(2.0, "u"))
    assert lacunar.profile(frame(np.nan, None)).rows.index.equals(frame(2.0, "u").index)


@pytest.mark.parametrize("masked", [False, True])
def test_an_array_comes_back_as_an_array(masked):
    holed = np.array([[1, 2], [np.nan, 4], [3, np.nan]])
    done = median(np.ma.array(np.nan_to_num(holed), mask=np.isnan(holed)) if masked else holed)
    np.testing.assert_array_equal(done[0], [[1, 2], [2, 4], [3, 3]])


def polars_frame(holed):
    columns = {
        "small": ([1, 5, 9], pl.Int8),
        "large": ([2**60 + 1, 2**61, 2**62 + 1], pl.Int64),
        "single": ([1, 5, 9], pl.Float32),
        "flag": ([False, True, True], pl.Boolean),
        "text": (WORDS, pl.String),
        "level": (WORDS, pl.Categorical),
        "rank": (WORDS, pl.Enum(["b", "unused", "a"])),
        "day": ([day.date() for day in DAYS], pl.Date),
        "time": (DAYS, pl.Datetime("ms", "Asia/Tokyo")),
        "span": (SPANS, pl.Duration),
        "price": ([Decimal("1.10"), Decimal("5.25"), Decimal("9.00")], pl.Decimal(5, 2)),
        "empty": ([None] * 3, pl.Null),
    }
    return pl.DataFrame(
        pl.Series(name, [*values, None if holed else values[1]], dtype)
        for name, (values, dtype) in columns.items()
    )


def test_polars_comes_back_as_polars():
    holed, complete = polars_frame(holed=True), polars_frame(holed=False)
    done = median(holed)
    assert_frame_equal(done[0], complete, check_exact=True)
    assert_frame_equal(done.apply(holed.tail(1))[0], complete.tail(1))
    assert lacunar.ampute(complete.drop("empty")).schema == complete.drop("empty").schema
    assert lacunar.profile(holed).rows.tolist() == [1, 1, 1, 12]


def test_polars_integers_widen_for_a_fraction():
    assert median(pl.DataFrame({"a": [1, 2, 3, 4, None]}))[0]["a"].to_list() == [1, 2, 3, 4, 2.5]


def test_every_spelling_of_a_hole_is_one():
    colours = pd.Series(["red", None, pd.NA, np.nan, "red", "blue", pd.NaT], dtype=object)
    assert median(colours.to_frame())[0][0].tolist() == ["red"] * 5 + ["blue", "red"]


def test_numbers_that_pandas_read_as_text_are_not_taken_for_labels_in_silence():
    numbers = [f"{i}.5" for i in range(20)] * 2
    with pytest.raises(lacunar.DataError, match=r"'a' holds numbers, but '\?' in data row 41"):
        median(pd.DataFrame({"a": [*numbers, "?"]}))
    with pytest.warns(lacunar.DataWarning, match="'c168' in data row 41"):
        median(pd.DataFrame({"a": [*numbers, "c168"]}))


def test_too_many_levels_are_refused():
    with pytest.raises(lacunar.DataError, match="limit is 10,000"):
        median(pd.DataFrame({"a": pd.Categorical(np.arange(60_006) // 6)}))


def test_levels_that_new_rows_hold_as_numbers_are_matched():
    done = median(pd.DataFrame({"kids": ["1", "2", "3+", "2"], "x": [1.0, 2.0, 3.0, 4.0]}))
    table = match_rows(pd.DataFrame({"kids": [2.0, 1.0], "x": 0.0}), done.model.fitted.columns)
    assert table.values[:, 0].tolist() == [1, 0]


@pytest.mark.parametrize("holes", [[1.0, np.nan, 3.0], [1.0, 2.0, 3.0]])
def test_edits_never_pass_between_a_frame_and_its_imputations(holes):
    frame = pd.DataFrame({"x": holes, "n": [1, 5, 9]})
    done = lacunar.impute(frame, "mean")
    completed = done[0]
    completed.loc[0, "n"], frame.loc[1, "n"] = 100, 200
    assert (frame["n"].tolist(), done[0]["n"].tolist()) == ([1, 200, 9], [1, 5, 9])
