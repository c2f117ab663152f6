"""What `gatekeeper explain` prints: the rules' own docstrings and settings."""

import inspect
import textwrap

from gatekeeper.errors import GateError
from gatekeeper.rules import RULES
from gatekeeper.text import quote, suggestion

WIDTH = 100


def descriptions() -> dict[str, str]:
    """Each rule's docstring, a paragraph a line."""
    return {
        name: "\n\n".join(" ".join(paragraph.split()) for paragraph in str(inspect.getdoc(kind)).split("\n\n"))
        for name, kind in RULES.items()
    }


def settings(name: str) -> dict[str, str]:
    """Each setting, with its meaning and its default."""
    RULES[name].model_rebuild()
    described = {}
    for setting, field in RULES[name].model_fields.items():
        default = "" if field.default in (None, "") else f" Default: `{str(field.default).lower()}`."
        described[setting] = f"{field.description}{' Required.' if field.is_required() else default}"
    return {setting: text for setting, text in described.items() if setting != "rule"}


def overview() -> str:
    lines = [
        textwrap.fill(text.partition("\n")[0], WIDTH, initial_indent=f"{name:24}", subsequent_indent=" " * 24)
        for name, text in descriptions().items()
    ]
    automatic = ", ".join(name for name, kind in RULES.items() if kind.automatic)
    return "\n".join([*lines, "", textwrap.fill(f"These run without being listed: {automatic}.", WIDTH)])


def explanation(name: str) -> str:
    if name not in RULES:
        raise GateError(
            f"There is no rule {quote(name)}.{suggestion(name, RULES) or ' `gatekeeper explain` lists them.'}"
        )
    paragraphs = [textwrap.fill(paragraph, WIDTH) for paragraph in descriptions()[name].split("\n\n")]
    listed = [
        textwrap.fill(text, WIDTH, initial_indent=f"  {setting:14}", subsequent_indent=" " * 16)
        for setting, text in settings(name).items()
    ]
    title = f"{name} (runs without being listed)" if RULES[name].automatic else name
    return "\n\n".join([title, *paragraphs, "\n".join(["Settings:", *listed])])
