"""The code that judges the model, which a change can alter without touching the policy."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gatekeeper.engine import feature_code, scoring
from gatekeeper.engine.witness import file_digest
from gatekeeper.engine.worker import Task
from gatekeeper.errors import GateError, Key
from gatekeeper.evidence import Evidence
from gatekeeper.gate.side import Side
from gatekeeper.measure.metric import Metric
from gatekeeper.policy.difference import Difference
from gatekeeper.policy.loading import Policy
from gatekeeper.report import PolicyChange
from gatekeeper.spec.model import ModelSpec, StoredPredictions
from gatekeeper.text import quote


def code_changes(base: Side, candidate: Side, difference: Difference, evidence: Evidence) -> Iterator[PolicyChange]:
    before, after = (_judges(side.policy) for side in (base, candidate))
    for name, (key, theirs) in before.items():
        ours = after[name][1] if name in after else None
        if difference.portable(theirs) != difference.portable(ours) or ours is None:
            continue  # the policy's own difference says so
        try:
            same = _identity(base, theirs, key) == _identity(candidate, ours, key)
            same = same and (key[0] != "metrics" or _scores_alike(base, str(key[1]), evidence))
        except GateError:
            same = False
        if not same:
            message = f"{name} was changed, in {quote(difference.portable(ours))}."
            yield difference.change("notable" if key[0] == "data" else "weaker", key, message)


def _scores_alike(base: Side, name: str, evidence: Evidence) -> bool:
    """The same code may read other constants from a file."""
    arguments = (Metric.value, base.policy.metrics[name], evidence.table, base.workspace, evidence.seen)
    theirs: float = base.engine.pool.run(Task("The metric", scoring.measured, arguments, base.workspace, quiet=True))
    return bool(
        np.isclose(theirs, evidence.measure(name, Metric.value, evidence.seen), rtol=1e-9, atol=0, equal_nan=True)
    )


def _identity(side: Side, reference: str, key: Key) -> str:
    if key[-1] == "predictions":
        return file_digest(Path(reference))
    arguments = (reference, side.workspace, key)
    return side.engine.pool.run(Task("Importing", feature_code.code_fingerprint, arguments, side.workspace, quiet=True))


def _judges(policy: Policy) -> dict[str, tuple[Key, str]]:
    document, found = policy.document, dict[str, tuple[Key, str]]()
    for name, spec in policy.metrics.items():
        if spec.function:
            found[f"The custom metric {quote(name)}"] = (("metrics", name), spec.function)
    if document.data.load:
        found["The code that loads the data"] = (("data", "load"), document.data.load)
    if document.split.splitter:
        found["The splitter"] = (("split", "splitter"), document.split.splitter)
    if isinstance(document.baseline, ModelSpec):
        found["The baseline"] = (("baseline",), document.baseline.factory)
    elif isinstance(document.baseline, StoredPredictions):
        found["The baseline"] = (("baseline", "predictions"), document.baseline.predictions)
    return found
