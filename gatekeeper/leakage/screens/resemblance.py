"""How alike the rows are that share a value of some column: a one-way analysis of variance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample

SAME_ORDER = 0.98
Z_OF_TARGET = 2.0
Z_OF_FEATURES = 3.5


class Resemblance(NamedTuple):
    correlation: float  # between two rows of one value
    z: float

    @classmethod
    def within(cls, codes: Array, values: Array) -> "Resemblance":
        """`values` has a row for each code, and may have several columns."""
        sizes, centred = np.bincount(codes), (values - values.mean(axis=0)).reshape(len(codes), -1)
        levels = np.count_nonzero(sizes) - 1
        free = len(codes) - levels - 1
        if not levels or not free:
            return cls(0.0, 0.0)
        explained = sum((np.bincount(codes, each) ** 2 / sizes.clip(min=1)).sum() for each in centred.T)
        between, within = explained / levels, abs(np.square(centred).sum() - explained) / free
        size = (len(codes) - np.square(sizes).sum() / len(codes)) / levels
        z = (np.cbrt(between / within) - 1) / np.sqrt(2 / 9 * (1 / levels + 1 / free))
        return cls(float((between - within) / (between + (size - 1) * within)), float(z))

    def reaches(self, bar: "Resemblance") -> bool:
        return self.correlation >= bar.correlation and self.z >= bar.z


def anything_varies_with(sample: Sample, column: Column, features: Sequence[Column]) -> bool:
    """Whether the target, a feature or the link between them differs among the column's values. If not, no fit will."""

    def z(values: Array) -> float:
        return Resemblance.within(column.codes, values).z

    if any(z(outcome) >= Z_OF_TARGET for outcome in sample.outcomes.T):
        return True
    # A date and a row number vary with each other, and that is no news.
    ranks = (feature.ranks - 0.5 for feature in features if not abs(feature.rank_correlation(column)) >= SAME_ORDER)
    return any(max(z(values), z(values * sample.outcomes[:, 0])) >= Z_OF_FEATURES for values in ranks)
