"""Which columns are laid out like clocks and which like the names of subjects. No column is both."""

from dataclasses import dataclass

import numpy as np

from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.layout.names import named_as_subject, named_as_time
from gatekeeper.leakage.screens.layout.patterns import Sign, climbs, is_sorted
from gatekeeper.leakage.screens.layout.subjects import has_features_of_its_own, subject_sign
from gatekeeper.leakage.screens.layout.times import calendar_sign, counter_sign
from gatekeeper.leakage.screens.sample import Sample

SMOOTH = 0.6  # correlation of each value's mean target with the next one's


@dataclass(frozen=True)
class Layout:
    clocks: dict[str, Sign]
    subjects: dict[str, Sign]
    sure_subjects: frozenset[str]  # the others may as well be categories, or leaks


def lay_out(sample: Sample) -> Layout:
    columns = sample.columns
    clocks = {name: sign for name, column in columns.items() if (sign := calendar_sign(column))}
    calendars = [columns[name] for name in clocks]
    others = [column for name, column in columns.items() if name not in clocks]
    subjects = {column.name: sign for column in others if (sign := subject_sign(sample, column, calendars))}
    keys = [columns[name] for name in subjects]
    clocks |= {column.name: sign for column in others if (sign := counter_sign(column, keys))}
    sure = [columns[name] for name, sign in clocks.items() if sign.strong]
    for name in [name for name in clocks if name in subjects]:
        del (subjects if _keeps_time(sample, columns[name], sure) else clocks)[name]
    return Layout(clocks, subjects, frozenset(n for n in subjects if _is_sure(sample, columns[n], subjects[n])))


def _is_sure(sample: Sample, column: Column, sign: Sign) -> bool:
    return sign.strong or (not column.numeric and has_features_of_its_own(sample, column))


def _keeps_time(sample: Sample, column: Column, clocks: list[Column]) -> bool:
    """Periods and subjects may both be numbered 1, 2, 3. Time runs within a subject, and periods resemble the next."""
    if named_as_subject(column) or named_as_time(column):
        return named_as_time(column)
    if climbs(column) and not is_sorted(column) and not clocks:
        return True
    if any(is_sorted(column) and clock.constant_within(column) < 0.5 and not is_sorted(clock) for clock in clocks):
        return False
    means = column.means(sample.target.ranks)[: column.distinct]
    return bool(np.corrcoef(means[1:], means[:-1])[0, 1] >= max(SMOOTH, 2.5 / np.sqrt(len(means))))
