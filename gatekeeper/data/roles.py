"""Give the columns of a frame their roles."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.data import labels
from gatekeeper.data.clock import Clock
from gatekeeper.data.names import matching
from gatekeeper.data.table import Table
from gatekeeper.errors import GateError, Key
from gatekeeper.spec.data import DataSpec
from gatekeeper.text import count, folded, listing, quote, suggestion


def build_table(
    frame: pd.DataFrame,
    spec: DataSpec,
    implied_task: str | None = None,
    fold_column: str | None = None,
    origins: Array | None = None,
) -> Table:
    """`origins` holds each row's position in the file, where `prepare` has moved them."""
    for role, column in spec.roles.items():
        require_column(frame, column, ("data", role))
    features = select_features(frame, spec, fold_column)
    rows = np.flatnonzero(frame[spec.target].notna().to_numpy())
    unlabelled = len(frame) - len(rows)
    if len(rows) < 2:
        raise GateError(
            f"The data has {count(len(rows), 'row')} with a value in {quote(spec.target)}: too few to split.",
            ("data", "target"),
        )
    if unlabelled:
        frame = frame.take(rows).reset_index(drop=True)
    for role, column in spec.roles.items():
        require_complete(frame[column], rows, ("data", role))
    y, classes, positive = labels.encode(frame[spec.target], spec, implied_task)
    clock = None
    if spec.has_time:
        clock = Clock.of(
            frame[spec.time] if spec.time else pd.Series(rows if origins is None else origins[rows]),
            spec.label_delay,
            spec.horizon,
        )
    table = Table(
        spec=spec,
        frame=frame,
        features=features,
        y=y,
        rows=rows,
        classes=classes,
        positive=positive,
        entities=identities(frame[spec.entity])[0] if spec.entity else None,
        clock=clock,
        weights=_weights(frame[spec.weight]) if spec.weight else None,
        unlabelled=unlabelled,
    )
    return grouped_by(table, spec.group) if spec.group else table


def grouped_by(table: Table, column: str) -> Table:
    groups, names = identities(table.frame[column])
    hashes = pd.util.hash_array(_compared(names), categorize=False)
    spec = table.spec.model_copy(update={"group": column})
    return replace(table, spec=spec, groups=groups, group_names=names, group_hashes=hashes)


def require_column(frame: pd.DataFrame, column: str, key: Key) -> None:
    if column not in frame.columns:
        hint = suggestion(column, frame.columns) or f" The columns are {listing(frame.columns, 12)}."
        raise GateError(f"The data has no column {quote(column)}.{hint}", key)


def require_complete(column: pd.Series, rows: Array, key: Key) -> None:
    missing = column.isna()
    if column.dtype == "str" or column.dtype == object:
        missing |= column.astype(str).str.strip() == ""
    if missing.any():
        absent = rows[missing.to_numpy()] + 1
        raise GateError(
            f"The {key[-1]} column {quote(column.name)} is missing in {count(len(absent), 'row')}: data rows "
            f"{listing(absent)}, counting from 1. Fill them in, or drop them in `prepare`.",
            key,
        )


def without_spent_drops(spec: DataSpec, frame: pd.DataFrame, earlier: Iterable[str]) -> DataSpec:
    """Less the `drop` names that are no misspelling, but columns that were there earlier and are gone already."""
    kept = (name for name in spec.drop if matching(frame.columns, name) or not matching(earlier, name))
    return spec.model_copy(update={"drop": tuple(kept)})


def select_features(frame: pd.DataFrame, spec: DataSpec, fold_column: str | None) -> tuple[str, ...]:
    columns: Sequence[str] = list(frame.columns)
    named = set(map(folded, spec.features))
    withheld = {
        spec.target,
        fold_column,
        *(c for c in (spec.group, spec.time, spec.weight) if c and folded(c) not in named),
    }
    for position, pattern in enumerate(spec.drop):
        found = matching(columns, pattern)
        # A misspelt name would hand the model the very column that was to be kept from it.
        if not found and not set(pattern) & set("*?"):
            require_column(frame, pattern, ("data", "drop", position))
        withheld.update(found)
    chosen: dict[str, None] = {}
    for position, pattern in enumerate(spec.features):
        found = matching(columns, pattern)
        if not found:
            require_column(frame, pattern, ("data", "features", position))
        chosen.update(dict.fromkeys(column for column in found if column not in withheld))
    if not chosen:
        raise GateError(
            "No column is left for the model. The group, time and weight reach it only when `features` names them.",
            ("data", "features"),
        )
    return tuple(chosen)


def identities(column: pd.Series) -> tuple[Array, Array]:
    """Codes for values compared as trimmed, case-folded text, in the values' own order, and a value for each code."""
    codes, values = pd.factorize(column, sort=True, use_na_sentinel=False)
    values = np.asarray(values)
    merged = pd.factorize(_compared(values))[0]
    return merged[codes], values[np.unique(merged, return_index=True)[1]]


def _compared(values: Array) -> Array:
    return np.array([folded(labels.spelling(value)) for value in values.tolist()], object)


def _weights(column: pd.Series) -> Array:
    weights: Array = pd.to_numeric(column, errors="coerce").to_numpy(float)
    invalid = ~np.isfinite(weights) | (weights < 0)
    if invalid.any() or not weights.any():
        found = quote(column[invalid].iloc[0]) if invalid.any() else "only zeros"
        raise GateError(
            f"The weight column {quote(column.name)} holds {found}. Weights are finite numbers from 0.",
            ("data", "weight"),
        )
    return weights
