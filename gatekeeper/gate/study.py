"""A policy's data and folds, ready for any model to be evaluated on them."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.data.conforming import conform
from gatekeeper.data.reading import read_table
from gatekeeper.data.roles import build_table, require_column, select_features, without_spent_drops
from gatekeeper.engine import feature_code
from gatekeeper.engine.evaluation import Evaluation
from gatekeeper.engine.models import ModelSource, Profile
from gatekeeper.engine.pool import Job
from gatekeeper.errors import GateError
from gatekeeper.gate import preflight
from gatekeeper.gate.options import Options
from gatekeeper.gate.side import Side
from gatekeeper.policy.loading import Policy
from gatekeeper.rules.generalisation import MaxSelectionOptimism
from gatekeeper.splits import final
from gatekeeper.splits.folds import Fold
from gatekeeper.splits.plan import plan
from gatekeeper.text import listing


def _with_search_metric(policy: Policy, scoring: str | None, classes: int) -> Policy:
    rules = [
        rule.bound_to(scoring, classes) if isinstance(rule, MaxSelectionOptimism) and rule.severity != "off" else rule
        for rule in policy.document.rules
    ]
    return replace(policy, document=policy.document.model_copy(update={"rules": tuple(rules)}))


class Study:
    def __init__(self, side: Side, options: Options, profile: Job[Profile]) -> None:
        self.side, self.policy, self.spec = side, side.policy, side.policy.document.data
        self.raw = self._read(options)
        self.own_rows = len(self.raw)
        if options.final and self.spec.final_test is None:
            raise GateError("`--final` needs `data.final_test`: a file, or a share such as 0.2.", ("data",))
        if options.final and isinstance(self.spec.final_test, str):
            self.raw = self._with_final_file(Path(self.spec.final_test))
        side.engine.pool.fit_to_memory(int(self.raw.memory_usage().sum()))
        frame, origins = side.prepare(self.raw)
        if self.spec.ordered and origins is None:
            raise GateError(
                "The file's order is lost in `prepare`: its rows cannot be traced to the file's. "
                "Let it keep the index, or declare `data.time` instead of `ordered`.",
                ("data", "ordered"),
            )
        task = profile.result().task or self._task_of_metrics()
        spec, fold_column = without_spent_drops(self.spec, frame, self.raw.columns), self.policy.document.split.column
        self.whole = build_table(frame, spec, task, fold_column, origins)
        self.whole_origins = None if origins is None else origins[self.whole.rows]
        self.is_final = self._final_rows()
        self.table = self.whole.take(np.flatnonzero(~self.is_final)) if self.is_final.any() else self.whole
        for column in self.policy.named_columns:
            require_column(frame, column, ("split", "column") if column == fold_column else ("rules",))
        self.policy = _with_search_metric(self.policy, profile.result().search_scoring, len(self.table.classes or ()))
        self.side = replace(side, policy=self.policy)
        preflight.check_metrics(self.policy, self.table)
        self.folds = plan(self.table, self.policy.document.split, self._custom_folds)
        preflight.check_folds(self.policy, self.table, self.folds)

    def evaluation(self, source: ModelSource, profile: Profile, subject: str = "Fold {}") -> Evaluation:
        request = replace(self.side.request(source, self.folds), subject=subject)
        return Evaluation(self.side.engine, request, profile, self.table, self.folds)

    @cached_property
    def raw_without_final(self) -> pd.DataFrame:
        """What probes may see."""
        if not self.is_final.any():
            return self.raw
        kept = np.arange(len(self.raw)) < self.own_rows
        if self.whole_origins is not None:
            kept[self.whole_origins[self.is_final]] = False
        elif self.spec.time in self.raw.columns:
            kept &= (self.raw[self.spec.time] < self.whole.frame[self.spec.time][self.is_final].min()).to_numpy()
        elif self.spec.group in self.raw.columns:
            kept &= ~self.raw[self.spec.group].isin(self.whole.frame[self.spec.group][self.is_final]).to_numpy()
        return self.raw[kept].reset_index(drop=True)

    def _read(self, options: Options) -> pd.DataFrame:
        named, side = self.policy.named_columns, self.side
        if options.data is not None:
            return conform(feature_code.as_frame(options.data, "`data=`", ()), self.spec, named)
        if self.spec.path:
            return read_table(Path(self.spec.path), self.spec, named)
        return side.submit("`load`", ("data", "load"), feature_code.load, self.spec, side.workspace, named).result()

    def _with_final_file(self, path: Path) -> pd.DataFrame:
        rows = read_table(path, self.spec, self.policy.named_columns)
        fold_column = self.policy.document.split.column
        used = (
            self.raw.columns
            if self.spec.prepare
            else [*self.spec.roles.values(), *select_features(self.raw, self.spec, fold_column)]
        )
        if missing := [name for name in used if name not in rows.columns and name != fold_column]:
            raise GateError(f"The final test file lacks {listing(missing)}.", final.KEY)
        both = pd.concat([self.raw, rows[rows.columns.intersection(self.raw.columns)]], ignore_index=True)
        numeric = (name for name in both.columns if self.raw[name].dtype.kind in "iufM")
        if mixed := [name for name in numeric if both[name].dtype.kind == "O"]:
            raise GateError(f"The final test file has another type in {listing(mixed)}. Set `data.types`.", final.KEY)
        return both

    def _final_rows(self) -> Array:
        origins, share = self.whole_origins, self.spec.final_test
        if isinstance(share, float):
            source = self.whole.frame if origins is None else self.raw
            # By the row as it was read, so that new features and corrected labels leave the membership alone.
            hashes = final.row_identities(source.drop(columns=self.spec.target, errors="ignore"))
            return final.members(self.whole, share, hashes if origins is None else hashes[origins])
        if len(self.raw) == self.own_rows:
            return np.zeros(len(self.whole), bool)
        if origins is None or not (origins >= self.own_rows).any():
            raise GateError(
                "No labelled row of the final test file can be found after `prepare`. Keep the index or an id.",
                final.KEY,
            )
        return np.asarray(origins >= self.own_rows)

    def _task_of_metrics(self) -> str | None:
        kinds = {spec.traits.needs == "values" for spec in self.policy.metrics.values() if spec.metric}
        return None if len(kinds) != 1 else "regression" if kinds == {True} else "classification"

    def _custom_folds(self) -> list[Fold]:
        split, side = self.policy.document.split, self.side
        arguments = (self.table, split.splitter, side.workspace, split.seed)
        return side.submit("The splitter", ("split", "splitter"), feature_code.custom_folds, *arguments).result()
