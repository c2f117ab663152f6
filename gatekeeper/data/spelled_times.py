"""Times written as text, read by a given format or by their own spelling."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gatekeeper.arrays import Array
from gatekeeper.data import dates, numerals
from gatekeeper.data.zones import zone_with
from gatekeeper.errors import GateError
from gatekeeper.text import quote

FORMAT = ("data", "time_format")
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?$"
_OFFSET = r"(?:Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?)"
_DAY_AND_CLOCK = (
    r"(?i)^(?:(?P<day>.*?\d)(?:T|,? +(?:at |- )?|_))?"
    r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9})\d*)?)?)?"
    rf" ?(?P<half>[ap]\.?m\.?)? ?(?P<offset>{_OFFSET})?$"
)
_HAS_CLOCK = r"(?i)\d:\d\d|\dT\d|\d ?[ap]\.?m\.?$|\d{4} \d\d?([.h]\d\d){1,2}$|^\d\d?h\d\d$"


@dataclass(frozen=True)
class Distinct:
    """A column's distinct texts, in the order in which they first appear."""

    name: str
    cells: pa.ChunkedArray
    place: Callable[[int], str]

    def error(self, position: int, problem: str) -> GateError:
        value, place = quote(self.cells[position].as_py()), self.place(position)
        return GateError(f"The time {value} in column {quote(self.name)}, at {place}, {problem}", FORMAT)

    def require(self, good: Array, problem: str) -> None:
        if not good.all():
            raise self.error(int(np.argmin(good)), problem)


def by_format(distinct: Distinct, time_format: str) -> pd.DatetimeIndex:
    texts = pd.Index(distinct.cells.to_pandas())
    problem = f"does not fit {quote(f'time_format: {time_format}')}. Correct one or the other."
    if time_format == "%s":
        seconds = np.asarray(pd.to_numeric(texts, errors="coerce"), dtype=float)
        distinct.require(np.abs(seconds) < 9e9, problem)
        return pd.DatetimeIndex((seconds * 1e6).round().astype("M8[us]"))
    try:
        if re.fullmatch(r"(%[YymdHMSj])+", time_format):  # as a number, 010224 has lost its first zero
            width = len(date(2000, 1, 1).strftime(time_format))
            texts = texts.where(texts.str.len() != width - 1, "0" + texts)
        zoned = "%z" in time_format or "%Z" in time_format
        if time_format == "mixed":
            raise ValueError("a column has one format")
        times = pd.to_datetime(texts, format=time_format, errors="coerce", utc=zoned)
    except (ValueError, re.error) as error:
        raise GateError(
            f"{quote(time_format)} is not a usable format: {quote(error)}. Write one such as `%d/%m/%Y %H:%M`.", FORMAT
        ) from None
    # A workbook's dates, and those that `prepare` made, have no spelling of their own.
    if times.isna().all() and numerals.all_match(distinct.cells, _ISO):
        return by_spelling(distinct)
    distinct.require(times.notna(), problem)
    if not zoned:
        return times
    offsets = pc.struct_field(pc.extract_regex(distinct.cells, f"(?P<offset>{_OFFSET})$"), "offset")
    return times.tz_convert(zone_with(times, _offsets(offsets.fill_null("Z"), distinct)))


def by_spelling(distinct: Distinct) -> pd.DatetimeIndex:
    if numerals.all_match(distinct.cells, _ISO):
        try:
            return pd.DatetimeIndex(distinct.cells.cast(pa.timestamp("us")).to_numpy())
        except pa.ArrowInvalid:
            pass  # the long way round names the value at fault
    parts = split(distinct.cells)
    wall = pd.DatetimeIndex(_days(parts["day"], distinct) + _clock(parts, distinct))
    zoned = pc.not_equal(parts["offset"], "").to_numpy()
    if not zoned.any():
        return wall
    distinct.require(zoned, "has no UTC offset, while others have one. Write them all one way.")
    offsets = _offsets(parts["offset"], distinct)
    instants = (wall - offsets).tz_localize("UTC")
    return instants.tz_convert(zone_with(instants, offsets))


