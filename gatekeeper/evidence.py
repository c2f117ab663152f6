"""Everything that rules judge: one model's predictions on the folds, and what can be measured from them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.data.names import matching
from gatekeeper.data.roles import require_column
from gatekeeper.engine import scoring
from gatekeeper.engine.answers import Answers
from gatekeeper.engine.evaluation import Evaluation
from gatekeeper.engine.worker import Task
from gatekeeper.leakage.suspects import Detected
from gatekeeper.measure import estimates, naive
from gatekeeper.measure.estimates import Estimate, Layout, Summary
from gatekeeper.measure.metric import Metric
from gatekeeper.measure.outcomes import Outcomes
from gatekeeper.report import Baseline, Naive, PolicyChange, Slice, defined
from gatekeeper.spec.durations import Length
from gatekeeper.spec.metric import Aggregate, MetricSpec
from gatekeeper.splits import separation
from gatekeeper.text import quote

T = TypeVar("T")


def all_defined(values: Array) -> list[float | None]:
    return [defined(value) for value in values.tolist()]


class Rival(NamedTuple):
    """A baseline's answers, or why there are none."""

    name: str
    answers: Answers | None = None
    positions: Array | None = None  # which of the candidate's predictions they stand beside
    problem: str | None = None
    redefined: bool = False  # the problem is that the change altered what is predicted


