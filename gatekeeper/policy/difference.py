"""How a policy differs from its base's, inherited files included, and whether each difference weakens it."""

import re
from collections.abc import Collection, Iterator
from datetime import date
from pathlib import Path
from typing import Any, Literal

from gatekeeper.errors import Key
from gatekeeper.policy.loading import Policy
from gatekeeper.report import PolicyChange
from gatekeeper.rules import RULES
from gatekeeper.rules.base import Rule
from gatekeeper.rules.leakage import LeakageRule
from gatekeeper.spec.split import SETTINGS
from gatekeeper.text import exact, folded, quote

Effect = Literal["weaker", "notable", "neutral", "stricter"]
THE_CHANGE_ITSELF = ("features", "drop", "prepare", "types", "task")
HOW_DATA_IS_READ = ("path", "load", "sheet", "columns", "encoding", "decimal", "time_format", "missing", "entity")


class Difference:
    def __init__(self, before: Policy, after: Policy, roots: tuple[Path, Path]) -> None:
        self.before, self.after = before, after
        self.prefixes = [str(root / "_")[:-1] for root in roots]

    def changes(self, new_columns: Collection[str], classification: bool, today: date) -> list[PolicyChange]:
        found = [*self._rules(), *self._waivers(new_columns, today), *self._settings(classification)]
        order = ("weaker", "notable", "stricter", "neutral")
        return sorted(found, key=lambda change: order.index(change.effect))

    def change(self, effect: Effect, key: Key, message: str) -> PolicyChange:
        return PolicyChange(effect=effect, message=message, location=self.after.locate(key))

    def portable(self, value: Any) -> Any:
        """Without the folder in which this checkout happens to lie."""
        if hasattr(value, "model_dump"):
            value = value.model_dump(mode="json", exclude_defaults=True)
        if isinstance(value, dict):
            return {key: self.portable(item) for key, item in value.items()}
        for prefix in self.prefixes if isinstance(value, str) else ():
            value = value.removeprefix(prefix)
        return value

    def _rules(self) -> Iterator[PolicyChange]:
        old, new, metrics = self.before.rules, self.after.rules, self.before.metrics | self.after.metrics
        replaced = set()
        for rule, _ in old:
            pieces = [rule.model_copy(update={"columns": (c,)}) for c in getattr(rule, "columns", ())] or [rule]
            if all(any(ours.covers(piece, metrics) for ours, _ in new) for piece in pieces):
                continue
            kin = [
                (r, key)
                for r, key in new
                if _label(r) == _label(rule) and all(_edits(other, r) for other, _ in old if other.rule == r.rule)
            ]
            if not kin:
                yield self.change("weaker", ("rules",), f"The rule {_label(rule)} was removed or turned off.")
                continue
            replaced.add(kin[0][1])
            yield self.change("weaker", kin[0][1], f"The rule {_label(rule)} was loosened: {_edits(rule, kin[0][0])}.")
        for rule, key in new:
            if key not in replaced and not any(theirs.covers(rule, metrics) for theirs, _ in old):
                earlier = next((theirs for theirs, _ in old if rule.covers(theirs, metrics)), None)
                what = f"was tightened: {_edits(earlier, rule)}" if earlier and _edits(earlier, rule) else "was added"
                yield self.change("stricter", key, f"The rule {_label(rule)} {what}.")

    def _waivers(self, new_columns: Collection[str], today: date) -> Iterator[PolicyChange]:
        old, new = self.before.document.waivers, self.after.document.waivers
        is_new = set(map(folded, new_columns))
        for position, waiver in enumerate(new):
            if waiver.expired(today) or any(earlier.includes(waiver) for earlier in old):
                continue
            if waiver.column and folded(waiver.column) in is_new and issubclass(RULES[waiver.rule], LeakageRule):
                yield self.change("notable", ("waivers", position), f"A new column comes with a waiver of {waiver}.")
            else:
                yield self.change("weaker", ("waivers", position), f"The waiver of {waiver} is new or wider.")
        for waiver in old:
            if not any(
                ours.includes(waiver) or (waiver.rule == ours.rule and ours.column == waiver.column) for ours in new
            ):
                yield self.change("stricter", ("waivers",), f"The waiver of {waiver} was removed.")

    def _settings(self, classification: bool) -> Iterator[PolicyChange]:
        old, new = self.before.document, self.after.document
        pairs: list[tuple[Effect, Key, Any, Any]] = []
        was, now = old.data.model_dump(), new.data.model_dump()
        for name in now:
            effect: Effect = (
                "neutral" if name in THE_CHANGE_ITSELF else "notable" if name in HOW_DATA_IS_READ else "weaker"
            )
            pairs.append((effect, ("data", name), was[name], now[name]))
        methods = [document.split.resolved(document.data, classification) for document in (old, new)]
        pairs.append(("weaker", ("split", "method"), *methods))  # type: ignore[arg-type]
        was, now = (d.split.effective(m) for d, m in zip((old, new), methods, strict=True))
        pairs += [("weaker", ("split", name), was[name], now[name]) for name in ("seed", *SETTINGS[methods[1]])]
        pairs.append(("weaker" if old.baseline else "stricter", ("baseline",), old.baseline, new.baseline))
        pairs += [("neutral", (name,), getattr(old, name), getattr(new, name)) for name in ("name", "model", "timeout")]
        pairs += [
            ("weaker", ("metrics", name), spec, self.after.metrics[name])
            for name, spec in self.before.metrics.items()
            if name in self.after.metrics
        ]
        for effect, key, before, after in pairs:
            before, after = self.portable(before), self.portable(after)
            if _meaning(key, before) != _meaning(key, after):
                name = quote(".".join(map(str, key)))
                yield self.change(effect, key, f"{name} changed from {_written(before)} to {_written(after)}.")


def _meaning(key: Key, value: Any) -> Any:
    """The same for two ways of writing one thing."""
    if not isinstance(value, str | int) or key[0] not in ("data", "split"):
        return value
    text = folded(str(value))
    if key[-1] == "positive":
        return None if text in ("1", "true", "yes") else text
    if key[-1] in ("target", "group", "entity", "time", "weight", "column"):
        return text
    weeks = re.fullmatch(r"(\d+)w", text)
    return f"{int(weeks[1]) * 7}d" if weeks else value


def _label(rule: Rule) -> str:
    return " on ".join(quote(part) for part in (rule.rule, getattr(rule, "metric", None)) if part)


def _edits(before: Rule, after: Rule) -> str:
    was, now = before.model_dump(), after.model_dump()
    return ", ".join(
        f"{quote(name)} from {_written(was[name])} to {_written(now[name])}" for name in now if was[name] != now[name]
    )


def _written(value: Any) -> str:
    if value is None or value == ():
        return "nothing"
    if isinstance(value, dict):
        return quote(", ".join(f"{key}: {item}" for key, item in value.items()))
    if isinstance(value, tuple):
        return quote(f"[{', '.join(value)}]")
    return quote(exact(value) if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else value)
