import json
from xml.etree import ElementTree

from render.samples import check, finding, gate, hostile_results, results

from gatekeeper.render import junit, sarif
from gatekeeper.report import GateReport

MIXED = results(
    gate(
        finding("fail", location={"file": "my policies/a#.yaml", "line": 9}),
        finding(),
        check("target_leakage", "warn"),
        check("duplicate_leakage", "waived", waiver="known"),
        check("undeclared_time", "skip"),
    ),
    GateReport(name="broken", error="No data.", traceback="line 3, in build"),
)


def test_junit_has_a_test_for_each_finding_with_the_numbers_in_the_text():
    root = ElementTree.fromstring(junit.render(MIXED))
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["6", "1", "1", "2"]
    assert "Observed 0.4123, limit 0.412" in root.find(".//failure").text
    assert "line 3, in build" in root.find(".//error").text
    assert len({case.get("name") for case in root.iter("testcase")}) == 6


def test_a_warning_fails_in_junit_only_when_strict():
    for strict, failures in ((False, "0"), (True, "1")):
        report = results(gate(check("target_leakage", "warn"), strict=strict))
        assert ElementTree.fromstring(junit.render(report)).get("failures") == failures


def test_junit_with_hostile_text_is_well_formed():
    assert "<img src=x>" in ElementTree.fromstring(junit.render(hostile_results())).find(".//failure").text


def test_sarif_points_at_the_line_of_the_rule():
    run = json.loads(sarif.render(MIXED))["runs"][0]
    assert [(result["ruleId"], result["level"], "suppressions" in result) for result in run["results"]] == [
        ("gate_error", "error", False),
        ("max_cv_loss", "error", False),
        ("target_leakage", "warning", False),
        ("duplicate_leakage", "note", True),
    ]
    failure = run["results"][1]
    assert failure["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20policies/a%23.yaml"},
        "region": {"startLine": 9},
    }
    described = run["tool"]["driver"]["rules"][failure["ruleIndex"]]["shortDescription"]["text"]
    assert described == "Fails when a cross-validated loss is above the limit."
    assert run["invocations"][0]["executionSuccessful"] is False
