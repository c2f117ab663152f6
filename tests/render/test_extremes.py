"""Every format, on reports that are huge, empty or odd."""

import json
import typing
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from render.samples import full_gate, gate, metric, results

from gatekeeper.render import html, junit, markdown, sarif, terminal
from gatekeeper.report import FoldSummary, GateReport, Record, Results


def many_folds():
    folds = [FoldSummary(train_rows=99_999, test_rows=1)] * 100_000
    measured = metric(100_000)
    measured["per_fold"][54_321] = 9.75
    return [gate(split={"method": "leave_one_out", "fingerprint": "", "folds": folds}, metrics={"log_loss": measured})]


def many_classes():
    counts = [[1] * 1000 for _ in range(1000)]
    counts[7][900] = 55
    return [gate(confusion_matrix={"labels": [f"c{i}" for i in range(1000)], "counts": counts})]


def many_features():
    names = [f"feature_{i}" for i in range(5000)]
    data = {"rows": 9, "unlabelled_rows": 0, "features": names, "target": "y", "task": "regression"}
    return [gate(data=data, comparison={"against": "main", "features_added": names})]


def many_gates():
    return [full_gate(name=f"gate{i}", folds=12) for i in range(30)]


@pytest.mark.parametrize(
    ("build", "kept"),
    [(many_folds, "54321"), (many_classes, "55 of 1,054"), (many_features, "4,980 more"), (many_gates, "gate29")],
)
def test_a_huge_report_stays_small_and_keeps_what_matters(build, kept):
    report = results(*build())
    for text, limit in ((markdown.render(report), 60_000), (html.render(report), 1_000_000)):
        assert len(text.encode()) < limit and kept in text


def anything(kind):
    """Any value that validation lets through, however inconsistent."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return st.sampled_from(arguments)
    if origin is list:
        return st.lists(anything(arguments[0]), max_size=3)
    if origin is dict:
        return st.dictionaries(anything(str), anything(arguments[1]), max_size=2)
    if origin is not None:
        return (st.tuples if origin is tuple else st.one_of)(*map(anything, arguments))
    if issubclass(kind, Record):
        return st.builds(kind, **{name: anything(field.annotation) for name, field in kind.model_fields.items()})
    return {
        str: st.sampled_from(["", "a", "worst_fold", "`\n\x00<\ufffe"]),
        int: st.integers(-(10**12), 10**12),
        float: st.floats(allow_nan=False, allow_infinity=False),
        bool: st.booleans(),
        type(None): st.none(),
    }[kind]


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(anything(GateReport), max_size=2))
def test_any_valid_report_renders_with_its_verdict(gates):
    report = Results(gates=gates)
    for text in (terminal.render(report, verbose=True), markdown.render(report), html.render(report)):
        assert f"{report.verdict.upper()}: " in text
    suites = ElementTree.fromstring(junit.render(report))
    assert (suites.get("failures") == suites.get("errors") == "0") == report.passed
    assert json.loads(sarif.render(report))["runs"][0]["invocations"][0]["exitCode"] == report.exit_status
