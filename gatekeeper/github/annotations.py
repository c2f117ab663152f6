"""Findings as annotations on the policy's lines."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from gatekeeper.github.commands import command
from gatekeeper.render import summary
from gatekeeper.render.inert import LONGEST_MESSAGE, plain
from gatekeeper.report import Location, Results
from gatekeeper.text import printable

MOST_OF_A_LEVEL = 10  # GitHub shows no more for one step


def annotations(results: Results, root: Path) -> Iterator[str]:
    """Workflow commands, worst first. Files are named from `root`, the top of the repository."""
    issued: Counter[str] = Counter()
    for problem in summary.problems(*results.gates):
        level = "error" if problem.blocking else "warning"
        if problem.status != "waived" and issued[level] < MOST_OF_A_LEVEL:
            issued[level] += 1
            title = printable(f"{problem.gate}: {problem.rule}")
            message = plain(problem.advice[:LONGEST_MESSAGE])
            yield command(level, message, **_place(problem.location, root), title=title)


def _place(location: Location | None, root: Path) -> dict[str, object]:
    if location is None:
        return {}
    file, root = Path(printable(location.file)).resolve(), root.resolve()
    return {"file": file.relative_to(root).as_posix(), "line": location.line} if file.is_relative_to(root) else {}
