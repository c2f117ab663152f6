"""Findings that someone has looked at and accepted, with a reason."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated

from pydantic import StringConstraints

from gatekeeper.report import Finding, Location
from gatekeeper.spec.base import Name, Settings
from gatekeeper.text import folded, quote


class Waiver(Settings):
    """Covers a rule's failures and warnings, or those about one column or metric."""

    rule: str
    """The rule that it covers."""
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    """Shown in the report."""
    column: Name | None = None
    """Only findings about this column. A finding about several needs a waiver for each."""
    metric: str | None = None
    """Only findings about this metric."""
    until: date | None = None
    """The last day on which it holds."""

    def expired(self, today: date) -> bool:
        return self.until is not None and self.until < today

    def touches(self, finding: Finding) -> bool:
        return (
            finding.status in ("fail", "warn")
            and finding.rule == self.rule
            and self.metric in (None, finding.metric)
            and (self.column is None or folded(self.column) in map(folded, finding.columns))
        )

    def includes(self, other: "Waiver") -> bool:
        lasts = self.until is None or (other.until is not None and other.until <= self.until)
        return (
            self.rule == other.rule
            and self.column in (None, other.column)
            and self.metric in (None, other.metric)
            and lasts
        )

    def __str__(self) -> str:
        return " for ".join(quote(part) for part in (self.rule, self.column, self.metric) if part)


def apply(waivers: Sequence[tuple[Waiver, Location | None]], findings: list[Finding], today: date) -> list[Finding]:
    judged = [
        _waived(finding, [waiver for waiver, _ in waivers if waiver.touches(finding)], today) for finding in findings
    ]
    for waiver, location in waivers:
        statuses = {finding.status for finding in findings if finding.rule == waiver.rule}
        # A rule that did not run today may need the waiver on a pull request.
        if not any(map(waiver.touches, findings)) and not (statuses and statuses <= {"skip", "error"}):
            state = f"expired on {waiver.until}" if waiver.expired(today) else "is unused: it covers no finding"
            message = f"The waiver of {waiver} {state}."
            judged.append(
                Finding(rule=waiver.rule, status="warn", message=message, fix="Remove it.", location=location)
            )
    return judged


def covered(waivers: Sequence[Waiver], rule: str, columns: list[str], today: date) -> bool:
    """Whether a finding about these columns would be waived."""
    finding = Finding(rule=rule, status="fail", message="", columns=columns)
    return _waived(finding, [waiver for waiver in waivers if waiver.touches(finding)], today).status == "waived"


def _waived(finding: Finding, touching: list[Waiver], today: date) -> Finding:
    valid = [waiver for waiver in touching if not waiver.expired(today)]
    named = {folded(waiver.column) for waiver in valid if waiver.column}
    if valid and (any(waiver.column is None for waiver in valid) or named >= set(map(folded, finding.columns))):
        reasons = "; ".join(dict.fromkeys(waiver.reason for waiver in valid))
        return finding.model_copy(update={"status": "waived", "waiver": reasons})
    if not touching:
        return finding
    more = (
        "Only some of these columns are waived."
        if len(valid) == len(touching)
        else f"Its waiver expired on {max(w.until for w in touching if w.until and w.expired(today))}."
    )
    return finding.model_copy(update={"message": f"{finding.message} {more}"})
