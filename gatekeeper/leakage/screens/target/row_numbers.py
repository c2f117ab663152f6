"""A row number or an id that predicts the target, because the file was sorted by it."""

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.layout import Layout
from gatekeeper.leakage.screens.layout.patterns import NEARLY_ALWAYS, is_sorted
from gatekeeper.leakage.screens.layout.times import calendar_sign
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import separation, skill_alone
from gatekeeper.leakage.screens.target.wording import leak, percent, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import quote

FEWEST_ROWS = 40
BLOCKS = 10
SORTED_BY_TARGET = 0.98
LEAST_SKILL = 0.2
SPELLS = 0.3  # what neighbouring rows explain beyond the blocks
LEAST_DISTINCT = 0.3  # values for each row; fewer are periods or subjects


def as_row_number(sample: Sample, column: Column, layout: Layout) -> Suspect | None:
    if len(column) < FEWEST_ROWS or column.distinct < LEAST_DISTINCT * len(column) or sample.table.spec.has_time:
        return None
    if (
        column.name in layout.subjects
        and sample.target.constant_within(column) > NEARLY_ALWAYS
        and not column.nearly_unique
    ):
        return None
    if column.numeric:
        if not (column.whole and (column.name in layout.clocks or is_sorted(column))) or calendar_sign(column):
            return None
        ranks = column.ranks
    else:
        texts = column.levels.astype(str)
        if not column.nearly_unique or column.missing.any() or not _numbered(texts):
            return None
        ranks = np.argsort(np.argsort(texts))[column.codes] / column.distinct
        column = Column.of_numbers(column.name, ranks)
    if sample.classifies:
        skill = _skill_of_blocks(sample, column)
        if skill < LEAST_SKILL and not (skill > 0 and separation(sample, column) >= SORTED_BY_TARGET):
            return None
    else:
        # A trend is a clock's doing. Only sorting puts the target in so strict an order.
        steps = np.sign(np.diff(sample.target.codes[np.argsort(ranks, kind="stable")]))
        skill = skill_alone(sample, column)
        if abs(steps.sum()) < SORTED_BY_TARGET * np.count_nonzero(steps) or skill < LEAST_SKILL:
            return None
    evidence = (
        f"{quote(column.name)} runs in order like a row number, yet explains {percent(skill)} of the variance of "
        f"{target_of(sample)}. The rows seem to have been sorted or numbered by their outcome."
    )
    return leak([column.name], evidence, observed=skill)


def _numbered(texts: Array) -> bool:
    return len({len(text) for text in texts[:100]}) == 1 and all(text[-1:].isdigit() for text in texts[:100])


def _skill_of_blocks(sample: Sample, column: Column) -> float:
    """How far the classes lie in a few long stretches. Classes that come and go in spells belong to a clock."""
    blocks = column.in_bands(max(BLOCKS, 2 * sample.outcomes.shape[1]))
    explained = sum((blocks.counts * blocks.means(outcome) ** 2).sum() for outcome in sample.outcomes.T)
    skill = float(explained / np.square(sample.outcomes).sum()) - 2 * blocks.distinct / len(column)
    fine = skill_alone(sample, column)
    changes = np.count_nonzero(np.diff(sample.target.codes[np.argsort(column.codes, kind="stable")]))
    if changes <= 2 * sample.target.distinct <= len(column) / 5:
        return fine
    return skill if fine < skill + SPELLS else 0.0
