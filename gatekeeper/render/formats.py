"""The formats of a report, by name. Each is imported when asked for, since Jinja is slow to load."""

from importlib import import_module
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatekeeper.report import Results

SUFFIXES = MappingProxyType({"json": "json", "markdown": "md", "html": "html", "junit": "xml", "sarif": "sarif"})


def render(name: str, results: "Results", template: Path | None = None) -> str:
    if name == "json":
        return results.model_dump_json(indent=1) + "\n"
    renderer = import_module(f"gatekeeper.render.{name}")
    return str(renderer.render(results, template) if name == "markdown" else renderer.render(results))
