"""Evaluate policies. Whatever goes wrong with one gate becomes that gate's error."""

import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy
import pandas
import sklearn

from gatekeeper import __version__
from gatekeeper.engine.checkout import Checkout
from gatekeeper.engine.workspace import Workspace
from gatekeeper.errors import GateError
from gatekeeper.gate import stored
from gatekeeper.gate.base import Base
from gatekeeper.gate.one import Gate
from gatekeeper.gate.options import Options
from gatekeeper.gate.session import Session
from gatekeeper.gate.side import Side
from gatekeeper.policy import discovery
from gatekeeper.policy.loading import Policy, load
from gatekeeper.policy.source import PolicyError, shown
from gatekeeper.report import GateReport, Location, PolicyChange, Results
from gatekeeper.rules.change import PolicyWeakened
from gatekeeper.text import quote


class Run:
    def __init__(self, policies: Sequence[Path] | Mapping[str, Any], options: Options) -> None:
        self.options, self.session = options, Session(options)
        self.predictions: bytes | None = None
        self._moved: set[Path] = set()
        paths = [] if isinstance(policies, Mapping) else list(policies or [discovery.DEFAULT_FOLDER])
        self._folders = [path.resolve() for path in paths if path.is_dir()]
        with self.session:
            try:
                found: Sequence[Path | Mapping[str, Any]] = (
                    [policies] if isinstance(policies, Mapping) else discovery.find(paths)
                )
                self._check_options(len(found))
                gates = [self._gate(policy) for policy in found]
                gates += self._removed_gates()
            except GateError as error:
                gates = [GateReport(name="gatekeeper", error=error.message)]
        libraries = {"numpy": numpy.__version__, "pandas": pandas.__version__, "scikit-learn": sklearn.__version__}
        self.results = Results(
            gates=gates, versions={"gatekeeper": __version__, "python": platform.python_version(), **libraries}
        )

    def _check_options(self, gates: int) -> None:
        if self.options.base is not None and not self.options.base.strip():
            raise GateError("`--base` is empty. Give a branch or a commit, or leave it out.")
        path = self.options.predictions
        if path and gates > 1:
            raise GateError(f"`--predictions` is for one gate, and there are {gates}. Name one policy.")
        if path and path.suffix not in stored.SUFFIXES:
            raise GateError(f"`--predictions` writes `.csv` or `.parquet`, not {quote(path.name)}.")

    def _gate(self, source: Path | Mapping[str, Any]) -> GateReport:
        options, policy = self.options, None
        try:
            policy = load(source, options.data is not None, options.model is not None)
            with self.session.side(policy) as side:
                gate = Gate(side, options, self._base(side) if options.base else None)
                report = gate.report()
                self.predictions = gate.predictions(options.predictions) if options.predictions else None
                return report
        except GateError as error:
            failure = error
        except Exception as error:
            if os.environ.get("GATEKEEPER_DEBUG"):
                raise
            failure = GateError.internal(error)
        place = failure.location if isinstance(failure, PolicyError) else policy and policy.locate(failure.key)
        name = policy.name if policy else source.stem if isinstance(source, Path) else "gate"
        return GateReport(
            name=name, policy=place, error=failure.message, traceback=failure.traceback, strict=options.strict
        )

    def _base(self, side: Side) -> Base | GateError | None:
        checkout, path = self.session.checkout(side.workspace.root), side.policy.path
        if path is None or not path.is_relative_to(checkout.change):
            raise GateError("`base` needs a policy file in the repository. Use `baseline` to compare with a model.")
        earlier = checkout.root / path.relative_to(checkout.change)
        if not checkout.holds(earlier):
            moved = self._moved_from(checkout, side.policy)
            self._moved.update([moved.path] if moved and moved.path else [])
            return Base(checkout, moved, side) if moved else None
        try:
            return Base(checkout, load(earlier, has_data=True, has_model=True), side)
        except PolicyError as error:
            return GateError(error.message.replace(f"{shown(checkout.root)}/", ""))

    def _moved_from(self, checkout: Checkout, policy: Policy) -> Policy | None:
        """Moving or renaming a policy does not make its gate new: it is known by its name, or else by its data."""
        gone = []
        for file in (file for file in checkout.removed(discovery.SUFFIXES) if file not in self._moved):
            with suppress(PolicyError):  # some other YAML file
                gone.append(load(file, has_data=True, has_model=True))

        def subject(of: Policy) -> tuple[str, str]:
            return os.path.basename(of.document.data.path or of.document.data.load or ""), of.document.data.target

        named = (earlier for earlier in gone if earlier.name == policy.name)
        return next(named, None) or next((earlier for earlier in gone if subject(earlier) == subject(policy)), None)

    def _removed_gates(self) -> Iterator[GateReport]:
        for folder in self._folders if self.options.base else ():
            try:
                checkout = self.session.checkout(Workspace.around(folder).root)
            except GateError:  # there is no such base, as each gate has said
                return
            earlier = checkout.root / folder.relative_to(checkout.change)
            for file in discovery.in_folder(earlier):
                if file not in self._moved and not (folder / file.name).exists():
                    place = Location(file=shown(folder / file.name))
                    change = PolicyChange(
                        effect="weaker", message=f"The gate {quote(file.name)} was removed.", location=place
                    )
                    findings = list(PolicyWeakened().findings([change], self.options.accept))
                    yield GateReport(name=file.stem, policy=place, findings=findings, strict=self.options.strict)


def results(policies: Sequence[Path] | Mapping[str, Any], options: Options) -> str:
    """As JSON, for the process that called `gatekeeper.check`."""
    return Run(policies, options).results.model_dump_json()
