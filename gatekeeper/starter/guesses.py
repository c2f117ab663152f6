"""What columns are, going by their names and shapes. The leakage screens then add what the numbers show."""

from collections.abc import Iterator

import pandas as pd

from gatekeeper.data.names import words
from gatekeeper.data.times import looks_like_dates, parse_times
from gatekeeper.errors import GateError

LEAST_TIMES = 12
LEAST_GROUPS = 10
TIME_WORDS = {"date", "day", "time", "timestamp", "datetime", "week", "month", "period", "ts", "ds", "dt", "created"}
BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob"}
SUBJECT_WORDS = {
    "id", "patient", "subject", "customer", "client", "user", "account", "participant", "speaker", "household",
    "device", "session", "store", "shop", "sku",
}  # fmt: skip


def is_date(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "M" or (column.dtype.kind == "O" and looks_like_dates(column)))


def time_column(frame: pd.DataFrame) -> str | None:
    """A complete column of dates by which the file is sorted, or which is named as one."""
    for name, column in frame.items():
        if not is_date(column) or column.isna().any() or BIRTH_WORDS.intersection(words(name)):
            continue
        try:
            times = parse_times(column, name)
        except GateError:
            if TIME_WORDS.intersection(words(name)):
                raise
            continue
        is_sorted = times.is_monotonic_increasing or times.is_monotonic_decreasing
        if times.nunique() >= LEAST_TIMES and (is_sorted or TIME_WORDS.intersection(words(name))):
            return str(name)
    return None


def subject_column(frame: pd.DataFrame) -> str | None:
    """A complete column that is named as an identifier, and whose values recur."""
    for name, column in frame.items():
        is_name = column.dtype.kind == "O" or (
            column.dtype.kind in "iu" and ("id" in words(name) or len(words(name)) == 1)
        )
        if is_name and SUBJECT_WORDS.intersection(words(name)[-1:]) and column.notna().all():
            distinct = column.astype(str).nunique()
            if LEAST_GROUPS <= distinct <= len(column) / 1.5:
                return str(name)
    return None


def recurs(frame: pd.DataFrame, subject: str, time: str) -> bool:
    """Whether the same subjects are there from start to end, as stores are and new customers are not."""
    times = frame[time] if frame[time].dtype.kind in "iuf" else parse_times(frame[time], time)
    spans = times.rank(pct=True).groupby(frame[subject].astype(str)).agg(["min", "max"])
    return bool((spans["max"] - spans["min"]).median() > 0.7)


def useless(frame: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Columns that a starter model cannot learn from, and why."""
    for name, column in frame.items():
        if is_date(column):
            yield name, "dates: turn them into numbers in `prepare` to use them"
        elif column.dtype.kind == "O" and column.astype(str).nunique() > max(50, column.count() / 2):
            yield name, "an identifier or free text"
        elif column.dtype.kind in "iu" and column.is_unique and _is_identifier(name, column):
            yield name, "an identifier"


def _is_identifier(name: str, column: pd.Series) -> bool:
    counts_rows = column.min() <= 1 and column.max() - column.min() == len(column) - 1
    return bool(counts_rows or {"id", "index", "unnamed"}.intersection(words(name)))
