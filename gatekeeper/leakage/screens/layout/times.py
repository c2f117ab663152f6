"""Signs that a column tells the time: dates, years and counters."""

from collections.abc import Sequence

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.data.names import words
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.layout.names import comes_round, named_as_subject, named_as_time, named_as_year
from gatekeeper.leakage.screens.layout.patterns import Sign, by_design, climbs, evenly_used, flat, is_sorted

FEWEST_TIMES = 4
FEWEST_COUNTS = 6
MOST_MISSING = 0.2
YEARS = (1600, 2100)
EPOCH_SECONDS = (6e8, 4e9)
MOSTLY = 0.7


def calendar_sign(column: Column) -> Sign | None:
    if not _could_tell_time(column, FEWEST_TIMES) or named_as_subject(column):
        return None
    second, first = np.partition(column.counts[: column.distinct], -2)[-2:]
    if first > max(10 * second, MOST_MISSING * len(column)):
        return None  # a date that stands for "never"
    if column.dated:
        return Sign("holds dates", strong=True)
    low, high = column.levels[[0, -1]]
    stamped = any(EPOCH_SECONDS[0] <= low / unit and high / unit <= EPOCH_SECONDS[1] for unit in (1, 1e3))
    if (column.whole and _packs_dates(column.levels)) or (stamped and named_as_time(column)):
        return Sign("holds dates written as numbers", strong=True)
    # A year of birth or of building describes the thing. A year of observation orders the file, or is evenly used.
    in_range = YEARS[0] <= low and high <= YEARS[1]
    if named_as_year(column) or (in_range and (is_sorted(column) or climbs(column) or evenly_used(column))):
        return Sign("holds years", strong=True)
    return None


def counter_sign(column: Column, subjects: Sequence[Column]) -> Sign | None:
    named = named_as_time(column)
    if not _could_tell_time(column, FEWEST_TIMES if named else FEWEST_COUNTS):
        return None
    gaps = np.diff(column.levels)
    regular = np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.1) >= MOSTLY
    if is_sorted(column):
        stamps = column.whole and column.nearly_unique and gaps.std() <= 2 * gaps.mean()
        counts = regular and (flat(column) or column.levels[0] in (0, 1))
        return Sign("runs through the file in order", named) if named or counts or stamps else None
    if comes_round(column) and not (column.distinct > 12 and _restarts_for(column, subjects)):
        return None
    if climbs(column):
        steps = np.diff(column.codes)
        one_by_one = np.count_nonzero(steps == 1) >= MOSTLY * np.count_nonzero(steps > 0)
        if (named or one_by_one) and _restarts_for(column, subjects):
            return Sign("counts up and starts again for each subject", named)
        if regular and one_by_one and (named or evenly_used(column)):
            return Sign("counts up and starts again", named)
    if regular and column.whole and (column.nearly_unique or by_design(column) or _named_counter(column)):
        return Sign("counts in even steps", named)
    return None


def _named_counter(column: Column) -> bool:
    """A tenure in months has a name like a period's, but seldom the bare word."""
    return named_as_time(column) and (
        evenly_used(column) or (len(words(column.name)) == 1 and column.levels[0] in (0, 1))
    )


def _could_tell_time(column: Column, fewest: int) -> bool:
    return column.numeric and column.distinct >= fewest and column.missing.mean() <= MOST_MISSING


def _packs_dates(levels: Array) -> bool:
    """YYYYMM, YYMMDD or YYYYMMDD, with enough values that they do not fit by chance."""
    if len(levels) < 12 or not 1e4 <= levels[0] <= levels[-1] < 3e7:
        return False
    last, middle = levels % 100, levels // 100 % 100
    monthly = YEARS[0] <= levels[0] // 100 and levels[-1] // 100 <= YEARS[1] and last.max() <= 12
    daily = last.max() <= 31 and middle.min() >= 1 and middle.max() <= 12 and len(np.unique(middle)) > 1
    return bool(last.min() >= 1 and (monthly or daily))


def _restarts_for(column: Column, subjects: Sequence[Column]) -> bool:
    """It falls back where a new subject begins, and seldom elsewhere."""
    falls = np.diff(column.codes) < 0
    for subject in subjects:
        changes = np.diff(subject.codes) != 0
        both = np.count_nonzero(falls & changes)
        if subject is not column and both >= MOSTLY * max(falls.sum(), changes.sum()):
            return True
    return False
