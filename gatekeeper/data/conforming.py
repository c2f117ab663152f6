"""Give a DataFrame, from any source, the policy's names and types."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from gatekeeper.data import numerals
from gatekeeper.data.grid import TEXT, trimmed
from gatekeeper.data.inference import ColumnReader
from gatekeeper.data.names import PolicyNames
from gatekeeper.data.times import parse_times, row_number
from gatekeeper.errors import GateError
from gatekeeper.spec.data import DataSpec


def conform(frame: pd.DataFrame, spec: DataSpec, named: Sequence[str] = ()) -> pd.DataFrame:
    """The same rows in the same order, indexed from 0, with the policy's names and types. The data is shared."""
    return conform_to(frame, PolicyNames(spec, named), "The table", row_number)


def conform_to(frame: pd.DataFrame, names: PolicyNames, source: str, place: Callable[[int], str]) -> pd.DataFrame:
    frame = _flat(frame)
    frame = frame.set_axis(names.respell(list(frame.columns), source, ("data",)), axis="columns")
    return with_types(frame, names, place)


def with_types(frame: pd.DataFrame, names: PolicyNames, place: Callable[[int], str]) -> pd.DataFrame:
    spec = names.spec
    for name in [name for name in frame.columns.tolist() if spec.missing or name in spec.types or name == spec.time]:
        original = values = frame[name]
        kind = spec.types.get(name)
        if kind == "number" and values.dtype.kind not in "iuf":
            cells = trimmed(pa.table({name: _as_text(values)})[0].cast(TEXT))
            values = ColumnReader({name: cells}, names, place, comma_separated=True).read()[name]
        values = _without_markers(values, spec)
        if name == spec.time:
            values = parse_times(values, name, spec.time_format, spec.timezone, place)
        elif kind == "time":
            values = _other_times(values, name, spec, place)
        elif kind == "text":
            values = _as_text(values)
        elif kind == "category":
            values = values.astype("category")
        if values is not original:
            frame[name] = values
    return frame


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """With text for names, and the named levels of the index as columns."""
    labels = [
        "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label) for label in frame.columns
    ]
    index = frame.index
    frame = frame.set_axis(labels, axis="columns").reset_index(drop=True)
    for level, name in reversed(list(enumerate(index.names))):
        # `set_index(drop=False)` and `groupby().apply()` leave a name in both places.
        if name is not None and str(name) not in frame.columns:
            frame.insert(0, str(name), index.get_level_values(level))
    return frame


def _as_text(values: pd.Series) -> pd.Series:
    """Whole numbers that a blank turned into floats read as they were written: `7`, not `7.0`."""
    text = values.astype("str")
    return text.str.removesuffix(".0") if values.dtype.kind == "f" else text


def _without_markers(values: pd.Series, spec: DataSpec) -> pd.Series:
    if not spec.missing or values.dtype.kind in "bmM":
        return values
    if values.dtype.kind in "iuf":
        # `-200` also stands for `-200.0`.
        cells = pa.chunked_array([spec.missing])
        mark = spec.decimal or "."
        numbers = numerals.plain(cells.filter(numerals.fits(cells, mark)), mark).cast(pa.float64()).to_numpy()
        marked = values.isin(numbers.astype(np.float32) if values.dtype == np.float32 else numbers)
    else:
        marked = values.astype("str").str.strip().isin(spec.missing)
    if not marked.any():
        return values
    values = values.mask(marked)
    return values.infer_objects() if values.dtype == object else values


def _other_times(values: pd.Series, name: str, spec: DataSpec, place: Callable[[int], str]) -> pd.Series:
    """`time_format` is the time column's, which other columns of times may or may not share."""
    try:
        return parse_times(values, name, spec.time_format, spec.timezone, place)
    except GateError:
        return parse_times(values, name, None, spec.timezone, place)
