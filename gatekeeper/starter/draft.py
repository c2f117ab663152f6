"""Try the gate on the user's data, take its advice, and write the policy that results."""

import copy
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gatekeeper.data.names import words
from gatekeeper.data.reading import read_table
from gatekeeper.data.roles import build_table
from gatekeeper.engine.worker import NEEDS_NUMBERS
from gatekeeper.errors import GateError
from gatekeeper.gate.options import Options
from gatekeeper.gate.run import Run
from gatekeeper.policy.extends import absolute_reference
from gatekeeper.policy.problems import problems
from gatekeeper.policy.schema import Document
from gatekeeper.policy.source import shown
from gatekeeper.report import Finding, GateReport
from gatekeeper.spec.data import DataSpec
from gatekeeper.starter import guesses
from gatekeeper.starter.files import WORKFLOW, create, model_source, workflow_source
from gatekeeper.starter.limits import set_limits
from gatekeeper.starter.sketch import Sketch
from gatekeeper.text import folded, listing, quote

MOST_ROUNDS = 8
UNREACHABLE = 1e300
MEANINGS = {
    "time": "the model will meet the future",
    "group": "the model will meet new ones; if the same ones recur, make this `entity`",
    "entity": "the same ones recur; if the model will meet new ones, make this `group`",
}


