"""What a suspected leak costs: the user's own model, scored without it or under the right split."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.data.clock import Clock
from gatekeeper.data.roles import grouped_by
from gatekeeper.data.table import Table
from gatekeeper.engine.evaluation import Evaluation
from gatekeeper.errors import GateError
from gatekeeper.evidence import Evidence
from gatekeeper.leakage.suspects import Detection, Suspect
from gatekeeper.spec.metric import Aggregate, MetricSpec
from gatekeeper.spec.split import SplitSpec
from gatekeeper.splits.folds import Folds
from gatekeeper.splits.plan import plan
from gatekeeper.text import listing, number, quote

FOLDS = 5
LEAST_LOSS = 0.05  # of the skill over a naive forecast; under this, the split does not matter to this model
LEAST_GROWTH = 0.25  # of the error, which counts instead where the score is near perfect
MOST_RESPLITS = 3


class Costs:
    def __init__(self, evidence: Evidence, is_waived: Callable[[str, Suspect], bool]) -> None:
        self.is_waived = is_waived
        usable = (spec for spec in evidence.metrics.values() if spec.metric not in (None, "mase"))
        spec = next(usable, None) or MetricSpec.model_validate("accuracy" if evidence.table.classes else "r2")
        self.name, self.sign = spec.name, spec.sign
        self.claimed = Evidence(evidence.evaluation, {spec.name: spec})
        self.aggregate: Aggregate | None = "pooled" if math.isnan(self.claimed.value(self.name)) else None

    def added_to(self, rule: str, detection: Detection) -> Detection:
        open_suspects = [suspect for suspect in detection.suspects if not self.is_waived(rule, suspect)]
        # Together, since one leak left in would hide what another costs.
        dropped = list(dict.fromkeys(name for s in open_suspects if s.remedy == "drop" for name in s.columns))
        without = self._without(dropped) if dropped else None
        kept = []
        for suspect in detection.suspects:
            cost = without if suspect.remedy == "drop" else None
            if suspect not in open_suspects:
                cost = None
            elif suspect.remedy == "deduplicate":
                cost = self._without_copies()
            elif suspect.remedy in ("group", "time") and open_suspects.index(suspect) < MOST_RESPLITS:
                cost, matters = self._resplit(suspect)
                if not matters and not suspect.whatever_the_model:
                    checked = (
                        f"The folds ignore {quote(suspect.columns[0])}, but this model does not gain by it. {cost}"
                    )
                    detection = detection.model_copy(update={"checked": checked})
                    continue
            kept.append(suspect.model_copy(update={"cost": cost}))
        return detection.model_copy(update={"suspects": kept})

    def _sentence(self, honest: float, how: str) -> str | None:
        claimed = self.claimed.value(self.name, self.aggregate)
        if math.isnan(claimed + honest):
            return None
        return f"Your model's {quote(self.name)} is {number(claimed)} as it stands, {number(honest)} {how}."

    def _rescored(self, folds: Folds, *tables: Table) -> Evidence | None:
        """On the first of these tables that the model accepts."""
        first = self.claimed.evaluation
        for table in (table for table in tables if table.features):
            request = replace(first.request, training_metrics=())
            evidence = Evidence(
                Evaluation(first.engine, request, first.profile, table, folds, quiet=True), self.claimed.metrics
            )
            try:
                evidence.evaluation.result()
            except GateError:  # the finding stands without its cost
                continue
            return evidence
        return None

    def _without(self, columns: list[str]) -> str | None:
        table = self.claimed.table
        # A model that picks its columns by name gets them shuffled instead.
        shuffle = np.random.default_rng(0).permutation(len(table))
        shuffled = table.frame.assign(
            **{name: table.frame[name].take(shuffle).set_axis(table.frame.index) for name in columns}
        )
        evidence = self._rescored(self.claimed.folds, _less(table, columns), replace(table, frame=shuffled))
        if evidence is None:
            return None
        return self._sentence(evidence.value(self.name, self.aggregate), f"without {listing(columns)}")

    def _without_copies(self) -> str | None:
        from gatekeeper.leakage.screens import copied_rows

        table, folds = self.claimed.table, self.claimed.folds
        fresh = ~copied_rows(table, folds)
        if fresh.all() or fresh.sum() < 10:
            return None
        how = f"on the {fresh.sum():,} test rows that have no copy in training"
        return self._sentence(self.claimed.on(self.name, fresh, "pooled"), how)

    def _resplit(self, suspect: Suspect) -> tuple[str | None, bool]:
        from gatekeeper.leakage.screens import as_times

        table, column = self.claimed.table, suspect.columns[0]
        rows = np.arange(len(table))
        if suspect.remedy == "group":
            table = grouped_by(table, column)
            units, how = len(np.unique(np.asarray(table.groups))), f"on unseen values of {quote(column)}"
        else:
            times = as_times(table.frame[column]).astype(float)
            rows = rows[np.isfinite(times)]
            clock = Clock.of(pd.Series(times[rows]))
            table = replace(table.take(rows), clock=clock, spec=table.spec.model_copy(update={"time": column}))
            units, how = len(clock.distinct) - 1, f"on later values of {quote(column)}"
        try:
            folds = plan(table, SplitSpec(folds=max(1, min(FOLDS, units))))
        except GateError:
            return None, True
        honest = self._rescored(folds, _less(table, [column]), table)
        if honest is None:
            return None, True
        aggregate = "pooled" if math.isnan(honest.value(self.name, self.aggregate)) else self.aggregate
        value, same_rows = honest.value(self.name, aggregate), np.isin(self.claimed.folds.tested, rows[folds.tested])
        cost = self._sentence(value, how)
        if not same_rows.any() or self._gains(self.claimed, same_rows, aggregate, value):
            return cost, True
        # The column itself may mislead the model, as dates read as labels do, and hide what the split gives it.
        rid = (
            self._rescored(self.claimed.folds, _less(self.claimed.table, [column]))
            if column in table.features
            else None
        )
        if rid is None or not self._gains(rid, same_rows, aggregate, value):
            return cost, False
        as_split = number(rid.value(self.name, self.aggregate))
        return cost and f"{cost} Without {quote(column)}, but split as now, it is {as_split}.", True

    def _gains(self, evidence: Evidence, rows: Array, aggregate: Aggregate | None, honest: float) -> bool:
        """Whether the split flatters the model on these rows. One that has learned nothing cannot show otherwise."""
        claimed, naive = evidence.on(self.name, rows, aggregate), evidence.naive(self.name, self.aggregate, None)
        skill = (naive.value - evidence.value(self.name, self.aggregate)) * self.sign if naive else 0
        error = claimed if self.sign > 0 else 1 - claimed
        return skill < 0 or not (honest - claimed) * self.sign <= min(LEAST_LOSS * skill, LEAST_GROWTH * error)


def _less(table: Table, columns: list[str]) -> Table:
    return replace(table, features=tuple(name for name in table.features if name not in columns))
