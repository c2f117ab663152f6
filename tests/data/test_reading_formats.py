"""Compressed files, Parquet, JSON Lines, workbooks and the user's own frames."""

import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from gatekeeper.data.conforming import conform
from gatekeeper.data.reading import read_table
from gatekeeper.errors import GateError
from gatekeeper.spec.data import DataSpec

SPEC = DataSpec(target="y", time="day")
CLEAN = pd.DataFrame(
    {
        "day": pd.date_range("2024-01-01", periods=4, freq="12h", unit="us"),
        "code": ["007", "7", None, "08"],
        "units": [1, 2, 3, 40],
        "open": [True, False, True, True],
        "y": [1.234, 2.125, np.nan, 7.0],
    }
)


def write(frame, path):
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False, startrow=2, startcol=1)
    elif ".jsonl" in path.suffixes:
        frame.to_json(path, orient="records", lines=True, date_format="iso")
    elif path.suffix == ".zst":
        path.write_bytes(pa.compress(frame.to_csv(index=False).encode(), "zstd", asbytes=True))
    else:
        frame.to_csv(path, index=False)
    return path


FORMATS = ["csv.gz", "csv.bz2", "csv.xz", "csv.zip", "csv.zst", "parquet", "jsonl", "jsonl.gz", "xlsx"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_gives_the_same_table(tmp_path, suffix):
    assert_frame_equal(read_table(write(CLEAN, tmp_path / f"data.{suffix}"), SPEC), CLEAN, check_exact=True)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path = write(CLEAN, tmp_path / f"data.{suffix}")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(GateError, match=path.name):
        read_table(path, SPEC)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(GateError, match=r"no file .*absent\.csv"):
        read_table(tmp_path / "absent.csv", SPEC)


def test_parquet_types_become_ordinary_ones(tmp_path):
    columns = {"id": [2**60, 2**60 + 1, None], "y": [Decimal("0.10"), Decimal("1.15"), None], "day": [date.min] * 3}
    pq.write_table(pa.table(columns), tmp_path / "data.parquet")
    frame = read_table(tmp_path / "data.parquet", SPEC)
    assert frame.id[:2].tolist() == [str(2**60), str(2**60 + 1)]
    assert frame.y[:2].tolist() == [0.1, 1.15]
    assert frame.day[0].date() == date.min


@pytest.mark.parametrize("index", [pd.RangeIndex(2000, 2003, name="day"), pd.Index([3, 1, 7], name="day")])
def test_a_named_index_in_parquet_is_a_column(tmp_path, index):
    path = write(pd.DataFrame({"y": [1, 2, 3]}, index), tmp_path / "data.parquet")
    assert read_table(path, SPEC).to_dict("list") == {"day": list(index), "y": [1, 2, 3]}


def test_a_folder_keeps_its_partitions_and_later_columns(tmp_path):
    for store, columns in {"a": {"y": [1]}, "b": {"y": [2.5], "extra": [3]}}.items():
        (tmp_path / f"store={store}").mkdir()
        pq.write_table(pa.table(columns), tmp_path / f"store={store}" / "part.parquet")
    expected = pd.DataFrame({"y": [1, 2.5], "store": ["a", "b"], "extra": [np.nan, 3]})
    assert_frame_equal(read_table(tmp_path, SPEC), expected)


def test_the_sheet_is_found_or_asked_for(tmp_path):
    path = tmp_path / "data.xlsx"
    with pd.ExcelWriter(path) as book:
        for sheet, columns in {"Notes": {"note": ["hello"]}, "Old": {"y": [1], "z": [3]}, "New": {"y": [2]}}.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=sheet, index=False)
    assert read_table(path, DataSpec(target="z")).z.tolist() == [3]
    assert read_table(path, DataSpec(target="y", sheet="new")).y.tolist() == [2]
    with pytest.raises(GateError, match="`sheet` to one of `Old` and `New`"):
        read_table(path, SPEC)
    with pytest.raises(GateError, match="Did you mean `New`"):
        read_table(path, DataSpec(target="y", sheet="Neww"))


def test_a_workbook_without_its_library_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(GateError, match="`excel` extra"):
        read_table(write(CLEAN, tmp_path / "data.xlsx"), SPEC)


def test_a_frame_is_conformed_without_being_changed_or_copied():
    index = pd.MultiIndex.from_arrays([["2024-01-02", "2024-01-01"], [9, 8]], names=["Day", None])
    frame = pd.DataFrame({" Y": [1.5, 2.5], 0: [7.0, np.nan], "n": ["1,234.5", "?"], "c": [-1, 2]}, index)
    before = frame.copy()
    types = {"0": "text", "n": "number", "c": "category"}
    spec = DataSpec(target="y", time="day", types=types, missing=[-1])
    result = conform(frame, spec)
    expected = {
        "day": pd.to_datetime(["2024-01-02", "2024-01-01"]),
        "y": [1.5, 2.5],
        "0": ["7", None],
        "n": [1234.5, np.nan],
        "c": pd.Categorical([np.nan, 2.0], [2.0]),
    }
    assert_frame_equal(result, pd.DataFrame(expected))
    assert_frame_equal(conform(result, spec), result)
    assert_frame_equal(frame, before)
    assert np.shares_memory(result.y.to_numpy(), frame[" Y"].to_numpy())


def test_a_frame_with_one_name_twice_is_refused():
    with pytest.raises(GateError, match=r"duplicate .*`1`"):
        conform(pd.DataFrame([[1, 2]], columns=[1, "1"]), SPEC)


CELLS = st.sampled_from(
    ["y", "day", "x", "", " ", '"', "Total", "NA", "nan", "1", "007", "1,234", "1.5", "2,5", "1e999", "(3)", "5%", "$",
     "9" * 30, "é", "true", "2024-01-31", "01/02/03", "12:30", "2024-01-01T00:00+25:00", "sep=;", "\ufeff", "\r", "inf"]
)  # fmt: skip
TABLES = st.builds(
    lambda header, rows, separator: "\n".join(map(separator.join, [*header, *rows])).encode(),
    st.sampled_from([[], [["y", "day", "x"]], [["x", "y", ""]]]),
    st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=8) | st.lists(st.lists(CELLS, max_size=4), max_size=8),
    st.sampled_from(",;\t"),
)
SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "time": st.just("day"),
        "group": st.just("x"),
        "prepare": st.just("features.py:build"),
        "decimal": st.sampled_from(".,"),
        "missing": st.just(["1", "x"]),
        "columns": st.just(["y", "day", "x"]),
        "types": st.dictionaries(st.sampled_from("xy"), st.sampled_from(["text", "number", "category", "time"])),
    },
)


def read_or_refused(path, spec):
    try:
        frame = read_table(path, spec)
    except GateError as error:
        return bool(error.message and error.key)
    return frame.columns.is_unique and frame.index.equals(pd.RangeIndex(len(frame)))


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(content=TABLES | st.binary(max_size=60), options=SETTINGS)
def test_any_bytes_are_read_or_refused(tmp_path_factory, content, options):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    assert read_or_refused(path, DataSpec(target="y", **options))


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_damaged_file_is_read_or_refused(tmp_path, suffix):
    path = write(CLEAN, tmp_path / f"data.{suffix}")
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for _ in range(20):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.integers(256)
        path.write_bytes(damaged)
        assert read_or_refused(path, SPEC)
