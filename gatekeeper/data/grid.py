"""A file's cells as text, before any column has a type, and the row among them that is the header."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gatekeeper.data.names import PolicyNames
from gatekeeper.data.numerals import is_number
from gatekeeper.errors import GateError
from gatekeeper.text import folded, listing, quote, suggestion

PATH = ("data", "path")
HEADER_WITHIN = 200  # rows
TEXT = pa.large_string()  # as pandas holds it
Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Grid:
    source: str  # the file, as messages name it
    header: list[str]
    columns: list[pa.ChunkedArray]  # trimmed text, or values where nothing is in doubt; null where a cell is empty
    place: Callable[[int], str]  # from a row's position to "line 7 of `data.csv`"
    comma_separated: bool = False

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def row(self, position: int) -> list[str]:
        cells = (column[position].as_py() for column in self.columns)
        return ["" if cell is None else str(cell) for cell in cells]

    def without(self, positions: Sequence[int]) -> "Grid":
        if not len(positions):
            return self
        keep = np.ones(len(self), dtype=bool)
        keep[positions] = False
        place, mask = self.place, pa.array(keep)
        return replace(
            self,
            columns=[column.filter(mask) for column in self.columns],
            place=lambda row: place(int(np.flatnonzero(keep)[row])),
        )


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells without outer spaces, and null where nothing is left."""
    cells = pc.utf8_trim_whitespace(cells)
    lengths = pc.binary_length(cells)
    return cells if pc.min(lengths).as_py() else pc.if_else(lengths.cast(pa.bool_()), cells, None)


def filled(row: Sequence[str]) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def find_header(rows: Rows, names: PolicyNames) -> tuple[int, bool]:
    """The first row that holds a column the policy names, and True; else the first that is about as full as most."""
    holders = (
        position
        for position, row in enumerate(rows)
        if any(folded(cell) in names.spellings for cell in row) and not _continues_a_table(rows, position)
    )
    first = next(holders, None)
    if first is None:
        widths = [len(filled(row)) for row in rows]
        usual = np.median([width for width in widths if width] or [0])
        return next((position for position, width in enumerate(widths) if width > usual / 2), 0), False
    if (width := len(filled(rows[first]))) <= 2:
        # A title such as "Sales", or "Target:, sales", may hold a name too.
        first = next((at for at in holders if len(filled(rows[at])) > width and _could_be_names(rows[at])), first)
    return first, True


def no_header(source: str, first_row: Sequence[str], names: PolicyNames) -> GateError:
    target, cells = names.spec.target, filled(first_row)
    if not cells:
        return GateError(f"{source} is empty.", PATH)
    advice = suggestion(target, [cell for cell in cells if not is_number(cell)])
    if not advice or not _could_be_names(cells):
        advice += " If the file has no header, list its column names in `columns`."
    return GateError(
        f"{source} has no column {quote(target)}. Its first row holds {listing(cells, 12)}.{advice}", ("data", "target")
    )


def _could_be_names(row: Sequence[str]) -> bool:
    cells = filled(row)
    return len(set(cells)) == len(cells) and not any(map(is_number, cells))


def _continues_a_table(rows: Rows, position: int) -> bool:
    """A value that happens to be a column's name, such as `y`, does not make its row the header."""
    row, above = rows[position], rows[position - 1]
    return position > 0 and len(filled(above)) >= len(filled(row)) > 1 and not _could_be_names(row)
