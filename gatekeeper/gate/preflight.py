"""What is wrong with a policy's metrics on this table and these folds, and can be seen before any fit."""

import numpy as np

from gatekeeper.data.table import Table
from gatekeeper.engine import scoring
from gatekeeper.engine.answers import Answers
from gatekeeper.errors import GateError
from gatekeeper.measure.metric import Metric
from gatekeeper.policy.loading import Policy
from gatekeeper.rules.base import MetricRule, undefined
from gatekeeper.splits.folds import Folds
from gatekeeper.text import listing, quote

# The user's own, one that needs more than predictions, and two that a wrong prediction can make defined.
NOT_FORESEEABLE = (None, "mase", "precision", "f1")


def check_metrics(policy: Policy, table: Table) -> None:
    classes = table.classes
    if classes is not None and len(classes) < 2:
        raise GateError(
            f"The target {quote(table.spec.target)} has only the class {quote(classes[0])}.", ("data", "target")
        )
    for name, spec in policy.metrics.items():
        key = next((key for rule, key in policy.rules if getattr(rule, "metric", None) == name), ("metrics",))
        fits_any_task = spec.function and spec.needs == "labels"
        if not fits_any_task and (spec.traits.needs == "values") == (classes is not None):
            task, other = ("classification", "regression") if classes else ("regression", "classification")
            raise GateError(
                f"{quote(name)} is a metric for {other}, and this is a {task}. Choose another metric, or set "
                "`data.task`.",
                key,
            )
        one_sided = spec.traits.uses_positive or (spec.function and spec.needs == "probabilities")
        if one_sided and classes and len(classes) == 2 and table.positive is None:
            raise GateError(
                f"{quote(name)} depends on which class is positive. Set `data.positive` to one of {listing(classes)}.",
                ("data",),
            )


def check_folds(policy: Policy, table: Table, folds: Folds) -> None:
    """A metric may be undefined in a fold even for perfect predictions."""
    for rule, key in policy.rules:
        if not isinstance(rule, MetricRule) or (spec := policy.metrics.get(rule.metric)) is None:
            continue
        if spec.metric in NOT_FORESEEABLE or not rule.needs_each_fold(spec):
            continue
        y = table.y[folds.tested]
        certain = np.eye(len(table.classes))[y] if table.classes and spec.traits.needs != "labels" else None
        perfect = Answers(y if table.classes else y + 1, certain, certain)
        values = Metric(spec).by_part(scoring.outcomes(table, folds.tested, perfect), folds.numbers, len(folds))
        if np.isnan(values).any():
            number = int(np.isnan(values).argmax())
            advice = " Folds this small need `aggregate: pooled`." if len(folds[number].test) < 5 else ""
            raise GateError(undefined(spec, f" in fold {number}") + advice, key)
