"""Classes that are cut from a feature, and features that are bands cut from a numeric target."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.target.copies import surprise
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.wording import leak, percent, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import number, quote

EXCEPTIONS = 0.005  # of each class, at each end of its range
MOST_TIED = 0.3
FEWEST_VALUES = 4
LEAST_SURPRISE = 20.0
MOST_BANDS = 60
FEWEST_ON_A_SIDE = 15
MISPLACED = 0.12  # over all rows, and again over those beside the cut
THINNEST_SIDE = 0.02
STRAY = 0.02
THINNEST_SET = 0.1
MOST_DIVISIONS = 2
WIDE_GAP = 0.25  # standard deviations


def as_cut(sample: Sample, column: Column, history: History) -> Suspect | None:
    if sample.classifies:
        return _classes_cut_from(sample, column)
    if len(column.counts) <= min(MOST_BANDS, len(sample) / 5):
        return bands_of_target(sample, column, quote(column.name), history)
    if not column.missing.any() or history.comes_first(column.missing):
        return None
    filled = Column.of_numbers(column.name, column.missing * 1.0)
    return bands_of_target(sample, filled, f"Whether {quote(column.name)} is filled in", history)


def _classes_cut_from(sample: Sample, column: Column) -> Suspect | None:
    target, known = sample.target, ~column.missing
    if not column.numeric or column.distinct < max(FEWEST_VALUES, target.distinct + 1) or known.mean() < 0.5:
        return None
    classes, codes = target.codes[known], column.codes[known]
    sizes = np.bincount(classes)
    sizes = sizes[sizes > 0]
    if surprise(sizes) < LEAST_SURPRISE or sizes.mean() < 5:
        return None
    ordered = np.sort(classes * len(column.counts) + codes) % len(column.counts)
    ends, spare = np.cumsum(sizes), (EXCEPTIONS * sizes).astype(int)
    lows, highs = ordered[ends - sizes + spare], ordered[ends - 1 - spare]
    order = np.lexsort((highs, lows))
    below, above = highs[order][:-1], lows[order][1:]
    if (below > above).any():
        return None
    # Rounding leaves rows of both classes at the value where they meet.
    for tie in below[below == above]:
        tied = np.bincount(classes[codes == tie])
        if tied.sum() > MOST_TIED * len(codes) or tied.sum() - tied.max() > MOST_TIED * sizes.min():
            return None
    where = f"at about {number(column.levels[below[0]])}" if len(sizes) == 2 else f"into {len(sizes)} ranges"
    evidence = f"Cutting {quote(column.name)} {where} gives the classes of {target_of(sample)}, on {len(codes):,} rows."
    return leak([column.name], evidence)


def find_divisions(sample: Sample, columns: Sequence[Column]) -> list[Suspect]:
    """Text whose levels each belong to one set of classes. If many columns do that, the classes just differ."""
    target, found = sample.target, []
    if not sample.classifies or not 2 < target.distinct <= MOST_BANDS:
        return []
    for column in columns:
        if column.numeric or not 2 <= len(column.counts) <= min(MOST_BANDS, len(sample) / 10):
            continue
        meets = np.zeros((len(column.counts), target.distinct), dtype=bool)
        meets[column.codes, target.codes] = True
        sizes = np.bincount(connected_components(meets.T @ meets, directed=False)[1][target.codes])
        if len(sample) - sizes.max() >= max(FEWEST_ON_A_SIDE, THINNEST_SET * len(sample)):
            evidence = (
                f"The values of {quote(column.name)} divide the classes of {target_of(sample)} into {len(sizes)} sets, "
                f"with no exception in {len(sample):,} rows."
            )
            found.append(leak([column.name], evidence))
    return found if len(found) <= MOST_DIVISIONS else []


def lies_in_a_gap(target: Column, below: float, above: float) -> bool:
    """Whether a cut falls between two clusters, such as species, which any honest feature can tell apart."""
    if below <= target.levels[0] or above >= target.levels[-1]:  # one side is a single value, such as no claim
        return False
    return bool(above - below > max(WIDE_GAP * target.numbers.std(), 3 * np.median(np.diff(target.levels))))


def bands_of_target(sample: Sample, column: Column, wording: str, history: History) -> Suspect | None:
    """Some of the column's values hold the rows below a cut and the others those above, right up to the cut."""
    target, size = sample.target, len(sample)
    means = column.means(target.ranks)
    order = np.argsort(means)
    below = np.cumsum(column.counts[order])[:-1]
    rank_sums = np.cumsum((means * column.counts)[order])[:-1] * size
    disorder = (rank_sums - below**2 / 2) / (below * (size - below))  # one less the AUC
    # A cut in a thin tail is sharp by chance.
    smaller = np.minimum(below, size - below)
    usable = smaller >= max(FEWEST_ON_A_SIDE, THINNEST_SIDE * size)
    best = int(np.argmin(np.where(usable, disorder, np.inf)))
    if not usable[best] or disorder[best] > MISPLACED:
        return None
    cut, side = int(below[best]), int(smaller[best])
    is_high = np.isin(column.codes, order[best + 1 :])
    rows = sample.shuffled[np.argsort(target.codes[sample.shuffled], kind="stable")]
    values = target.numbers[rows]
    wrong = is_high[rows] != (np.arange(size) >= cut)
    if values[cut - 1] == values[cut] and np.mean(values == values[cut]) <= MOST_TIED:
        wrong &= (values != values[cut]) | (wrong[values != values[cut]].any())
    reach = max(FEWEST_ON_A_SIDE, side // 10)
    if wrong.sum() > MISPLACED * 2 * side or wrong[cut - reach : cut + reach].mean() > MISPLACED:
        return None
    if np.mean(wrong[cut - reach : cut + reach]) > STRAY + 2 * wrong.mean():
        return None  # errors that gather at the cut are those of an honest predictor
    if lies_in_a_gap(target, values[cut - 1], values[cut]):
        return None
    if history.explains_side(values[cut - 1], int(wrong.sum()), size):
        return None
    right = 1 - float(wrong.mean())
    evidence = (
        f"{wording} tells whether {target_of(sample)} is above {number(values[cut - 1])} for "
        f"{percent(right)} of the rows, even right beside that value. It looks cut from the target."
    )
    return leak([column.name], evidence, observed=right)
