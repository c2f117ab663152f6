"""The rows and columns of a grid that are not data: empty ones, a second header, units, notes."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gatekeeper.data import numerals
from gatekeeper.data.grid import PATH, TEXT, Grid, filled
from gatekeeper.data.names import PolicyNames
from gatekeeper.data.totals import without_totals
from gatekeeper.errors import GateError
from gatekeeper.text import folded, listing, quote


def tidy(grid: Grid, names: PolicyNames) -> Grid:
    """The grid's data alone, under the policy's names. What is probably not data is refused."""
    grid = _without_empty_rows(grid)
    grid = _without_repeated_header(_without_nameless_columns(grid))
    if not len(grid):
        raise GateError(f"{grid.source} has no rows of data.", PATH)
    grid = replace(grid, header=names.respell(grid.header, grid.source, PATH))
    _refuse_units(grid, names)
    _refuse_footnote(grid, names)
    return without_totals(grid, names)


def _positions(mask: pa.ChunkedArray) -> list[int]:
    return list(np.flatnonzero(mask.fill_null(False).to_numpy()).tolist())


def _without_empty_rows(grid: Grid) -> Grid:
    if not len(grid) or not all(column.null_count for column in grid.columns):
        return grid
    return grid.without(_positions(reduce(pc.and_, (column.is_null() for column in grid.columns))))


def _without_nameless_columns(grid: Grid) -> Grid:
    header = [name.strip() for name in grid.header]
    kept = [at for at, column in enumerate(grid.columns) if header[at] or column.null_count < len(column)]
    if kept and not header[kept[-1]]:
        column = grid.columns[kept[-1]]
        row = pc.index(column.is_valid(), True).as_py()
        raise GateError(
            f"{quote(column[row].as_py())} at {grid.place(row)} is beyond the header's last name. "
            "Name its column, or mend the row.",
            PATH,
        )
    names = [header[at] or f"Unnamed: {at}" for at in kept]
    return replace(grid, header=names, columns=[grid.columns[at] for at in kept])


def _without_repeated_header(grid: Grid) -> Grid:
    """Files joined end to end repeat their header."""
    named = zip(grid.header, grid.columns, strict=True)
    if any(column.type != TEXT and name[0].isalpha() and not name.startswith("Unnamed: ") for name, column in named):
        return grid  # a name would have kept the column text
    header = [folded(name) for name in grid.header if not name.startswith("Unnamed: ")]
    if len(header) < 2 or all(map(numerals.is_number, header)) or not len(grid):
        return grid
    spellings = pa.array([*header, *(name.lower() for name in grid.header)])
    suspect = pc.and_(*(pc.is_in(pc.utf8_lower(column.cast(TEXT)), spellings) for column in grid.columns[-2:]))
    repeats = []
    for position in _positions(suspect):
        cells = [folded(cell) for cell in filled(grid.row(position))]
        if cells == header:
            repeats.append(position)
        elif sorted(cells) == sorted(header):
            raise GateError(
                f"There is a second header at {grid.place(position)}, with the columns in another order. "
                "Join the tables by column name.",
                PATH,
            )
    return grid.without(repeats)


def _refuse_units(grid: Grid, names: PolicyNames) -> None:
    """A first row that has words, and never a number, above columns of numbers."""
    words = []
    markers = (*numerals.NOT_AVAILABLE, *names.spec.missing)
    for name, column in zip(grid.header, grid.columns, strict=True):
        cell = str(column[0]) if column[0].is_valid else ""
        if numerals.is_number(cell):
            return
        if cell and cell not in markers and names.spec.types.get(name) not in ("text", "category"):
            below = numerals.blanked(column[1:50].cast(TEXT), markers).drop_null()
            if len(below) >= 3 and numerals.all_fit(below, numerals.likeliest(below)):
                words.append(cell)
    if len(set(words)) >= 2:
        raise GateError(
            f"There are words above columns of numbers at {grid.place(0)}: {listing(words, 3)}. "
            "Remove that row, so that the data follows a header of one row.",
            PATH,
        )


def _refuse_footnote(grid: Grid, names: PolicyNames) -> None:
    """Under any other column, a note is a row with no target. Under the target, it would be a class."""
    first, *others = grid.columns
    if grid.header[0] != names.spec.target or first.type != TEXT or len(others) < 2:
        return
    for row in _positions(reduce(pc.and_, (column.is_null() for column in others))):
        if not numerals.is_number(note := first[row].as_py()) and pc.sum(pc.equal(first, note)).as_py() == 1:
            raise GateError(f"{quote(note)} at {grid.place(row)} seems to be a note, not data. Remove that row.", PATH)
