"""Leaks that look like ordinary good features, and that only a name tells from one. The numbers must bear it out."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from gatekeeper.data.names import words
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import separation, skill_alone
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.wording import leak, percent, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import quote

FEWEST_DURATIONS = 20
MOST_ENDINGS = 4
LEADING_SEPARATION = 0.35
CLEAR = 2.5  # for the Kolmogorov–Smirnov statistic, times √n
SIGNIFICANT = 1.6
SHORTEST_NAME = 4
NAMESAKE_SKILL = 0.5
MOST_NAMESAKES = 3

_FOLLOW_UP = re.compile(
    r"(.* )?(surv(ival)?|follow ?up|fu|os|[dpr]fs|event|cens(or)?) ?(time|days|months|years)"
    r"|(.* )?(survival|follow ?up)|(time|days|months|years) (to|until) (event|death|failure|relapse|recurrence|churn)"
)
_BARE_TIME = re.compile("[a-z]? ?time")
_DURATION = re.compile(
    r"(?!lead|over|full|part|free|life)[a-z]{0,4} ?time|time (to|until) .*"
    r"|(.* )?durat(ion)?( (days|months|years|time))?"
)
_ENDING = re.compile(r"(.* )?([a-z]?stat(us)?|event|death|dead|died|cens(or(ed)?)?|delta|relapsed?|recurrence)( .*)?")
_EARLIER = re.compile(r"lag|prev|prior|last|past|base|^pre|old|init|start|first|hist|ago|roll|birth|\d")


def as_follow_up(sample: Sample, columns: Sequence[Column]) -> Suspect | None:
    """Time under observation ends with the event. The less its name says so, the better it must predict."""
    if not sample.classifies or sample.target.distinct > MOST_ENDINGS:
        return None
    amounts = [c for c in columns if c.numeric and not c.dated and c.distinct > FEWEST_DURATIONS]
    timed = [column for column in amounts if _named(column, _FOLLOW_UP) or _named(column, _DURATION)]
    if not timed:
        return None
    column = max(timed, key=lambda column: separation(sample, column))
    best, rarer = separation(sample, column), len(sample) - sample.target.counts.max()
    if _named(column, _FOLLOW_UP) or (_named(sample.target, _ENDING) and _named(column, _BARE_TIME)):
        if best < SIGNIFICANT * np.sqrt(1 / rarer + 1 / (len(sample) - rarer)):
            return None
        said = f"is named like a time under observation, and differs between the classes of {target_of(sample)}"
    else:
        rivals = (separation(sample, other) for other in columns if other.name not in [c.name for c in timed])
        if best < max(LEADING_SEPARATION, CLEAR / np.sqrt(rarer), *rivals):
            return None
        said = (
            f"is named like a duration, and tells the classes of {target_of(sample)} apart better than any "
            "other feature"
        )
    evidence = f"{quote(column.name)} {said}. A duration that ends with the outcome is not known before it."
    return leak([column.name], evidence, observed=best)


def find_namesakes(sample: Sample, columns: Sequence[Column], history: History) -> Iterator[Suspect]:
    """Such as `night_sales` for `sales`. Where time is declared, features named after the target are its lags."""
    own = "".join(words(sample.target.name))
    if sample.table.spec.has_time or len(own) < SHORTEST_NAME or re.search(r"\d", sample.target.name):
        return
    namesakes = [c for c in columns if own in "".join(words(c.name)) and not _EARLIER.search(c.name.lower())]
    skills = {column.name: skill_alone(sample, column) for column in columns} if namesakes else {}
    least = max([NAMESAKE_SKILL, *(skills[name] for name in skills.keys() - {c.name for c in namesakes})])
    for column in sorted(namesakes, key=lambda column: -skills[column.name])[:MOST_NAMESAKES]:
        if (skill := skills[column.name]) >= least and not history.explains(1 - skill):
            evidence = (
                f"{quote(column.name)} is named after {target_of(sample)}, and alone explains {percent(skill)} of its "
                "variance, more than any feature that is not. It may be a part of it, or worked out from it."
            )
            yield leak([column.name], evidence, observed=skill)


def _named(column: Column, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(" ".join(words(column.name))))
