"""A column of times, however it is written, as datetimes or as plain numbers."""

from collections.abc import Callable
from datetime import date, time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gatekeeper.data import dates, numerals
from gatekeeper.data.spelled_times import Distinct, by_format, by_spelling, split
from gatekeeper.data.zones import named_zone
from gatekeeper.errors import GateError
from gatekeeper.text import quote

_MONTH_DOT_YEAR = r"^(0[1-9]|1[0-2])\.(19|20)\d\d$"


def row_number(position: int) -> str:
    return f"row {position + 1}"


def parse_times(
    values: pd.Series,
    name: str,
    time_format: str | None = None,
    timezone: str | None = None,
    place: Callable[[int], str] = row_number,
) -> pd.Series:
    """Datetimes, or numbers if the column is numbers and has no format. `place` words a row's position."""
    zone = named_zone(timezone) if timezone else None
    if isinstance(values.dtype, pd.CategoricalDtype | pd.ArrowDtype):
        values = pd.Series(values.to_numpy(), values.index, name=values.name).infer_objects()
    if values.dtype.kind in "iuf" and not time_format:
        return _finite(values, name, place)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif values.dtype.kind == "m":
        values = pd.Timestamp(0) + values
    elif values.dtype.kind != "M":
        values = _from_text(values, name, time_format, place)
        if values.dtype.kind != "M":
            return _finite(values, name, place)
    if zone is None and values.dt.tz is None:
        return values
    wall = values if values.dt.tz is None else values.dt.tz_convert(None)
    if (extreme := ((wall.dt.year < 2) | (wall.dt.year > 9998)).to_numpy()).any():
        raise GateError(
            f"The time in column {quote(name)}, at {place(int(extreme.argmax()))}, is at the end of the calendar, "
            "where time zones do not reach. Correct it, or remove the row.",
            ("data", "time"),
        )
    if zone is None:
        return values
    if values.dt.tz is not None:
        return values.dt.tz_convert(zone)
    # Both passes through a repeated hour become one time, so they are never on two sides of a fold.
    return values.dt.tz_localize(zone, ambiguous=np.ones(len(values), dtype=bool), nonexistent="shift_forward")


def looks_like_dates(values: pd.Series) -> bool:
    """Whether a sample of a text column reads as dates, even if day and month could be either way round."""
    sample = values.iloc[:: max(1, len(values) // 50)].dropna()
    texts = [_text(value) for value in (sample if len(sample) else values.dropna().iloc[:50])]
    texts = [text for text in texts if text and text not in numerals.NOT_AVAILABLE]
    if not texts or max(map(len, texts)) > 60:
        return False
    cells = pa.chunked_array([texts])
    if _numbers(cells) is not None:
        return False
    return all(
        any(dates.read(day, order) for order in dates.orders(day)) for day in split(cells)["day"].unique().to_pylist()
    )


def _finite(values: pd.Series, name: str, place: Callable[[int], str]) -> pd.Series:
    if not isinstance(values.dtype, np.dtype):
        values = values.astype(float if values.hasnans else values.dtype.numpy_dtype)
    if values.dtype.kind == "f" and (infinite := np.isinf(values.to_numpy())).any():
        where = place(int(infinite.argmax()))
        raise GateError(f"The time in column {quote(name)} is infinite at {where}. Correct it.", ("data", "time"))
    return values


def _text(value: object) -> str:
    if isinstance(value, pd.Period):
        value = value.start_time
    if isinstance(value, date | time):
        return value.isoformat()
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return text.strip().encode(errors="replace").decode()


def _from_text(values: pd.Series, name: str, time_format: str | None, place: Callable[[int], str]) -> pd.Series:
    texts = values if isinstance(values.dtype, pd.StringDtype) else _as_texts(values)
    cells = pc.utf8_trim_whitespace(pa.table({name: texts})[0].cast(pa.large_string()))
    encoded = numerals.blanked(cells, ("", *numerals.NOT_AVAILABLE)).combine_chunks().dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    distinct = Distinct(name, pa.chunked_array([encoded.dictionary]), lambda at: place(int(np.argmax(codes == at))))
    if not len(distinct.cells):
        times = pd.DatetimeIndex([], dtype="M8[us]")
    elif time_format:
        times = by_format(distinct, time_format)
    elif (numbers := _numbers(distinct.cells)) is not None:
        times = pd.Index(numbers.to_numpy())
    else:
        times = by_spelling(distinct)
    return pd.Series(pd.api.extensions.take(times.array, codes, allow_fill=True), values.index, name=values.name)


def _as_texts(values: pd.Series) -> pd.Series:
    try:
        codes, distinct = values.factorize()
    except TypeError:  # lists and the like, which will be refused as text
        codes, distinct = values.astype("str").factorize()
    return pd.Series(pd.array([_text(value) for value in distinct], dtype="str").take(codes, allow_fill=True))


def _numbers(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    return None if numerals.all_match(cells, _MONTH_DOT_YEAR) else numerals.parsed(cells)
