"""How much of the target one column explains, or several in a ridge regression."""

from collections.abc import Sequence

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import MOST_CLASSES, Sample

COMMON_VALUE = 0.05  # a number this common is treated as a level of its own
FEWEST_OF_A_CLASS = 20
RIDGE_ROWS = 2_000
RIDGE_LEVELS = 12
RIDGE_TERMS = 200
RIDGE_PENALTY = 0.3


def skill_alone(sample: Sample, column: Column) -> float:
    """The share of the outcome's variance that the column explains, whatever the shape of the relation.

    Each row is compared with one of the same level or, for numbers, of the next value. That needs no bins, and a
    number that merely identifies a row or a subject earns nothing.
    """
    rows = sample.shuffled[np.argsort(column.codes[sample.shuffled].astype(np.uint16), kind="stable")]
    codes, counts = column.codes[rows], column.counts
    starts = np.cumsum(counts) - counts
    partner = np.arange(len(counts))
    if column.numeric and column.distinct > 1:
        following = np.r_[1 : column.distinct, column.distinct - 2]
        common = counts[: column.distinct] >= max(2, COMMON_VALUE * len(column))
        partner[: column.distinct] = np.where(common, partner[: column.distinct], following)
    partner = partner[codes]
    places = starts[partner] + (np.arange(len(rows)) - starts[codes] + 1) % counts[partner]
    outcomes = sample.outcomes[rows]
    alone = places == np.arange(len(rows))
    error = np.square(outcomes - outcomes[places]).sum() / 2 + np.square(outcomes[alone]).sum()
    return float(1 - error / np.square(outcomes).sum())


def separation(sample: Sample, column: Column) -> float:
    """The best that one split of the column does for any class: its share on one side, less the others' share there.

    Unlike R², this does not shrink as the class gets rarer.
    """
    target, best = sample.target, 0.0
    for code in np.argsort(-target.counts)[: MOST_CLASSES if target.distinct > 2 else 1]:
        size = target.counts[code]
        if min(size, len(sample) - size) >= FEWEST_OF_A_CLASS:
            inside = np.bincount(column.codes, target.codes == code)
            leans = inside / size - (column.counts - inside) / (len(sample) - size)
            few = len(leans) <= min(size, len(sample) - size) / 4
            best = max(best, leans.clip(min=0).sum() if few else np.abs(np.cumsum(leans)).max() * column.numeric)
    return float(best)


def linear_terms(sample: Sample, columns: Sequence[Column]) -> Array:
    """The columns as terms of a regression, on the first `RIDGE_ROWS` of the shuffled rows."""
    rows = sample.shuffled[:RIDGE_ROWS]
    terms = [np.ones(len(rows))]
    for column in columns:
        if column.numeric:
            ranks = 2 * column.ranks[rows] - 1
            terms += [ranks, ranks**3] if column.distinct > RIDGE_LEVELS else [ranks]
        else:
            terms += [column.codes[rows] == code for code in np.argsort(-column.counts)[:RIDGE_LEVELS]]
    return np.column_stack(terms[:RIDGE_TERMS])


def ridge_errors(sample: Sample, columns: Sequence[Column]) -> Array:
    """The leave-one-out errors of a ridge regression on the columns, for the rows of `linear_terms`."""
    design, outcomes = linear_terms(sample, columns), sample.outcomes[sample.shuffled[:RIDGE_ROWS]]
    solved = np.linalg.solve(design.T @ design + RIDGE_PENALTY * np.eye(design.shape[1]), design.T)
    leverage = np.einsum("ij,ji->i", design, solved)[:, None]
    return np.asarray((outcomes - design @ (solved @ outcomes)) / (1 - leverage))


def ridge_skill(sample: Sample, columns: Sequence[Column]) -> float:
    outcomes = sample.outcomes[sample.shuffled[:RIDGE_ROWS]]
    return float(1 - np.square(ridge_errors(sample, columns)).sum() / np.square(outcomes).sum())
