"""Evaluate one gate."""

import time
from dataclasses import replace
from datetime import date
from pathlib import Path

from gatekeeper.engine.evaluation import Evaluation
from gatekeeper.errors import GateError, Key
from gatekeeper.evidence import Evidence
from gatekeeper.gate import describe, stored
from gatekeeper.gate.base import Base
from gatekeeper.gate.costs import Costs
from gatekeeper.gate.options import Options
from gatekeeper.gate.rivals import Rivals
from gatekeeper.gate.side import Side
from gatekeeper.gate.study import Study
from gatekeeper.leakage.detect import Detectors, one_diagnosis_each
from gatekeeper.leakage.final_copies import with_final_copies
from gatekeeper.leakage.suspects import Detection, Suspect
from gatekeeper.measure.diagnosis import confusion_matrix
from gatekeeper.policy import waivers
from gatekeeper.report import Finding, GateReport, Status
from gatekeeper.rules.base import Rule
from gatekeeper.rules.change import ACCEPT
from gatekeeper.splits import final


class Gate:
    def __init__(self, side: Side, options: Options, base: Base | GateError | None) -> None:
        self.started, self.today = time.monotonic(), date.today()
        self.options = options
        origin = options.model or side.policy.document.model
        assert origin is not None
        self.source = side.source(origin)
        profile = side.profile(self.source)
        self.study = Study(side, options, profile)
        self.profile = profile.result()
        self.side, self.policy = self.study.side, self.study.policy
        self.evaluation = self.study.evaluation(self.source, self.profile)
        self.rivals = Rivals(self.study, options, base)
        self.base = self.rivals.base

    def report(self) -> GateReport:
        evidence = self._gather()
        rules = self._rules()
        findings = [finding for rule, key in rules for finding in self._judged(rule, key, evidence)]
        located = [
            (waiver, self.policy.locate(("waivers", i))) for i, waiver in enumerate(self.policy.document.waivers)
        ]
        plain, classes = [rule for rule, _ in rules], self.study.table.classes
        return GateReport(
            name=self.policy.name,
            policy=self.policy.locate(()),
            model=describe.label(self.source.origin),
            strict=self.options.strict,
            data=describe.data_summary(self.study),
            split=describe.split_summary(evidence),
            metrics={name: describe.metric_result(evidence, name, plain) for name in evidence.metrics},
            confusion_matrix=confusion_matrix(evidence.seen, classes) if classes else None,
            findings=waivers.apply(located, findings, self.today),
            diagnosis=describe.diagnose(evidence, plain),
            comparison=self.rivals.comparison(evidence),
            notes=[*describe.notes(self.study, evidence), *self.rivals.notes(evidence)],
            work=describe.work([self.evaluation, *self.rivals.evaluations], time.monotonic() - self.started),
        )

    def predictions(self, path: Path) -> bytes:
        data = self.study.spec.path
        if data and path.exists() and path.samefile(data):
            raise GateError("`--predictions` names the policy's own data. Choose another file.")
        answers = self.evaluation.result().answers
        if answers.cover("probabilities") and "margins" not in self.evaluation.request.needs:
            answers = answers._replace(margins=None)
        return stored.serialise(self.study.table, self.study.folds, answers, path)

    def _gather(self) -> Evidence:
        evidence = Evidence(self.evaluation.start(), self.policy.metrics, accept=self.options.accept)
        if self.base:
            self.base.start(self.study, self.evaluation)
        active = {rule.rule for rule, _ in self.policy.rules}
        detectors = Detectors(self.evaluation, self.study.raw_without_final, self.policy.named_columns, active)
        self.evaluation.result()
        evidence.rivals = self.rivals.gather()
        if self.options.base and not evidence.rivals:
            evidence.no_rival = "The gate is new: the base has no such policy."
        if self.base:
            evidence.new_features = frozenset(self.study.table.features) - self.rivals.earlier_features
            evidence.policy_changes = self.base.policy_changes(evidence, self.today)
        evidence.detections = one_diagnosis_each(detectors.results(), evidence.new_features, self._blocks)
        for rule, detection in evidence.detections.items():
            if isinstance(detection, Detection) and detection.suspects:
                evidence.detections[rule] = Costs(evidence, self._is_waived).added_to(rule, detection)
        if self.options.final:
            request = replace(self.evaluation.request, training_metrics=(), subject="The final fit")
            folds = final.folds(self.study.whole, self.study.is_final)
            evidence.final = Evidence(
                Evaluation(self.side.engine, request, self.profile, self.study.whole, folds), evidence.metrics
            )
            evidence.detections = with_final_copies(evidence.detections, self.study.whole, self.study.is_final)
        return evidence

    def _is_waived(self, rule: str, suspect: Suspect) -> bool:
        return waivers.covered(self.policy.document.waivers, rule, suspect.columns, self.today)

    def _blocks(self, name: str, suspect: Suspect) -> bool:
        is_error = any(rule.rule == name and rule.severity == "error" for rule, _ in self.policy.rules)
        return suspect.proof and is_error and not self._is_waived(name, suspect)

    def _rules(self) -> list[tuple[Rule, Key]]:
        """The base decides how `policy_weakened` stands, or a change could turn off its own guard."""
        guards = (
            [rule for rule, _ in self.base.side.policy.rules if rule.rule == "policy_weakened"] if self.base else []
        )
        own = [(rule, key) for rule, key in self.policy.rules if rule.rule == "policy_weakened"]
        if not guards or (own and own[0][0].covers(guards[0], {})):
            return self.policy.rules
        return [*(pair for pair in self.policy.rules if pair not in own), (guards[0], ())]

    def _judged(self, rule: Rule, key: Key, evidence: Evidence) -> list[Finding]:
        try:
            findings = list(rule.judge(evidence))
        except GateError as error:
            findings = [rule.finding("error", error.message)]
        if rule.rule == "policy_weakened" and (obstacle := self.rivals.obstacle):
            status: Status = "warn" if self.options.accept else "error"
            message = f"The policy cannot be fully compared with the base's: {obstacle}"
            findings = [finding for finding in findings if finding.status in ("fail", "warn")] + [
                rule.finding(status, message, accepted=self.options.accept, fix=ACCEPT)
            ]
        place = self.policy.locate(key or ("data",))
        return [finding if finding.location else finding.model_copy(update={"location": place}) for finding in findings]
