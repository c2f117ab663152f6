"""A feature that is worked out from the target's series up to and including the row's own value."""

from collections.abc import Iterator, Sequence

import numpy as np

from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.target.fitting import standardised
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.wording import leak, percent, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import quote

ROWS = 400
FEWEST_ROWS = 60
LONGEST_WINDOW = 30
LEAST_LEFT = 1e-5  # of the target's variance, by its own past
CLOSE = 0.01


def find_windows(sample: Sample, columns: Sequence[Column], history: History) -> Iterator[Suspect]:
    """In a running total, a moving average or a change, the step from the row before gives the row's label."""
    columns = [column for column in columns if column.numeric and column.distinct > 2 and column.missing.mean() <= 0.1]
    if not columns or not sample.complete or len(sample) < FEWEST_ROWS:
        return
    times = np.arange(len(sample)) if history.times is None else history.times
    rows = np.argsort(times, kind="stable")[-ROWS:]
    lags = min(LONGEST_WINDOW, len(rows) // 6)
    recent = np.lib.stride_tricks.sliding_window_view(sample.target.numbers[rows], lags + 1)
    past = np.linalg.qr(standardised(recent[:, :-1]))[0]
    values = np.column_stack([column.numbers[rows] for column in columns])
    y, now, before = (standardised(each) for each in (recent[:, -1:], values[lags:], values[lags - 1 : -1]))
    y, now, before = (each - past @ (past.T @ each) for each in (y, now, before))
    before = standardised(before) * (np.square(before).sum(axis=0) > 1e-12)
    y, now = (each - before * (before * each).sum(axis=0) for each in (y, now))
    left = np.square(y).sum(axis=0)
    skills = np.square((y * standardised(now)).sum(axis=0)) / left
    moves = len(recent) - np.unique(recent[:, -1], return_counts=True)[1].max()
    for column, skill, room in zip(columns, skills.tolist(), left, strict=True):
        if skill >= 1 - CLOSE and room >= LEAST_LEFT and moves >= FEWEST_ROWS / 3:
            evidence = (
                f"{quote(column.name)} explains {percent(skill)} of what earlier rows leave open about "
                f"{target_of(sample)}. It looks like a change, a running total or a window that includes the row."
            )
            yield leak([column.name], evidence, observed=skill, pooling=", or shift it by one row")
