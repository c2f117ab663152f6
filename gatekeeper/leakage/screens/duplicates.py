"""Copies of test rows among the training rows, beyond the repeats that a table with few values has by nature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.data.table import Table
from gatekeeper.leakage.screens.columns import Column, numbers_in, row_labels
from gatekeeper.leakage.screens.near_copies import nearness
from gatekeeper.leakage.screens.overlap import met_among, met_in_training
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.suspects import PROOF_OF_COPIES, Suspect
from gatekeeper.splits.folds import Folds
from gatekeeper.text import listing, quote

SUSPECT_SHARE = 0.05
NEAR_SUSPECT_SHARE = 0.1
FEWEST_COPIES = 5
FEWEST_DISTINCT_ROWS = 30
PROBES = 200
ID_DISTINCT = 0.9
MOST_WORDS_OF_AN_ID = 2  # more is prose, which the model may read
ROWS_TO_COMPARE_COLUMNS = 2_000
FEWEST_REPEATS = 20
FOLLOWS = 0.25  # of the disagreement that chance would give
SLABS = 4


@dataclass(frozen=True)
class Copies:
    suspect: Suspect | None
    exact: bool = False


def find_copies(sample: Sample, folds: Folds) -> Copies:
    sample = _keeping_copies_together(sample)
    compared, ids = _compared(sample)
    if len(compared) < 2:
        return Copies(None)
    labels = row_labels(compared)
    copied, tested = met_among(_repeated(labels), sample.rows, folds)
    tested_rows = max(1, len(tested))
    share = len(copied) / tested_rows
    apart_from = f", apart from {listing(ids)}" if ids else ""
    if share >= SUSPECT_SHARE and len(np.unique(copied)) >= FEWEST_COPIES:
        excess = share * _share_beyond_chance(compared, labels, sample.rng().permutation(copied)[:PROBES])
        if excess >= SUSPECT_SHARE:
            evidence = (
                f"{share:.0%} of the test rows have an exact copy among their fold's training rows{apart_from}. "
                f"The columns' few values explain {share - excess:.0%} at most."
            )
            return Copies(_suspect(evidence, excess, proof=excess >= PROOF_OF_COPIES), exact=True)
    near = nearness(sample, compared, labels)
    if near:
        copied, _ = met_among(_repeated(near.labels(compared, labels)), sample.rows, folds)
        share = min(len(copied) / tested_rows, near.share)
        if share >= NEAR_SUSPECT_SHARE and len(np.unique(copied)) >= FEWEST_COPIES:
            evidence = (
                f"{share:.0%} of the test rows have a near-copy among their fold's training rows{apart_from}, "
                f"{1 / near.ratio:,.0f} times closer than their other neighbours."
            )
            return Copies(_suspect(evidence, share, proof=share >= PROOF_OF_COPIES and near.unmistakable))
    return Copies(None)


def _suspect(evidence: str, share: float, proof: bool) -> Suspect:
    fix = (
        "Remove the copies, and resample or augment only inside the model's pipeline. If the rows are repeated "
        f"records of one thing, keep them together with {quote('group: COLUMN')} under {quote('data')}."
    )
    return Suspect(columns=[], proof=proof, evidence=evidence, fix=fix, observed=share, remedy="deduplicate")


def copied_rows(table: Table, folds: Folds) -> Array:
    """For each of `folds.tested`, whether it has a copy or a near-copy among its fold's training rows."""
    with np.errstate(all="ignore"):
        sample = _keeping_copies_together(Sample.draw(table, 0))
        compared, _ = _compared(sample)
        near = nearness(sample, compared, row_labels(compared))
        if not sample.complete:
            whole = sample.on(np.arange(len(table)))
            compared = [whole.target, *(whole.column(column.name) for column in compared[1:])]
        labels = row_labels(compared)
        return met_in_training(_repeated(near.labels(compared, labels) if near else labels), folds)


def _repeated(labels: Array) -> Array:
    return np.where(np.bincount(labels)[labels] > 1, labels, -1)


