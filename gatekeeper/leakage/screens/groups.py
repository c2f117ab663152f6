"""A column that names subjects, such as patients, whose rows the folds put on both sides."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column, row_labels
from gatekeeper.leakage.screens.forest import FOREST_ROWS, Contrast, Forest
from gatekeeper.leakage.screens.layout.patterns import Sign
from gatekeeper.leakage.screens.layout.subjects import MANY, MOST_DISTINCT
from gatekeeper.leakage.screens.near_copies import MEASUREMENT_VALUES
from gatekeeper.leakage.screens.overlap import share_met
from gatekeeper.leakage.screens.resemblance import Resemblance, anything_varies_with
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import ridge_errors
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.splits.folds import Folds
from gatekeeper.text import count, listing, quote

MOST_CANDIDATES = 5
MOST_SUSPECTS = 2
SMALL_GROUP = 8  # rows in the sample; smaller groups are sampled whole
FEWEST_ROWS = 30
LEAST_SHARE_MET = 0.2
LEAST_DROP = 0.06  # in R²
NEIGHBOURS_RATIO = 2.0  # places on a map have neighbours too
SAME_GROUPS = 0.98
SHARED_ERRORS = Resemblance(correlation=0.05, z=3.0)
SHARED_ERRORS_OF_A_CATEGORY = Resemblance(correlation=0.25, z=6.0)
LINEAR_Z = 2.0
SHARED_TARGET = Resemblance(correlation=0.5, z=5.0)


class _Bar(NamedTuple):
    skill_lost: float  # a share of the R² as split
    loss_ratio: float  # counts instead where R² is near 1
    drop: float  # in R²
    z: float


STRONG_SIGN = _Bar(skill_lost=0.1, loss_ratio=1.3, drop=0.01, z=2.5)
WEAK_SIGN = _Bar(skill_lost=0.25, loss_ratio=2.5, drop=0.05, z=4.0)


@dataclass(frozen=True)
class _Grouping:
    column: Column
    sign: Sign
    share_met: float
    contrast: Contrast
    flatters: bool  # the stand-in does clearly better on values that it has seen
    shared_errors: float | None  # their correlation within a value, where it is beyond doubt


def find_groups(
    sample: Sample, folds: Folds, candidates: dict[str, Sign], leaks: Collection[str], copied: bool
) -> list[Suspect]:
    """`leaks` are withheld from the proxy, since they would hide any gap. With `copied`, so are copies of rows."""
    declared = [sample.columns[name] for name in _declared(sample) if name in sample.columns]
    columns = [sample.columns[name] for name in candidates]
    columns = [c for c in columns if not any(c.constant_within(entity) >= SAME_GROUPS for entity in declared)]
    columns.sort(key=lambda column: (not candidates[column.name].strong, -column.distinct))
    found: list[_Grouping] = []
    aliases: dict[str, list[str]] = {}
    for column in columns[: 2 * MOST_CANDIDATES]:
        twin = next((name for name in aliases if _same_groups(column, sample.columns[name])), None)
        if twin:
            aliases[twin].append(column.name)
        # A region is lost along with its stores, and an age with its patients: the finer column says it all.
        elif len(aliases) < MOST_CANDIDATES and not any(column.constant_within(f.column) >= SAME_GROUPS for f in found):
            if found and not candidates[column.name].strong and column.numeric:
                continue
            aliases[column.name] = []
            if grouping := _try(sample, folds, column, candidates[column.name], leaks, copied):
                found.append(grouping)
    found.sort(key=lambda grouping: (not grouping.flatters, -grouping.contrast.drop))
    return [_suspect(sample, grouping, aliases[grouping.column.name]) for grouping in found[:MOST_SUSPECTS]]


def _declared(sample: Sample) -> list[str]:
    spec = sample.table.spec
    return [name for name in (spec.group, spec.entity) if name]


def _same_groups(one: Column, other: Column) -> bool:
    return min(one.constant_within(other), other.constant_within(one)) >= SAME_GROUPS and not one.nearly_unique


def _try(
    sample: Sample, folds: Folds, candidate: Column, sign: Sign, leaks: Collection[str], copied: bool
) -> _Grouping | None:
    column = candidate
    if len(sample) > FOREST_ROWS and SMALL_GROUP * column.distinct > FOREST_ROWS:
        sample = sample.of_whole_groups(column.name, FOREST_ROWS)
        column = sample.columns.get(column.name, sample.column(column.name))
    rows = sample.shuffled[~column.missing[sample.shuffled]]
    if column.distinct > MOST_DISTINCT * len(rows) or not sample.target.varies:
        return None
    features = [feature for feature in sample.features if feature.name not in leaks]
    if copied:
        rows = rows[np.sort(np.unique(row_labels([sample.target, column, *features])[rows], return_index=True)[1])]
    rows = rows[:FOREST_ROWS]
    met = share_met(np.where(column.missing, -1, column.codes), sample.rows, folds)
    if len(rows) < FEWEST_ROWS or met < LEAST_SHARE_MET:
        return None
    codes = column.codes[rows]
    maybe_subjects = sign.strong or (not column.numeric and column.distinct >= MANY)
    known = _useful_on_new_values(features, column, sign)
    errors_linked = maybe_subjects and _linear_errors_shared(sample, column, known, rows)
    if not errors_linked and not anything_varies_with(sample, column, features):
        return None
    groups, forest = sample.table.groups, Forest.on(sample, features)
    units = np.arange(len(rows)) if groups is None else groups[sample.rows[rows]]
    seen, unseen = forest.errors_on_unseen(rows, units), Forest.on(sample, known).errors_on_unseen(rows, codes)
    contrast = Contrast(np.square(seen).sum(axis=1), np.square(unseen).sum(axis=1), forest.variance(rows))
    flatters = _matters(contrast, STRONG_SIGN if sign.strong else WEAK_SIGN)
    if not flatters and (nearest := _by_neighbours(sample, column, sign, features, rows, units)):
        contrast, flatters = nearest, True
    shared = Resemblance.within(codes, unseen)
    dependent = errors_linked and shared.reaches(SHARED_ERRORS if sign.strong else SHARED_ERRORS_OF_A_CATEGORY)
    # The stand-in sees only ranks. Where the target is mostly the subject's own, the user's model has the last word.
    worth_a_fit = sign.strong and Resemblance.within(codes, sample.outcomes[rows]).reaches(SHARED_TARGET)
    if not (flatters or dependent or worth_a_fit):
        return None
    return _Grouping(candidate, sign, met, contrast, flatters, shared.correlation if dependent else None)


def _useful_on_new_values(features: Sequence[Column], column: Column, sign: Sign) -> list[Column]:
    """Less the subject's names. A number that may be a dose says something about values that were not seen."""
    alike = [other for other in features if other is column or (other.could_name and _same_groups(other, column))]
    is_a_name = sign.named or (sign.strong and not all(other.numeric for other in (column, *alike)))
    names = {other.name for other in alike if is_a_name}
    return [feature for feature in features if feature.name not in names]


