"""One YAML file as plain data, with the line of every setting."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError

from gatekeeper.errors import GateError, Key
from gatekeeper.report import Location
from gatekeeper.text import quote

MOST_BYTES = 256_000
MOST_VALUES = 50_000  # with aliases expanded
MOST_DEPTH = 30
BUILTIN = Path(__file__).parent / "builtin"


class PolicyError(GateError):
    """An error whose message already starts with its place."""

    def __init__(self, message: str, location: Location | None) -> None:
        super().__init__(message)
        self.location = location


def refuse(problem: str, location: Location | None) -> PolicyError:
    return PolicyError(f"{quote(f'{location.file}:{location.line}')}: {problem}" if location else problem, location)


def shown(path: Path | str) -> str:
    """A path as the user would type it here."""
    if Path(path).parent == BUILTIN:
        return f"builtin:{Path(path).stem}"
    try:
        return Path(os.path.relpath(path)).as_posix()
    except ValueError:  # on another drive
        return Path(path).as_posix()


@dataclass
class Source:
    content: dict[Any, Any]
    lines: dict[Key, Location]

    def locate(self, key: Key) -> Location | None:
        """The line of a setting, or of the nearest section around it, in a file of the user's."""
        places = (self.lines.get(key[:length]) for length in range(len(key), -1, -1))
        return next((place for place in places if place and not place.file.startswith("builtin:")), None)


def read(path: Path) -> Source:
    name = shown(path)
    text = _text(path, Location(file=name))
    yaml = YAML(typ="safe", pure=True)
    lines: dict[Key, Location] = {(): Location(file=name)}
    try:
        with warnings.catch_warnings(action="ignore"):
            node = yaml.compose(text)
            _note_lines(node, (), lines, name, [MOST_VALUES])
            content = node and yaml.constructor.construct_document(node)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise refuse(_worded(error, text), Location(file=name, line=line)) from None
    except RecursionError:
        raise refuse(f"Settings are nested more than {MOST_DEPTH} deep.", lines[()]) from None
    except PolicyError:
        raise
    except Exception as error:  # ruamel lets errors of many kinds out, such as a ValueError for 2024-13-01
        raise refuse(f"This is not valid YAML: {quote(error)}.", lines[()]) from None
    if not isinstance(content, dict):
        raise refuse("A policy is a mapping with `data`, `model` and `rules`. `gatekeeper init` writes one.", lines[()])
    return Source(content, lines)


def _text(path: Path, location: Location) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise refuse(f"The policy cannot be read: {error.strerror}.", location) from None
    except UnicodeDecodeError:
        raise refuse("The policy's encoding is not UTF-8. Save it as UTF-8.", location) from None
    if len(text) > MOST_BYTES:
        raise refuse(
            f"The policy is larger than the limit of {MOST_BYTES // 1000} kB. Use globs for columns.", location
        )
    return text


def _note_lines(node: Any, key: Key, lines: dict[Key, Location], name: str, budget: list[int]) -> None:
    budget[0] -= 1
    if budget[0] < 0 or len(key) > MOST_DEPTH:
        raise refuse(
            f"With its aliases expanded, the policy is past the limit of {MOST_VALUES:,} values or {MOST_DEPTH} "
            "levels.",
            lines[key[:1]],
        )
    children: list[tuple[str | int, Any, Any]] = []
    if isinstance(node, MappingNode):
        for label, child in node.value:
            if isinstance(label, MappingNode | SequenceNode):
                raise refuse(
                    "A key must be a word, not a list or a mapping.",
                    Location(file=name, line=label.start_mark.line + 1),
                )
            children.append((label.value, label, child))
    elif isinstance(node, SequenceNode):
        children = [(position, child, child) for position, child in enumerate(node.value)]
    for part, marked, child in children:
        lines[(*key, part)] = Location(file=name, line=marked.start_mark.line + 1)
        _note_lines(child, (*key, part), lines, name, budget)


def _worded(error: MarkedYAMLError, text: str) -> str:
    problem = str(error.problem)
    if "duplicate key" in problem:
        return f"The key {quote(problem.split(chr(34))[1])} is given twice. Keep one."
    said = f"{error.context} {problem} {set(text) & set(chr(0xA0))}"
    hints = {
        "\\xa0": "The file holds non-breaking spaces, as text copied from a page may. Use plain ones.",
        "'`'": "Remove the Markdown fence around the policy.",
        "'\\t'": "Indent with spaces, not tabs.",
        "alias": 'Put a glob in quotes, as in `"*_id"`.',
        "'%'": 'Put a format in quotes, as in `"%d/%m/%Y"`.',
        "escape": "Write a path with forward slashes, or in single quotes.",
    }
    hint = next((hint for sign, hint in hints.items() if sign in said), "Check the indentation, brackets and quotes.")
    return f"This is not valid YAML: {quote(problem)}. {hint}"
