"""Two features whose sum, difference, product or ratio gives the target away, on whatever scale."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import separation, skill_alone
from gatekeeper.leakage.screens.target.cuts import bands_of_target
from gatekeeper.leakage.screens.target.fitting import standardised
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.wording import leak, percent, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import quote

SEARCH_ROWS = 128
MOST_PAIRS = 500
FINALISTS = 3
FEWEST_ROWS = 60
FEWEST_OUTSIDE_MODE = 20
PROMISING = 0.35
BANDS = 12
ROWS_FOR_BANDS = 240  # with fewer, some bands hold one side of a cut by chance
MOST_LEVELS = 60
SKILL_OF_BANDS = 0.6
LEAST_SKILL = 0.9
LEAST_SKILL_FOR_CLASSES = 0.95
LEAD = 10.0  # times less unexplained variance than either feature alone
TOO_GOOD = 0.985
PERFECT = 0.995
WEAK_ALONE = 0.25
HALF_SEPARATED = 0.5
WORDING = ("{0} − {1}", "{0} + {1}", "{0} / {1}", "{0} × {1}", "The gap between {0} and {1}")


def _combined(a: Array, b: Array) -> list[Array]:
    return [a - b, a + b, a / b, a * b, np.abs(a - b)]


def find_pair(sample: Sample, columns: Sequence[Column], history: History) -> Suspect | None:
    columns = [column for column in _as_numbers(columns) if column.missing.mean() <= 0.5]
    target = sample.target
    if len(columns) < 2 or len(sample) < FEWEST_ROWS or len(sample) - target.counts.max() < FEWEST_OUTSIDE_MODE:
        return None
    rows = _balanced_rows(sample)
    values = np.array([column.numbers[rows] for column in columns])
    outcomes = sample.outcomes[rows]
    first, second = _pairs(np.array([column.ranks[rows] for column in columns]), outcomes)
    # Rows that are neighbours in a telling combination have like outcomes.
    order = np.argsort(np.concatenate(_combined(values[first], values[second])), axis=1)
    unlike = np.square(outcomes[:, None] - outcomes).sum(axis=2).astype(np.float32)
    promise = 1 - unlike[order[:, 1:], order[:, :-1]].mean(axis=1) / unlike.mean()
    for place in np.argsort(-promise)[:FINALISTS]:
        if not promise[place] >= PROMISING:
            break
        kind, pair = divmod(int(place), len(first))
        a, b = columns[first[pair]], columns[second[pair]]
        known = ~(a.missing | b.missing)
        if known.sum() >= FEWEST_ROWS and a.dated == b.dated:
            part = sample if known.all() else sample.on(sample.rows[known])
            a, b = a.on(known), b.on(known)
            if evidence := _together(part, a, b, kind, history) or _compared(part, a, b, history):
                return leak([a.name, b.name], evidence)
    return None


def _as_numbers(columns: Sequence[Column]) -> Iterator[Column]:
    """Also flags, and texts that share their levels, as the room booked and the room given do."""
    texts = [column for column in columns if not column.numeric and column.distinct <= MOST_LEVELS]
    uses = Counter(str(level) for column in texts if column.distinct > 2 for level in column.levels)
    places = {level: place for place, level in enumerate(uses)}
    for column in columns:
        if column.numeric:
            yield column
        elif column.distinct == 2:
            yield Column.of_numbers(column.name, column.codes)
        elif 2 < column.distinct <= MOST_LEVELS and np.mean([uses[str(level)] > 1 for level in column.levels]) >= 0.5:
            numbers = np.array([*(places[str(level)] for level in column.levels), np.nan])
            yield Column.of_numbers(column.name, numbers[column.codes])


def _together(sample: Sample, a: Column, b: Column, kind: int, history: History) -> str | None:
    combined = Column.of_numbers("", _combined(a.numbers, b.numbers)[kind])
    written = WORDING[kind].format(quote(a.name), quote(b.name))
    if sample.outcomes.shape[1] > 1 and separation(sample, combined) >= TOO_GOOD:
        alone = max(separation(sample, a), separation(sample, b))
        if alone <= HALF_SEPARATED:
            return f"{written} tells one class of {target_of(sample)} from the others, which neither does alone."
    # Bands as well, since a subject's number plus a little noise tells the subject, and so the target.
    if not skill_alone(sample, combined.in_bands(BANDS)) >= SKILL_OF_BANDS:
        return None
    skill, alone = _skill(sample, combined), max(_skill(sample, a), _skill(sample, b), 0.0)
    cancels = alone <= WEAK_ALONE and skill >= (LEAST_SKILL_FOR_CLASSES if sample.classifies else LEAST_SKILL)
    leads = skill >= TOO_GOOD and 1 - alone >= LEAD * max(1 - skill, 1 - PERFECT)
    independent_causes = not sample.classifies and kind < 2 and abs(a.rank_correlation(b)) < WEAK_ALONE
    if not (cancels or leads) or independent_causes or history.explains(1 - skill):
        return None
    return (
        f"{written} explains {percent(skill)} of the variance of {target_of(sample)}. "
        f"The better of the two alone explains {percent(alone)}."
    )


def _compared(sample: Sample, a: Column, b: Column, history: History) -> str | None:
    """Whether the outcome of comparing the two is a band of a numeric target."""
    if sample.classifies or history.explains(1.0):  # comparing two lags tells where in its cycle a series is
        return None
    one, other, gap = quote(a.name), quote(b.name), Column.of_numbers("", a.numbers - b.numbers)
    for outcome, wording in (
        (gap.numbers > 0, f"Whether {one} is above {other}"),
        (gap.numbers == 0, f"Whether {one} equals {other}"),
        (gap.in_bands(BANDS if len(sample) >= ROWS_FOR_BANDS else 1).codes, f"{one} − {other}"),
    ):
        column = Column.of_numbers("", outcome * 1.0)
        if column.varies and (band := bands_of_target(sample, column, wording, history)):
            return band.evidence
    return None


def _skill(sample: Sample, column: Column) -> float:
    """Ties beside a clean cut count against `skill_alone`."""
    clean = sample.classifies and sample.target.distinct == 2 and separation(sample, column) > 1 - 1e-9
    return 1.0 if clean else skill_alone(sample, column)


def _balanced_rows(sample: Sample) -> Array:
    """A few rows, not too many of them with the target's commonest value, in random order."""
    target = sample.target
    common = target.codes[sample.shuffled] == target.counts.argmax()
    others = sample.shuffled[~common]
    rows = np.r_[sample.shuffled[common][: min(SEARCH_ROWS // 2, 2 * len(others))], others][:SEARCH_ROWS]
    return np.asarray(sample.rng().permutation(rows))


def _pairs(ranks: Array, outcomes: Array) -> tuple[Array, Array]:
    """All pairs or, of many columns, those that explain most together."""
    first, second = np.triu_indices(len(ranks), 1)
    if len(first) <= MOST_PAIRS:
        return first, second
    scaled = standardised(ranks.T)
    between, with_target = (scaled.T @ scaled)[first, second], scaled.T @ standardised(outcomes)
    a, b = with_target[first], with_target[second]
    together = (a * a + b * b - 2 * a * b * between[:, None]).sum(axis=1) / (1.0001 - between**2)
    gain = together - np.maximum(np.square(a).sum(axis=1), np.square(b).sum(axis=1))
    best = np.argsort(-gain)[:MOST_PAIRS]
    return first[best], second[best]
