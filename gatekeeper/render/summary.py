"""What every format says first: the headline, what went wrong, and the table of rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gatekeeper.render.blocks import Badge, Column, Table
from gatekeeper.report import Finding, GateReport, Location, MetricResult, Results, Status
from gatekeeper.text import count, listing, number, quote, signed

WORST_FIRST: tuple[Status, ...] = ("error", "fail", "warn", "waived", "pass", "skip")
MOST_BESIDE_A_FAILURE = 6
GATE_ERROR = "gate_error"  # stands for a rule where the gate itself could not be evaluated


@dataclass(frozen=True)
class Problem:
    """A finding that a reviewer should read, or the error that ended a gate."""

    gate: str
    rule: str
    status: Status
    blocking: bool
    message: str
    fix: str | None = None
    location: Location | None = None
    traceback: str | None = None

    @property
    def statement(self) -> str:
        return self.message if self.rule == GATE_ERROR else f"{quote(self.rule)}: {self.message}"

    @property
    def place(self) -> str:
        return f"{self.location.file}:{self.location.line}" if self.location else ""

    @property
    def advice(self) -> str:
        return f"{self.message}\nFix: {self.fix}" if self.fix else self.message


def headline(results: Results) -> str:
    if not results.gates:
        return "ERROR: no gate was run"
    if len(results.gates) == 1:
        return gate_headline(results.gates[0])
    verdicts = Counter(gate.verdict for gate in results.gates)
    total = count(len(results.gates), "gate")
    if verdicts["error"]:
        outcome = f"{verdicts['error']:,} of {total} could not be evaluated"
        outcome += f", {verdicts['fail']:,} failed" if verdicts["fail"] else ""
    else:
        outcome = f"{verdicts['fail']:,} of {total} failed" if verdicts["fail"] else f"all {total} passed"
    checks = tally(results.gates, ("warn", "waived", "skip"))
    return f"{results.verdict.upper()}: {outcome}" + (f" ({checks})" if checks else "")


def gate_headline(gate: GateReport) -> str:
    opening, checks = f"{gate.verdict.upper()}: {quote(gate.name)}", tally([gate])
    if gate_error(gate):
        opening += " could not be evaluated"
    return f"{opening} ({checks})" if checks else opening


def tally(gates: Sequence[GateReport], statuses: Sequence[Status] = WORST_FIRST) -> str:
    """Such as "1 check failed, 2 warned, 6 passed"."""
    verbs = {"error": "could not run", "fail": "failed", "warn": "warned", "pass": "passed", "skip": "skipped"}
    found = Counter(finding.status for gate in gates for finding in gate.findings)
    parts: list[str] = []
    for status in filter(found.get, statuses):
        amount = f"{found[status]:,}" if parts else count(found[status], "check")
        strictly = status == "warn" and any(f.status == "warn" for gate in gates for f in gate.blocking)
        parts.append(f"{amount} {verbs.get(status, status)}" + (" in strict mode" if strictly else ""))
    return ", ".join(parts)


def problems(*gates: GateReport) -> list[Problem]:
    """What blocks the merge comes first, then warnings, then what was waived."""
    found = [problem for gate in gates for problem in _problems_of(gate)]
    return sorted(found, key=lambda problem: (not problem.blocking, WORST_FIRST.index(problem.status)))


def _problems_of(gate: GateReport) -> list[Problem]:
    found = [problem_of(gate, finding) for finding in gate.findings if finding.status not in ("pass", "skip")]
    return [*filter(None, [gate_error(gate)]), *found]


def gate_error(gate: GateReport) -> Problem | None:
    if gate.error is None and gate.findings:
        return None
    message = gate.error or "No rule was evaluated."
    return Problem(gate.name, GATE_ERROR, "error", True, message, None, gate.policy, gate.traceback)


def problem_of(gate: GateReport, finding: Finding) -> Problem:
    message, fix = finding.message, finding.fix
    if finding.status == "waived":
        message, fix = f"{message} Waived: {quote(finding.waiver or 'no reason given')}", None
    elif finding.accepted:
        message, fix = f"{message} A reviewer accepted this.", None
    blocking = GateReport(name=gate.name, strict=gate.strict, findings=[finding]).verdict != "pass"
    return Problem(gate.name, finding.rule, finding.status, blocking, message, fix, finding.location or gate.policy)


def scope(gate: GateReport) -> str:
    """One line on what was measured."""
    parts = [result for result in [leading_result(gate)] if result]
    if gate.data:
        parts.append(f"{count(gate.data.rows, 'row')}, {count(len(gate.data.features), 'feature')}")
        if gate.data.unlabelled_rows:
            parts.append(f"{count(gate.data.unlabelled_rows, 'row')} with no target left out")
    if gate.split:
        parts.append(f"{count(len(gate.split.folds), 'fold')} by {quote(gate.split.method)}")
    return " · ".join(parts)


def leading_result(gate: GateReport) -> str:
    for name, metric in gate.metrics.items():
        if metric.value is not None:
            limit = next((f.limit for f in gate.findings if f.metric == name and f.observed == metric.value), None)
            against = f", {change(metric)} against the base" if metric.baseline else ""
            return f"{quote(name)} {number(metric.value, limit)}{against}"
    return ""


def change(metric: MetricResult) -> str:
    """The difference from the baseline, called better or worse only where its interval leaves out zero."""
    baseline = metric.baseline
    if baseline is None:
        return ""
    if baseline.difference == 0:
        return "no change"
    if baseline.interval is None:
        return signed(baseline.difference)
    if baseline.interval[0] <= 0 <= baseline.interval[1]:
        return f"{signed(baseline.difference)} (within noise)"
    better = (baseline.difference < 0) == (metric.direction == "lower")
    return f"{signed(baseline.difference)} ({'better' if better else 'worse'})"


def is_quiet(finding: Finding) -> bool:
    """A check with nothing to show in the table of rules."""
    return finding.status == "skip" or (finding.status == "pass" and finding.limit is None)


def rules_table(gate: GateReport, most: int | None = None) -> Table:
    shown = sorted((f for f in gate.findings if not is_quiet(f)), key=lambda f: WORST_FIRST.index(f.status))[:most]
    return Table.of(
        Column("", [Badge(f.status) for f in shown], numeric=False),
        Column("Rule", [rule_label(f) for f in shown], numeric=False),
        Column("Observed", [_observed(f) for f in shown]),
        Column("Limit", [_limit(gate, f) for f in shown]),
        Column("Against the base", [_change(gate, f) for f in shown]),
    )


def rule_label(finding: Finding) -> str:
    subjects = [finding.metric] if finding.metric else []
    subjects += finding.columns[:2]
    return " ".join(map(quote, [finding.rule, *subjects])) + (" …" if len(finding.columns) > 2 else "")


def _observed(finding: Finding) -> str:
    if finding.observed is None or finding.limit is None:
        return ""  # only the message says what a leak's number is
    write = signed if finding.rule == "no_regression" else number  # a difference, unlike its neighbours
    return write(finding.observed, finding.limit)


def _limit(gate: GateReport, finding: Finding) -> str:
    if finding.limit is None:
        return ""
    metric = gate.metrics.get(finding.metric or "")
    if finding.rule == "no_regression":
        return f"tolerance {signed(finding.limit, finding.observed)}"  # its interval is judged, not the value
    if finding.rule == "beats_naive":
        return f"must beat {number(finding.limit, finding.observed)}"
    kind = finding.rule.partition("_")[0]
    if kind == "worst" and metric:
        kind = "max" if metric.direction == "lower" else "min"
    return {"max": "≤ ", "min": "≥ "}.get(kind, "") + f"{finding.limit:,.12g}"


def _change(gate: GateReport, finding: Finding) -> str:
    metric = gate.metrics.get(finding.metric or "")
    is_about_the_value = metric and (finding.rule == "no_regression" or finding.observed == metric.value)
    return change(metric) if metric and is_about_the_value else ""


def gates_table(gates: Sequence[GateReport]) -> Table:
    """Of gates in order of urgency. A long run of passes would push the failures' details out of sight."""
    troubled = sum(gate.verdict != "pass" for gate in gates)
    shown = gates[: max(troubled, MOST_BESIDE_A_FAILURE)] if troubled else gates
    rows: list[tuple[Badge, str, str, str]] = [
        (Badge(gate.verdict), quote(gate.name), _outcome(gate), tally([gate])) for gate in shown
    ]
    if rest := gates[len(shown) :]:
        rows.append((Badge("pass"), f"{len(rest):,} more", "", tally(rest)))
    titles = ("", "Gate", "Result", "Checks")
    return Table.of(*(Column(title, [row[i] for row in rows], numeric=False) for i, title in enumerate(titles)))


def _outcome(gate: GateReport) -> str:
    if gate_error(gate):
        return "could not be evaluated"
    if gate.blocking:
        return f"blocked by {listing(dict.fromkeys(finding.rule for finding in gate.blocking), 3)}"
    return leading_result(gate)
