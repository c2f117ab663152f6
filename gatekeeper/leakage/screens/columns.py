"""A column of any type as plain arrays, so that no detector has to think about dtypes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.data import dates
from gatekeeper.data.times import looks_like_dates, parse_times
from gatekeeper.errors import GateError

MICROSECONDS_A_DAY = 86_400e6
MOST_DECIMALS = 9
NEARLY_UNIQUE = 0.98
MOST_PATTERNS = 50
_DIGITS = re.compile(r"\d(?:[\d.,-]*\d)?")
_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


@dataclass(frozen=True)
class Column:
    name: str
    codes: Array  # positions in `levels`; one past the last where the value is missing
    levels: Array  # the distinct values: numbers in rising order, anything else in order of appearance
    values: Array | None = None  # float64, NaN where missing, days for dates; None for text
    dated: bool = False

    @classmethod
    def of_numbers(cls, name: str, values: Array, dated: bool = False) -> "Column":
        values = np.where(np.isfinite(values), values, np.nan)
        levels, codes = np.unique(values, return_inverse=True)  # all NaNs become one last level
        return cls(name, codes, levels[~np.isnan(levels)], values, dated)

    @classmethod
    def read(cls, name: str, series: pd.Series) -> "Column":
        values = numbers_in(series)
        if values is not None:
            return cls.of_numbers(name, values, series.dtype.kind == "M")
        codes, levels = factorized(series)
        days = _days_in(levels, name)
        if days is not None:
            return cls.of_numbers(name, np.append(days, np.nan)[codes], dated=True)
        return cls(name, codes, np.asarray(levels, dtype=object))

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def distinct(self) -> int:
        return len(self.levels)

    @property
    def numeric(self) -> bool:
        return self.values is not None

    @cached_property
    def counts(self) -> Array:
        """Rows for each code."""
        return np.bincount(self.codes)

    @cached_property
    def missing(self) -> Array:
        return np.asarray(self.codes == self.distinct)

    @property
    def varies(self) -> bool:
        return len(self.counts) > 1

    @cached_property
    def whole(self) -> bool:
        return self.numeric and not self.dated and bool((self.levels == np.rint(self.levels)).all())

    @property
    def could_name(self) -> bool:
        """Text or whole numbers, as the names of things are."""
        return self.whole or not self.numeric

    @property
    def nearly_unique(self) -> bool:
        return self.distinct >= NEARLY_UNIQUE * len(self)

    @cached_property
    def ranks(self) -> Array:
        """Between 0 and 1, equal for equal values; missing values come last."""
        return np.asarray((np.cumsum(self.counts) - self.counts / 2)[self.codes] / len(self))

    @cached_property
    def numbers(self) -> Array:
        """The values; all NaN for text."""
        return np.full(len(self), np.nan) if self.values is None else self.values

    @cached_property
    def rounding(self) -> float:
        """The most by which writing the numbers with this many decimals can have changed one."""
        some = self.levels[:: max(1, self.distinct // 200)]
        for decimals in range(MOST_DECIMALS + 1):
            scaled = some * 10.0**decimals
            if (np.abs(scaled - np.rint(scaled)) <= 1e-13 * np.abs(scaled) + 1e-9).all():
                return 0.5 * 10.0**-decimals
        return 0.0

    @cached_property
    def patterns(self) -> "Column | None":
        """For codes and stock phrases, the text around the numbers: the C of an invoice may stand for cancelled."""
        if self.numeric or self.distinct < len(self) / 2:
            return None
        for some in (self.levels[: 4 * MOST_PATTERNS], self.levels):
            codes, levels = pd.factorize(np.array([_DIGITS.sub("#", str(text)) for text in some], dtype=object))
            if len(levels) > min(MOST_PATTERNS, len(some) / 2):
                return None
        return Column(self.name, np.append(codes, len(levels))[self.codes], levels) if len(levels) > 1 else None

    def on(self, rows: Array) -> "Column":
        if self.values is not None:
            return Column.of_numbers(self.name, self.values[rows], self.dated)
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Column(self.name, codes, self.levels[used[used < self.distinct]])

    def in_bands(self, bands: int) -> "Column":
        """Cut into about equally many rows."""
        return Column.of_numbers(self.name, np.floor(self.ranks * bands))

    def means(self, values: Array) -> Array:
        """The mean of the values for each code."""
        return np.asarray(np.bincount(self.codes, values) / self.counts)

    def rank_correlation(self, other: "Column") -> float:
        return float(np.corrcoef(self.ranks, other.ranks)[0, 1])

    def constant_within(self, key: "Column") -> float:
        """Of the rows that repeat a value of `key`, the share that also repeat this column's value."""
        one_of_each = np.empty(len(key.counts), dtype=self.codes.dtype)
        one_of_each[key.codes] = self.codes
        return 1 - np.count_nonzero(one_of_each[key.codes] != self.codes) / max(1, len(self) - len(key.counts))


