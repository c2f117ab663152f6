"""How a column's values are arranged in the file."""

from typing import NamedTuple

import numpy as np

from gatekeeper.leakage.screens.columns import Column

EVEN_SIZES = 0.35  # the most that the sizes' spread may be, over their mean
FEWEST_BY_DESIGN = 12
NEARLY_ALWAYS = 0.97


class Sign(NamedTuple):
    """Why a column may be a clock or a subject."""

    wording: str  # follows the column's name in a sentence
    strong: bool  # an ordinary feature rarely looks like this, so that less further evidence is needed
    named: bool = False  # as an id


def is_sorted(column: Column) -> bool:
    """The file is in the column's order, either way round, but for a few rows."""
    rises, falls = _turns(column)
    if not column.numeric or max(rises, falls) < max(3, NEARLY_ALWAYS * (rises + falls)):
        return False
    known = np.flatnonzero(~column.missing)
    return bool(abs(np.corrcoef(known, column.ranks[known])[0, 1]) > 0.9)


def climbs(column: Column) -> bool:
    """It rises for a few rows at least before each fall."""
    rises, falls = _turns(column)
    return bool(rises >= 2.5 * falls and rises - falls > 4 * np.sqrt(rises + falls))


def evenly_used(column: Column) -> bool:
    sizes = column.counts[: column.distinct]
    return bool(sizes.mean() >= 2 and sizes.std() <= EVEN_SIZES * sizes.mean())


def by_design(column: Column) -> bool:
    """Many values, used more evenly than random draws would use them."""
    sizes = column.counts[: column.distinct]
    return bool(column.distinct >= FEWEST_BY_DESIGN and sizes.mean() >= 2 and sizes.var() <= 0.35 * sizes.mean())


def flat(column: Column) -> bool:
    """No part of the range is much commoner than another, as the middle or the low end of a measurement's is."""
    sizes = column.counts[: column.distinct]
    if not column.numeric:
        return evenly_used(column)
    quarters = [part.mean() for part in np.array_split(sizes, 4)]
    return bool(max(quarters) <= 2 * min(quarters))


def _turns(column: Column) -> tuple[int, int]:
    steps = np.diff(column.codes[~column.missing])
    return int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
