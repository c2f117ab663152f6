"""From a file to a DataFrame with the policy's names and types."""

import bz2
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from gatekeeper.data.conforming import conform_to, with_types
from gatekeeper.data.delimited import read_delimited
from gatekeeper.data.grid import PATH, Grid
from gatekeeper.data.inference import ColumnReader
from gatekeeper.data.names import PolicyNames
from gatekeeper.data.records import read_json_lines, read_workbook
from gatekeeper.data.tidying import tidy
from gatekeeper.data.times import row_number
from gatekeeper.data.totals import refuse_unlabelled_total
from gatekeeper.errors import GateError
from gatekeeper.spec.data import DataSpec
from gatekeeper.text import quote

OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": partial(pa.input_stream, compression="gzip"),
    ".zst": partial(pa.input_stream, compression="zstd"),
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": lambda path: _only_member(zipfile.ZipFile(io.BytesIO(path.read_bytes()))),
}
PARQUET = (".parquet", ".parq", ".pq")
JSON_LINES = (".jsonl", ".ndjson", ".json")
WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def read_table(path: Path, spec: DataSpec, named: Sequence[str] = ()) -> pd.DataFrame:
    """The file's table. `named` holds the columns that the policy names outside `data`."""
    names, source = PolicyNames(spec, named), quote(path.name)
    if not path.is_dir():
        _refuse_stand_in(path, source)
    if path.is_dir() or path.suffix.lower() in PARQUET:
        from gatekeeper.data.parquet import read_parquet  # Arrow's datasets are slow to import

        return conform_to(read_parquet(path, source), names, source, lambda row: f"{row_number(row)} of {source}")
    grid = tidy(_grid(path, source, names), names)
    columns = dict(zip(grid.header, grid.columns, strict=True))
    frame = ColumnReader(columns, names, grid.place, grid.comma_separated).read()
    refuse_unlabelled_total(frame, grid)
    return with_types(frame, names, grid.place)


def _refuse_stand_in(path: Path, source: str) -> None:
    try:
        with path.open("rb") as file:
            start = file.read(len(LFS_POINTER))
    except FileNotFoundError:
        raise GateError(
            f"There is no file {quote(path)}. A path is relative to the policy file that holds it.", PATH
        ) from None
    except OSError as error:
        raise GateError(f"{source} cannot be read: {quote(error.strerror)}.", PATH) from None
    if start == LFS_POINTER:
        raise GateError(
            f"{source} is a Git LFS pointer, not the data. Run `git lfs pull`, or check out with `lfs: true`.", PATH
        )


def _grid(path: Path, source: str, names: PolicyNames) -> Grid:
    opener = OPENERS.get(path.suffix.lower())
    suffix = (Path(path.stem) if opener else path).suffix.lower()
    try:
        with opener(path) if opener else path.open("rb") as file:
            data = file.read()
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise GateError(f"{source} cannot be unpacked: {quote(error)}. Check the file.", PATH) from None
    if suffix in WORKBOOK:
        return read_workbook(data, source, names)
    data = _utf8(data, source, names.spec.encoding)
    if not data or data.isspace():
        raise GateError(f"{source} is empty.", PATH)
    return (read_json_lines if suffix in JSON_LINES else read_delimited)(data, source, names)


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(members) != 1:
        raise ValueError(f"it holds {len(members)} files, not one")
    return archive.open(members[0])


def _utf8(data: bytes, source: str, encoding: str | None) -> bytes:
    if not encoding and data.isascii():
        return data  # two copies spared
    try:
        return data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    except (LookupError, ValueError) as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise GateError(
            f"{source} is not {quote(encoding or 'utf-8')} text at line {line}. Save it as UTF-8, or set `encoding` to "
            "the one it has, such as `cp1252` or `utf-16`.",
            ("data", "encoding"),
        ) from None
