"""What a report is made of, whatever its format. Every string is a message, as in `gatekeeper.text`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from gatekeeper.report import Pair, Status
from gatekeeper.text import number, signed

MOST_ROWS = 20
Ink: TypeAlias = Literal["main", "other", "second", "bad"]


@dataclass(frozen=True)
class Badge:
    kind: ClassVar[str] = "badge"
    status: Status


@dataclass(frozen=True)
class Shaded:
    """A cell of a heat map."""

    kind: ClassVar[str] = "shaded"
    text: str
    share: float
    good: bool


@dataclass(frozen=True)
class Strip:
    """A chart the size of a cell: a bar, an interval or a timeline. Positions run from 0 to 1."""

    kind: ClassVar[str] = "strip"
    spans: Sequence[tuple[float, float, Ink]]
    mark: float | None = None

    def as_text(self, width: int = 16) -> str:
        def place(position: float) -> int:
            return round(min(max(position, 0), 1) * width)

        cells = ["·"] * width
        for start, end, ink in self.spans:
            if end > start:
                first = min(place(start), width - 1)
                last = max(place(end), first + 1)
                cells[first:last] = ("░" if ink == "other" else "█") * (last - first)
        if self.mark is not None:
            cells.insert(place(self.mark), "│")
        return "".join(cells)


Cell: TypeAlias = str | Badge | Shaded | Strip


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[Cell]
    numeric: bool = True


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    columns: Sequence[Column]

    @classmethod
    def of(cls, *columns: Column) -> "Table":
        """A table of those columns that hold anything."""
        return cls([column for column in columns if any(column.cells)])

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Pair]
    ink: Ink = "main"
    style: Literal["line", "dots", "guide"] = "line"


@dataclass(frozen=True)
class Plot:
    kind: ClassVar[str] = "plot"
    title: str
    x_label: str
    series: Sequence[Series]
    band: Sequence[tuple[float, float, float]] = ()  # x, low, high
    band_name: str = ""
    x_ticks: Sequence[tuple[float, str]] = ()
    over_time: bool = False  # the plots that Markdown draws too


Block: TypeAlias = str | Table | Plot


@dataclass(frozen=True)
class Section:
    """A part of a gate's report that is folded away."""

    key: str
    title: str
    blocks: Sequence[Block]


def share(value: float, low: float, high: float) -> float:
    """Where the value lies between the two, from 0 to 1."""
    extent = high / 2 - low / 2  # halves cannot overflow
    return min(max((value / 2 - low / 2) / extent, 0), 1) if extent > 0 else 0.5


def bars(values: Sequence[float | None], limit: float | None = None, bad: Sequence[bool] = ()) -> list[Cell]:
    """Bars from zero on one scale, with a mark at the limit."""
    known = [0.0, *(value for value in (*values, limit) if value is not None)]
    low, high = min(known), max(known)
    mark = None if limit is None else share(limit, low, high)
    return [
        ""
        if value is None
        else Strip([(share(min(value, 0), low, high), share(max(value, 0), low, high), "bad" if red else "main")], mark)
        for value, red in zip(values, bad or [False] * len(values), strict=True)
    ]


def intervals(pairs: Sequence[Pair | None]) -> list[Cell]:
    """Intervals on one scale, with a mark at zero in the middle."""
    reach = max((abs(end) for pair in pairs if pair for end in pair), default=0)
    return [
        Strip([(share(pair[0], -reach, reach), share(pair[1], -reach, reach), "main")], 0.5) if pair and reach else ""
        for pair in pairs
    ]


def figure(value: float | None, beside: float | None = None) -> str:
    return "" if value is None else number(value, beside)


def between(pair: Pair | None, with_sign: bool = False) -> str:
    if pair is None:
        return ""
    low, high = pair
    return f"{signed(low)} to {signed(high)}" if with_sign else f"{number(low)} to {number(high)}"


def left_out(total: int, noun: str, shown: int = MOST_ROWS) -> list[Block]:
    return [f"{shown:,} of {total:,} {noun} are shown. The JSON report has them all."] if total > shown else []
