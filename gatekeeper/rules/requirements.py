"""What the policy requires of the folds and the features, checked on the actual ones."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field

from gatekeeper.report import Finding
from gatekeeper.rules.base import Rule
from gatekeeper.spec.base import Names
from gatekeeper.spec.metric import MetricSpec
from gatekeeper.text import count, folded, listing, quote

if TYPE_CHECKING:
    from gatekeeper.evidence import Evidence


class ForbiddenFeatures(Rule):
    """Fails when one of the named columns reaches the model.

    Why it matters: a column recorded after the outcome can look ordinary to every statistic, and some columns may
    not be used by law. Only you know which.

    What to do: list the column under `data.drop`. A column that `prepare` derives from it needs its own entry.
    """

    rule: Literal["forbidden_features"] = "forbidden_features"
    graded: ClassVar[tuple[str, ...]] = ("columns",)
    columns: Annotated[Names, Field(min_length=1)]
    """Names or globs, in any letter case."""

    def as_strict_as(self, other: Self, metrics: dict[str, MetricSpec]) -> bool:
        def includes(ours: str, theirs: str) -> bool:
            return ours == theirs or (not set(ours) & set("?[") and fnmatchcase(theirs, ours))

        return all(any(includes(folded(ours), folded(theirs)) for ours in self.columns) for theirs in other.columns)

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        found = evidence.features_matching(self.columns)
        for column in found:
            message = f"The forbidden column {quote(column)} reaches the model."
            yield self.finding("fail", message, columns=[column], fix="List it under `data.drop`.")
        if not found:
            yield self.finding("pass", f"No feature matches {listing(self.columns)}.")


class _Separation(Rule):
    automatic: ClassVar[bool] = True

    @property
    def listed(self) -> bool:
        return "rule" in self.model_fields_set

    def subject(self, metrics: dict[str, MetricSpec]) -> dict[str, object]:
        return {}

    def as_strict_as(self, other: Self, metrics: dict[str, MetricSpec]) -> bool:
        return self.listed >= other.listed

    def undeclared(self, what: str, fix: str) -> Finding:
        if self.listed:
            return self.finding("fail", f"The policy requires a split by {what}, but declares no {what}.", fix=fix)
        return self.finding("skip", f"No {what} is declared.")

    def inner(self, owner: str, splitter: str, what: str, better: str) -> Finding:
        return self.finding(
            "warn",
            f"The inner split of {quote(owner)} ({quote(splitter)}) ignores {what}, so it may choose badly. "
            "The reported score is still honest.",
            fix=f"Give it {quote(f'cv={better}()')}.",
        )


class RequireGroupSplit(_Separation):
    """Fails when any group is on both sides of any actual fold, or when it is listed and no group is declared.

    Why it matters: a model that has seen a patient recognises the patient, and the score says nothing of new ones.

    What to do: declare `data.group` and leave `split.method` at `auto`. It warns when a search inside the model
    splits without regard to the groups.
    """

    rule: Literal["require_group_split"] = "require_group_split"

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        column = evidence.table.spec.group
        if column is None:
            yield self.undeclared("group", "Set `data.group` to the column of patients, customers or the like.")
        elif breach := evidence.shared_groups():
            yield self.finding(
                "fail",
                f"In fold {breach.fold}, {count(len(breach.rows), 'test row')} share their {quote(column)} with "
                "training rows.",
                columns=[column],
                fix="Set `split.method` to `auto` or to a group method.",
            )
        else:
            yield self.finding("pass", f"No {quote(column)} is on both sides of any fold.", columns=[column])
            for inner in (inner for inner in evidence.profile.inner_splits if inner.ignores_groups):
                yield self.inner(inner.owner, inner.splitter, "the groups", "GroupKFold")


class RequireTemporalSplit(_Separation):
    """Fails when a fold trains on a label that one of its test rows may not use, or when it is listed with no time.

    Why it matters: in production the future is unknown, and a score that used it will not be met.

    What to do: declare `data.time` and leave `split.method` at `auto`. It warns when a search inside the model
    splits without regard to time.
    """

    rule: Literal["require_temporal_split"] = "require_temporal_split"
    allow_purged: bool = False
    """Accept `blocked`, which also trains on rows after the test block."""

    def as_strict_as(self, other: Self, metrics: dict[str, MetricSpec]) -> bool:
        return super().as_strict_as(other, metrics) and self.allow_purged <= other.allow_purged

    def judge(self, evidence: "Evidence") -> Iterator[Finding]:
        spec, method = evidence.table.spec, evidence.folds.method
        columns, purged = [spec.time] if spec.time else [], self.allow_purged and method in ("blocked", "custom")
        if not spec.has_time:
            yield self.undeclared("time", "Set `data.time`, or `data.ordered: true`.")
        elif breach := evidence.unknown_labels(purged):
            also = ", or set `allow_purged: true` on this rule" if method == "blocked" else ""
            yield self.finding(
                "fail",
                f"Fold {breach.fold} trains on {count(len(breach.rows), 'row')} whose labels are not yet known to "
                "its first test row.",
                columns=columns,
                fix=f"Set `split.method` to `auto` or `forward_chaining`{also}.",
            )
        else:
            message = (
                "No fold trains within its purged test block."
                if purged
                else "Every fold trains only on labels known before its test rows."
            )
            yield self.finding("pass", message, columns=columns)
            for inner in (inner for inner in evidence.profile.inner_splits if inner.ignores_time):
                yield self.inner(inner.owner, inner.splitter, "time", "TimeSeriesSplit")
