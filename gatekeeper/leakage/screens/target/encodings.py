"""A feature that holds the mean of the target over some group of rows, worked out before the split."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column, numbers_in
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import skill_alone
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.wording import leak, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import count, quote

MOST_CANDIDATES = 8
MOST_KEYS = 2
MOST_ROWS = 2_000_000  # a mean can only be checked on all of its rows
LEAST_LEANING = 1 / 12  # what chance gives on average
CENTRED = 0.4  # standard deviations between the feature's mean and the target's
FEWEST_MEANS = 3
FEWEST_SMOOTHED_MEANS = 10
FEWEST_FREE_ROWS = 20
EXACT = 1e-6
CLOSE = 0.03
LOOSE = 0.3  # enough where there are many means
MANY_MEANS = 100
A_LAG_LEAVES = 0.7  # of the variance, at most; the mean of a few rows leaves more
UNEVEN = 0.25
CLEAR_LEANING = 16 / 12  # four standard errors
LEAST_SURPRISE = 10.0  # in nats
ADVICE = ", and encode inside the model's pipeline, as scikit-learn's `TargetEncoder` does"


def find_encodings(sample: Sample, columns: Sequence[Column], history: History) -> Iterator[Suspect]:
    numeric = [c for c in columns if c.numeric and not c.dated and FEWEST_MEANS <= c.distinct < len(c)]
    numeric = [column for column in numeric if column.missing.mean() <= 0.5]
    on_scale = {column.name for column in numeric if _on_the_targets_scale(sample, column)}
    # A mean of the target goes with it, so that few columns need to be read in full.
    leanings = {c.name: np.square(c.ranks @ sample.outcomes).sum() / np.square(sample.outcomes).sum() for c in numeric}
    candidates = [c for c in numeric if leanings[c.name] >= (LEAST_LEANING if c.name in on_scale else CLEAR_LEANING)]
    candidates.sort(key=lambda column: (column.name not in on_scale, -leanings[column.name]))
    if not candidates or len(sample.table) > MOST_ROWS:
        return
    whole = sample if sample.complete else sample.on(np.arange(len(sample.table)))
    keys = [c for c in sample.columns.values() if (c.could_name or c.dated) and c.distinct < len(c)]
    for column in candidates if sample.complete else candidates[:MOST_CANDIDATES]:
        fixing = [key for key in keys if key is not column and key.distinct >= column.distinct]
        fixing = [key for key in fixing if column.constant_within(key) == 1][:MOST_KEYS]
        if not (fixing or sample.complete or (column.name in on_scale and _first_values_fit(sample, column))):
            continue
        full = whole.column(column.name)
        groupings = chain([full], (whole.column(key.name) for key in fixing))
        evidence = next(filter(None, (_as_mean(whole, full, key, column.name in on_scale) for key in groupings)), None)
        if evidence and (evidence[1] or not _could_be_a_lag(sample, column, history)):
            yield leak([column.name], evidence[0], proof=evidence[1], pooling=ADVICE)


def _could_be_a_lag(sample: Sample, column: Column, history: History) -> bool:
    """That of a smooth series is close to the target's mean at each of its values too."""
    unexplained = 1 - skill_alone(sample, column)
    return unexplained < A_LAG_LEAVES and history.explains(unexplained)


def _on_the_targets_scale(sample: Sample, column: Column) -> bool:
    low, high, mean = column.levels[0], column.levels[-1], np.nanmean(column.numbers)
    if sample.classifies:
        labels = [label for label in sample.table.classes or () if isinstance(label, int | float | np.number)]
        share = sample.table.y.mean()
        if sample.target.distinct == 2 and min(abs(mean % 1 - share), abs(1 - mean % 1 - share)) > CENTRED / 2:
            return False
        return bool(
            not column.whole and min([0, *labels]) <= low and high <= max([sample.target.distinct - 1, *labels])
        )
    y = sample.target.numbers
    reach = column.rounding if sample.complete else np.ptp(y)
    inside = y.min() - reach <= low and high <= y.max() + reach
    return bool(inside and abs(mean - y.mean()) <= CENTRED * y.std() and np.nanstd(column.numbers) <= 1.05 * y.std())


