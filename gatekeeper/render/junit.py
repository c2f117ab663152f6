"""JUnit XML: a suite for each gate, and a test for each finding."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gatekeeper.render import summary
from gatekeeper.render.inert import bare, plain
from gatekeeper.render.terminal import problem_lines
from gatekeeper.report import Finding, GateReport, Results
from gatekeeper.text import exact, number, printable


def render(results: Results) -> str:
    root = Element("testsuites", name="gatekeeper")
    root.extend([_suite(gate) for gate in results.gates or [GateReport(name="gatekeeper", error="No gate was run.")]])
    _add_counts(root)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(gate: GateReport) -> Element:
    suite = Element("testsuite", name=printable(gate.name), time=f"{gate.work.seconds:.3f}")
    if error := summary.gate_error(gate):
        _add_case(suite, error.rule, error, "")
    seen: Counter[str] = Counter()
    for finding in gate.findings:
        name = bare(summary.rule_label(finding))
        seen[name] += 1  # GitLab shows only the first of several tests with one name
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        _add_case(suite, name, summary.problem_of(gate, finding), _numbers(finding))
    _add_counts(suite)
    return suite


def _add_case(suite: Element, name: str, problem: summary.Problem, numbers: str) -> None:
    case = SubElement(suite, "testcase", classname=f"gatekeeper.{printable(problem.gate)}", name=name)
    if problem.location:
        case.attrib |= {"file": printable(problem.location.file), "line": str(problem.location.line)}
    if problem.blocking:
        tag = "error" if problem.status == "error" else "failure"
        outcome = SubElement(case, tag, message=plain(problem.message), type=printable(problem.rule))
    elif problem.status in ("skip", "waived"):
        outcome = SubElement(case, "skipped", message=plain(problem.message))
    else:
        outcome = SubElement(case, "system-out")
    outcome.text = ("\n".join(problem_lines(problem)) + numbers).strip()


def _numbers(finding: Finding) -> str:
    """In the text, because GitLab ignores a test's properties."""
    if finding.observed is None or finding.limit is None:
        return ""
    return f"\n    Observed {number(finding.observed, finding.limit)}, limit {exact(finding.limit)}"


def _add_counts(element: Element) -> None:
    for name, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        element.set(name, str(len(element.findall(f".//{tag}"))))
