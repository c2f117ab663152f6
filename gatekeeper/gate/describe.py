"""From evidence to the descriptive parts of a report. Nothing here affects the verdict."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gatekeeper.engine.evaluation import Evaluation
from gatekeeper.engine.models import Profile
from gatekeeper.evidence import Evidence, all_defined
from gatekeeper.gate.study import Study
from gatekeeper.measure import diagnosis
from gatekeeper.policy.source import shown
from gatekeeper.report import (
    Change,
    DataSummary,
    Diagnosis,
    FoldSummary,
    MetricResult,
    Pair,
    Slices,
    SplitSummary,
    Window,
    Work,
    defined,
)
from gatekeeper.rules.base import MetricRule, Rule
from gatekeeper.rules.change import NoRegression
from gatekeeper.rules.generalisation import BeatsNaive
from gatekeeper.rules.limits import WorstSlice
from gatekeeper.spec.metric import MetricSpec
from gatekeeper.spec.model import ModelSpec, StoredPredictions
from gatekeeper.splits.folds import Fold, Folds
from gatekeeper.text import count, listing, quote

MOST_SLICES = 200
MOST_PARAMETERS = 50
UNBOUNDED = ("r2", "mcc")


def label(origin: ModelSpec | StoredPredictions | bytes | str) -> str:
    if isinstance(origin, bytes):
        return "the model given in Python"
    if isinstance(origin, StoredPredictions):
        return shown(origin.predictions)
    reference = origin if isinstance(origin, str) else origin.factory
    where, _, name = reference.rpartition(":")
    return f"{shown(where)}:{name}" if where.endswith(".py") else reference


def work(evaluations: list[Evaluation], seconds: float) -> Work:
    """The candidate's evaluation comes first."""
    made = [evaluation.result() for evaluation in evaluations]
    shortcut = (
        f"{count(made[0].solved, 'fold')} came from an exact shortcut for linear models, checked against real refits."
    )
    return Work(
        fitted=sum(predictions.fitted for predictions in made),
        reused=sum(predictions.reused for predictions in made),
        shortcut=shortcut if made[0].solved else None,
        seconds=round(seconds, 3),
    )


def data_summary(study: Study) -> DataSummary:
    table = study.table
    return DataSummary(
        rows=len(table),
        unlabelled_rows=table.unlabelled,
        features=list(table.features),
        target=table.spec.target,
        task="regression" if table.classes is None else "classification",
        positive=str(table.classes[table.positive]) if table.classes and table.positive is not None else None,
        group=table.spec.group,
        time=table.spec.time,
        final_test_rows=int(study.is_final.sum()),
    )


def split_summary(evidence: Evidence) -> SplitSummary:
    folds, extras = evidence.folds, evidence.evaluation.result().extras
    windows = _windows(evidence)
    summaries = [
        FoldSummary(
            train_rows=fold.train_size,
            test_rows=len(fold.test),
            repeat=fold.repeat,
            window=windows[number] if windows else None,
            chosen=extras[number].chosen if number in extras else None,
        )
        for number, fold in enumerate(folds)
    ]
    return SplitSummary(method=folds.method, fingerprint=folds.fingerprint, folds=summaries)


def _windows(evidence: Evidence) -> list[Window]:
    clock, folds = evidence.table.clock, evidence.folds
    if clock is None or not folds.method.endswith(("chaining", "blocked")):
        return []
    spans = [_train_spans(folds, fold) for fold in folds]
    tests = [(int(folds.rank[fold.test[0]]), int(folds.rank[fold.test[-1]]) + 1) for fold in folds]
    ends = [(train[0][0], train[-1][1] - 1, test[0], test[1] - 1) for train, test in zip(spans, tests, strict=True)]
    names, rows = clock.show(clock.values[folds.order[np.ravel(ends)]]), len(folds.order)
    return [
        Window(
            train_start=names[4 * i],
            train_end=names[4 * i + 1],
            test_start=names[4 * i + 2],
            test_end=names[4 * i + 3],
            train_spans=[(round(a / rows, 5), round(b / rows, 5)) for a, b in spans[i]],
            test_span=(round(tests[i][0] / rows, 5), round(tests[i][1] / rows, 5)),
        )
        for i in range(len(folds))
    ]


