"""The `data` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, model_validator

from gatekeeper.spec.base import Name, Names, Reference, Settings
from gatekeeper.spec.durations import Length
from gatekeeper.text import folded


class DataSpec(Settings):
    """Where the table is, and what its columns mean."""

    path: str | None = None
    """CSV or TSV (also compressed), Parquet, JSON Lines or xlsx."""
    load: Reference | None = None
    """A function that returns a DataFrame, in place of `path`."""
    prepare: Reference | None = None
    """Feature code, from DataFrame to DataFrame. It runs on the whole table, and the leakage rules probe it."""
    target: Name
    """The column to predict."""
    task: Literal["classification", "regression"] | None = None
    """Inferred from the model and the target."""
    positive: StrictBool | StrictInt | StrictFloat | StrictStr | None = None
    """The positive class. Inferred for 0/1, true/false and yes/no."""
    features: Names = ("*",)
    """Names or globs of the columns that the model gets."""
    drop: Names = ()
    """Names or globs of columns to withhold from the model."""
    group: Name | None = None
    """The model will meet new values of this column, so none may be on both sides of a fold."""
    entity: Name | None = None
    """Something that recurs in the data and in production, such as a store."""
    time: Name | None = None
    """The model will meet the future, so training rows come strictly before test rows."""
    ordered: bool = False
    """The file's row order is the time order."""
    weight: Name | None = None
    """Row weights, for fitting and for every metric."""
    label_delay: Length | None = None
    """A label is known this long after its row's time."""
    horizon: Length | None = None
    """A forecast is made this far ahead."""
    final_test: Annotated[StrictFloat, Field(gt=0, lt=1)] | StrictStr | None = None
    """A file, or a share of the table, that only `--final` scores."""
    encoding: str | None = None
    """The file's encoding, where it is not UTF-8."""
    time_format: str | None = None
    """The time column's format, such as `%d/%m/%Y`."""
    timezone: str | None = None
    """The zone whose calendar the windows follow, such as `Europe/Paris`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file does not settle it."""
    types: dict[Name, Literal["text", "number", "category", "time"]] = Field(default_factory=dict)
    """Column types, where the file does not settle them."""
    missing: Names = ()
    """More markers of a missing value."""
    sheet: Name | None = None
    """The sheet of an xlsx file."""
    columns: Names | None = None
    """The column names of a file that has no header."""

    @property
    def has_time(self) -> bool:
        return self.time is not None or self.ordered

    @property
    def roles(self) -> dict[str, str]:
        """The column that plays each declared role."""
        roles = {role: getattr(self, role) for role in ("target", "group", "entity", "time", "weight")}
        return {role: column for role, column in roles.items() if column is not None}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.path and self.load:
            raise ValueError("has both `path` and `load`. Keep one")
        if self.time and self.ordered:
            raise ValueError("has both `time` and `ordered`. Keep one")
        if (self.label_delay or self.horizon) and not self.has_time:
            raise ValueError("has `label_delay` or `horizon`, which need `time` or `ordered: true`")
        if self.group and self.group == self.entity:
            raise ValueError("has one column as `group` (new in production) and as `entity` (recurring). Keep one")
        for role, column in self.roles.items():
            if role != "target" and folded(column) == folded(self.target):
                raise ValueError(f"has one column as both `target` and `{role}`")
        return self
