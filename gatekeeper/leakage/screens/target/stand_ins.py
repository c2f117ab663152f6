"""A feature that predicts the target too well alone: a noisy copy, a proxy, another model's output."""

from collections.abc import Iterator, Sequence

import numpy as np

from gatekeeper.arrays import Array
from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.skill import ridge_skill, separation, skill_alone
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.relations import depends_only_on_target
from gatekeeper.leakage.screens.target.wording import leak, percent, target_of
from gatekeeper.leakage.suspects import Suspect
from gatekeeper.text import quote

TOO_GOOD = 0.975
STRONG = 0.45
FAINT = 0.1
SPARSE = 0.1  # missing; then the rows that have it are judged alone too
FEWEST_ROWS = 40
FEWEST_OUTSIDE_MODE = 8
MOST_EXAMINED = 6
MOST_SYMPTOMS = 2
OUTLIERS = 3
MOST_LEVELS = 20
SEPARATES = 0.85
LEAST_OTHERS = 0.05  # R² of the other features, without which they cannot show anything
LEAST_OTHERS_IF_MODEST = 0.1
MODEST = 0.75
TWIN = 0.95
SIBLING = 0.8
FEWEST_STRANGERS = 5
OTHERS_ADD = 0.4  # of the variance that the feature leaves
# For each R² alone, how many times as much all other features together must leave unexplained.
LEADS = ((0.95, 2.0), (0.9, 3.0), (0.8, 4.5))


def find_stand_ins(sample: Sample, columns: Sequence[Column], history: History) -> Iterator[Suspect]:
    if len(sample) < FEWEST_ROWS or len(sample) - sample.target.counts.max() < FEWEST_OUTSIDE_MODE:
        return
    skills = {column.name: _skill(sample, column) for column in columns}
    strong = sorted(
        (c for c in columns if _is_strong(sample, c, skills[c.name])), key=lambda column: -skills[column.name]
    )
    if sample.outcomes.shape[1] > 1 and len(strong) > MOST_SYMPTOMS:  # each disease has its own, honestly
        strong = [column for column in strong if skills[column.name] >= MODEST]
    others = list(columns)
    for place, column in enumerate(strong):
        skill = skills[column.name]
        if history.explains(1 - skill):
            continue
        rest = [other for other in others if other is not column and skills[other.name] < TOO_GOOD]
        remark = "" if skill >= TOO_GOOD else _telltale(sample, column, skill, rest) if place < MOST_EXAMINED else None
        if remark is not None:
            others = [other for other in others if other is not column]
            alone = f"{quote(column.name)} alone explains {percent(skill)} of the variance of {target_of(sample)}"
            where = ", on the rows that have it." if skill >= TOO_GOOD and column.missing.mean() >= SPARSE else "."
            yield leak([column.name], alone + where + remark, observed=skill)


def _is_strong(sample: Sample, column: Column, skill: float) -> bool:
    if skill >= (STRONG if sample.outcomes.shape[1] == 1 else MODEST):
        return True
    return sample.classifies and skill >= FAINT and separation(sample, column) >= SEPARATES


def _skill(sample: Sample, column: Column) -> float:
    skill = skill_alone(sample, column)
    if column.missing.mean() >= SPARSE and np.count_nonzero(~column.missing) >= FEWEST_ROWS:
        part = sample.on(sample.rows[~column.missing])
        if len(part) - part.target.counts.max() >= FEWEST_OUTSIDE_MODE:
            where_known = _skill(part, column.on(~column.missing))
            if where_known >= TOO_GOOD:
                return where_known
    if sample.classifies or not column.numeric or column.missing.mean() > 0.5:
        return skill
    # Ranks overrate the noise in a copy of a skewed target, and a line is flattered by a few outliers.
    x, y = column.numbers[~column.missing], sample.target.numbers[~column.missing]
    x = x / np.abs(x).max()
    line = np.corrcoef(x, y)[0, 1] ** 2
    if not line > max(skill, STRONG):
        return skill
    inner = np.argsort(np.abs(y - y.mean()))[:-OUTLIERS]
    return float(np.fmax(skill, np.minimum(line, np.corrcoef(x[inner], y[inner])[0, 1] ** 2)))


def _telltale(sample: Sample, column: Column, skill: float, others: Sequence[Column]) -> str | None:
    """A sentence on what sets the column apart from an honest strong feature, if anything does."""
    likeness = {other.name: abs(column.rank_correlation(other)) for other in others}
    distinct = [other for other in others if not likeness[other.name] >= TWIN]
    # The marks of both terms give the final mark away, and neither should excuse the other.
    strangers = [other for other in distinct if not likeness[other.name] >= SIBLING]
    # One measurement often tells several species apart, so there only the highest R² counts.
    leads = [lead for least, lead in (LEADS if sample.outcomes.shape[1] == 1 else LEADS[:1]) if skill >= least]
    unrelated = depends_only_on_target(sample, _views(sample, column), distinct)
    together = ridge_skill(sample, distinct) if unrelated or leads else 0.0
    if together < (LEAST_OTHERS if skill >= MODEST else LEAST_OTHERS_IF_MODEST):
        return None
    if unrelated:
        return " What it holds beyond the target is unrelated to every other feature, as in a noisy copy."
    if len(distinct) - len(strangers) == 1 and len(strangers) >= FEWEST_STRANGERS:
        together = ridge_skill(sample, strangers)
    if 1 - together >= min(leads) * (1 - skill):
        alone = max(skill, ridge_skill(sample, [column]))
        if 1 - ridge_skill(sample, [column, *others]) >= (1 - OTHERS_ADD) * (1 - alone):
            return f" The other features add little to it, and those unlike it explain {percent(max(together, 0))}."
    return None


def _views(sample: Sample, column: Column) -> list[Array]:
    if column.numeric:
        return [column.ranks]
    levels = [(column.codes == code).astype(float) for code in np.argsort(-column.counts)[:MOST_LEVELS]]
    return [column.means(sample.outcomes[:, 0])[column.codes], *levels]