def _could_be_an_id(column: Column) -> bool:
    if not (column.could_name or column.dated) or column.distinct < ID_DISTINCT * len(column):
        return False
    return column.numeric or all(len(str(level).split()) <= MOST_WORDS_OF_AN_ID for level in column.levels[:50])


def _compared(sample: Sample) -> tuple[list[Column], list[str]]:
    """The target and the features, less the names of those that give each row its own id or stamp."""
    ids = [c.name for c in sample.features if _could_be_an_id(c)]
    compared = [sample.target, *(column for column in sample.features if column.name not in ids)]
    # Whole numbers that are distinct may be measurements. They are ids only if they differ between equal rows.
    labels = row_labels(compared)
    kept = [name for name in ids if row_labels([*compared, sample.columns[name]]).max() == labels.max()]
    return [*compared, *(sample.columns[name] for name in kept)], [name for name in ids if name not in kept]


def _share_beyond_chance(columns: Sequence[Column], labels: Array, probes: Array) -> float:
    """The share of these copied rows that resemble their copy far more than any other row.

    Where rows repeat by nature, rows that almost repeat are commoner still. Each agreement counts by how rare the
    value is, and chance among n rows covers about log n of that.
    """
    others = np.unique(labels, return_index=True)[1]
    if len(others) < FEWEST_DISTINCT_ROWS:
        return 0.0
    disagreement = np.zeros((len(probes), len(others)), dtype=np.float32)
    for column in _independent(columns, others[:: 1 + len(others) // ROWS_TO_COMPARE_COLUMNS]):
        codes = column.codes.astype(np.int32)
        rarity = np.log(len(others) / np.bincount(codes[others])[codes[probes]]).astype(np.float32)
        disagreement += (codes[probes, None] != codes[others]) * rarity[:, None]
    disagreement[np.arange(len(probes)), labels[probes]] = np.inf
    return float(np.mean(disagreement.min(axis=1) > np.log(len(others)) + 1))


def _independent(columns: Sequence[Column], rows: Array) -> list[Column]:
    """Without those that follow from another, such as a logarithm, whose agreement would count twice."""
    kept: list[Column] = []
    keys: list[Column] = []
    orders: set[bytes] = set()
    for column in sorted(columns, key=lambda column: -column.distinct):
        part = Column.of_numbers(column.name, column.codes[rows])
        # Rows that share a value by chance agree on a rare flag too, so ask for more than that.
        chance = np.square(part.counts / len(rows)).sum()
        if part.codes.tobytes() not in orders and not any(
            1 - part.constant_within(key) <= FOLLOWS * (1 - chance) for key in keys
        ):
            kept.append(column)
            orders |= {part.codes.tobytes(), (part.codes.max() - part.codes).tobytes()}
            if len(rows) - part.distinct >= max(FEWEST_REPEATS, len(rows) / 5):
                keys.append(part)
    return kept


def _keeping_copies_together(sample: Sample) -> Sample:
    """Rows chosen by their values, since a random sample would part nearly every row from its copy."""
    if sample.complete:
        return sample
    frame, rng = sample.table.frame, sample.rng()
    rows = np.arange(len(frame))
    keys = [column for column in sample.features if not _could_be_an_id(column)]
    for key in sorted(keys, key=lambda column: int(column.counts.max())):
        series = frame[key.name].take(rows)
        values = numbers_in(series)
        values = Column.read(key.name, series).codes if values is None else np.nan_to_num(values)
        width = len(sample) / len(rows) / SLABS
        starts = (np.arange(SLABS) + rng.random(SLABS) * (1 - width * SLABS)) / SLABS
        edges = np.quantile(rng.choice(values, len(sample)), [starts, starts + width], method="nearest")
        rows = rows[np.any([(values >= low) & (values <= high) for low, high in edges.T], axis=0)]
        if len(rows) <= 2 * len(sample):
            break
    return sample.on(rows[: 2 * len(sample)])
