"""SARIF 2.1.0: a result for everything that failed, warned or was waived, at its line in the policy."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote as percent_encode

from gatekeeper import __version__
from gatekeeper.render import summary
from gatekeeper.render.inert import plain
from gatekeeper.report import Location, Results
from gatekeeper.rules import manual
from gatekeeper.text import quote


def render(results: Results) -> str:
    problems = summary.problems(*results.gates)
    rules = list(dict.fromkeys(problem.rule for problem in problems))
    descriptions = {summary.GATE_ERROR: "The gate could not be evaluated.", **manual.descriptions()}
    run = {
        "tool": {
            "driver": {
                "name": "gatekeeper",
                "version": __version__,
                "rules": [_rule(rule, descriptions.get(rule, "").strip() or rule) for rule in rules],
            }
        },
        "invocations": [{"executionSuccessful": results.verdict != "error", "exitCode": results.exit_status}],
        "results": [_result(problem, rules.index(problem.rule)) for problem in problems],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def _rule(rule: str, description: str) -> dict[str, Any]:
    opening = " ".join(description.split("\n\n")[0].split())[:1000]  # GitHub takes up to 1,024 characters
    return {
        "id": rule,
        "shortDescription": {"text": opening},
        "fullDescription": {"text": opening},
        "help": {"text": description},
    }


def _result(problem: summary.Problem, rule_index: int) -> dict[str, Any]:
    text = plain(f"{quote(problem.gate)}: {problem.advice}")
    result: dict[str, Any] = {
        "ruleId": problem.rule,
        "ruleIndex": rule_index,
        "level": "error" if problem.blocking else "warning" if problem.status == "warn" else "note",
        # In a SARIF message, square brackets would start a link.
        "message": {"text": text.replace("[", "\\[").replace("]", "\\]")},
    }
    if problem.location:
        result["locations"] = [{"physicalLocation": _place(problem.location)}]
    if problem.status == "waived":
        result["suppressions"] = [{"kind": "inSource"}]
    return result


def _place(location: Location) -> dict[str, Any]:
    path = Path(location.file)
    uri = path.as_uri() if path.is_absolute() else percent_encode(location.file, errors="replace")
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": max(location.line, 1)}}
