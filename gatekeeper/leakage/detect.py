"""Start every detector that the active rules need, in workers and through the cache."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from gatekeeper.data.hashing import frame_digest, row_hashes, schema
from gatekeeper.digests import digest
from gatekeeper.engine import libraries
from gatekeeper.engine.cache import Entry
from gatekeeper.engine.evaluation import Evaluation
from gatekeeper.engine.witness import Inputs, Witness
from gatekeeper.engine.worker import DEFAULT_TIMEOUT, Task
from gatekeeper.engine.workspace import Workspace
from gatekeeper.errors import GateError
from gatekeeper.leakage.probes import model, prepare
from gatekeeper.leakage.suspects import Detected, Detection, Suspect, how_to_drop

SCREENED = ("target_leakage", "duplicate_leakage", "undeclared_groups", "undeclared_time")
PREPROCESSING, LOOKAHEAD = "preprocessing_leakage", "lookahead_leakage"
PROBED = (PREPROCESSING, LOOKAHEAD)
Detections = dict[str, Detection]
Source = tuple[Collection[str], Callable[[], Detections]]


def _screen(*arguments: Any) -> tuple[Detections, Inputs]:
    from gatekeeper.leakage.screens import screen

    return screen(*arguments), Inputs(libraries=libraries.installed().digest)


def _probe_prepare(workspace: Workspace, *arguments: Any) -> tuple[Detections, Inputs]:
    witness = Witness(workspace)
    return prepare.probe(*arguments), witness.inputs()


class Detectors:
    """They run while the folds are being fitted."""

    def __init__(self, evaluation: Evaluation, raw: pd.DataFrame, named: Sequence[str], rules: Collection[str]) -> None:
        self.evaluation, self.raw, self.rules = evaluation, raw, rules
        self.pool, self.cache = evaluation.engine.pool, evaluation.engine.cache
        self.workspace = evaluation.request.source.workspace
        self.timeout = max(DEFAULT_TIMEOUT, evaluation.engine.timeout)
        table, folds = evaluation.table, evaluation.folds
        self.sources: list[Source] = []
        if screened := [rule for rule in SCREENED if rule in rules]:
            arguments = (table, folds, screened, evaluation.request.source.seed)
            task = Task("The leakage screens", _screen, arguments, timeout=self.timeout, quiet=True)
            self.sources.append((screened, self._remembered(task, lambda: (screened, arguments[3]))))
        self.probed = [rule for rule in PROBED if rule in rules and (rule == PREPROCESSING or table.clock is not None)]
        if self.probed and table.spec.prepare:
            settings = (table.spec, table.features, self._margin(), self.workspace, named, self.probed)
            task = self._task("Probing `prepare`", _probe_prepare, self.workspace, raw, *settings)
            self.sources.append((self.probed, self._remembered(task, lambda: (frame_digest(raw), self.probed))))
        if self.probed:
            self.sources.append((self.probed, self._probe_model()))

    def results(self) -> Detected:
        found: Detected = {}
        for rules, source in self.sources:
            try:
                detections = source()
            except GateError as error:
                found |= dict.fromkeys(rules, error)
                continue
            for rule, more in detections.items():
                if rule in self.rules and isinstance(so_far := found.get(rule, Detection()), Detection):
                    checked = f"{so_far.checked} {more.checked}".strip()
                    found[rule] = Detection(
                        suspects=so_far.suspects + more.suspects, checked=checked, skipped=more.skipped
                    )
        return found

    def _task(self, label: str, function: Any, *arguments: Any) -> Task[Any]:
        return Task(label, function, arguments, self.workspace, timeout=self.timeout, quiet=True)

    def _margin(self) -> int:
        clock, folds = self.evaluation.table.clock, self.evaluation.folds
        if clock is None or not folds.method.endswith("forward_chaining"):
            return len(self.evaluation.table)  # `require_temporal_split` judges other splits
        return min(int(clock.steps[fold.test[0]] - clock.steps[folds.order[fold.stop - 1]]) for fold in folds)

    @cached_property
    def _subject(self) -> str:
        """The table and the folds, for cache keys."""
        table, root = self.evaluation.table, str(self.workspace.root)
        withheld = row_hashes(table.frame.drop(columns=list(table.features)))
        about = (table.spec.model_dump_json().replace(root, ""), table.features, table.classes, schema(table.frame))
        return digest(about, table.feature_hashes, withheld, self.evaluation.folds.fingerprint)

    def _remembered(
        self, task: Task[tuple[Detections, Inputs]], more: Callable[[], object]
    ) -> Callable[[], Detections]:
        key = digest(task.label, more(), self._subject) if self.cache.folder else ""
        for entry in self.cache.read(key, self.workspace):
            stored = {rule: Detection.model_validate(facts) for rule, facts in entry.facts.items()}
            return lambda: stored
        job = self.pool.submit(task)

        def finish() -> Detections:
            found, inputs = job.result()
            self.cache.write(key, Entry({rule: found[rule].model_dump() for rule in found}, {}, [inputs]))
            return found

        return finish

    def _probe_model(self) -> Callable[[], Detections]:
        evaluation, profile = self.evaluation, self.evaluation.profile
        arguments = (evaluation.table, evaluation.request, evaluation.folds.only([0, len(evaluation.folds) - 1]))
        job = None
        if profile.arrives_fitted or (not profile.row_wise and LOOKAHEAD in self.probed):
            job = self.pool.submit(self._task("Probing the model", model.probe, *arguments, False))

        def finish() -> Detections:
            found = {
                PREPROCESSING: Detection(checked="No step of the model arrives fitted."),
                LOOKAHEAD: Detection(checked="The model's steps are scikit-learn's own, which predict row by row."),
            }
            try:
                found |= job.result() if job else {}
            except GateError:  # a few rows were too few for it
                found |= self.pool.run(self._task("Probing the model", model.probe, *arguments, True))
            if not found[PREPROCESSING].suspects and (suspects := self._data_file_suspects(arguments)):
                found[PREPROCESSING] = Detection(suspects=suspects)
            return {rule: found[rule] for rule in self.probed}

        return finish

    def _data_file_suspects(self, arguments: tuple[Any, ...]) -> list[Suspect]:
        spec = self.evaluation.table.spec
        name = self.workspace.name(spec.path or "")
        if name not in self.evaluation.result().files or spec.target not in self.raw.columns:
            return []
        tasks = [
            self._task("Probing the model", model.with_data_file, *arguments, self.raw, alteration)
            for alteration in (None, None, "labels", "values")
        ]
        try:
            return model.reads_data_file(name, *(job.result() for job in self.pool.submit_all(tasks)))
        except GateError:
            return [model.unproved_reading(name)]


def one_diagnosis_each(
    found: Detected, new_features: Collection[str], blocks: Callable[[str, Suspect], bool]
) -> Detected:
    """Where running the code has shown which columns hold labels, the screens add only what a row itself gives away."""
    screened = found.get("target_leakage")
    probed = [(rule, s) for rule in PROBED if isinstance(each := found.get(rule), Detection) for s in each.suspects]
    proved = {name for rule, suspect in probed if blocks(rule, suspect) for name in suspect.columns}
    if not isinstance(screened, Detection) or not proved or not screened.suspects:
        return found
    kept = []
    for suspect in screened.suspects:
        if not (guilty := [name for name in suspect.columns if name in proved]):
            kept.append(suspect)
        elif not suspect.across_rows and (suspect.proof or set(guilty) & set(new_features)):
            # The other terms of its formula are innocent.
            kept.append(suspect.model_copy(update={"columns": guilty, "fix": how_to_drop(guilty)}))
    checked = "Nothing beyond what running `prepare` has shown."
    return found | {"target_leakage": Detection(suspects=kept, checked=checked)}
