"""A target that is picked from among several features: the class with the highest score, the price that applied."""

from collections.abc import Sequence

import numpy as np

from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import MOST_CLASSES, Sample
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.wording import leak, percent, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import listing

NEARLY_ALWAYS = 0.98
FEWEST_ROWS = 60
FEWEST_VALUES = 20
FEWEST_OF_A_CLASS = 5
MOST_SOURCES = 6
LEAST_SHARE = 0.02
MOST_BY_CHANCE = 0.3
BESIDE = 0.15  # standard deviations of the lead over the runner-up
LEAST_SHARE_BESIDE = 0.01


def find_choice(sample: Sample, columns: Sequence[Column], history: History) -> Suspect | None:
    columns = [column for column in columns if column.numeric and not column.dated and column.distinct > 2]
    if len(columns) < 2 or len(sample) < FEWEST_ROWS:
        return None
    if sample.classifies:
        suspect = _highest_score(sample, columns)
        return None if suspect and history.explains(0) else suspect
    suspect = _one_of(sample, columns)
    return None if suspect and history.repeats(NEARLY_ALWAYS) else suspect  # a price that seldom moves equals its lags


def _one_of(sample: Sample, columns: Sequence[Column]) -> Suspect | None:
    """As after a minimum, a maximum, a lookup or filling one column from another."""
    target = sample.target
    if target.distinct < FEWEST_VALUES:
        return None
    telling = target.codes != target.counts.argmax()
    y, values = target.numbers[telling], np.array([column.numbers[telling] for column in columns])
    equal, open_rows, chosen = values == y, np.ones(len(y), bool), list[int]()
    while len(chosen) < MOST_SOURCES and (gains := equal[:, open_rows].sum(axis=1)).max() >= LEAST_SHARE * len(y):
        chosen.append(int(gains.argmax()))
        open_rows &= ~equal[chosen[-1]]
    share, chance = 1 - open_rows.mean(), (values[chosen] == sample.rng().permutation(y)).any(axis=0).mean()
    if len(chosen) < 2 or share < NEARLY_ALWAYS or chance > MOST_BY_CHANCE:
        return None
    names = [columns[place].name for place in chosen]
    evidence = f"{target_of(sample)} equals one of {listing(names, MOST_SOURCES)} on {percent(share)} of the rows."
    return leak(names, evidence, observed=float(share))


def _highest_score(sample: Sample, columns: Sequence[Column]) -> Suspect | None:
    """Honest measurements of distinct kinds leave a margin. Scores crowd up to the tie."""
    target = sample.target
    columns = [column for column in columns if not column.missing.any()]
    if not 2 < target.distinct <= min(MOST_CLASSES, len(columns)) or target.counts.min() < FEWEST_OF_A_CLASS:
        return None
    leans = np.array([target.means(column.ranks) for column in columns])
    for sign, extreme in ((1, "highest"), (-1, "lowest")):
        chosen = [columns[place] for place in (sign * leans).argmax(axis=0).tolist()]
        scores = sign * np.column_stack([column.numbers for column in chosen])
        second, first = np.sort(scores, axis=1)[:, -2:].T
        decided = first > second
        if decided.mean() <= 0.5:
            continue
        share = float(np.mean(scores.argmax(axis=1)[decided] == target.codes[decided]))
        beside = np.mean(first - second <= BESIDE * (first - second).std())
        if share >= NEARLY_ALWAYS and beside >= LEAST_SHARE_BESIDE:
            names = [column.name for column in chosen]
            evidence = (
                f"Which of {listing(names)} is {extreme} gives the class of {target_of(sample)} on {percent(share)} of "
                "the rows, even where two are close."
            )
            return leak(names, evidence, observed=share)
    return None
