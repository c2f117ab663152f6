"""Does the output of `prepare` for some rows depend on the others, which a fold would hold out?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.data import lineage
from gatekeeper.data.hashing import scramble
from gatekeeper.data.roles import identities
from gatekeeper.leakage.probes.disturb import disturbed
from gatekeeper.leakage.probes.rerun import Bench, Effect
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import count, listing, quote

LEAST_COPIED_SHARE = 0.01
LEAST_CLASS_SHIFT = 0.05
INTO_PIPELINE = "Move that step into the model's pipeline, so that each fold fits it on its own training rows"


def held_half(bench: Bench) -> Array:
    """Whole groups, where the policy declares them."""
    raw, group, origins = bench.raw, bench.spec.group, bench.reference.origins
    units = lineage.keys(raw, bench.summed_over) if bench.summed_over else np.arange(len(raw))
    if group in raw.columns:
        units = identities(raw[group])[0]
    elif group and origins is not None:
        units = np.zeros(len(raw), np.intp)
        units[origins] = identities(bench.reference.frame[group])[0]
    draws = scramble(units)
    return np.asarray(draws >= np.median(np.unique(draws)))


def suspects(bench: Bench) -> Iterator[Suspect]:
    raw, target, held = bench.raw, bench.spec.target, held_half(bench)
    others = [name for name in raw.columns if name not in (target, *bench.identifiers)]
    everything = np.ones(len(bench.reference.frame), bool)
    by_labels = Effect()
    if target in raw.columns:
        # All rows are watched: a feature may not follow its own row's label either.
        by_labels = bench.effect(disturbed(raw, held, [target], None), ~held, everything, renumbering=False) or Effect()
        by_labels.labels = by_labels.labels[bench.watched(~held)[by_labels.labels]]
    effects = []
    for half in (held, ~held):
        watched = bench.watched(~half)
        effects.append(
            bench.effect(disturbed(raw, half, others, "rarest"), ~half, watched)
            or bench.effect(disturbed(raw, half, others, None), ~half, watched)
        )
    effects.append(bench.shortened(~held, bench.watched(~held), np.zeros(len(raw))))
    by_rows = [effect for effect in effects if effect]
    with_labels = list(by_labels.columns)
    # A half holds whole groups, so that with groups a mean by group would pass for a row's own label.
    others_rows = bench.watched(~held) | bool(bench.spec.group or bench.summed_over or bench.reference.origins is None)
    if own := [name for name, rows in by_labels.columns.items() if not others_rows[rows].any()]:
        yield Suspect(
            columns=own,
            proof=True,
            evidence=f"`prepare` computes {listing(own)} from the row's own label: the value changed when that did.",
            fix="Leave that out of `prepare`: a row's label is not known at the time of prediction.",
            remedy="drop",
        )
    if pooled := [name for name in with_labels if name not in own]:
        yield Suspect(
            columns=pooled,
            proof=True,
            evidence=f"`prepare` computes {listing(pooled)} from held-out labels: "
            "the values changed when those labels did.",
            fix=f"{INTO_PIPELINE} (`TargetEncoder`, for an encoding).",
            remedy="drop",
        )
    if fitted := list(dict.fromkeys(name for e in by_rows for name in e.columns if name not in with_labels)):
        yield Suspect(
            columns=fitted,
            proof=True,
            evidence=f"`prepare` fits {listing(fitted)} on all rows: the values changed when only held-out rows did.",
            fix=f"{INTO_PIPELINE}. If it looks at an entity's own rows or at the past, declare `group` or `time`.",
            remedy="drop",
        )
    yield from selection([by_labels, *by_rows], "held-out rows")
    if any(len(effect.labels) for effect in (by_labels, *by_rows)):
        yield Suspect(
            columns=[target],
            proof=False,
            evidence=f"`prepare` makes the label {quote(target)} depend on held-out rows.",
            fix="Use fixed constants, or `TransformedTargetRegressor`. If the label is a later value, declare `time`.",
        )


def selection(effects: list[Effect], cause: str) -> Iterator[Suspect]:
    if vanished := list(dict.fromkeys(name for effect in effects for name in effect.vanished)):
        yield Suspect(
            columns=vanished,
            proof=True,
            evidence="`prepare` selects columns on all rows: "
            f"it left out {listing(vanished)} when only {cause} changed.",
            fix=f"{INTO_PIPELINE}.",
        )
    if flipped := max((len(effect.membership) for effect in effects), default=0):
        yield Suspect(
            columns=[],
            proof=True,
            evidence="`prepare` filters or resamples on all rows: "
            f"{count(flipped, 'other row')} came or went when only {cause} changed.",
            fix="Filter by fixed limits, or resample inside the model's pipeline, where test rows are left as "
            "they are.",
        )


def resampling(bench: Bench) -> Iterator[Suspect]:
    raw, (frame, origins), target = bench.raw, bench.reference, bench.spec.target
    fix = "Resample inside the model (an imbalanced-learn pipeline, or `class_weight`), so that only training rows are."
    if origins is not None and bench.features:
        copies = int(pd.Series(scramble(origins) ^ lineage.keys(frame, bench.features)).duplicated().sum())
        if copies >= LEAST_COPIED_SHARE * len(frame):
            evidence = (
                f"`prepare` resamples before the split: {copies:,} of its {len(frame):,} rows are copies of others."
            )
            yield Suspect(columns=[], proof=True, evidence=evidence, fix=fix, remedy="deduplicate")
            return
    invents = origins is None and len(frame) > len(raw)
    if (invents or bench.random_rows) and target in raw.columns and raw[target].nunique() <= 50:
        before, after = (side[target].value_counts(normalize=True) for side in (raw, frame))
        shift = after.sub(before).abs().dropna()
        if len(shift) and shift.max() > LEAST_CLASS_SHIFT + 1.5 / np.sqrt(len(frame)):
            label = shift.idxmax()
            evidence = (
                f"`prepare` resamples before the split: the class {quote(label)} goes from {before[label]:.0%} to "
                f"{after[label]:.0%} of the rows, test rows included."
            )
            yield Suspect(columns=[], proof=True, evidence=evidence, fix=fix)