@dataclass
class Evidence:
    evaluation: Evaluation
    metrics: Mapping[str, MetricSpec]
    detections: Detected = field(default_factory=dict)
    rivals: list[Rival] = field(default_factory=list)
    no_rival: str = "No baseline was asked for: pass `--base`, or set `baseline`."
    policy_changes: list[PolicyChange] | None = None
    new_features: frozenset[str] = frozenset()  # that the base's model did not get
    accept: bool = False
    final: "Evidence | None" = None
    _memory: dict[object, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.table, self.folds = self.evaluation.table, self.evaluation.folds
        self.profile = self.evaluation.profile

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.table, self.folds)

    @cached_property
    def seen(self) -> Outcomes:
        return scoring.outcomes(self.table, self.folds.tested, self.evaluation.result().answers)

    def _once(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
        remembered: T = self._memory[key]
        return remembered

    def outcomes(self, name: str) -> Outcomes:
        spec = self.metrics[name]
        if spec.metric != "mase":
            return self.seen
        return self._once(
            name, lambda: replace(self.seen, scales=naive.mase_scales(self.table, self.folds, spec.season))
        )

    def measure(self, name: str, function: Callable[..., T], *arguments: Any) -> T:
        """`function(metric, *arguments)`, in a worker if the metric is the user's code."""
        spec, engine = self.metrics[name], self.evaluation.engine
        if spec.function is None:
            with np.errstate(all="ignore"):
                return function(Metric(spec), *arguments)
        workspace = self.evaluation.request.source.workspace
        everything = (function, spec, self.table, workspace, *arguments)
        task: Task[T] = Task(
            f"The metric {quote(name)}", scoring.measured, everything, workspace, ("metrics",), engine.patience
        )
        return engine.pool.run(task)

    def aggregate(self, name: str, chosen: Aggregate | None) -> Aggregate:
        return chosen or self.metrics[name].default_aggregate

    def summary(self, name: str) -> Summary:
        return self._once(
            (name, "summary"), lambda: self.measure(name, estimates.summarise, self.outcomes(name), self.layout)
        )

    def value(self, name: str, aggregate: Aggregate | None = None) -> float:
        return self.summary(name).by(self.aggregate(name, aggregate))

    def estimate(self, name: str, aggregate: Aggregate) -> Estimate:
        return self._once(
            (name, aggregate),
            lambda: self.measure(name, estimates.estimate, self.outcomes(name), self.layout, aggregate),
        )

    def noise(self, name: str) -> float:
        return self.measure(name, estimates.noise_std, self.outcomes(name), self.layout)

    def on(self, name: str, chosen: Array, aggregate: Aggregate | None = None) -> float:
        """The value on some of the predictions."""
        summary = self.measure(name, estimates.summarise, self.outcomes(name).take(chosen), self.layout.take(chosen))
        return summary.by(self.aggregate(name, aggregate))

    def training_values(self, name: str) -> Array:
        extras = self.evaluation.result().extras
        return np.array([extras[number].training[name] for number in range(len(self.folds))], float)

    def best_scores(self) -> Array:
        return np.array([more.best_score for more in self.evaluation.result().extras.values()], float)

    def features_matching(self, patterns: tuple[str, ...]) -> list[str]:
        return list(dict.fromkeys(name for pattern in patterns for name in matching(self.table.features, pattern)))

    def shared_groups(self) -> separation.Breach | None:
        assert self.table.groups is not None
        return separation.shared_groups(self.folds, self.table.groups)

    def unknown_labels(self, purged: bool) -> separation.Breach | None:
        assert self.table.clock is not None
        return separation.unknown_labels(self.folds, self.table.clock, purged)

    def slices(self, name: str, by: str, min_rows: int) -> list[Slice]:
        """Worst first."""
        require_column(self.table.frame, by, ())
        codes, names = pd.factorize(self.table.frame[by].take(self.folds.tested), use_na_sentinel=False)
        rows = np.bincount(codes[np.unique(self.folds.tested, return_index=True)[1]], minlength=len(names))
        repeats = int(self.folds.repeats.max()) + 1
        parts = codes * repeats + self.folds.repeats
        values = self.measure(name, Metric.by_part, self.outcomes(name), parts, len(names) * repeats).reshape(
            -1, repeats
        )
        tested = np.bincount(parts, minlength=values.size).reshape(values.shape) > 0
        values = np.where(tested, values, 0).sum(axis=1) / tested.sum(axis=1)
        judged = (rows >= min_rows) & np.isfinite(values)
        return [
            Slice(
                name="missing" if pd.isna(names[i]) else str(names[i]),
                rows=int(rows[i]),
                value=defined(values[i]),
                judged=bool(judged[i]),
            )
            for i in np.lexsort((-values * self.metrics[name].sign, ~judged))
        ]

    def naive(self, name: str, aggregate: Aggregate | None, season: Length | None) -> Naive | None:
        """The best of the naive forecasts."""
        aggregate = self.aggregate(name, aggregate)
        return self._once((name, aggregate, season, "naive"), lambda: self._best_naive(name, aggregate, season))

    def _best_naive(self, name: str, aggregate: Aggregate, season: Length | None) -> Naive | None:
        forecasts = naive.forecasts(self.table, self.folds, self.outcomes(name), season, ())
        scored = {
            label: self.measure(name, estimates.summarise, seen, self.layout) for label, seen in forecasts.items()
        }
        if "the prior" in scored and math.isnan(scored["the prior"].by(aggregate)):
            guess = naive.guessed(forecasts["the prior"])
            scored["guessing by the prior"] = self.measure(name, estimates.summarise, guess, self.layout)
        losses = {
            label: s.by(aggregate) * self.metrics[name].sign
            for label, s in scored.items()
            if math.isfinite(s.by(aggregate))
        }
        if not losses:
            return None
        best = min(losses, key=losses.__getitem__)
        return Naive(name=best, value=scored[best].by(aggregate), per_fold=all_defined(scored[best].per_fold))

    def against(
        self, rival: Rival, name: str, aggregate: Aggregate | None, confidence: float = 0.95
    ) -> Baseline | None:
        """The paired comparison; None where the metric is undefined for either side."""
        aggregate = self.aggregate(name, aggregate)
        return self._once(
            (id(rival), name, aggregate, confidence), lambda: self._paired(rival, name, aggregate, confidence)
        )

    def _paired(self, rival: Rival, name: str, aggregate: Aggregate, confidence: float) -> Baseline | None:
        spec = self.metrics[name]
        if rival.answers is None or rival.positions is None or not rival.answers.cover(spec.traits.needs):
            return None
        ours, layout = self.outcomes(name).take(rival.positions), self.layout.take(rival.positions)
        theirs = replace(ours, **rival.answers._asdict())
        if spec.traits.needs == "ranks" and theirs.margins is None and ours.probabilities is not None:
            ours = replace(ours, margins=None)  # rank both by the same kind of score
        candidate, baseline = (
            self.measure(name, estimates.estimate, side, layout, aggregate) for side in (ours, theirs)
        )
        if math.isnan(candidate.value + baseline.value):
            return None
        folds = [self.measure(name, Metric.by_part, side, layout.folds, layout.fold_count) for side in (ours, theirs)]
        gains, difference = (folds[1] - folds[0]) * spec.sign, candidate - baseline
        return Baseline(
            value=baseline.value,
            difference=difference.value,
            interval=difference.interval(confidence),
            confidence=confidence,
            per_fold=all_defined(folds[1]),
            folds_won=int((gains > 0).sum()),
            folds_lost=int((gains < 0).sum()),
            detectable=defined(difference.detectable(confidence)),
            rows=len(np.unique(ours.rows)),
        )
