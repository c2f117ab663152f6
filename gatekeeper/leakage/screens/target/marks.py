"""The ways in which a column singles out rows: a value that is missing, present, special or of one level."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.text import quote

FEWEST_MARKED = 12
MOST_LEVELS = 30
DOMINANT = 4  # a default value is this many times as common as the next
TELLING_LEVEL = 10.0  # chi-square


@dataclass(frozen=True)
class Mark:
    column: Column
    rows: Array  # a mask
    wording: str
    kind: Literal["missing", "special", "level"]

    @property
    def on_a_scale(self) -> bool:
        """One step of a rating or a count, whose ends honestly go with the ends of the target."""
        return self.kind == "level" and self.column.numeric and self.column.distinct > 3


def marks_in(sample: Sample, column: Column) -> Iterator[Mark]:
    if column.missing.any():
        yield Mark(column, column.missing, "is missing", "missing")
        yield Mark(column, ~column.missing, "is filled in", "missing")
    counts = column.counts[: column.distinct]
    if column.distinct < 2:
        return
    second, first = np.argpartition(counts, -2)[-2:]
    if column.distinct > 4 and counts[first] >= max(FEWEST_MARKED, DOMINANT * counts[second]):
        special, shown = column.codes == first, _shown(column, first)
        # The lowest step of a scale is an ordinary level. A code for "none" is zero or less, or far above the rest.
        coded = not column.numeric or column.levels[first] <= 0 or first == column.distinct - 1 or column.dated
        yield Mark(column, special, f"is {shown}", "special" if coded else "level")
        yield Mark(column, ~special & ~column.missing, f"is not {shown}", "special")
    elif column.numeric and column.distinct > MOST_LEVELS:
        gaps = np.diff(column.levels)
        for code, gap in ((0, gaps[0]), (column.distinct - 1, gaps[-1])):  # a code such as 999, far from the rest
            if counts[code] >= FEWEST_MARKED and gap > gaps.sum() / 3:
                yield Mark(column, column.codes == code, f"is {_shown(column, code)}", "special")
    if column.distinct <= MOST_LEVELS or not column.numeric:
        # Most levels are like the rest of the table, which their mean shows at little cost.
        lean = sum(np.square(column.means(outcome)[: column.distinct]) for outcome in sample.outcomes.T) * counts
        telling = (counts >= FEWEST_MARKED) & (lean >= TELLING_LEVEL * np.square(sample.outcomes).sum() / len(sample))
        for code in np.flatnonzero(telling)[:MOST_LEVELS]:
            yield Mark(column, column.codes == code, f"is {_shown(column, code)}", "level")


def _shown(column: Column, code: int) -> str:
    level = column.levels[code]
    return "its commonest date" if column.dated else quote(f"{level:.10g}" if column.numeric else level)
