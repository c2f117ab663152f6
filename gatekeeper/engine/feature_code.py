"""Run the user's `load`, `prepare` and splitter. This runs in workers."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.data import lineage
from gatekeeper.data.conforming import conform
from gatekeeper.data.frames import to_pandas
from gatekeeper.data.table import Table
from gatekeeper.engine import anatomy
from gatekeeper.engine.worker import seed_everything
from gatekeeper.engine.workspace import Workspace
from gatekeeper.errors import GateError, Key
from gatekeeper.spec.data import DataSpec
from gatekeeper.splits.folds import Fold
from gatekeeper.splits.plan import from_indices
from gatekeeper.text import quote

TRACER = "__gatekeeper_row__"


class Prepared(NamedTuple):
    frame: pd.DataFrame
    origins: Array | None  # the input row of each row, where that can be told


def as_frame(value: Any, source: str, key: Key) -> pd.DataFrame:
    value = to_pandas(value)
    if not isinstance(value, pd.DataFrame):
        raise GateError(f"{source} gave a {quote(type(value).__name__)}. It must give a DataFrame.", key)
    return value


def load(spec: DataSpec, workspace: Workspace, named: Sequence[str]) -> pd.DataFrame:
    key = ("data", "load")
    function = workspace.resolve(str(spec.load), key)
    seed_everything(0)
    return conform(as_frame(function(), "`load`", key), spec, named)


def settled(spec: DataSpec) -> DataSpec:
    """For a table that has been read already: a -1 that feature code computes is not the file's marker."""
    return spec.model_copy(update={"missing": (), "types": {}})


class FeatureCode:
    def __init__(self, spec: DataSpec, workspace: Workspace, named: Sequence[str]) -> None:
        self.spec, self.named = settled(spec), named
        self.function = workspace.resolve(str(spec.prepare), ("data", "prepare"))

    def _call(self, raw: pd.DataFrame, seed: int) -> pd.DataFrame:
        seed_everything(seed)
        output = as_frame(self.function(raw.copy()), "`prepare`", ("data", "prepare"))
        return conform(output, self.spec, self.named).set_axis(output.index.to_flat_index())

    def run(self, raw: pd.DataFrame, seed: int = 0) -> Prepared:
        output, target = self._call(raw, seed), self.spec.target
        origins = lineage.by_index(raw, output, target)
        if origins is None:
            origins = lineage.by_values(raw, output, target)
        if origins is None:
            origins = self._traced(raw, output, seed, TRACER)
        if origins is None and target in raw.columns and target in output.columns:
            origins = self._traced(raw, output, seed, target)  # code that picks its columns still passes the target on
        if origins is None and len(output) == len(raw):
            origins = lineage.by_index(raw, output, target, strict=False)
        return Prepared(output.reset_index(drop=True), origins)

    def _traced(self, raw: pd.DataFrame, output: pd.DataFrame, seed: int, column: str) -> Array | None:
        """Run it again with row numbers in a column, and believe them if nothing else changes."""
        try:
            with warnings.catch_warnings(action="ignore"):
                traced = self._call(raw.assign(**{column: np.arange(len(raw))}), seed)
            rows = traced.pop(column).to_numpy(float)
        except Exception:  # the code was not written for such a column
            return None
        unchanged = traced.reset_index(drop=True).equals(
            output.drop(columns=column, errors="ignore").reset_index(drop=True)
        )
        if not unchanged or not np.isin(rows, np.arange(len(raw))).all():
            return None
        origins: Array = rows.astype(np.intp)
        if column != TRACER and (lineage.comparable(raw[column])[origins] != lineage.comparable(output[column])).any():
            return None
        return origins


def prepare(raw: pd.DataFrame, spec: DataSpec, workspace: Workspace, named: Sequence[str]) -> Prepared:
    return FeatureCode(spec, workspace, named).run(raw)


def custom_folds(table: Table, reference: str, workspace: Workspace, seed: int) -> list[Fold]:
    key = ("split", "splitter")
    splitter = workspace.resolve(reference, key)
    seed_everything(seed)
    if isinstance(splitter, type) or (callable(splitter) and not hasattr(splitter, "split")):
        splitter = splitter()
    if not hasattr(splitter, "split"):
        raise GateError(f"The splitter is a {quote(type(splitter).__name__)}, which has no `split` method.", key)
    ordered = table if table.clock is None else table.take(table.order)
    columns = [name for name in ordered.frame.columns if name != table.spec.target]
    with warnings.catch_warnings(action="ignore"):  # that it ignores the groups, which a rule judges
        return from_indices(
            table, splitter.split(ordered.frame[columns], ordered.labels, table.named_groups(table.order))
        )


def code_fingerprint(reference: str, workspace: Workspace, key: Key) -> str:
    """Of a function and all the project's code and constants that it uses, comments and layout aside."""
    return anatomy.fingerprint(workspace.resolve(reference, key), str(workspace.root))
