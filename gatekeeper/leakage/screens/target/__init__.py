"""Features that give the target away. Each gets the first diagnosis that fits, proofs before suspicions."""

from collections.abc import Iterable

from gatekeeper.leakage.screens.columns import Column
from gatekeeper.leakage.screens.layout import Layout
from gatekeeper.leakage.screens.layout.names import comes_round
from gatekeeper.leakage.screens.sample import Sample
from gatekeeper.leakage.screens.target.boundaries import find_boundary
from gatekeeper.leakage.screens.target.choices import find_choice
from gatekeeper.leakage.screens.target.copies import as_copy, as_partial_copy
from gatekeeper.leakage.screens.target.cuts import as_cut, find_divisions
from gatekeeper.leakage.screens.target.encodings import find_encodings
from gatekeeper.leakage.screens.target.formulas import find_formulas
from gatekeeper.leakage.screens.target.history import History
from gatekeeper.leakage.screens.target.markers import find_markers
from gatekeeper.leakage.screens.target.named import as_follow_up, find_namesakes
from gatekeeper.leakage.screens.target.offsets import find_offsets
from gatekeeper.leakage.screens.target.pairs import find_pair
from gatekeeper.leakage.screens.target.row_numbers import as_row_number
from gatekeeper.leakage.screens.target.stand_ins import find_stand_ins
from gatekeeper.leakage.screens.target.windows import find_windows
from gatekeeper.leakage.suspects import Suspect

MOST_SUSPECTS = 12


def find_leaks(sample: Sample, layout: Layout) -> list[Suspect]:
    spec = sample.table.spec
    declared = {spec.time, spec.group, spec.entity}
    found: list[Suspect] = []
    history = History(sample, layout)

    def add(suspects: Iterable[Suspect | None]) -> None:
        found.extend([suspect for suspect in suspects if suspect])

    def named() -> set[str]:
        return {name for suspect in found for name in suspect.columns}

    def unnamed() -> list[Column]:
        answered = declared | named()
        return [column for column in sample.features if column.name not in answered]

    def ordinary() -> list[Column]:
        """A subject or a clock may well predict the target. That is for the other rules to judge."""
        columns = (column for column in unnamed() if column.name not in layout.clocks)
        return [column.patterns or column for column in columns if column.name not in layout.sure_subjects]

    if not sample.target.varies:
        return found
    add(as_copy(sample, column, history) for column in unnamed())
    add(find_encodings(sample, unnamed(), history))
    formulas = find_formulas(sample, unnamed(), history)
    add(suspect for suspect in formulas if suspect.proof)
    add([find_choice(sample, unnamed(), history)])
    in_formulas = {name for suspect in formulas for name in suspect.columns}
    add(find_offsets(sample, ordinary(), named() | in_formulas, history))
    add(as_row_number(sample, column, layout) for column in unnamed())
    add(as_cut(sample, column, history) for column in ordinary())
    add(find_stand_ins(sample, ordinary(), history))
    add(find_markers(sample, unnamed(), _categories(sample, ordinary(), layout), history))
    add(find_divisions(sample, ordinary()))
    free = {column.name for column in unnamed()}
    add(suspect for suspect in formulas if not suspect.proof and free.issuperset(suspect.columns))
    add([find_pair(sample, unnamed(), history) or find_boundary(sample, unnamed())])
    if not found:  # the faintest signs, which a plainer leak's innocent relatives may show too
        add(find_windows(sample, unnamed(), history))
        add(as_partial_copy(sample, column, history) for column in ordinary())
        add(find_namesakes(sample, ordinary(), history))
    add([as_follow_up(sample, unnamed())])
    return found[:MOST_SUSPECTS]


def _categories(sample: Sample, columns: list[Column], layout: Layout) -> set[str]:
    """Those whose levels say something of their own: not a weekday, and not the age of each of a few patients."""
    subjects = [sample.columns[name] for name, sign in layout.subjects.items() if sign.strong]
    return {
        column.name
        for column in columns
        if not comes_round(column) and not any(column.constant_within(subject) == 1 for subject in subjects)
    }