def _first_values_fit(sample: Sample, column: Column) -> bool:
    """A quick look at a large table: whether a few of the feature's values are the mean or median of their rows."""
    if sample.classifies:
        return True
    values, y = numbers_in(sample.table.frame[column.name]), sample.table.y
    for value in column.levels[np.argsort(-column.counts[: column.distinct])[:FEWEST_MEANS]]:
        own = y[values == value]
        if min(abs(own.mean() - value), abs(np.median(own) - value)) > column.rounding + EXACT * np.ptp(own):
            return False
    return True


def _encoded(sample: Sample, column: Column, key: Column) -> Array:
    """The numbers that the feature would be the mean of: the target, or the best score for each class."""
    target = sample.target
    if not sample.classifies:
        return target.numbers
    if target.distinct == 2:
        rising = np.nansum((column.numbers - np.nanmean(column.numbers)) * target.codes) >= 0
        scores = np.array([0.0, 1.0] if rising else [1.0, 0.0])
        return np.asarray((scores + (np.floor(column.levels[0]) if column.levels[-1] > 1 else 0))[target.codes])
    shares = np.column_stack([np.ones(len(key.counts)), *(key.means(outcome) for outcome in sample.outcomes.T)])
    weights = np.linalg.lstsq(shares, key.means(np.nan_to_num(column.numbers)), rcond=1e-9)[0]
    scores = weights[0] + sample.outcomes @ weights[1:]
    return np.asarray(np.rint(scores) if np.allclose(scores, np.rint(scores), atol=0.05) else scores)


def _as_mean(sample: Sample, column: Column, key: Column, on_scale: bool) -> tuple[str, bool] | None:
    if sample.outcomes.shape[1] > 1 and key.distinct < 2 * sample.target.distinct:
        return None  # some scores for the classes would fit any feature
    y = _encoded(sample, column, key)
    held, means, sizes = key.means(column.numbers), key.means(y), key.counts
    known = ~np.isnan(held)
    errors = np.bincount(key.codes, np.square(y - means[key.codes]))[known]
    held, means, sizes = held[known], means[known], sizes[known]
    free = sizes.sum() - len(sizes)
    noise = errors.sum() / max(1, free)
    if free < FEWEST_FREE_ROWS or np.count_nonzero(errors > EXACT * y.var()) < FEWEST_MEANS:
        return None
    groups = "of its own values" if key is column else f"value of {quote(key.name)}"
    said = f"{quote(column.name)} is the mean of {target_of(sample)} for each {groups} ({count(len(held), 'group')})"
    own_label = ", so each row's own label is in it."
    spread = np.average(np.square(means - np.average(means, weights=sizes)), weights=sizes)
    # An honest estimate misses each group's mean by its sampling error, which rounding must be too fine to hide.
    tolerance = column.rounding + EXACT * y.std()
    surprise = np.log(np.sqrt(noise / sizes) / tolerance).clip(min=0).sum()
    if (np.abs(held - means) <= tolerance).all() and surprise >= LEAST_SURPRISE:
        return said + own_label, True
    if not sample.classifies and surprise >= LEAST_SURPRISE and np.isin(held, y).mean() >= 0.25:
        for statistic, word in (("median", "median"), ("max", "largest value")):
            if (np.abs(held - pd.Series(y).groupby(key.codes).agg(statistic).to_numpy()[known]) <= tolerance).all():
                # The largest may also be the first, which is known in advance.
                return said.replace(" the mean of ", f" the {word} of ", 1) + own_label, statistic == "median"
    if len(held) < FEWEST_SMOOTHED_MEANS:
        return None
    # Smoothing by m rows of the prior p gives mean = x + m·(x − p) / n. Sums and rescaled means fit the same terms.
    design = np.column_stack([np.ones(len(held)), held, held / sizes, 1 / sizes]) * np.sqrt(sizes)[:, None]
    errors = means * np.sqrt(sizes) - design @ np.linalg.lstsq(design, means * np.sqrt(sizes))[0]
    misfit = np.square(errors).sum()
    of_noise, of_spread = misfit / (len(held) - 4) / noise, misfit / sizes.sum() / spread
    worst, many = max(of_noise, of_spread), len(held) >= MANY_MEANS
    if on_scale:
        fits = of_noise < LOOSE * min(1, len(held) / MANY_MEANS) and of_spread < (LOOSE if many else CLOSE)
    else:  # in a panel each day has the same subjects, so that its mean has no sampling error to miss
        fits = worst < (2 * CLOSE if many else EXACT) and sizes.std() >= UNEVEN * sizes.mean()
    if fits:
        return f"{said}, smoothed, rescaled or summed{own_label}", bool(worst < EXACT)
    return None
