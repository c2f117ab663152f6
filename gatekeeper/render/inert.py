"""Messages (see `gatekeeper.text`) as each format must have them, so that users' text stays text.

The unquoted parts are not trusted either: `publish` renders reports that a fork wrote.
"""

import re
from collections.abc import Iterator
from html import escape
from itertools import groupby

from gatekeeper.text import fence, printable, segments

LONGEST_MESSAGE = 3000
_BACKTICK_RUN = re.compile("`{20,}")  # GitHub does not recognise very long fences
# GitHub turns these into mentions, links, emoji or formulas even when they are escaped, but not inside code.
_ACTIVE = re.compile(r"[@$]|#\d|://|www\.|gh-\d|:[\w+-]+:|mailto:|xmpp:", re.IGNORECASE)
_WORKFLOW_COMMAND = re.compile(r"^ *:(?=:)|##(?=(?:vso)?\[)", re.MULTILINE)
_MARKUP = re.compile(r"[\\`*\[\]<>&|~#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=:](?![\d.])))")


def plain(message: str) -> str:
    """For a terminal, XML or JSON: lines and backticks stay."""
    return "\n".join(printable(line) for line in message.expandtabs(4).splitlines())


def log(text: str) -> str:
    """Finished text in which a CI runner finds no command, even where nothing has stopped commands."""
    return _WORKFLOW_COMMAND.sub(r"\g<0> ", text)


def bare(message: str) -> str:
    """One line without the backticks, for a label or a cell."""
    return "".join(text for text, _ in segments(printable(message)))


def markdown(message: str, cell: bool = False) -> str:
    """Markdown without a line break. A table's `cell` needs its pipes escaped even inside code."""
    lines = (
        "".join(_code_span(text, cell) if code else _MARKUP.sub(r"\\\g<0>", text) for text, code in pieces)
        for pieces in _lines(message)
    )
    return _BLOCK_START.sub(r"\1\\", "<br>".join(lines))


def html(message: str) -> str:
    """HTML on one line, which is also what Markdown needs inside `<summary>`."""
    return "<br>".join(
        "".join(f"<code>{escape(text)}</code>" if code else escape(text) for text, code in pieces)
        for pieces in _lines(message)
    )


def code_block(text: str) -> str:
    text = _BACKTICK_RUN.sub("…", plain(text))
    ticks = fence(text, shortest=3)
    return f"{ticks}text\n{text}\n{ticks}"


def _lines(message: str) -> Iterator[list[tuple[str, bool]]]:
    """Each line in pieces, with whether the piece is code. Neighbours are joined, since their fences would merge."""
    if len(message) > LONGEST_MESSAGE:
        message = message[:LONGEST_MESSAGE] + "…"
    for line in _BACKTICK_RUN.sub("…", plain(message)).split("\n"):
        if line.strip():
            runs = groupby(_pieces(line.strip()), key=lambda piece: piece[1])
            yield [("".join(text for text, _ in run), code) for code, run in runs]


def _pieces(line: str) -> Iterator[tuple[str, bool]]:
    for text, quoted in segments(line):
        if quoted or not _ACTIVE.search(text):
            yield text, quoted
        else:
            yield from ((word, bool(_ACTIVE.search(word))) for word in re.findall("[^ ]+| +", text))


def _code_span(text: str, cell: bool) -> str:
    pad = " " if text.strip() and (text[0] in "` " or text[-1] in "` ") else ""
    return fence(text) + pad + (text.replace("|", "\\|") if cell else text) + pad + fence(text)
