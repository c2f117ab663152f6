"""A column that acts as a clock, while the folds train on the future of their test rows."""

from collections.abc import Collection, Sequence

import numpy as np

from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.forest import FOREST_ROWS, Contrast, Forest
from gatekeeper.leakage.screens.layout.patterns import Sign
from gatekeeper.leakage.screens.overlap import share_trained_on_later
from gatekeeper.leakage.screens.resemblance import Resemblance, anything_varies_with
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import ridge_errors
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.splits.folds import Folds
from gatekeeper.text import listing, quote

MOST_CANDIDATES = 3
MOST_ALIASES = 2
SAME_CLOCK = 0.9  # rank correlation
LEAST_LATER = 0.02
PERIODS = 12
ROWS_OF_A_SPELL = 10
SPELLS = Resemblance(correlation=0.15, z=3.5)
WINDOWS = 4
FEWEST_ROWS = 8
LEAST_DROP = 0.003  # in R²
# Pairs of the least ratio of the losses and the least z, of which one must be met.
STRONG_SIGN = ((1.12, 3.0), (1.2, 2.3), (1.5, 1.7))
WEAK_SIGN = ((1.25, 3.0),)


def find_clocks(sample: Sample, folds: Folds, candidates: dict[str, Sign], leaks: Collection[str]) -> list[Suspect]:
    """The first clock that matters. `leaks` are withheld from the proxy, since they would hide any gap."""
    columns = [sample.columns[name] for name in candidates]
    columns.sort(key=lambda column: (not column.dated, not candidates[column.name].strong, -column.distinct))
    features = [feature for feature in sample.features if feature.name not in leaks]
    for _ in range(MOST_CANDIDATES):
        if not columns:
            break
        clock, *others = columns
        aliases = [other.name for other in others if abs(clock.rank_correlation(other)) >= SAME_CLOCK]
        columns = [other for other in others if other.name not in aliases]
        if share_trained_on_later(clock.numbers, sample.rows, folds) < LEAST_LATER:
            continue
        if how := _how_it_matters(sample, clock, candidates[clock.name], features):
            return [_suspect(clock.name, candidates[clock.name].wording, aliases[:MOST_ALIASES], *how)]
    return []


def _how_it_matters(
    sample: Sample, clock: Column, sign: Sign, features: Sequence[Column]
) -> tuple[str, float | None] | None:
    """A sentence, and the ratio of the losses if that is the evidence."""
    if anything_varies_with(sample, clock.in_bands(PERIODS), features):
        contrast = _forward_against_random(sample, clock, Forest.on(sample, features))
        if contrast and _matters(contrast, sign):
            said = (
                f"A simple model's error is {contrast.ratio:.1f} times as large when it learns from earlier rows only."
            )
            return said, contrast.ratio
    # The forest sees only ranks, and so underrates a trend. The user's model has the last word.
    if sign.strong and _errors_come_in_spells(sample, clock, features):
        return "Rows that are close in time are alike in ways that the other features do not explain.", None
    return None


def _errors_come_in_spells(sample: Sample, clock: Column, features: Sequence[Column]) -> bool:
    others = [feature for feature in features if not abs(feature.rank_correlation(clock)) >= SAME_CLOCK]
    errors = ridge_errors(sample, others)
    periods = clock.in_bands(max(PERIODS, len(errors) // ROWS_OF_A_SPELL)).codes[sample.shuffled[: len(errors)]]
    return Resemblance.within(periods, errors).reaches(SPELLS)


def _matters(contrast: Contrast, sign: Sign) -> bool:
    bars = STRONG_SIGN if sign.strong else WEAK_SIGN
    clear = any(contrast.ratio >= ratio and contrast.z >= z for ratio, z in bars)
    return clear and contrast.drop >= LEAST_DROP and contrast.learns


def _forward_against_random(sample: Sample, clock: Column, forest: Forest) -> Contrast | None:
    """Each window's test rows are predicted from the rows before it, and from as many rows of any time."""
    rows = sample.shuffled[~clock.missing[sample.shuffled]][:FOREST_ROWS]
    windows = (clock.ranks[rows] / (1 - clock.missing.mean()) * WINDOWS).astype(int)
    groups = sample.table.groups
    halves = (np.arange(len(rows)) if groups is None else groups[sample.rows[rows]]) % 2
    ignoring, respecting = [], []
    for window in range(1, WINDOWS):
        for half in (0, 1):
            tested = (windows == window) & (halves == half)
            usable = ~tested if groups is None else halves != half
            past = rows[usable & (windows < window)]
            if len(past) >= FEWEST_ROWS and tested.any():
                respecting.append(forest.losses(past, rows[tested]))
                ignoring.append(forest.losses(rows[usable][: len(past)], rows[tested]))
    naive = forest.variance(rows)
    return Contrast(np.concatenate(ignoring), np.concatenate(respecting), naive) if ignoring and naive else None


def _suspect(name: str, kind: str, aliases: list[str], how: str, ratio: float | None) -> Suspect:
    evidence = f"{quote(name)} {kind}, and the folds train on rows that are later than their test rows. {how}"
    if aliases:
        evidence += f" {listing(aliases)} would give much the same order."
    fix = f"If the model will predict the future, add {quote(f'time: {name}')} under {quote('data')}."
    columns = [name, *aliases]
    return Suspect(columns=columns, proof=False, evidence=evidence, fix=fix, observed=ratio, remedy="time")