def _linear_errors_shared(sample: Sample, column: Column, features: Sequence[Column], rows: Array) -> bool:
    """Cheap, and not fooled by a smooth effect of the column, which trees can only follow in steps."""
    errors = ridge_errors(sample, features)
    fitted = sample.shuffled[: len(errors)]
    used = np.isin(fitted, rows)
    return bool(used.any()) and Resemblance.within(column.codes[fitted[used]], errors[used]).z >= LINEAR_Z


def _by_neighbours(
    sample: Sample, column: Column, sign: Sign, features: Sequence[Column], rows: Array, units: Array
) -> Contrast | None:
    # Equal inputs would make neighbours of any rows, and the column itself those of any category.
    others = [feature for feature in features if feature is not column]
    if sum(feature.numeric and feature.distinct >= MEASUREMENT_VALUES for feature in others) < 2:
        return None
    nearest = Forest.on(sample, others).by_neighbours(rows, units, column.codes[rows])
    clear = nearest and _matters(nearest, WEAK_SIGN) and (sign.strong or nearest.ratio >= NEIGHBOURS_RATIO)
    return nearest if clear else None


def _matters(contrast: Contrast, bar: _Bar) -> bool:
    costly = contrast.drop >= max(bar.skill_lost * contrast.skill, LEAST_DROP)
    multiplied = contrast.ratio >= bar.loss_ratio and contrast.drop >= bar.drop
    return (costly or multiplied) and contrast.learns and contrast.z >= bar.z


def _suspect(sample: Sample, grouping: _Grouping, aliases: list[str]) -> Suspect:
    name, contrast = grouping.column.name, grouping.contrast
    values = count(grouping.column.distinct, "value") + ("" if sample.complete else " in the sample")
    evidence = (
        f"{quote(name)} ({values}) {grouping.sign.wording}, and {grouping.share_met:.0%} of the test rows share "
        "theirs with a training row."
    )
    if grouping.flatters:
        evidence += f" A simple model's error is {contrast.ratio:.1f} times as large on values that it has not seen."
    elif grouping.shared_errors is None:
        evidence += " Rows of one value have much the same target."
    if grouping.shared_errors is not None:
        evidence += (
            f" Errors on rows of one value go together (correlation {grouping.shared_errors:.2f}), and intervals "
            "and comparisons take those rows for independent."
        )
    if aliases:
        evidence += f" {listing(aliases)} would make the same groups."
    fix = (
        f"If the model will meet new ones, add {quote(f'group: {name}')} under {quote('data')}. "
        f"If the same ones recur in production, add {quote(f'entity: {name}')}."
    )
    return Suspect(
        columns=[name, *aliases[:1]],
        proof=False,
        evidence=evidence,
        fix=fix,
        observed=contrast.ratio if grouping.flatters else None,
        remedy="group",
        whatever_the_model=grouping.shared_errors is not None,
    )
