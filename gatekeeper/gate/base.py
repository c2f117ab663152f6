"""The base commit's side of a gate: its policy, its feature code and its model, on the change's data and folds."""

import filecmp
import os
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.data import lineage
from gatekeeper.data.conforming import conform
from gatekeeper.data.labels import spelling
from gatekeeper.data.reading import read_table
from gatekeeper.data.roles import identities, require_column, select_features, without_spent_drops
from gatekeeper.engine import feature_code
from gatekeeper.engine.checkout import Checkout
from gatekeeper.engine.evaluation import Evaluation
from gatekeeper.errors import GateError
from gatekeeper.evidence import Evidence, Rival
from gatekeeper.gate.judges import code_changes
from gatekeeper.gate.side import Side
from gatekeeper.gate.study import Study
from gatekeeper.policy.difference import Difference
from gatekeeper.policy.loading import Policy
from gatekeeper.report import PolicyChange
from gatekeeper.rules.change import NoRegression
from gatekeeper.text import count, folded, quote

MOST_DROPPED = 0.05


class Base:
    def __init__(self, checkout: Checkout, policy: Policy, candidate: Side) -> None:
        self.checkout, self.candidate = checkout, candidate
        self.name = f"the base {quote(checkout.reference if len(checkout.reference) < 40 else checkout.commit[:7])}"
        workspace = replace(checkout.workspace(candidate.workspace), folder=policy.folder)
        self.side = Side(policy, workspace, candidate.engine)
        self.source = self.side.source(policy.document.model) if policy.document.model else None
        self.profile = self.side.profile(self.source) if self.source else None
        self.features: tuple[str, ...] | None = None
        self.evaluation: Evaluation | None = None
        self.problem: str | None = None
        self.redefined = self.rows_compared = False
        self._row_changes: list[str] = []

    def start(self, study: Study, candidate: Evaluation) -> None:
        try:
            self.evaluation = self._evaluation(study)
        except GateError as error:
            self.problem = self.worded(error)
            return
        # An untouched model with a cold cache is fitted once: the base reads what the candidate has stored.
        if not study.side.engine.cache.folder or self.evaluation.key != candidate.key or candidate.stored:
            self.evaluation.start()

    def rival(self) -> Rival:
        if self.evaluation is not None:
            try:
                return Rival(self.name, self.evaluation.result().answers, self._positions)
            except GateError as error:
                self.problem, self.evaluation = self.worded(error), None
        return Rival(self.name, problem=self.problem, redefined=self.redefined)

    def worded(self, error: GateError) -> str:
        return error.message.replace(str(self.checkout.root / "_")[:-1], "")

    def _evaluation(self, study: Study) -> Evaluation:
        policy = self.side.policy
        spec = feature_code.settled(policy.document.data)
        frame, origins = self.side.prepare(
            conform(study.raw, spec, policy.named_columns).drop(columns=self._added_columns(study), errors="ignore")
        )
        for role, column in spec.roles.items():
            require_column(frame, column, ("data", role))
        labelled = np.flatnonzero(frame[spec.target].notna().to_numpy())
        # The change may have removed from the data a column that the base dropped.
        spec = without_spent_drops(spec, frame, spec.drop)
        self.features = select_features(frame, spec, policy.document.split.column)
        partners = self._partners(study, frame, labelled, origins)
        self._note_row_changes(study, frame, partners, len(labelled))
        if self.source is None or self.profile is None:
            raise GateError("Its policy names no model.")
        partners = partners[~study.is_final]
        kept = partners >= 0
        table = study.table if kept.all() else study.table.take(np.flatnonzero(kept))
        same = (
            spec.prepare is None
            and study.spec.prepare is None
            and kept.all()
            and frame.columns.equals(table.frame.columns)
        )
        frame = table.frame if same else frame.take(partners[kept]).reset_index(drop=True)
        weights = frame[spec.weight].to_numpy(float) if spec.weight else None
        if not same or self.features != table.features or spec.roles != table.spec.roles:
            table = replace(table, spec=spec, frame=frame, features=self.features, weights=weights)
        self._positions = np.flatnonzero(kept[study.folds.tested])
        if not len(self._positions):
            raise GateError("It keeps none of the test rows.")
        folds = study.folds.restricted(kept)
        compared = tuple(study.policy.metrics[r.metric] for r, _ in study.policy.rules if isinstance(r, NoRegression))
        request = replace(self.side.request(self.source, folds, compared), subject="Its fold {}")
        return Evaluation(self.side.engine, request, self.profile.result(), table, folds, quiet=True)

    def _added_columns(self, study: Study) -> list[str]:
        """Columns that the change adds to a data file in git. The base's model never got them."""
        spec = self.side.policy.document.data
        if not spec.path or not study.spec.path or not os.path.isfile(spec.path) or not os.path.isfile(study.spec.path):
            return []
        if os.path.samefile(spec.path, study.spec.path) or filecmp.cmp(spec.path, study.spec.path, shallow=False):
            return []
        try:
            had = {folded(name) for name in (*read_table(Path(spec.path), spec).columns, *spec.roles.values())}
        except GateError:  # such as an LFS pointer; the base then runs on the change's columns
            return []
        return [name for name in study.raw.columns if folded(name) not in had]

    def _partners(self, study: Study, frame: pd.DataFrame, labelled: Array, origins: Array | None) -> Array:
        """For each of the candidate's rows, the same row in the base's table, or -1."""
        if origins is not None and study.whole_origins is not None:
            ours, theirs = study.whole_origins, origins[labelled]
        else:
            shared = [name for name in study.spec.roles.values() if name in frame.columns]
            ours, theirs = lineage.keys(study.whole.frame, shared), lineage.keys(frame, shared)[labelled]
            in_step = np.array_equal(ours, theirs) and (ours[1:] != ours[:-1]).mean() > 0.05  # not merely both sorted
            if not in_step and len(np.unique(ours)) < len(ours):
                raise GateError("Its rows cannot be paired with the change's. Let `prepare` keep the index or an id.")
        if np.array_equal(ours, theirs):
            return labelled
        found = lineage.paired(ours, theirs)
        return np.where(found < 0, -1, labelled[found])

    def _note_row_changes(self, study: Study, frame: pd.DataFrame, partners: Array, rows: int) -> None:
        self.rows_compared = True
        both, document = partners >= 0, self.side.policy.document
        if (dropped := rows - int(both.sum())) > MOST_DROPPED * rows:
            self._row_changes.append(f"`prepare` now drops {dropped / rows:.0%} of the rows that the base kept.")
        before = document.data.roles | {"fold": document.split.column}
        for role, name in (study.spec.roles | {"fold": study.policy.document.split.column}).items():
            if role != "target" and (name is None or before.get(role) != name or name not in frame.columns):
                continue
            if not (study.spec.prepare or document.data.prepare) and before[role] == name:
                continue
            changed = _changed(role, study.whole.frame[name][both], frame[before[role]].take(partners[both]))
            if changed and before[role] == name:
                what = "label" if role == "target" else role
                self._row_changes.append(f"`prepare` now gives {count(changed, 'row')} another {what}.")
            self.redefined |= bool(changed) and role == "target"
        if self.redefined:
            raise GateError("The change alters the labels, so the two models predict different things.")

    def policy_changes(self, evidence: Evidence, today: date) -> list[PolicyChange]:
        roots = (self.checkout.root, self.checkout.change)
        difference = Difference(self.side.policy, self.candidate.policy, roots)
        found = [difference.change("weaker", ("data", "prepare"), message) for message in self._row_changes]
        found += code_changes(self.side, self.candidate, difference, evidence)
        return found + difference.changes(evidence.new_features, evidence.table.classes is not None, today)


def _changed(role: str, ours: pd.Series, theirs: pd.Series) -> int:
    """In how many rows a role differs. Groups may be renamed, and times rescaled."""
    if role == "time":
        return int((ours.rank().to_numpy() != theirs.rank().to_numpy()).sum())
    if role in ("group", "entity", "fold"):
        codes = [pd.factorize(identities(side)[0])[0] for side in (ours, theirs)]
        return int(((codes[0] != codes[1]) | (ours.eq(-1).to_numpy() != theirs.eq(-1).to_numpy())).sum())
    if ours.dtype.kind in "biuf" and theirs.dtype.kind in "biuf":
        alike = np.isclose(ours.to_numpy(float), theirs.to_numpy(float), rtol=1e-6, atol=0)  # float32 too
        return int((~alike).sum())
    return int((ours.map(spelling).to_numpy(object) != theirs.map(spelling).to_numpy(object)).sum())
