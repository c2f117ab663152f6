"""Judge a change against its base."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field

from gatekeeper.errors import GateError
from gatekeeper.report import Baseline, Finding, PolicyChange, Status
from gatekeeper.rules.base import Amount, AmountSetting, MetricRule, Rule, undefined
from gatekeeper.spec.base import Number
from gatekeeper.spec.metric import MetricSpec
from gatekeeper.text import number, quote, signed

if TYPE_CHECKING:
    from gatekeeper.evidence import Evidence, Rival

MODES = ("not_shown_worse", "shown_within", "shown_better")
NOISE = 1e-9  # of the baseline's value: the same model through the exact shortcut and through real fits
ACCEPT = "A reviewer can accept this with `--accept`."


class NoRegression(MetricRule):
    """Compares the candidate with its baseline on the same rows, by a paired test that respects groups and time.

    `not_shown_worse` fails when the candidate is shown to be worse by more than the tolerance, and warns when only
    the estimate is. `shown_within` fails unless it is shown to be within the tolerance. `shown_better` fails unless
    it is shown to be better.

    Why it matters: a fixed limit misses every regression under it, and "worse than main" blocks half of all
    harmless changes.

    What to do: the report lists the features and parameters that changed. An inconclusive result needs more data.
    """

    rule: Literal["no_regression"] = "no_regression"
    graded: ClassVar[tuple[str, ...]] = ("tolerance", "confidence", "mode")
    tolerance: AmountSetting = Amount(0.01, relative=True)
    """Absolute, or a share of the baseline's value such as `0.5%`."""
    confidence: Annotated[Number, Field(ge=0.5, lt=1)] = 0.95
    """Of the two-sided interval."""
    mode: Literal["not_shown_worse", "shown_within", "shown_better"] = "not_shown_worse"
    """Which side has the burden of proof."""

    def as_strict_as(self, other: Self, metrics: dict[str, MetricSpec]) -> bool:
        if MODES.index(self.mode) < MODES.index(other.mode):
            return False
        if other.mode != "not_shown_worse":
            sure_enough = self.confidence >= other.confidence
        else:
            sure_enough = self.mode != other.mode or self.confidence <= other.confidence
        return sure_enough and (self.mode == "shown_better" or self.tolerance.at_most(other.tolerance))

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        if not evidence.rivals:
            yield self.finding("skip", evidence.no_rival)
        for rival in evidence.rivals:
            if rival.problem is None:
                yield self._against(evidence, rival)
            elif evidence.accept:
                yield self.finding("warn", f"Not compared with {rival.name}: {rival.problem}", accepted=True)
            else:
                status: Status = "fail" if rival.redefined else "error"
                yield self.finding(status, f"Not compared with {rival.name}: {rival.problem}", fix=ACCEPT)

    def _against(self, evidence: "Evidence", rival: "Rival") -> Finding:
        spec = evidence.metrics[self.metric]
        self.required(evidence, evidence.value(self.metric, self.aggregate))
        paired = evidence.against(rival, self.metric, self.aggregate, self.confidence)
        if paired is None:
            problem = undefined(spec, f" for {rival.name}")
            if rival.answers and not rival.answers.cover(spec.traits.needs):
                problem = f"{quote(self.metric)} needs {spec.traits.needs}, which {rival.name} does not give."
            return self.finding("warn" if evidence.accept else "error", problem, accepted=evidence.accept)
        if paired.interval is None and paired.difference:
            raise GateError("The test rows hold too few groups or times for a paired test. Use more folds or data.")
        allowed = 0 if self.mode == "shown_better" else self.tolerance.of(paired.value)
        status, conclusion = self._decide(paired, spec.sign, allowed)
        value = paired.value + paired.difference
        if paired.interval is None or not any(paired.interval):
            change = f"is {number(value)}, the same as for {rival.name}"
        else:
            low, high = (signed(end, allowed * spec.sign) for end in paired.interval)
            change = (
                f"is {number(value, paired.value)} against {number(paired.value, value)} for {rival.name}: "
                f"{signed(paired.difference, allowed * spec.sign)} ({self.confidence * 100:g}% interval {low} to "
                f"{high})"
            )
        return self.finding(
            status,
            f"{quote(self.metric)} {change}. {conclusion}",
            observed=paired.difference,
            limit=allowed * spec.sign + 0.0,
            fix="Review the changed features and parameters, or evaluate on more data.",
        )

    def _decide(self, paired: Baseline, sign: int, allowed: float) -> tuple[Status, str]:
        least, most = sorted(end * sign for end in paired.interval or (0, 0))
        noise, tolerance = NOISE * abs(paired.value), f"the tolerance of {self.tolerance}"
        if self.mode == "shown_better":
            return ("pass", "It is shown to be better.") if most < -noise else ("fail", "It is not shown to be better.")
        if least > allowed + noise:
            return "fail", f"It is worse by more than {tolerance}."
        if most <= allowed + noise:
            return "pass", f"It is within {tolerance}."
        if self.mode == "shown_within":
            return "fail", f"It is not shown to be within {tolerance}."
        if paired.difference * sign > allowed + noise:
            return "warn", f"This is inconclusive: the estimate is past {tolerance}, but that may be noise."
        return "pass", f"It is not shown to be worse by more than {tolerance}."


class PolicyWeakened(Rule):
    """Fails when a change weakens the gate that judges it. It needs `--base`.

    Weaker is: a limit loosened; a rule or gate removed or softened; a wider waiver; a changed target, group, time,
    split, seed, baseline or custom metric; a `prepare` that changes labels or drops over 5% of the rows. A changed
    data path or a waiver for a new column only warns.

    Why it matters: the easiest way past a gate is to edit it in the same change.

    What to do: if the weaker policy is intended, a reviewer accepts it with `--accept`, or the label on GitHub.
    """

    rule: Literal["policy_weakened"] = "policy_weakened"
    automatic: ClassVar[bool] = True

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        if evidence.policy_changes is None:
            yield self.finding("skip", "There is no base policy to compare with.")
        else:
            yield from self.findings(evidence.policy_changes, evidence.accept)

    def findings(self, changes: list[PolicyChange], accept: bool) -> Iterator[Finding]:
        flagged = [change for change in changes if change.effect in ("weaker", "notable")]
        for change in flagged:
            blocks = change.effect == "weaker" and not accept
            fix = f"Undo the change to the policy. {ACCEPT}" if blocks else None
            yield self.finding(
                "fail" if blocks else "warn", change.message, location=change.location, accepted=accept, fix=fix
            )
        if not flagged:
            yield self.finding("pass", "The policy is no weaker than the base's.")
