"""How well the target's own past predicts it. A feature that does no better may be an honest lag."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import factorized
from gatekeeper.leakage.screens.layout import Layout
from gatekeeper.leakage.screens.layout.patterns import NEARLY_ALWAYS, evenly_used
from gatekeeper.leakage.screens.sample import Sample

MOST_ROWS = 50_000
MOST_KEYS = 6
MOST_CLOCKS = 2
LONGEST_SEASON = 400
RECENT_VALUES = 3
CLEARLY_BETTER = 0.5  # of the variance that the past leaves unexplained
NO_EXCUSE = 0.4  # a past that leaves this much unexplained
PERFECT = 1e-6
LUCK = 3  # errors that may be absent by chance
SHARED_TIMES = 0.3  # of the rows have the time of the one before; two whole series give a half


@dataclass(frozen=True)
class History:
    sample: Sample
    layout: Layout

    def explains(self, unexplained: float) -> bool:
        """Whether the past leaves about as little of the target's variance unexplained as this share."""
        return self._unexplained < NO_EXCUSE and max(unexplained, PERFECT) >= CLEARLY_BETTER * self._unexplained

    def explains_side(self, cut: float, mistakes: int, rows: int) -> bool:
        """Whether the past tells about as well on which side of a cut the target lies as with so few errors."""
        if not self._unexplained < NO_EXCUSE:
            return False
        crossings = (np.mean((y[at] > cut) != (y[at - lag] > cut)) for y, lag, at in self._steps())
        return (mistakes + LUCK) / rows >= CLEARLY_BETTER * min(crossings, default=0.0)

    def repeats(self, share: float) -> bool:
        """Whether the target equals an earlier value of its own on anything like this share of the rows."""
        return any(np.mean(y[at] == y[at - lag]) >= CLEARLY_BETTER * share for y, lag, at in self._steps())

    def comes_first(self, marked: Array) -> bool:
        """Whether these rows of the sample are the earliest, as those are for which a lag is missing."""
        times = self.times
        return times is not None and bool(times[marked].max() < times[~marked].min())

    @cached_property
    def times(self) -> Array | None:
        """Of the sample's rows."""
        clock = self.sample.table.clock
        return clock.values[self.sample.rows] if clock else next(iter(self._clocks), None)

    @property
    def _clocks(self) -> list[Array]:
        return [self.sample.columns[name].codes for name, sign in self.layout.clocks.items() if sign.strong]

    @cached_property
    def only_grows(self) -> bool:
        """Such a target is in step with every clock, lag and running total."""
        if self.sample.classifies:
            return False
        steps = (np.sign(np.diff(self.sample.table.y[rows])) for rows, _ in self._timelines)
        return any(abs(signs.sum()) > 0.9 * np.count_nonzero(signs) for signs in steps)

    @cached_property
    def _timelines(self) -> list[tuple[Array, Array]]:
        """Rows and their times, by the declared time or else by each column that plainly is one."""
        sample, clock = self.sample, self.sample.table.clock
        if clock is not None:
            rows = clock.order[-MOST_ROWS:]
            timed = [(rows, clock.values[rows])]
        else:
            timed = [(sample.rows, times) for times in self._clocks[:MOST_CLOCKS]]
        # Rows of one time are shuffled, since a file may list them by their target.
        orders = [np.lexsort((sample.rng().permutation(len(rows)), times)) for rows, times in timed]
        return [(rows[order], times[order]) for (rows, times), order in zip(timed, orders, strict=True)]

    def _steps(self) -> Iterator[tuple[Array, int, Array]]:
        """Each series with a lag of one and of one season, and the positions that have such an earlier value."""
        for y, key in self._series():
            yield from ((y, lag, at) for lag in {1, _season(y, key)} if len(at := _with_past(key, lag)))

    def _series(self) -> Iterator[tuple[Array, Array]]:
        """The target in time order, as one series and as one for each value of a key, with those values."""
        table, layout, columns = self.sample.table, self.layout, self.sample.columns.values()
        sure = {table.spec.entity, table.spec.group, *layout.sure_subjects}
        keys = [c.name for c in columns if evenly_used(c) and c.whole] + [c.name for c in columns if not c.numeric]
        names = list(dict.fromkeys(filter(None, (table.spec.entity, table.spec.group, *layout.subjects, *keys))))
        for rows, times in self._timelines:
            is_panel = np.mean(np.diff(times) == 0) >= SHARED_TIMES
            for name in (None, *names[:MOST_KEYS]):
                key = factorized(table.frame[name].take(rows))[0] if name else np.zeros(len(rows))
                order = np.argsort(key, kind="stable")
                follows, later = np.diff(key[order]) == 0, np.diff(times[order]) != 0
                # Any column may name the series of a panel. Elsewhere a leak would, and so excuse itself.
                is_key = (
                    name is None or name in sure or (is_panel and later[follows].sum() >= NEARLY_ALWAYS * follows.sum())
                )
                if is_key and np.mean(follows & later) >= 0.5:
                    yield table.y[rows[order]], key[order]

    @cached_property
    def _unexplained(self) -> float:
        least = np.inf
        for y, key in self._series():
            if self.sample.classifies:
                changes = np.mean(np.diff(y)[np.diff(key) == 0] != 0)
                least = np.fmin(least, 2 * changes / (1 - np.square(np.bincount(y) / len(y)).sum()))
            else:
                ranks = np.searchsorted(np.sort(y), y).astype(float)
                least = np.nanmin([least, _after_lags(y, key), _after_lags(ranks, key)])
        return float(least)


def _after_lags(y: Array, key: Array) -> float:
    """The share of the variance that the last few values and the best seasonal one leave unexplained."""
    y = (y - y.mean()) / y.std()
    if not np.isfinite(y).all():
        return np.inf
    least = np.inf
    for lags in ([1], [_season(y, key)], list(range(1, RECENT_VALUES + 1))):
        if len(rows := _with_past(key, lags[-1])):
            past = np.column_stack([np.ones(len(rows)), *(y[rows - lag] for lag in lags)])
            least = min(least, float(np.mean(np.square(y[rows] - past @ np.linalg.lstsq(past, y[rows])[0]))))
    return least


def _season(y: Array, key: Array) -> int:
    longest = int(min(LONGEST_SEASON, len(y) / len(np.unique(key)) / 2))
    likeness = np.fft.irfft(np.abs(np.fft.rfft(y - y.mean(), 2 * len(y))) ** 2)[1 : longest + 2]
    return 1 + int(np.argmax(likeness / (len(y) - np.arange(len(likeness)))))


def _with_past(key: Array, lag: int) -> Array:
    """The positions that have a value of their own series this far back; none if they are few."""
    rows = np.flatnonzero(key[lag:] == key[:-lag]) + lag
    return rows if len(rows) >= max(10, len(key) / 4) else rows[:0]
