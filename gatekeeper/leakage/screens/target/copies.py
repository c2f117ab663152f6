"""A feature that is the target under other labels, or on another scale."""

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.wording import leak, percent, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import count, quote

LEAST_SURPRISE = 13.0  # in nats: chance does it about twice in a million columns
FEWEST_VALUES = 20  # with fewer, a column in step with the target is only a band of it
FEW_VALUES = 4
FIRST_LOOK = 200
FEWEST_EQUAL = 20
LEAST_EQUAL = 0.1
OVER_CHANCE = 4.0
EXCEPTIONS = 0.002
UNRELATED = 0.2


def as_copy(sample: Sample, column: Column, history: History) -> Suspect | None:
    target, name = sample.target, quote(column.name)
    known = ~column.missing
    rows = count(int(known.sum()), "row")
    equal = column.numeric and np.array_equal(column.numbers[known], target.numbers[known])
    if equal and surprise(np.bincount(target.codes[known])) >= LEAST_SURPRISE:
        evidence = f"{name} equals {target_of(sample)} on all {rows} that have it."
        # So does last week's value of a series that repeats exactly, which is missing for the first week.
        lag = not known.all() and history.comes_first(~known) and history.explains(0)
        return leak([column.name], evidence, proof=not lag)
    if column.dated:
        return None
    if _relabels(column, target) and not history.explains(0):
        evidence = (
            f"{name} is {target_of(sample)} under other labels: each value goes with one of the other, on all {rows}."
        )
        return leak([column.name], evidence, proof=True)
    if not sample.classifies and _in_step(sample, column) and not (history.only_grows or history.explains(0)):
        evidence = f"{name} is {target_of(sample)} on another scale: it puts all {rows} in the same order."
        return leak([column.name], evidence, proof=True)
    return None


def as_partial_copy(sample: Sample, column: Column, history: History) -> Suspect | None:
    """Equal on many rows. Elsewhere an honest estimate is near, on either side; a part never passes its whole."""
    if not column.numeric or column.dated or column.distinct <= FEW_VALUES:
        return None
    target = sample.target
    x, y = column.numbers[~column.missing], target.numbers[~column.missing]
    equal = x == y
    if equal.sum() < max(FEWEST_EQUAL, LEAST_EQUAL * len(y)):
        return None
    telling = y != target.levels[target.counts.argmax()]
    share, chance = equal[telling].mean(), (sample.rng().permutation(x) == y)[telling].mean()
    if equal[telling].sum() < FEWEST_EQUAL or share < max(LEAST_EQUAL, OVER_CHANCE * chance):
        return None
    if not sample.classifies and min(np.mean(x > y), np.mean(x < y)) <= EXCEPTIONS:
        elsewhere = (
            f"is {'less' if np.mean(x < y) > EXCEPTIONS else 'more'} on the others, as with a part and its whole"
        )
    elif not abs(np.corrcoef(x[~equal], y[~equal])[0, 1]) > UNRELATED:
        elsewhere = "is unrelated to it on the others"
    else:
        return None
    could_be_a_lag = history.explains(float(np.mean((x - y) ** 2) / y.var()))
    # A running maximum is equal on some rows too, and never beyond.
    if history.only_grows or (could_be_a_lag and (equal.mean() < 0.5 or history.repeats(equal.mean()))):
        return None
    evidence = (
        f"{quote(column.name)} equals {target_of(sample)} on {percent(equal.mean())} of the rows, and {elsewhere}."
    )
    return leak([column.name], evidence, observed=float(equal.mean()))


def surprise(sizes: Array) -> float:
    """How unlikely it is, in nats, to sort rows into classes of these sizes correctly by chance."""
    sizes = sizes[sizes > 0]
    return float(-(sizes * np.log(sizes / sizes.sum())).sum())


def _relabels(column: Column, target: Column) -> bool:
    """Many values may match one to one because both belong to a subject, so only a few of them prove a copy."""
    same_grain = column.distinct == target.distinct <= min(FEWEST_VALUES, len(target) / 5) and not column.missing.any()
    if target.distinct > FEW_VALUES and not (target.whole and np.ptp(target.levels) <= FEWEST_VALUES):
        return False  # a measurement of each of a few subjects, rather than classes or a rating
    return same_grain and surprise(target.counts) >= LEAST_SURPRISE and target.constant_within(column) == 1


def _in_step(sample: Sample, column: Column) -> bool:
    """No two rows are in opposite orders, though rounding may tie them."""
    if not column.numeric or min(column.distinct, sample.target.distinct) < FEWEST_VALUES:
        return False
    for rows in (sample.shuffled[:FIRST_LOOK], sample.shuffled):
        rows = rows[~column.missing[rows]]
        x, y = column.codes[rows], sample.target.codes[rows]
        if not any((np.diff(y[np.lexsort((y, sign * x))]) >= 0).all() for sign in (1, -1)):
            return False
    # With coarse values on both sides the order says little, so count the steps that they take together.
    order = np.lexsort((y, x))
    return bool(np.count_nonzero(np.diff(x[order]) * np.diff(y[order])) >= FEWEST_VALUES / 2)
