"""Wording that every message shares.

Messages are plain text. Users' text (a column, a label, a path) and policy lines stand in them between backticks,
written by `quote` and found again by `segments`, so that each format can keep them inert.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

LONGEST_QUOTE = 200
_QUOTED = re.compile(r"(?<!`)(`{1,200})(?!`)(.{1,1000}?)(?<!`)\1(?!`)")


def folded(name: str) -> str:
    """The name without what people do not see as a difference: case, outer spaces, composed accents."""
    return unicodedata.normalize("NFKC", name).replace("\ufeff", "").strip().casefold()


def printable(text: str) -> str:
    """One line, without control characters."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def fence(text: str, shortest: int = 1) -> str:
    """More backticks in a row than the text holds."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def quote(value: object) -> str:
    """The value on one line, fenced by more backticks than it holds."""
    text = printable(str(value)[: LONGEST_QUOTE + 1]) or '""'
    if len(text) > LONGEST_QUOTE:
        text = text[: LONGEST_QUOTE - 2] + "…"
    pad = " " if "`" in text or (text[0] == text[-1] == " " and text.strip()) else ""
    return f"{fence(text)}{pad}{text}{pad}{fence(text)}"


def segments(message: str) -> Iterator[tuple[str, bool]]:
    """The message in pieces, each with whether it was quoted."""
    position = 0
    for match in _QUOTED.finditer(message):
        if match.start() > position:
            yield message[position : match.start()], False
        text = match[2]
        yield (text[1:-1] if text[0] == text[-1] == " " and text.strip() else text), True
        position = match.end()
    if position < len(message):
        yield message[position:], False


def listing(values: Iterable[object], most: int = 5) -> str:
    """`a`, `b` and 3 more."""
    items = list(values)
    shown = [quote(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def count(amount: int, noun: str, plural: str | None = None) -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def number(value: float, beside: float | None = None) -> str:
    """Three significant digits, or as many as it takes to see on which side of `beside` the value lies."""
    for digits in range(3, 18):
        text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value + 0.0:.{digits}g}"
        shown = float(text.replace(",", ""))
        if beside is None or (shown > beside, shown < beside) == (value > beside, value < beside):
            break
    return text


def signed(value: float, beside: float | None = None) -> str:
    return ("+" if value > 0 else "") + number(value, beside)


def exact(value: float) -> str:
    """A limit, as the user wrote it."""
    return f"{value:.12g}"


def suggestion(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a leading space, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(word)[:LONGEST_QUOTE].casefold(), by_folded, n=1)
    return f" Did you mean {quote(by_folded[nearest[0]])}?" if nearest else ""
