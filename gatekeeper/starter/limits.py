"""Rules for a first policy, from a measured run."""

import math

from gatekeeper.report import GateReport
from gatekeeper.rules import RULES
from gatekeeper.starter.sketch import Sketch
from gatekeeper.text import count, number, quote

ROOM = 0.02  # above the interval, so that a refresh of the data does not break the limit


def set_limits(sketch: Sketch, report: GateReport) -> list[str]:
    """Returns what to tell the user."""
    said = []
    ((name, result),) = report.metrics.items()
    assert result.value is not None and report.split is not None
    upper = max(result.value + (result.std or 0), result.interval[1] if result.interval else 0)
    measured = f"measured {number(result.value)}, with room for noise"
    sketch.rules = [({"rule": "max_cv_loss", "metric": name, "limit": _rounded_up(upper * (1 + ROOM))}, measured)]
    if result.std:
        spread = {"rule": "max_fold_std", "metric": name, "limit": _rounded_up(3 * result.std), "severity": "warn"}
        sketch.rules.append((spread, f"measured {number(result.std)}"))
    sketch.rules.append(({"rule": "no_regression", "metric": name, "tolerance": "1%"}, "against `--base`"))
    open_findings = {
        finding.rule: finding for finding in reversed(report.findings) if finding.status in ("fail", "warn")
    }
    if "beats_naive" not in open_findings:
        sketch.rules.append(({"rule": "beats_naive", "metric": name}, ""))
    for rule, finding in open_findings.items():
        said.append(f"Look into this. {finding.message} {finding.fix or ''}".strip())
        if any(other.status == "fail" for other in report.findings if other.rule == rule):
            softened = {"rule": rule} | ({} if RULES[rule].automatic else {"metric": name}) | {"severity": "warn"}
            sketch.rules.append((softened, f"mend this, then remove `severity`: {finding.message}"))
    said.append(
        f"Measured {quote(name)} {number(result.value)} on {count(len(report.split.folds), 'fold')} of "
        f"{quote(report.split.method)}."
    )
    return said


def _rounded_up(value: float) -> float:
    if value <= 0:
        return 1e-9
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / unit) * unit:.2g}")
