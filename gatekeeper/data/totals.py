"""Rows that sum up other rows, with a label or without."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gatekeeper.arrays import Array
from gatekeeper.data import numerals
from gatekeeper.data.grid import PATH, TEXT, Grid
from gatekeeper.data.names import PolicyNames
from gatekeeper.errors import GateError
from gatekeeper.text import quote

_TOTAL = (
    r"(?i)^(((grand|sub|overall)[- ]?)?totals?|total g[eé]n[eé]ral|totale|totaal|sum|summe|somme|suma|"
    r"(ins)?gesamt(summe|ergebnis)?|average|avg|mean|итого|合计|合計) ?:?$"
)


def without_totals(grid: Grid, names: PolicyNames) -> Grid:
    """A last row that says it is a total, and is one, is left out. Other rows that say so are refused."""
    # Notes, which fill only the first cell, may follow it.
    ending = range(len(grid))[:-20:-1]
    last = next((row for row in ending if any(cells[row].is_valid for cells in grid.columns[1:])), ending[0])
    position, label = next((at, str(column[last])) for at, column in enumerate(grid.columns) if column[last].is_valid)
    if re.match(_TOTAL, label) and pc.sum(pc.equal(grid.columns[position], label)).as_py() == 1:
        if last > 1 and _sums(np.column_stack([_loosely(column.cast(TEXT)) for column in grid.columns]), last):
            grid = grid.without(range(last, len(grid)))
        elif grid.header[position] not in names.spec.types:
            raise _summary(grid, last, position)
    first = grid.columns[0]
    if grid.header[0] in names.spec.types or first.type != TEXT or numerals.parsed(first[:64]) is not None:
        return grid  # among numbers the label is a stray word
    labels = first.unique()
    labels = labels.filter(pc.match_substring_regex(labels, _TOTAL + "|(?i)^.+ (sub)?total$"))
    if len(labels):
        labelled = pc.is_in(first, labels)
        for column in grid.columns[1:]:
            # A subtotal leaves a cell empty that every row of data fills.
            if column.null_count and labelled.equals(column.is_null()):
                raise _summary(grid, pc.index(column.is_null(), True).as_py(), 0)
    return grid


def refuse_unlabelled_total(frame: pd.DataFrame, grid: Grid) -> None:
    numbers = frame.select_dtypes("number")
    if not grid.columns[-1][-1].is_valid:
        numbers = numbers.dropna(how="all")  # notes may follow a total
    if len(numbers) <= 6:
        return
    ends = numbers.take([0, 1, 2, -3, -2, -1]).to_numpy(float)
    for row in (-1, 0):
        present = np.isfinite(ends[row]).sum()
        # A total stands out from any few rows, which spares most files the sums.
        if 2 * _stands_out(ends, row).sum() >= max(present, 2):
            sums = _sums(numbers.to_numpy(float), row, only_large=True)
            position = numbers.index[row]
            if 2 * sums >= max(present, 2 if frame.iloc[position].hasnans else 4):
                where = grid.place(position)
                raise GateError(f"The numbers at {where} are totals of the other rows. Remove that row.", PATH)


def _summary(grid: Grid, row: int, position: int) -> GateError:
    setting = quote(f"types: {{{grid.header[position]}: text}}")
    return GateError(
        f"{quote(grid.row(row)[position])} at {grid.place(row)} seems to start a row that sums up others. "
        f"Remove it, or set {setting} if it is data.",
        PATH,
    )


def _loosely(cells: pa.ChunkedArray) -> Array:
    """The cells as numbers, NaN where they are anything else."""
    mark = numerals.likeliest(cells)
    digits = numerals.plain(pc.if_else(numerals.fits(cells, mark), cells, None), mark)
    return np.asarray(digits.cast(pa.float64()).to_numpy())


def _stands_out(numbers: Array, row: int) -> Array:
    """For each column, whether this row's number is at least twice any other."""
    return np.asarray(np.abs(numbers[row]) / 2 >= np.fmax.reduce(np.abs(np.delete(numbers, row, 0)), initial=1e-300))


def _sums(numbers: Array, row: int, only_large: bool = False) -> int:
    """In how many columns this row is the sum of the others."""
    with np.errstate(all="ignore"):
        equal = np.abs(np.nansum(numbers, axis=0) / numbers[row] - 2) <= 1e-3
    return int((equal & _stands_out(numbers, row) if only_large else equal).sum())
