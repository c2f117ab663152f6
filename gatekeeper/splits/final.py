"""The final test set: which rows it holds, and the folds that score it."""

import numpy as np
import pandas as pd

from gatekeeper.arrays import Array
from gatekeeper.data.hashing import row_hashes, scramble
from gatekeeper.data.table import Table
from gatekeeper.errors import GateError
from gatekeeper.splits.folds import Fold, Folds
from gatekeeper.splits.grouped import draws

KEY = ("data", "final_test")
SHARES = 5
DRAW = 0xF17A1  # not the split's seed, so that changing that cannot reveal the final rows


def members(table: Table, share: float, hashes: Array) -> Array:
    """The latest times, else whole groups, else rows by their `hashes`."""
    if table.clock is not None:
        keys = -table.clock.steps
    elif table.groups is not None:
        keys = draws(table, DRAW)[table.groups]
    else:
        keys = scramble(hashes, DRAW)
    units, sizes = np.unique(keys, return_counts=True)
    if len(units) < 2:
        raise GateError("All rows share one time or group, so no final test set can be set aside.", KEY)
    last = np.abs(np.cumsum(sizes[:-1]) - share * len(table)).argmin()
    return np.asarray(keys <= units[last])


def row_identities(frame: pd.DataFrame) -> Array:
    """A hash of each row; of its first columns if they suffice, so that a new column leaves the membership alone."""
    hashes = row_hashes(frame.iloc[:, :3])
    return hashes if len(np.unique(hashes)) > 0.8 * len(frame) else row_hashes(frame)


def folds(table: Table, final: Array) -> Folds:
    """One fit on all else that the final rows may use; several where their groups also occur there."""
    order = table.order
    tests = [order[final[order]]]
    if table.groups is not None and np.isin(table.groups[final], table.groups[~final]).any():
        shares = np.unique(draws(table, DRAW)[table.groups[tests[0]]], return_inverse=True)[1] % SHARES
        tests = [tests[0][shares == share] for share in np.unique(shares)]
    made = []
    for test in tests:
        barred = final if table.groups is None else final | np.isin(table.groups, table.groups[test])
        clock = table.clock
        stop = len(table) if clock is None else int(clock.edges[clock.known[clock.steps[test]].min()])
        made.append(Fold(test, 0, stop, order[:stop][barred[order[:stop]]]))
        if not made[-1].train_size:
            raise GateError("No rows come before the final test set, or all share its groups. Choose another.", KEY)
    return Folds("final_test", order, tuple(made))
