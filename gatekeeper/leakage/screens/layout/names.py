"""What a column's name suggests. A name only makes a column worth testing; it is never enough."""

import re

from gatekeeper.data.names import words
from gatekeeper.leakage.screens.columns import Column

_TIME = re.compile(
    "date|time|timestamp|datetime|year|yr|period|week|wk|day|days|month|quarter|qtr|t|ts|step|trend|wave|"
    "cycle|visit|occasion|epoch|julian|julday"
)
_PART_OF_A_CYCLE = re.compile("month|mnth|mon|mo|hour|hr|weekday|dow|wday|season|quarter|qtr|minute|doy|day|week|wk")
_CYCLE_LENGTHS = (4, 7, 12, 24, 31, 52, 53, 60, 365, 366)
_CALENDAR_WORD = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun")
_SUBJECT = re.compile(
    "subject|subj|patient|participant|respondent|person|individual|user|customer|cust|client|member|account|firm|"
    "company|speaker|household|family|device|machine|sensor|station|session|vehicle|driver|unit|site|store|shop|sku|"
    "seller|merchant|player|animal|cluster|student|pupil|child|employee|worker|rater|clinic|hospital|school|"
    "team|farm|plot|village|litter|batch|wafer|replicate"
)
_KEY = re.compile("id|no|nr|num|number|code|name|key|uuid")
_RUN_TOGETHER = re.compile(f"({_SUBJECT.pattern})({_KEY.pattern})|idcode|u?subjid|[hpu]id|uuid")


def named_as_subject(column: Column) -> bool:
    parts = words(column.name)
    if parts and _TIME.fullmatch(parts[0]):
        return False
    match parts:
        case [*_, "id" | "uuid"] | ["id", _]:
            return True
        case [*_, word] if _RUN_TOGETHER.fullmatch(word):
            return True
        case [word]:
            return bool(_SUBJECT.fullmatch(word))
        case [word, key]:
            return bool(_SUBJECT.fullmatch(word) and _KEY.fullmatch(key))
    return False


def named_as_time(column: Column) -> bool:
    parts = words(column.name)
    return 0 < len(parts) <= 2 and any(_TIME.fullmatch(part) for part in parts)


def named_as_year(column: Column) -> bool:
    return words(column.name) in (["year"], ["yr"])


def comes_round(column: Column) -> bool:
    """A month of the year or an hour of the day."""
    if not column.numeric:
        return all(_CALENDAR_WORD.match(str(level).strip().lower()) for level in column.levels[:20])
    return column.distinct in _CYCLE_LENGTHS and any(_PART_OF_A_CYCLE.fullmatch(part) for part in words(column.name))
