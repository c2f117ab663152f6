"""A feature that is the target shifted or scaled by group: a leave-one-out mean, a price less its shop's average."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column, row_labels
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.wording import leak, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import quote

MOST_KEYS = 30
PAIRS = 100
FEWEST_FREE_ROWS = 20
AGREEMENT = 0.85
TELLS_ALONE = 0.05  # a feature of which the target leaves less than this needs no groups
CLOSE = 0.01  # unexplained variance
EXACT = 1e-9


def find_offsets(
    sample: Sample, columns: Sequence[Column], leaks: Collection[str], history: History
) -> Iterator[Suspect]:
    """Known `leaks` and terms of formulas are no keys: within their values, any other term follows the target."""
    columns = [column for column in columns if column.numeric and column.distinct > 2 * sample.outcomes.shape[1]]
    keys = [c for c in sample.columns.values() if (c.could_name or c.dated) and len(c) - c.distinct >= FEWEST_FREE_ROWS]
    keys = [key for key in keys if key.name not in leaks]
    for key in sorted(keys, key=lambda key: (key.numeric, -key.distinct))[:MOST_KEYS]:
        for column in _moving_with_target(sample, columns, key):
            if column is key or _left_by_target(sample, column) < TELLS_ALONE:
                continue
            unexplained = _unexplained_within(sample, column, key)
            if unexplained <= CLOSE and not history.explains(unexplained) and not history.only_grows:
                evidence = (
                    f"Within each value of {quote(key.name)}, {quote(column.name)} is a straight-line function of "
                    f"{target_of(sample)}, as a leave-one-out mean or a share of a total is. "
                    "A row's own label follows from it."
                )
                # On one day, the lags of series that move together are in proportion too.
                proof = unexplained <= EXACT and key.name != sample.table.spec.time
                yield leak([column.name], evidence, proof=proof, pooling=", or work it out inside the model's pipeline")
                columns = [other for other in columns if other is not column]


def _left_by_target(sample: Sample, column: Column) -> float:
    values = np.nan_to_num(column.numbers - np.nanmean(column.numbers))
    return float(sample.apart_from_target(values).var() / values.var())


def _moving_with_target(sample: Sample, columns: Sequence[Column], key: Column) -> list[Column]:
    """A quick look: between two rows of one group, they nearly always move with the target, or against it."""
    rows = sample.shuffled[np.argsort(key.codes[sample.shuffled].astype(np.uint16), kind="stable")]
    steps = np.diff(sample.target.codes[rows])
    places = np.flatnonzero((np.diff(key.codes[rows]) == 0) & (steps != 0))
    places = places[:: 1 + len(places) // PAIRS]
    if len(places) < FEWEST_FREE_ROWS or not columns:
        return []
    first, second = rows[places], rows[places + 1]
    moves = np.sign([column.codes[second] - column.codes[first] for column in columns])
    if sample.classifies and sample.target.distinct > 2:  # classes have no order, so go by each pair of them
        pairs = np.unique(np.sort(sample.target.codes[[first, second]], axis=0), axis=1, return_inverse=True)[1]
        agreement = np.abs(moves * np.sign(steps[places]) @ np.eye(pairs.max() + 1)[pairs.ravel()]).sum(axis=1)
    else:
        agreement = np.abs(moves @ np.sign(steps[places]))
    return [columns[place] for place in np.flatnonzero(agreement >= AGREEMENT * len(places)).tolist()]


def _unexplained_within(sample: Sample, column: Column, key: Column) -> float:
    """The share of the target's variance within groups that a line for each group leaves."""

    def centred(values: Array) -> Array:
        return np.asarray(values - key.means(values)[key.codes])

    x, y = centred(column.numbers), centred(sample.target.numbers)
    if sample.classifies and sample.target.distinct > 2:
        classes = np.column_stack([centred(outcome) for outcome in sample.outcomes.T])
        scale = key.counts[key.codes] - 1  # a leave-one-out mean moves less in a larger group
        y = classes @ np.linalg.lstsq(classes, np.nan_to_num(x * scale), rcond=1e-9)[0]
    xx, xy, yy = (np.bincount(key.codes, product) for product in (x * x, x * y, y * y))
    usable = (yy > EXACT * yy.max()) & ~np.isnan(xx)
    # Any two points lie on a line, however often they are repeated.
    points = row_labels([key, *sample.features] if sample.classifies else [key, sample.target])
    sizes = np.bincount(key.codes[np.unique(points, return_index=True)[1]])
    usable &= sizes > 2
    if (sizes[usable] - 2).sum() < FEWEST_FREE_ROWS:
        return 1.0
    return float(1 - np.where(xx > 0, xy**2 / xx, 0)[usable].sum() / yy[usable].sum())
