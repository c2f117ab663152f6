"""Workbooks and JSON Lines, whose cells have types of their own, as grids that read like any other."""

import io
import json
from collections.abc import Iterable
from datetime import date, time
from itertools import chain, zip_longest
from typing import Any

import pyarrow as pa

from gatekeeper.data.grid import HEADER_WITHIN, PATH, TEXT, Grid, filled, find_header, no_header, trimmed
from gatekeeper.data.names import PolicyNames
from gatekeeper.errors import GateError
from gatekeeper.text import count, folded, listing, quote, suggestion

SHEET = ("data", "sheet")


def read_json_lines(data: bytes, source: str, names: PolicyNames) -> Grid:
    records, lines = [], []
    for line, text in enumerate(map(bytes.decode, data.splitlines()), 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise GateError(
                f"The text at line {line} of {source} is not a JSON object: {quote(text.strip())}. "
                "JSON Lines has one whole object on each line.",
                PATH,
            )
        records.append(record)
        lines.append(line)
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    try:
        columns = [_cells((record.get(key) for record in records), names) for key in keys]
        pa.array(keys, TEXT)
    except UnicodeError:
        raise GateError(f"{source} has a `\\u` escape that is half of a character. Write it again.", PATH) from None
    return Grid(source, keys, columns, lambda row: f"line {lines[row]} of {source}")


def read_workbook(data: bytes, source: str, names: PolicyNames) -> Grid:
    sheets = _sheets(data, source, names.spec.sheet)
    heads = {
        sheet: [[_text(cell, ".") or "" for cell in row] for row in rows[:HEADER_WITHIN]]
        for sheet, rows in sheets.items()
    }
    holders = [sheet for sheet in sheets if find_header(heads[sheet], names)[1]]
    candidates = holders or [sheet for sheet in sheets if any(map(filled, heads[sheet]))]
    if not candidates:
        raise GateError(f"{source} is empty.", PATH)
    if len(candidates) > 1:
        problem = "several sheets" if holders else "no sheet"
        raise GateError(
            f"{source} has {problem} with a column that the policy names. Set `sheet` to one of "
            f"{listing(candidates, 12)}, and check the name {quote(names.spec.target)}.",
            SHEET,
        )
    rows, head = sheets[candidates[0]], heads[candidates[0]]
    source = f"sheet {quote(candidates[0])} of {source}"
    if names.spec.columns:
        header, above = list(names.spec.columns), 0
        if len(header) != len(head[0]):
            listed, found = count(len(header), "name"), count(len(head[0]), "column")
            raise GateError(f"`columns` lists {listed}, but {source} has {found}.", ("data", "columns"))
    else:
        position, _ = find_header(head, names)
        header, above = head[position], position + 1
        if not holders and not names.spec.prepare:
            raise no_header(f"The {source}", header, names)
    columns = [_cells(map(_whole, values), names) for values in zip_longest(*rows[above:])]
    return Grid(f"The {source}", header, columns, lambda row: f"row {above + row + 1} of {source}")


def _sheets(data: bytes, source: str, wanted: str | None) -> dict[str, list[list[Any]]]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        raise GateError(
            f"Reading {source} needs the `excel` extra: `pip install python-calamine`. Or save it as CSV.", PATH
        ) from None
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            known = workbook.sheet_names
            chosen = [sheet for sheet in known if folded(sheet) == folded(wanted)]
            if not chosen:
                raise GateError(
                    f"{source} has no sheet {quote(wanted)}, only {listing(known, 12)}.{suggestion(wanted, known)}",
                    SHEET,
                )
        loaded = {sheet: workbook.get_sheet_by_name(sheet, load_merged_cells=False) for sheet in chosen}
        return {sheet: cells.to_python(skip_empty_area=False) for sheet, cells in loaded.items()}
    except CalamineError as error:
        raise GateError(f"{source} cannot be read as a workbook: {quote(error)}. Save it again.", PATH) from None


def _cells(values: Iterable[Any], names: PolicyNames) -> pa.ChunkedArray:
    mark = names.spec.decimal or "."
    return trimmed(pa.chunked_array([[_text(value, mark) for value in values]], TEXT))


def _whole(value: Any) -> Any:
    """Workbooks hold 7 as 7.0."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


def _text(value: Any, mark: str) -> str | None:
    if isinstance(value, float):
        text = repr(value)
        # A fourth decimal says that 1.234 is not a thousand.
        return None if value != value else (text + "0" * (text[-4:-3] == ".")).replace(".", mark)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return None if value is None else str(value)
