import datetime as dt
import decimal
import json
import zipfile
from decimal import Decimal

import attrs
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.impute import SimpleImputer

import lacunar
from lacunar.atomic import replacing
from lacunar.storage import classes, migration, save, storable
from lacunar.strategies import Imputer

IMPUTERS = lacunar.plugins().names(Imputer)
DAYS = pd.date_range("2020-01-01", periods=3, tz="Europe/Oslo")
COLUMNS = {
    "large": pd.array([2**62 + 1, None, 3], "Int64"),
    7: np.array([1.5, np.nan, 2], np.float32),
    ("a", 1): pd.Series(["x", 1, None], dtype=object),
    "objects": pd.Series(["x", "y", None], dtype=object),
    "text": pd.Series(["x", None, "é"], dtype="str"),
    "string": pd.Series(["x", None, "y"], dtype="string"),
    "arrow": pd.Series(["x", None, "y"], dtype="utf8[pyarrow]"),
    "arrow number": pd.Series([1, None, 2], dtype="int32[pyarrow]"),
    "flag": pd.array([True, None, False], "boolean"),
    "bins": pd.cut([1, np.nan, 9], 2),
    "zoned": DAYS.where([True, False, True]),
    "naive": DAYS.tz_localize(None),
    "days": [dt.date(2020, 1, 1), None, dt.date(2021, 1, 1)],
    "span": pd.to_timedelta([1, None, 3], unit="h"),
    "month": pd.PeriodIndex(["2020-01", None, "2020-03"], freq="M"),
    "money": [decimal.Decimal("1.10"), None, decimal.Decimal(2)],
}


@pytest.fixture
def saved(tmp_path):
    lacunar.impute(lacunar.datasets.heart(), "mean").save(tmp_path / "saved.lacunar")
    return tmp_path / "saved.lacunar"


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        DAYS,
        pd.Index(list("aab"), name="key"),
        pd.MultiIndex.from_arrays([[1, 1, 2], list("xyz")]),
    ],
)
def test_frames_come_back_exactly(tmp_path, index):
    frame = pd.DataFrame(COLUMNS).set_axis(index)
    save(frame, tmp_path / "frame")
    pd.testing.assert_frame_equal(lacunar.load(tmp_path / "frame"), frame, check_exact=True)


@pytest.mark.parametrize("imputer", IMPUTERS)
def test_saving_changes_no_result(tmp_path, imputer):
    frame = lacunar.datasets.heart().head(90).assign(group=["a", "b", None, "c", "a"] * 18)
    done = lacunar.impute(frame, imputer, m=2, target="disease", indicators=True)
    done.save(tmp_path / "whole")
    done.model.save(tmp_path / "model")
    whole, model = lacunar.load(tmp_path / "whole"), lacunar.load(tmp_path / "model")
    pd.testing.assert_frame_equal(whole[1], done[1])
    for loaded in (whole, model):
        pd.testing.assert_frame_equal(loaded.apply(frame, seed=3)[1], done.apply(frame, seed=3)[1])


def test_damage_is_named(saved):
    content = saved.read_bytes()
    middle = len(content) // 3
    for damaged in (
        b"",
        b"a,b\n1,2\n",
        content[:middle],
        content[:middle] + b"\xff" * 8 + content[middle + 8 :],
    ):
        saved.write_bytes(damaged)
        with pytest.raises(lacunar.DataError, match="damaged"):
            lacunar.load(saved)
    with pytest.raises(lacunar.DataError, match="No such file"):
        lacunar.load(saved.with_name("absent"))


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ({"format_version": 99}, "Upgrade Lacunar"),
        (
            {"format_version": 1, "content": ["object", {"class": "os.system", "fields": {}}]},
            "Install the plugin",
        ),
    ],
)
def test_newer_files_and_unknown_classes_are_refused(saved, manifest, cause):
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("lacunar.json", json.dumps(manifest))
    with pytest.raises(lacunar.DataError, match=cause):
        lacunar.load(saved)


def test_a_failed_save_keeps_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(lacunar.LacunarError, match="without pickle"):
        lacunar.impute(lacunar.datasets.heart(), SimpleImputer()).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_replacing_keeps_a_private_file_private(saved):
    saved.chmod(0o600)
    with replacing(saved) as draft:
        draft.write_text("new")
    assert (saved.read_text(), saved.stat().st_mode & 0o777) == ("new", 0o600)


DAYS = pd.date_range("2024-01-01", periods=3)


@pytest.mark.parametrize(
    "column",
    [
        pd.array([Decimal("1.1"), None, Decimal(2)], pd.ArrowDtype(pa.decimal128(10, 2))),
        pd.arrays.ArrowExtensionArray(pa.array(["a", "b", None]).dictionary_encode()),
        pd.arrays.SparseArray([0, 1.0, np.nan], fill_value=0.0),
        DAYS.tz_localize("dateutil/Europe/Paris"),
        DAYS.tz_localize("+01:00"),
        [dt.time(1), None, dt.time(23)],
    ],
)
def test_whatever_is_saved_opens(column, tmp_path):
    done = lacunar.impute(pd.DataFrame({"x": [1, None, 3], "c": column}), "median")
    done.save(tmp_path / "saved")
    assert lacunar.load(tmp_path / "saved")[0].astype(object).equals(done[0].astype(object))


def test_what_would_not_open_is_not_saved(tmp_path):
    @storable("test-counter")
    @attrs.frozen
    class Counter:
        n: int = attrs.field(converter=len)

    with pytest.raises(lacunar.LacunarError, match="could not restore"):
        save(Counter("abc"), tmp_path / "saved")
    assert not list(tmp_path.iterdir())


def test_what_imputations_share_is_stored_once(tmp_path):
    frame = lacunar.datasets.waveform(4500)
    frame.loc[::10, "x1"] = np.nan
    sizes = []
    for m in (1, 20):
        lacunar.impute(frame, m=m).save(tmp_path / "saved")
        sizes.append((tmp_path / "saved").stat().st_size)
    assert sizes[1] < 1.2 * sizes[0]
    first, *others = lacunar.load(tmp_path / "saved").model.fitted.fitted
    assert all(other.plan is first.plan for other in others)


def test_an_earlier_version_of_a_class_is_migrated_and_a_later_one_refused(tmp_path):
    for version, field in ((1, "inches"), (3, "miles")):
        earlier = storable("test-length", version)(attrs.make_class("Length", [field]))
        save((earlier(10),), tmp_path / field)
        del classes._builders["test-length", version]
    length = storable("test-length", version=2)(attrs.make_class("Size", ["cm"]))
    with pytest.raises(lacunar.DataError, match=r"version 1 of a 'test-length'.*migration"):
        lacunar.load(tmp_path / "inches")
    migration("test-length")(lambda inches: length(2.54 * inches))
    assert lacunar.load(tmp_path / "inches") == (length(25.4),)
    with pytest.raises(lacunar.DataError, match=r"version 3 of a 'test-length'.*Upgrade"):
        lacunar.load(tmp_path / "miles")