def _train_spans(folds: Folds, fold: Fold) -> list[tuple[int, int]]:
    if folds.method != "blocked":
        return [(fold.start, fold.stop)]
    first, last = (int(folds.rank[fold.removed[end]]) for end in (0, -1))
    return [(a, b) for a, b in ((fold.start, first), (last + 1, fold.stop)) if a < b]


def metric_result(evidence: Evidence, name: str, rules: list[Rule]) -> MetricResult:
    spec, summary = evidence.metrics[name], evidence.summary(name)
    naming = [rule for rule in rules if isinstance(rule, MetricRule) and rule.metric == name]
    chosen = {rule.aggregate for rule in naming if rule.aggregate or not math.isnan(summary.by(spec.default_aggregate))}
    aggregate = evidence.aggregate(name, chosen.pop() if len(chosen) == 1 else None)
    compared = next((rule for rule in naming if isinstance(rule, NoRegression)), None)
    settings: Any = (compared.aggregate, compared.confidence) if compared else (aggregate,)
    baselines = (evidence.against(rival, name, *settings) for rival in evidence.rivals)
    beaten = next((rule for rule in naming if isinstance(rule, BeatsNaive)), None)
    wants_naive = beaten or (evidence.table.clock is not None and name == next(iter(evidence.metrics)))
    return MetricResult(
        direction=spec.traits.direction,
        aggregate=aggregate,
        value=defined(summary.by(aggregate)),
        pooled=defined(summary.pooled),
        weighted=defined(summary.weighted),
        mean=defined(summary.mean),
        std=defined(summary.std),
        per_fold=all_defined(summary.per_fold),
        interval=_within_range(evidence.estimate(name, aggregate).interval(), spec),
        final_test=evidence.final and defined(evidence.final.value(name, "pooled")),
        baseline=next(filter(None, baselines), None),
        naive=evidence.naive(name, aggregate, beaten.season if beaten else None) if wants_naive else None,
    )


def _within_range(interval: Pair | None, spec: MetricSpec) -> Pair | None:
    if interval is None or spec.metric is None:
        return interval
    low, high = interval
    return (low if spec.metric in UNBOUNDED else max(low, 0.0), high if spec.sign > 0 else min(high, 1.0))


def diagnose(evidence: Evidence, rules: list[Rule]) -> Diagnosis:
    table, folds, seen = evidence.table, evidence.folds, evidence.seen
    first = next(iter(evidence.metrics.values()), None)
    slices = [
        Slices(
            metric=rule.metric,
            by=rule.by,
            limit=rule.limit,
            slices=evidence.slices(rule.metric, rule.by, rule.min_rows)[:MOST_SLICES],
        )
        for rule in rules
        if isinstance(rule, WorstSlice)
    ]
    collapse = first and diagnosis.collapse(table, folds, first, evidence.summary(first.name).per_fold)
    return Diagnosis(
        roc=diagnosis.roc(seen),
        calibration=diagnosis.calibration(seen),
        residuals=diagnosis.residuals(seen),
        slices=slices,
        collapse=collapse,
    )


def parameter_changes(before: Profile, after: Profile) -> list[Change]:
    was, now = before.parameters, after.parameters
    changed = [name for name in now | was if was.get(name) != now.get(name)]
    # The parameters of a step that came or went, or of another class, are not news.
    telling = [name for name in changed if (name in was and name in now) or "__" not in name]
    names = ["class"] if "class" in changed else telling
    return [Change(name=name, before=was.get(name), after=now.get(name)) for name in names[:MOST_PARAMETERS]]


def notes(study: Study, evidence: Evidence) -> Iterator[str]:
    made, spec = evidence.evaluation.result(), study.spec
    if study.table.unlabelled:
        yield f"Left out {count(study.table.unlabelled, 'row')} with no {quote(spec.target)}."
    if spec.prepare is None:
        yield "Feature code upstream of the data was not checked. Name it as `data.prepare` to have it probed."
    if evidence.profile.seeded:
        seed = study.policy.document.split.seed
        yield f"`random_state` was None in {listing(evidence.profile.seeded)}, and was set to the split's seed, {seed}."
    if spec.final_test is not None and evidence.final is None:
        yield "The final test set was left untouched. `--final` scores it."
    if made.uncached:
        yield f"The model's predictions were not cached, because {made.uncached}."
    for warning in made.warnings:
        yield f"The model warned: {quote(warning)}"
