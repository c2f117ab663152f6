"""Signs that a column names subjects, each with several rows, rather than a category or a measurement."""

from collections.abc import Sequence

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.layout.names import comes_round, named_as_subject, named_as_time
from gatekeeper.leakage.screens.layout.patterns import NEARLY_ALWAYS, Sign, by_design, climbs, evenly_used, flat
from gatekeeper.leakage.screens.sample import Sample

FEWEST_NAMED = 5
FEWEST_UNNAMED = 8
MANY = 30
FEWEST_REPEATS = 20
MOST_DISTINCT = 0.9  # values for each row
RUNS_FOR_EACH = 1.3
MOST_PASSES = 2  # through all the subjects, as for left eyes and then right ones
WITNESSES = 8
ALIKE = 0.05  # share of another column's variance
VERY_ALIKE = 0.25


def subject_sign(sample: Sample, column: Column, calendars: Sequence[Column]) -> Sign | None:
    if not _could_name_subjects(sample, column, calendars):
        return None
    # `family` may be the family's size.
    counts_things = column.numeric and column.distinct < MANY and not (flat(column) or _in_runs(column))
    if named_as_subject(column) and not counts_things:
        return Sign("is named like an id", strong=True, named=True)
    if named_as_time(column) or (column.distinct < FEWEST_UNNAMED and not evenly_used(column)):
        return None
    if _in_runs(column) and (not column.numeric or evenly_used(column) or _numbered(column)):
        return Sign("comes in runs of rows", strong=column.distinct >= FEWEST_UNNAMED)
    if column.distinct < FEWEST_UNNAMED:
        return None
    if evenly_used(column) and _crosses_a_clock(sample, column, calendars):
        return Sign("has one row for each time", strong=True)
    if len(column) - len(column.counts) < FEWEST_REPEATS:
        return None
    of_features = _likeness(column, _witnesses(sample, column))
    likeness = max(of_features, _likeness(column, [sample.outcomes[:, 0]]))
    if likeness >= ALIKE and column.distinct >= 2 * FEWEST_UNNAMED and _fixes_another(sample, column):
        return Sign("has other columns constant within it", strong=not column.numeric or _in_runs(column))
    if likeness >= ALIKE and by_design(column):
        return Sign("has about equally many rows for each value", strong=True)
    if column.distinct >= MANY:
        alike = likeness >= (VERY_ALIKE if column.numeric else ALIKE)
    else:  # a few values that differ only in their target are a category that matters
        alike = of_features >= VERY_ALIKE and flat(column)
    return Sign("gathers rows that are alike", strong=False) if alike else None


def _could_name_subjects(sample: Sample, column: Column, calendars: Sequence[Column]) -> bool:
    if not column.could_name or column.distinct < FEWEST_NAMED or comes_round(column):
        return False
    known = np.count_nonzero(~column.missing)
    if known < len(column) / 2 or column.counts[: column.distinct].max() > known / 2:
        return False
    if sample.complete and column.distinct > MOST_DISTINCT * known:
        return False
    # A part of the date, unless the date is the subject's own, as a birthday is.
    finer = (date for date in calendars if not date.nearly_unique and date.distinct > column.distinct)
    return named_as_subject(column) or not any(column.constant_within(date) >= NEARLY_ALWAYS for date in finer)


def _in_runs(column: Column) -> bool:
    """Each value fills one or two stretches of the file, or more of equal length."""
    starts = np.flatnonzero(np.r_[True, np.diff(column.codes) != 0, True])
    lengths = np.diff(starts)
    if len(column) - len(lengths) < FEWEST_REPEATS / 2:
        return False
    regular = lengths.mean() >= 3 and lengths.std() <= 0.1 * lengths.mean() and not climbs(column)
    few = lengths.mean() >= 4 and len(lengths) <= MOST_PASSES * len(column.counts)
    passes = few and column.numeric and not climbs(column)  # an ordinary category may fill a few stretches too
    return bool(len(lengths) <= RUNS_FOR_EACH * len(column.counts) or regular or passes)


def _numbered(column: Column) -> bool:
    """Whole numbers that count things off, from 0, 1, 101 or the like. A file may be sorted by a measurement too."""
    first, last = column.levels[[0, -1]]
    return bool(first % 100 in (0, 1) and last - first < 2 * column.distinct and flat(column))


def _crosses_a_clock(sample: Sample, column: Column, calendars: Sequence[Column]) -> bool:
    """With a time it names each row, as in a panel."""
    for clock in (*calendars, *filter(named_as_time, sample.columns.values())):
        pairs = clock.codes * len(column.counts) + column.codes
        if clock.distinct * column.distinct <= 2 * len(sample.table) and len(np.unique(pairs)) == len(column):
            return True
    return False


def has_features_of_its_own(sample: Sample, column: Column) -> bool:
    """Rows of one value are alike in other ways than their target explains, as one person's measurements are."""
    return _likeness(column, [sample.apart_from_target(values) for values in _witnesses(sample, column)]) >= ALIKE


def _witnesses(sample: Sample, column: Column) -> list[Array]:
    features = [feature for feature in sample.features if feature.numeric and feature is not column]
    return [feature.ranks for feature in sorted(features, key=lambda feature: -feature.distinct)[:WITNESSES]]


def _likeness(column: Column, witnesses: Sequence[Array]) -> float:
    """The most of any witness's variance that the column's values explain beyond chance, and beyond a smooth trend."""
    sizes, free = column.counts, len(column) - len(column.counts)
    shares = []
    for values in witnesses:
        means = column.means(values)
        within = np.square(values - means[column.codes]).sum() / free
        total = values.var()
        if column.numeric:  # against the next value's rows, rather than against all rows
            pairs = (np.diff(means) ** 2 + within * (2 - 1 / sizes[1:] - 1 / sizes[:-1])) / 2
            total = min(total, np.average(pairs, weights=np.minimum(sizes[1:], sizes[:-1])))
        chance = 3 * within * np.sqrt(2 * len(sizes) / free / len(column))
        shares.append((total - within - chance) / values.var())
    return float(np.nanmax([0.0, *shares]))


def _fixes_another(sample: Sample, column: Column) -> bool:
    """Some coarser feature never changes within it, as a patient's sex does not."""
    for other in sample.columns.values():
        if other.counts.max() <= 0.9 * len(other) and other.distinct < column.distinct:
            # Bands of a number, such as age groups, are constant within it too, but follow its order.
            changes = np.count_nonzero(np.diff(np.rint(column.means(other.codes))))
            if other.constant_within(column) >= 0.99 and (not column.numeric or changes > other.distinct + 1):
                return True
    return False
