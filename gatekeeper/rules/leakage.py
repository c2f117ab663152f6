"""The six leakage rules. Proof fails; suspicion warns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from gatekeeper.errors import GateError
from gatekeeper.report import Finding
from gatekeeper.rules.base import Rule
from gatekeeper.spec.metric import MetricSpec
from gatekeeper.text import listing

if TYPE_CHECKING:
    from gatekeeper.evidence import Evidence


class LeakageRule(Rule):
    automatic: ClassVar[bool] = True
    graded: ClassVar[tuple[str, ...]] = ("suspicion",)
    suspicion: Literal["warn", "fail"] = "warn"
    """What a finding short of proof does."""

    def as_strict_as(self, other: Self, metrics: dict[str, MetricSpec]) -> bool:
        return self.suspicion == "fail" or other.suspicion == "warn"

    def newly_suspect(self, evidence: "Evidence", columns: list[str]) -> list[str]:
        return []

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        detection = evidence.detections[self.rule]
        if isinstance(detection, GateError):
            raise detection
        for suspect in detection.suspects:
            new = [] if suspect.proof else self.newly_suspect(evidence, suspect.columns)
            said = [suspect.evidence, suspect.cost, new and f"This change gives the model {listing(new)}."]
            yield self.finding(
                "fail" if suspect.proof or new else self.suspicion,
                " ".join(part for part in said if isinstance(part, str)),
                columns=suspect.columns,
                observed=suspect.observed,
                fix=suspect.fix,
            )
        if not detection.suspects:
            yield (
                self.finding("skip", detection.skipped)
                if detection.skipped
                else self.finding("pass", detection.checked)
            )


class TargetLeakage(LeakageRule):
    """Finds columns that give the target away: alone, by being missing, by one level, as a row number, or together.

    An exact copy of, or formula for, the target fails. A suspect warns, unless it is new in the change being judged.

    Why it matters: such a column is usually recorded after the outcome, and will not be there when the model is used.

    What to do: list it under `data.drop`. If it really is known at prediction time, waive it with that reason.
    """

    rule: Literal["target_leakage"] = "target_leakage"

    def newly_suspect(self, evidence: "Evidence", columns: list[str]) -> list[str]:
        return [column for column in columns if column in evidence.new_features]


class DuplicateLeakage(LeakageRule):
    """Finds copies and near-copies of test rows among the training rows, beyond what few distinct values explain.

    A fifth of the test rows copied fails; less warns.

    Why it matters: a model gets credit for remembering rows that it was trained on.

    What to do: drop the copies, or declare the column that ties them together as `data.group`.
    """

    rule: Literal["duplicate_leakage"] = "duplicate_leakage"


class PreprocessingLeakage(LeakageRule):
    """Runs your code to find steps that learn from test rows.

    It fails on a step that arrives fitted and survives refitting, on resampling before the split, and on output of
    `prepare` that changes with held-out rows or labels. Renumbering categories is not leakage. Where time is
    declared the past may be used, and `lookahead_leakage` judges the rest.

    Why it matters: selecting features on all rows can turn pure noise into 97% accuracy.

    What to do: move the step into the model's pipeline. Waive a step that was trained on other data.
    """

    rule: Literal["preprocessing_leakage"] = "preprocessing_leakage"


class LookaheadLeakage(LeakageRule):
    """Runs your code to find features or predictions that change when later rows, or labels not yet known, change.

    Why it matters: a centred window or a lag shorter than the horizon makes a backtest that production cannot repeat.

    What to do: use trailing windows and forward fills, shift within each entity, and lag the target by at least the
    horizon and the label delay.
    """

    rule: Literal["lookahead_leakage"] = "lookahead_leakage"

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        if evidence.table.clock is None:
            yield self.finding("skip", "No time is declared.")
        else:
            yield from super().judge(evidence)


class UndeclaredGroups(LeakageRule):
    """Warns of a column that acts as a patient, a customer or the like while the folds ignore it.

    Why it matters: the score then describes groups that the model has seen, and its intervals take one group's rows
    for independent. The finding gives the score on new groups.

    What to do: declare it as `data.group` if the model will meet new ones, or as `data.entity` if the same ones recur.
    """

    rule: Literal["undeclared_groups"] = "undeclared_groups"


class UndeclaredTime(LeakageRule):
    """Warns of a column that acts as a clock while the folds ignore it.

    Why it matters: random folds fill in between known times, which is easier than forecasting. The finding gives the
    score on later times.

    What to do: declare it as `data.time`. If the model will never meet the future, waive it.
    """

    rule: Literal["undeclared_time"] = "undeclared_time"