def row_labels(columns: Sequence[Column]) -> Array:
    """Equal for rows that are equal in all the columns."""
    labels = np.zeros(len(columns[0]), dtype=np.int64)
    for column in sorted(columns, key=lambda column: -column.distinct):
        labels, distinct = pd.factorize(labels * len(column.counts) + column.codes)
        if len(distinct) == len(labels):
            break
    return labels


def numbers_in(series: pd.Series) -> Array | None:
    """The column as floats if its type is numbers, truth values, dates or durations."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = numbers_in(pd.Series(series.cat.categories))
        return None if levels is None else np.append(levels, np.nan)[series.cat.codes.to_numpy()]
    kind = series.dtype.kind
    if kind in "mM":
        times = pd.DatetimeIndex(series) if kind == "M" else pd.TimedeltaIndex(series)
        return np.where(times.isna(), np.nan, times.as_unit("us").asi8 / MICROSECONDS_A_DAY)
    if kind in "biuf" or (series.dtype == object and pd.api.types.infer_dtype(series) in _NUMBER_KINDS):
        with suppress(OverflowError, TypeError, ValueError):
            values = np.asarray(series.to_numpy(dtype=float, na_value=np.nan))
            # Long ids do not fit a float, and are better compared as they are.
            return None if kind in "iu" and (np.abs(values) > 2.0**53).any() else values
    return None


def factorized(series: pd.Series) -> tuple[Array, Any]:
    """Codes in order of appearance, with one past the last for missing values, and the distinct values."""
    try:
        codes, levels = pd.factorize(series)
    except (TypeError, NotImplementedError):  # lists and the like
        codes, levels = pd.factorize(series.astype(object).map(repr, na_action="ignore"))
    return np.where(codes < 0, len(levels), codes), levels


def _days_in(levels: Any, name: str) -> Array | None:
    if isinstance(levels, pd.PeriodIndex):
        return numbers_in(pd.Series(levels.to_timestamp()))
    values = pd.Series(np.asarray(levels, dtype=object))
    if len(values) < 2 or not any(map(str.isdigit, f"{levels[0]}{levels[-1]}")) or not looks_like_dates(values):
        return None
    with suppress(GateError):
        return numbers_in(parse_times(values, name))
    # Day and month could be either way round. The wrong way scatters the dates, and leaves wider gaps.
    readings, first = [], str(levels[0]).strip()
    for order in dates.orders(first):
        with suppress(GateError):
            readings.append(np.asarray(numbers_in(parse_times(values, name, dates.as_format(first, order)))))
    return min(readings, key=lambda days: np.nan_to_num(np.diff(np.sort(days))).max(), default=None)


def as_times(column: pd.Series) -> Array:
    """Sortable numbers for a column that was named as a clock. Rows with no time come first."""
    values = Column.read(str(column.name), column).numbers
    known = ~np.isnan(values)
    return np.where(known, values, values[known].min() if known.any() else 0.0)
