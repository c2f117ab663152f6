"""Rows whose outcome is settled by a mark, in a way that the other features cannot account for."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.forest import FOREST_ROWS, Forest
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import ridge_skill
from gatekeeper.leakage.screens.target.cuts import lies_in_a_gap
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.marks import FEWEST_MARKED, Mark, marks_in
from gatekeeper.leakage.screens.target.relations import depends_only_on_target
from gatekeeper.leakage.screens.target.wording import leak, percent, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import listing, number, quote

LEAST_SURPRISE = 20.0  # in nats
FEWEST_AMOUNTS = 20
EXCEPTIONS = 0.02  # of those that chance would give
# The class's share that is marked, less that of the other rows.
ALL_BUT_THE_CLASS = MappingProxyType({"missing": 0.7, "special": 0.85, "level": 0.85})
WIDE_COVERAGE = 0.5
LEAST_COVERAGE = 0.1
MOST_DOUBTFUL = 6  # more columns than this that settle a class make an easy problem, not a leak
TELLING = 0.15  # R² of the other features
OTHERS_DOUBT = 0.3
OTHERS_DOUBT_OF_A_FLAG = 0.5  # a vote along party lines is nearly the party, but so are the other votes
ANOTHER_CAUSE = 0.25
CLEAR = 4.0  # standard errors
USUAL_OUTCOME = 0.75
EDGE_ROWS = 20
NEARLY_ALL = 0.9
SAME_ROWS = 0.85  # squared correlation
THICK_AT_EDGE = 0.7  # the marked rows' share there, over their share in the whole range
THICK_AT_FAR_END = 0.6
WIDEST_RANGE_OF_A_LEVEL = 0.6  # of the rows
LEAST_COVERAGE_OF_A_LEVEL = 0.25
FEWEST_OF_A_LEVEL = 30
UNEVEN = 1.5  # the Kolmogorov–Smirnov statistic, times √n


@dataclass(frozen=True)
class _Verdict:
    mark: Mark
    outcome: Array  # a mask: the class, or the end of the target's range
    wording: str

    @property
    def purity(self) -> float:
        return float(self.outcome[self.mark.rows].mean())

    @property
    def coverage(self) -> float:
        return float(self.mark.rows[self.outcome].mean())

    @property
    def agreement(self) -> float:
        return float(np.corrcoef(self.mark.rows, self.outcome)[0, 1] ** 2)

    @property
    def surprise(self) -> float:
        return float(-self.mark.rows.sum() * self.purity * np.log(self.outcome.mean() / self.purity))


def find_markers(
    sample: Sample, columns: Sequence[Column], categories: Collection[str], history: History
) -> Iterator[Suspect]:
    """Only `categories` are suspected for their levels."""
    settle = _settles_class if sample.classifies else _settles_range
    plain: list[_Verdict] = []
    doubtful: list[_Verdict] = []
    for column in columns:
        marks = (mark for mark in marks_in(sample, column) if mark.kind != "level" or column.name in categories)
        verdicts = [v for mark in marks if (v := settle(sample, mark)) and v.surprise >= LEAST_SURPRISE]
        verdicts = [v for v in verdicts if not _by_the_past(sample, v, history)]
        if verdicts:
            best = max(verdicts, key=lambda verdict: (_plain(sample, verdict), verdict.surprise))
            (plain if _plain(sample, best) else doubtful).append(best)
    if len(doubtful) <= MOST_DOUBTFUL:
        plain += [verdict for verdict in doubtful if _unexplained(sample, verdict, columns, plain + doubtful)]
    for verdict in sorted(plain, key=lambda verdict: -verdict.surprise):
        mark = verdict.mark
        evidence = (
            f"Where {quote(mark.column.name)} {mark.wording} ({int(mark.rows.sum()):,} rows), {target_of(sample)} is "
            f"{verdict.wording} {percent(verdict.purity)} of the time, against "
            f"{percent(verdict.outcome[~mark.rows].mean())} elsewhere."
        )
        yield leak([mark.column.name], evidence, observed=verdict.purity)


def _by_the_past(sample: Sample, verdict: _Verdict, history: History) -> bool:
    if verdict.mark.kind == "missing":
        return history.comes_first(verdict.mark.column.missing)
    if sample.classifies or verdict.outcome.mean() > WIDEST_RANGE_OF_A_LEVEL:
        return history.explains(1 - verdict.agreement)
    # A mark on some of a range's rows agrees little with the range. What counts is how seldom it is wrong.
    y, inside, marked = sample.target.numbers, verdict.outcome, verdict.mark.rows
    cut = y[~inside].max() if y[inside].max() == y.max() else y[inside].max()
    return history.explains_side(cut, int((marked & ~inside).sum()), int(marked.sum() / (2 * inside.mean())))


def _settles_class(sample: Sample, mark: Mark) -> _Verdict | None:
    target = sample.target
    marked = np.bincount(target.codes[mark.rows], minlength=target.distinct)
    size, code = marked.sum(), int(marked.argmax())
    if not FEWEST_MARKED <= size < len(sample):
        return None
    base, purity, coverage = target.counts[code] / len(sample), marked[code] / size, marked[code] / target.counts[code]
    if mark.kind == "level" and base > USUAL_OUTCOME and coverage < NEARLY_ALL:
        return None  # many an honest level rules out a rare event
    if 1 - purity > EXCEPTIONS * (1 - base):
        # A few exceptions are allowed where the mark is all but the class itself, whichever class that is.
        leans = marked / target.counts - (size - marked) / (len(sample) - target.counts)
        code = int(leans.argmax())
        if leans[code] < ALL_BUT_THE_CLASS[mark.kind] or (mark.kind == "level" and target.distinct > 2):
            return _settles_classes(sample, mark, marked)
    return _Verdict(mark, target.codes == code, quote(sample.label(code)))


def _settles_classes(sample: Sample, mark: Mark, marked: Array) -> _Verdict | None:
    """The mark is all but the same as several classes together."""
    chosen = marked > sample.target.counts / 2
    if mark.kind == "level" or not 1 < chosen.sum() < len(chosen):
        return None
    labels = [str(sample.label(code)) for code in np.flatnonzero(chosen).tolist()]
    verdict = _Verdict(mark, chosen[sample.target.codes], f"one of {listing(labels)}")
    return verdict if verdict.agreement >= SAME_ROWS else None


def _settles_range(sample: Sample, mark: Mark) -> _Verdict | None:
    """The marked rows fill one end of the target's range, as thickly at its edge as anywhere."""
    target, size = sample.target, int(mark.rows.sum())
    if not FEWEST_MARKED <= size <= NEARLY_ALL * len(sample):
        return None
    sign = 1 if target.ranks[mark.rows].mean() > 0.5 else -1
    heights = sign * target.ranks
    marked = np.sort(heights[mark.rows])
    edge = marked[int(EXCEPTIONS / 2 * size)]
    inside = heights >= edge
    if inside.mean() > NEARLY_ALL:
        return None
    value = number(target.numbers[np.argmax(heights == edge)])
    if edge == marked[-1]:
        return _Verdict(mark, heights == edge, value)
    outside = sign * np.max(sign * target.numbers[~inside])
    if lies_in_a_gap(target, *sorted((outside, target.numbers[np.argmax(heights == edge)]))):
        return None
    if not _fills(mark, heights, inside):
        return None
    return _Verdict(mark, inside, f"{value} or {'more' if sign > 0 else 'less'}")