class Draft:
    def __init__(
        self, data: Path, target: str, model: str | None, output: Path | None, settings: list[str], workflow: bool
    ) -> None:
        stem = re.sub(r"\W+", "-", data.name.split(".")[0]).strip("-_").lower() or "gate"
        self.output = output or Path("policies", f"{stem}.yaml")
        self.model_file = None if model else self.output.with_name(re.sub(r"\W", "_", self.output.stem) + "_model.py")
        self.workflow = WORKFLOW if workflow else None
        for path in filter(None, (self.output, self.model_file, self.workflow)):
            if os.path.lexists(path):
                raise GateError(
                    f"{quote(path)} exists, and `init` never overwrites. Move it, or choose another `--output`."
                )
        self.model = model and absolute_reference(model, Path.cwd())
        self.given = {"path": os.path.abspath(data), "target": target} | dict(map(_setting, settings))
        self.said: list[str] = []

    def write(self) -> list[str]:
        """Returns what to tell the user."""
        sketch, source = self._first_sketch()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "starter.py").write_text(source, encoding="utf-8")
            sketch, report = self._settle(sketch, self.model or f"{Path(folder, 'starter.py')}:build")
        self.said += set_limits(sketch, report)
        assert report.split is not None
        for key in ("path", "final_test"):
            if isinstance(sketch.data.get(key, (None,))[0], str):
                sketch.data[key] = (self._relative(sketch.data[key][0]), "")
        where, _, name = (self.model or f"{self.model_file}:build").rpartition(":")
        reference = f"{self._relative(where) if where.endswith('.py') else where}:{name}"
        files = {
            self.model_file: source,
            self.output: sketch.yaml(reference, report.split.method),
            self.workflow: workflow_source(self.output),
        }
        written = [create(path, text) for path, text in files.items() if path]
        return [*self.said, *written, f"Next: gatekeeper check {self.output.as_posix()}"]

    def _relative(self, path: str) -> str:
        try:
            return Path(os.path.relpath(path, self.output.parent.resolve())).as_posix()
        except ValueError:  # on another drive
            return shown(path)

    def _first_sketch(self) -> tuple[Sketch, str]:
        content = {"data": self.given}
        try:
            spec = Document.model_validate(content).data
        except ValidationError as error:
            raise GateError(f"`--set`: {next(problems(error, content))[1]}") from None
        try:
            self.frame = read_table(Path(str(spec.path)), spec)
            table = build_table(self.frame, spec)
            others = table.frame[list(table.features)]
            time = spec.time or (None if spec.ordered else guesses.time_column(others))
        except GateError as error:
            settings = (f"`{name}{end}" for name in DataSpec.model_fields for end in "`:")
            hint = " With `init`, a data setting is given as `--set KEY=VALUE`."
            raise GateError(error.message + hint * any(name in error.message for name in settings)) from None
        sketch = Sketch(
            {key: (value, "") for key, value in self.given.items() if key != "drop"}, dict.fromkeys(spec.drop, "")
        )
        sketch.folds = max(2, min(len(table) // 4, sketch.folds))
        if time and not spec.time:
            self._declare(sketch, "time", time, "It holds dates.")
        if not spec.group and not spec.entity and (subject := guesses.subject_column(others)):
            self._declare(sketch, "group", subject, "It looks like an identifier that recurs.")
        if not self.model:
            roles = [value for value, _ in sketch.data.values()]
            sketch.drop |= {name: why for name, why in guesses.useless(others) if name not in roles}
        classes = table.classes is not None
        self.metrics = ["log_loss", "error_rate", "rmse"] if classes else ["rmse", "log_loss", "error_rate"]
        return sketch, model_source(len(table), classes)

    def _declare(self, sketch: Sketch, role: str, column: str, why: str) -> None:
        sketch.data[role] = (column, MEANINGS[role])
        if {"group", "time"} <= set(sketch.data) and "group" not in self.given and "entity" not in sketch.data:
            subject = sketch.data["group"][0]
            if guesses.recurs(self.frame, subject, sketch.data["time"][0]):
                del sketch.data["group"]
                sketch.data["entity"] = (subject, MEANINGS["entity"])
        sketch.drop.pop(column, None)
        units = self.frame[column].nunique() - (role == "time")
        sketch.folds = max(2, min(units, sketch.folds))
        self.said.append(f"Took {quote(column)} as the {role if role in sketch.data else 'entity'}. {why}")

    def _trial(self, sketch: Sketch, model: str) -> GateReport:
        return Run(sketch.policy(model), Options(cache=False)).results.gates[0]

    def _settle(self, sketch: Sketch, model: str) -> tuple[Sketch, GateReport]:
        """Take one round of the gate's advice after another, for as long as the gate still runs."""
        sketch, report = self._first_run(sketch, model)
        tried: list[Finding] = []
        for _ in range(MOST_ROUNDS):
            advice = [f for f in report.findings if f.status in ("fail", "warn") and f.columns and f not in tried]
            leaks = [finding for finding in advice if finding.rule == "target_leakage"]
            taken = leaks or [finding for finding in advice if finding.rule.startswith("undeclared")][:1]
            if not taken:
                break
            tried += taken
            before, proposal = len(self.said), copy.deepcopy(sketch)
            for finding in taken:
                self._take(proposal, finding)
            if proposal != sketch and (trial := self._trial(proposal, model)).verdict != "error":
                sketch, report = proposal, trial
            else:
                del self.said[before:]
        return sketch, report

    def _first_run(self, sketch: Sketch, model: str) -> tuple[Sketch, GateReport]:
        """Without the guessed roles if they do not work, and without text if the model cannot take it."""
        plain = copy.deepcopy(sketch)
        for role in {"time", "group", "entity"} & set(sketch.data) - set(self.given):
            plain.drop |= {} if self.model else {plain.data[role][0]: "an identifier or a date"}
            del plain.data[role]
        for attempt in [sketch] if plain == sketch else [sketch, plain]:
            report = self._with_a_metric(attempt, model)
            if NEEDS_NUMBERS in (report.error or "") and (texts := self._texts(attempt)):
                attempt.drop |= dict.fromkeys(texts, "text: encode it in the model's pipeline to use it")
                self.said.append(f"Left out {listing(texts)}, as the model takes only numbers.")
                report = self._with_a_metric(attempt, model)
            if report.verdict != "error":
                return attempt, report
            self.said.clear()
        raise GateError(report.error or report.blocking[0].message, traceback=report.traceback)

    def _with_a_metric(self, sketch: Sketch, model: str) -> GateReport:
        """The first that suits the model."""
        for metric in self.metrics:
            sketch.rules = [
                ({"rule": "max_cv_loss", "metric": metric, "limit": UNREACHABLE}, ""),
                ({"rule": "beats_naive", "metric": metric}, ""),
            ]
            report = self._trial(sketch, model)
            if not any(sign in (report.error or "") for sign in ("is a metric for", "predict_proba")):
                break
        return report

    def _texts(self, sketch: Sketch) -> list[str]:
        withheld = {sketch.data[role][0] for role in ("target", "group", "time") if role in sketch.data}
        names = self.frame.select_dtypes(exclude=["number", "bool"]).columns
        return [name for name in names if folded(name) not in map(folded, withheld) and name not in sketch.drop]

    def _take(self, sketch: Sketch, finding: Finding) -> None:
        role = {"undeclared_groups": "group", "undeclared_time": "time"}.get(finding.rule)
        if role is None:
            sketch.drop |= dict.fromkeys(
                finding.columns, f"leaks the target: {finding.message.partition(' Your model')[0]}"
            )
            self.said.append(f"Left out a leak. {finding.message}")
        elif "unnamed" in words(finding.columns[0]):
            return  # an index that pandas saved
        elif role not in sketch.data and not (role == "time" and "ordered" in sketch.data):
            self._declare(sketch, role, finding.columns[0], finding.message)


def _setting(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    is_yaml = re.match(r"[\[{]|(true|false|[\d.]+)$", value) and value != "."  # a format such as %d/%m is no YAML
    try:
        return key.strip(), YAML(typ="safe").load(value) if is_yaml else value
    except YAMLError:
        raise GateError(f"{quote(f'--set {text}')} should be `KEY=VALUE`, with the value as in a policy.") from None
