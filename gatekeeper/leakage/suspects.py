"""What a detector hands to its rule. Plain data, so that it can be cached as JSON."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from gatekeeper.errors import GateError
from gatekeeper.report import Record
from gatekeeper.text import quote

PROOF_OF_COPIES = 0.2  # of the test rows, beyond chance


class Suspect(Record):
    columns: list[str]  # the table's own names, the most telling first
    proof: bool  # proof fails, suspicion warns
    evidence: str  # whole sentences, with the numbers
    fix: str
    observed: float | None = None
    # How to measure what it costs: the user's model without `columns`, without the copied rows,
    # or split with `columns[0]` as the group or the time.
    remedy: Literal["drop", "deduplicate", "group", "time"] | None = None
    whatever_the_model: bool = False  # it stands even if the user's model loses nothing under the right split
    across_rows: bool = False  # made from several rows' labels, which running `prepare` can show as well
    cost: str | None = None  # a sentence, added once the user's model has been scored that way


class Detection(Record):
    """One leakage rule's measurements."""

    suspects: list[Suspect] = []
    checked: str = ""  # what was looked at, and on what sample; shown when nothing is found
    skipped: str | None = None  # why the rule cannot apply


Detected: TypeAlias = dict[str, Detection | GateError]  # by rule


def how_to_drop(names: Sequence[str], or_else: str = "") -> str:
    plain = re.compile(r"[\w.\- ]*", re.ASCII)
    written = ", ".join(name if plain.fullmatch(name) else "'" + name.replace("'", "''") + "'" for name in names)
    line = f"{quote(f'drop: [{written}]')} under {quote('data')}"
    if len(names) == 1:
        return f"Add {line}{or_else}. If it is known at the time of prediction, waive it with that reason."
    return f"Add {line}, or only those that are not known at the time of prediction."