def _fills(mark: Mark, heights: Array, inside: Array) -> bool:
    """Whether the marked rows are spread through the range. An honest feature's thin out towards its edge."""
    size, share = int(mark.rows.sum()), mark.rows[inside].mean()
    near = inside & (heights <= np.quantile(heights[inside], np.clip(EDGE_ROWS / size, 0.1, 0.5)))
    if mark.on_a_scale or mark.rows[near].mean() < THICK_AT_EDGE * share:
        return False
    if mark.kind != "level":
        return bool(mark.rows[heights >= np.quantile(heights[inside], 0.7)].mean() >= THICK_AT_FAR_END * share)
    # There are many levels to try, and honest ones lean towards one end too.
    marked = np.sort(heights[mark.rows])
    places = np.searchsorted(np.sort(heights[inside]), marked, side="right") / inside.sum()
    uneven = np.abs(places - np.searchsorted(marked, marked, side="right") / size).max() * np.sqrt(size)
    large = size >= max(FEWEST_OF_A_LEVEL, LEAST_COVERAGE_OF_A_LEVEL * inside.sum())
    return bool(uneven <= UNEVEN and large and inside.mean() <= WIDEST_RANGE_OF_A_LEVEL)


def _plain(sample: Sample, verdict: _Verdict) -> bool:
    """Suspect whatever the other features say."""
    if verdict.mark.kind == "missing":
        return verdict.coverage >= LEAST_COVERAGE
    if sample.outcomes.shape[1] > 1:  # one species may honestly lack a trait, but seldom to the row
        return (
            verdict.mark.kind == "special"
            and verdict.agreement >= SAME_ROWS
            and verdict.mark.column.distinct > FEWEST_AMOUNTS
        )
    return verdict.mark.kind == "special" and verdict.coverage >= WIDE_COVERAGE


def _unexplained(sample: Sample, verdict: _Verdict, columns: Sequence[Column], all_verdicts: list[_Verdict]) -> bool:
    """Only Adelie penguins live on Torgersen, but their bills say so too. A leak knows what nothing else does."""
    if verdict.coverage < LEAST_COVERAGE:
        return False
    marked = verdict.mark.rows
    twins = {
        other.mark.column.name
        for other in all_verdicts
        if other.mark.rows[marked].mean() > NEARLY_ALL
        and (marked[other.mark.rows].mean() > 0.5 or _plain(sample, other))
    }
    others = [column for column in columns if column.name not in twins]
    testable = sample.outcomes.shape[1] == 1 and marked.sum() >= 2 * EDGE_ROWS and not verdict.mark.on_a_scale
    if testable and ridge_skill(sample, others) >= TELLING and depends_only_on_target(sample, [marked * 1.0], others):
        return True
    forest = Forest.on(sample, others, verdict.outcome.astype(float))
    rows = sample.shuffled[:FOREST_ROWS]
    expected, marked = forest.held_out(rows, np.arange(len(rows)) % 2)[:, 0], marked[rows]
    # A mark that follows from the outcome goes with the outcome's other causes. One more cause need not.
    lifts = expected - expected.mean()
    alike = lifts[verdict.outcome[rows] & ~marked]
    clear = len(alike) >= EDGE_ROWS and alike.mean() > CLEAR * expected.std() / np.sqrt(len(alike))
    if not marked.any() or (clear and lifts[marked].mean() < ANOTHER_CAUSE * alike.mean()):
        return False
    doubt = float(np.mean(1 - expected[marked]) / (1 - verdict.outcome.mean()))
    imperfect_flag = len(verdict.mark.column.counts) <= 3 and verdict.purity < 1
    least = OTHERS_DOUBT_OF_A_FLAG if imperfect_flag else OTHERS_DOUBT
    return doubt >= least and doubt * verdict.surprise >= LEAST_SURPRISE / 2
