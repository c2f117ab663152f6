"""The sections on where the model errs: slices, the confusion matrix, ROC, calibration and residuals."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from gatekeeper.render.blocks import (
    MOST_ROWS,
    Block,
    Column,
    Plot,
    Section,
    Series,
    Shaded,
    Table,
    bars,
    between,
    figure,
    left_out,
    share,
)
from gatekeeper.report import CalibrationBin, ConfusionMatrix, GateReport, Pair, ResidualBin, Slices
from gatekeeper.text import count, exact, listing, number, quote, signed

MOST_CLASSES = 12
_DIAGONAL = ((0.0, 0.0), (1.0, 1.0))
Item = TypeVar("Item")


def sections(gate: GateReport) -> Iterator[Section]:
    diagnosis = gate.diagnosis
    for slices in diagnosis.slices[:MOST_ROWS]:
        metric = gate.metrics.get(slices.metric)
        title = f"Slices: {quote(slices.metric)} by {quote(slices.by)}"
        yield Section("slices", title, _slices(slices, higher=metric is not None and metric.direction == "higher"))
    if gate.confusion_matrix and gate.confusion_matrix.labels:
        yield Section("confusion", "Confusion matrix", _confusion(gate.confusion_matrix))
    if diagnosis.roc:
        yield Section("roc", "ROC curve", [_roc(_thinned(diagnosis.roc, 120))])
    if diagnosis.calibration:
        yield Section("calibration", "Calibration", _calibration(_thinned(diagnosis.calibration, MOST_ROWS)))
    if diagnosis.residuals:
        yield Section("residuals", "Residuals", _residuals(_thinned(diagnosis.residuals, MOST_ROWS)))


def _thinned(items: Sequence[Item], most: int) -> Sequence[Item]:
    return items if len(items) <= most else [items[i * (len(items) - 1) // (most - 1)] for i in range(most)]


def _slices(slices: Slices, higher: bool) -> list[Block]:
    judged = [part for part in slices.slices if part.judged]
    unjudged = [part.name for part in slices.slices if not part.judged]
    shown, limit = judged[:MOST_ROWS], slices.limit
    beyond = [s.value is not None and (s.value < limit if higher else s.value > limit) for s in shown]
    table = Table.of(
        Column(quote(slices.by), [quote(part.name) for part in shown], numeric=False),
        Column("Rows", [f"{part.rows:,}" for part in shown]),
        Column(quote(slices.metric), [figure(part.value, limit) for part in shown]),
        Column(f"Limit {exact(limit)}", bars([part.value for part in shown], limit, beyond), numeric=False),
        Column("", ["beyond the limit" if is_beyond else "" for is_beyond in beyond], numeric=False),
    )
    rest = [f"Too small or undefined, so not judged: {listing(unjudged, MOST_ROWS)}."] if unjudged else []
    return [table, *left_out(len(judged), "slices"), *rest]


def _confusion(matrix: ConfusionMatrix) -> list[Block]:
    rows = list(zip(matrix.labels, matrix.counts, strict=False))
    if len(matrix.labels) > MOST_CLASSES:
        return _commonest_mistakes(matrix.labels, rows)

    def cell(true: int, predicted: int) -> Shaded:
        counts = rows[true][1]
        amount = counts[predicted] if predicted < len(counts) else 0
        return Shaded(f"{amount:,}", share(amount, 0, max(sum(counts), 1)), good=true == predicted)

    places = range(len(rows))
    table = Table.of(
        Column("True ↓ Predicted →", [quote(label) for label, _ in rows], numeric=False),
        *(Column(quote(rows[column][0]), [cell(row, column) for row in places]) for column in places),
        Column("Recall", [f"{cell(row, row).share:.1%}" if any(rows[row][1]) else "" for row in places]),
    )
    return [table]


def _commonest_mistakes(labels: list[str], rows: list[tuple[str, list[int]]]) -> list[Block]:
    mistakes = []
    for position, (label, counts) in enumerate(rows):
        wrong = [*counts[:position], 0, *counts[position + 1 :]][: len(labels)]
        if (most := max(wrong)) > 0:
            mistakes.append((most, label, labels[wrong.index(most)], sum(counts)))
    shown = sorted(mistakes, key=lambda mistake: -mistake[0])[:MOST_ROWS]
    table = Table.of(
        Column("True", [quote(true) for _, true, _, _ in shown], numeric=False),
        Column("Most often mistaken for", [quote(predicted) for _, _, predicted, _ in shown], numeric=False),
        Column("Rows", [f"{amount:,} of {total:,}" for amount, _, _, total in shown]),
    )
    classes = count(len(labels), "class", "classes")
    return [f"With {classes}, only the commonest mistakes are shown." if shown else f"No mistakes in {classes}.", table]


def _roc(points: Sequence[Pair]) -> Plot:
    lines = [Series("this model", points), Series("chance", _DIAGONAL, "other", "guide")]
    return Plot("True positive rate", "false positive rate", lines)


def _calibration(bins: Sequence[CalibrationBin]) -> list[Block]:
    lines = [
        Series("this model", [(b.predicted, b.observed) for b in bins]),
        Series("perfectly calibrated", _DIAGONAL, "other", "guide"),
    ]
    table = Table.of(
        Column("Predicted probability", [f"{b.predicted:.1%}" for b in bins]),
        Column("Observed share", [f"{b.observed:.1%}" for b in bins]),
        Column("Too high by", [f"{100 * (b.predicted - b.observed):+.1f} points" for b in bins]),
        Column("Rows", [f"{b.rows:,}" for b in bins]),
    )
    return [Plot("Observed share", "predicted probability", lines), table]


def _residuals(bins: Sequence[ResidualBin]) -> list[Block]:
    lines = [
        Series("mean", [(b.predicted, b.mean) for b in bins]),
        Series("no bias", [(b.predicted, 0) for b in bins], "other", "guide"),
    ]
    band = [(b.predicted, b.low, b.high) for b in bins]
    table = Table.of(
        Column("Predicted", [number(b.predicted) for b in bins]),
        Column("Actual minus predicted", [signed(b.mean) for b in bins]),
        Column("", bars([b.mean for b in bins], 0), numeric=False),
        Column("Middle 80%", [between((b.low, b.high), with_sign=True) for b in bins]),
        Column("Rows", [f"{b.rows:,}" for b in bins]),
    )
    return [Plot("Actual minus predicted", "predicted", lines, band, "middle 80% of the rows"), table]