def split(cells: pa.ChunkedArray) -> dict[str, pa.ChunkedArray]:
    """The day, the fields of the clock and the UTC offset, each empty where it is not written."""
    cells = pc.replace_substring_regex(cells, "[\u00a0\u202f]", " ")
    clocked = pc.if_else(pc.match_substring_regex(cells, _HAS_CLOCK), cells, None)
    found = pc.extract_regex(clocked, _DAY_AND_CLOCK)
    parts = {field.name: pc.struct_field(found, field.name) for field in found.type}
    return {name: pc.coalesce(part, cells) if name == "day" else part.fill_null("") for name, part in parts.items()}


def _days(cells: pa.ChunkedArray, distinct: Distinct) -> Array:
    encoded = cells.combine_chunks().dictionary_encode()
    texts, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    if texts == [""]:  # times of day alone
        return np.zeros(len(cells), dtype="M8[us]")
    first, orders = texts[0], dates.orders(texts[0])
    if not orders:
        raise distinct.error(0, "is not a date or a number. Correct it, or set `time_format`, such as `%d/%m/%Y`.")
    shapes = np.array([dates.shape(text) for text in texts])
    distinct.require(
        (shapes == shapes[0])[codes],
        f"is not written like {quote(distinct.cells[0].as_py())}. A time column has one format: correct it, "
        "or add it to `missing` if it means no value.",
    )
    attempts = {order: [dates.read(text, order) for text in texts] for order in orders}
    readings = {order: list(filter(None, days)) for order, days in attempts.items()}
    best = max(orders, key=lambda order: len(readings[order]))
    distinct.require(
        np.array([day is not None for day in attempts[best]])[codes],
        "is no date when read like the others. Correct it, or set `time_format`.",
    )
    order, *rivals = dates.plausible({order: days for order, days in readings.items() if len(days) == len(texts)})
    rest = _clock_format(distinct.cells[0].as_py().removeprefix(first))
    settings = " or ".join(quote(f'time_format: "{dates.as_format(first, each)}{rest}"') for each in (order, *rivals))
    if rivals:
        raise distinct.error(0, f"can be read in more than one order, like all the others. Set {settings}.")
    if dates.doubtful_years(order, readings[order]):
        raise distinct.error(0, f"leaves the year in doubt. Write years in full, or set {settings} for 1969 to 2068.")
    return np.asarray(np.array(readings[order], dtype="M8[us]")[codes])


def _clock_format(clock: str) -> str:
    clock = re.sub(f"{_OFFSET}$", "%z", re.sub("(?i)[ap]m", "%p", clock))
    codes = iter(["%I" if "%p" in clock else "%H", "%M", "%S", "%f"])
    return re.sub(r"\d+", lambda digits: next(codes, digits[0]), clock)


def _clock(parts: dict[str, pa.ChunkedArray], distinct: Distinct) -> Array:
    hour, minute, second = (
        pc.utf8_lpad(parts[field], 1, "0").cast(pa.int64()).to_numpy() for field in ("hour", "minute", "second")
    )
    micros = pc.utf8_slice_codeunits(pc.utf8_rpad(parts["fraction"], 6, "0"), 0, 6).cast(pa.int64()).to_numpy()
    halved = pc.not_equal(parts["half"], "").to_numpy()
    afternoon = pc.starts_with(pc.utf8_lower(parts["half"]), "p").to_numpy()
    seconds = (np.where(halved, hour % 12 + 12 * afternoon, hour) * 60 + minute) * 60 + second
    valid = (minute < 60) & (second < 61) & (seconds <= 86_400) & ~(halved & (hour > 12))
    distinct.require(valid, "has no such time of day. Correct it, or set `time_format`.")
    return np.asarray((seconds * 1_000_000 + micros).astype("m8[us]"))


def _offsets(cells: pa.ChunkedArray, distinct: Distinct) -> pd.TimedeltaIndex:
    encoded = cells.combine_chunks().dictionary_encode()
    written = [re.search(r"([-+])(\d\d?):?(\d\d)?$", text) for text in encoded.dictionary.to_pylist()]
    each = [int(f"{found[1]}1") * (60 * int(found[2]) + int(found[3] or 0)) if found else 0 for found in written]
    minutes = np.array(each)[encoded.indices.to_numpy()]
    distinct.require(np.abs(minutes) < 24 * 60, "has no such UTC offset. Correct it.")
    return pd.TimedeltaIndex(minutes.astype("m8[m]").astype("m8[us]"))
