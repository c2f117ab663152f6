"""The statistical screens: each fires on its leak, stays quiet on an honest twin, and says when it cannot apply."""

import datetime
import decimal
import re

import numpy as np
import pandas as pd
import pytest
import scipy.signal
from sklearn import datasets

from gatekeeper.data.roles import build_table
from gatekeeper.leakage.screens import as_times, copied_rows, screen
from gatekeeper.leakage.screens.overlap import met_in_training
from gatekeeper.leakage.screens.resemblance import Resemblance
from gatekeeper.spec.data import DataSpec
from gatekeeper.spec.split import SplitSpec
from gatekeeper.splits.folds import Fold, Folds
from gatekeeper.splits.plan import plan

RULES = TARGET, COPIES, GROUPS, TIME = "target_leakage", "duplicate_leakage", "undeclared_groups", "undeclared_time"
ROWS = 600


def random(seed=1):
    return np.random.default_rng(seed)


def honest(rows=ROWS, classes=0):
    frame = pd.DataFrame(random(0).normal(size=(rows, 5)).round(4), columns=[*"abcd", "y"])
    y = (frame.a + frame.b + 1.5 * frame.y).round(4)
    return frame.assign(y=pd.qcut(y, classes, labels=False) if classes else y)


def prepared(frame, split=None, **data):
    split = SplitSpec(**split or {})
    table = build_table(frame.reset_index(drop=True), DataSpec(target="y", **data), fold_column=split.column)
    return table, plan(table, split)


def suspects(frame, split=None, **data):
    """By rule, for the rules that found something."""
    detections = screen(*prepared(frame, split, **data), RULES)
    return {rule: detection.suspects for rule, detection in detections.items() if detection.suspects}


def named(frame, split=None, **data):
    found = suspects(frame, split, **data)
    return {rule: {name for suspect in each for name in suspect.columns} for rule, each in found.items()}


def only(frame, rule, split=None, **data):
    found = suspects(frame, split, **data)
    assert list(found) == [rule]
    (suspect,) = found[rule]
    return suspect


# Target leakage

NOISE, OTHER = random(2).normal(size=(2, ROWS))
FACTOR, DRAW, SHOP = np.exp(NOISE), random(3).random(ROWS), random(4).integers(0, 100, ROWS)
LETTERS = random(5).choice(list("abcd"), ROWS)
OPENED = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(random(6).integers(0, 900, ROWS), "D"))


def by_shop(y, how):
    return y.groupby(SHOP).transform(how)


PROOFS = {
    "copy": lambda y: {"k": y},
    "mostly missing copy": lambda y: {"k": y.where(DRAW < 0.3)},
    "monotone copy": lambda y: {"k": np.exp(-y)},
    "difference": lambda y: {"k": y + 20 * NOISE, "j": 20 * NOISE},
    "sum of three": lambda y: {"k": y - 9 * NOISE - 9 * OTHER, "j": 9 * NOISE, "i": 9 * OTHER},
    "difference with exceptions": lambda y: {"k": (y + 5 * NOISE).mask(DRAW < 0.004, 3), "j": 5 * NOISE},
    "mean by group": lambda y: {"k": by_shop(y, "mean")},
    "smoothed mean": lambda y: {"k": (by_shop(y, "sum") + 3) / (by_shop(y, "size") + 10), "shop": SHOP},
    "sum by group": lambda y: {"k": by_shop(y, "sum"), "shop": SHOP},
    "leave-one-out mean": lambda y: {"k": (by_shop(y, "sum") - y) / (by_shop(y, "size") - 1), "shop": SHOP},
}
SUSPICIONS = {
    "noisy copy": lambda y, high: y + 0.3 * y.std() * NOISE,
    "category proxy": lambda y, high: np.where(high, np.char.upper(LETTERS), LETTERS),
    "filled in for some events": lambda y, high: np.where(high & (DRAW < 0.4), NOISE, np.nan),
    "zero unless it happened": lambda y, high: np.where(high & (DRAW < 0.9), FACTOR, 0),
    "special code": lambda y, high: np.where(high & (DRAW < 0.6), 999, SHOP),
    "date that stands for never": lambda y, high: OPENED.where(high, pd.Timestamp("1900-01-01")),
    "one level": lambda y, high: np.where(high & (DRAW < 0.5), "z", LETTERS),
    "noisy copy on a few rows": lambda y, high: (y + 0.02 * NOISE).where(DRAW < 0.2),
    "moving average up to the row": lambda y, high: y.rolling(5, min_periods=1).mean(),
    "stock phrase": lambda y, high: [f"case {row} {'won' if flag else 'lost'}" for row, flag in enumerate(high)],
    "prefix of an id": lambda y, high: [f"{'CN'[flag]}{row:05}" for row, flag in enumerate(high)],
}


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("shape", PROOFS)
def test_a_copy_or_a_formula_is_proof(shape, classes):
    frame = honest(classes=classes)
    columns = PROOFS[shape](frame.y)
    suspect = only(frame.assign(**columns), TARGET)
    assert suspect.proof and suspect.remedy == "drop"
    assert set(suspect.columns) == set(columns) - {"shop"}


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("shape", SUSPICIONS)
def test_a_giveaway_is_a_suspicion(shape, classes):
    frame = honest(classes=classes)
    suspect = only(frame.assign(k=SUSPICIONS[shape](frame.y, frame.y > frame.y.median())), TARGET)
    assert (suspect.columns, suspect.proof) == (["k"], False)
    assert "`k`" in suspect.evidence and "`drop: [k]`" in suspect.fix


def test_a_plain_formula_is_written_out():
    frame = honest().assign(price=(FACTOR + 1).round(2), units=SHOP + 1)
    assert only(frame.assign(y=frame.price * frame.units), TARGET).evidence.startswith("`y` is `price` × `units`, exa")


def test_a_product_plus_a_term_is_proof():
    frame = honest().assign(price=(FACTOR + 1).round(2), units=SHOP % 7 + 1, shipping=(9 * DRAW).round(2))
    suspect = only(frame.assign(y=frame.price * frame.units + frame.shipping), TARGET)
    assert suspect.proof and set(suspect.columns) == {"price", "units", "shipping"}


def test_the_days_between_two_dates_are_proof():
    closed = OPENED + pd.to_timedelta(SHOP, "D")
    suspect = only(honest().assign(y=SHOP + 0.0, opened=OPENED.astype(str), closed=closed.astype(str)), TARGET)
    assert suspect.proof and set(suspect.columns) == {"opened", "closed"}


def test_classes_under_other_labels_are_proof():
    frame = honest(classes=3)
    assert only(frame.assign(k=frame.y.map({0: "m", 1: "z", 2: "a"})), TARGET).proof


def test_a_flag_for_one_of_many_classes_is_no_proof():
    frame = honest(classes=4)
    assert not any(suspect.proof for suspect in suspects(frame.assign(k=frame.y == 1)).get(TARGET, []))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (lambda f: {"y": f.c > 0.3, "c": f.c.round(1)}, {"c"}),
        (lambda f: {"y": np.exp(OTHER) < FACTOR, "pledged": FACTOR, "goal": np.exp(OTHER)}, {"pledged", "goal"}),
        (lambda f: {"y": f.a + 2 * f.b + 1.5 * f.c > 0}, {"a", "b", "c"}),
        (lambda f: {"band": pd.cut(f.y, 5).astype(str)}, {"band"}),
    ],
)
def test_cuts_are_found_in_either_direction(columns, expected):
    frame = honest()
    assert named(frame.assign(**columns(frame))) == {TARGET: expected}


@pytest.mark.parametrize("classes", [0, 3])
def test_the_row_number_of_a_sorted_file_is_a_leak_and_no_clock(classes):
    assert named(honest(classes=classes).sort_values("y").assign(row=np.arange(ROWS))) == {TARGET: {"row"}}


def test_a_column_that_the_model_does_not_get_is_no_leak():
    frame = honest()
    assert not suspects(frame.assign(k=frame.y), drop=["k"])


@pytest.mark.parametrize("noise", [1, 0.1, 0.001])
def test_a_target_that_honest_features_all_but_fix_is_no_leak(noise):
    frame = honest()
    assert not suspects(frame.assign(y=(2 * frame.a + 3 * frame.b + noise * NOISE).round(4)))


@pytest.mark.parametrize(
    "y",
    [NOISE.cumsum(), DRAW.cumsum(), np.sin(np.arange(ROWS) / 20), 20 * np.resize(OTHER[:7], ROWS) + NOISE],
    ids=["random walk", "running total", "wave", "weekly"],
)
def test_honest_lags_are_no_leak_but_the_present_is(y):
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=ROWS), "y": y})
    frame = frame.assign(**{f"lag{lag}": frame.y.shift(lag) for lag in (1, 2, 7)}).dropna()
    assert not suspects(frame, time="day")
    assert only(frame.assign(k=frame.y), TARGET, time="day").proof


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits"])
def test_honest_strong_features_are_left_alone(name):
    assert not suspects(getattr(datasets, f"load_{name}")(as_frame=True).frame.rename(columns={"target": "y"}))


def test_a_wide_table_of_noise_is_clean_and_a_copy_in_it_is_found():
    frame = pd.DataFrame(random().normal(size=(60, 800)).round(3)).add_prefix("x").assign(y=np.arange(60) % 2)
    assert not suspects(frame)
    assert only(frame.assign(x400=3 * frame.y), TARGET).columns == ["x400"]


def test_a_part_of_the_target_is_suspect_and_an_estimate_that_often_hits_is_not():
    frame = honest()
    part = SHOP + 20.0
    frame = frame.assign(y=part + np.where(DRAW < 0.3, 0, (40 * FACTOR).round()), k=part)
    assert "a part and its whole" in only(frame, TARGET).evidence
    assert not suspects(frame.assign(y=part + np.where(DRAW < 0.3, 0, (30 * NOISE).round())))


def test_a_follow_up_time_needs_its_name_and_the_lead():
    frame = honest(classes=2)
    days = (FACTOR * np.exp(frame.a + frame.b - 3 * frame.y)).round(3)
    assert named(frame.assign(futime=days)) == {TARGET: {"futime"}}
    assert not suspects(frame.assign(dose=days)) and not suspects(frame.assign(futime=FACTOR))


@pytest.mark.parametrize(
    "target, column, expected",
    [
        ("y", "survival_months", True),
        ("y", "futime", True),
        ("status", "time", True),
        ("y", "time", False),
        ("status", "duration", False),
        ("status", "lead_time", False),
    ],
)
def test_a_follow_up_time_that_does_not_lead_needs_a_plainer_name(target, column, expected):
    frame = honest(classes=2)
    frame = frame.assign(**{column: (FACTOR * np.exp(-0.5 * frame.y)).round(3)}).rename(columns={"y": target})
    table = build_table(frame, DataSpec(target=target))
    found = screen(table, plan(table, SplitSpec()), [TARGET])[TARGET].suspects
    assert [suspect.columns for suspect in found] == [[column]] * expected


@pytest.mark.parametrize(
    "column, data, expected",
    [
        ("NightSales", {}, True),
        ("night_orders", {}, False),
        ("prev_sales", {}, False),
        ("sales_7d", {}, False),
        ("NightSales", {"ordered": True}, False),
    ],
)
def test_a_leading_feature_that_is_named_after_the_target(column, data, expected):
    frame = honest()
    frame = frame.assign(**{column: (frame.y + frame.c + 0.6 * NOISE).round(3)}).rename(columns={"y": "sales"})
    table = build_table(frame, DataSpec(target="sales", **data))
    found = screen(table, plan(table, SplitSpec()), [TARGET])[TARGET].suspects
    assert [suspect.columns for suspect in found] == [[column]] * expected


def test_a_target_that_is_picked_from_among_the_features():
    frame = honest()
    assert named(frame.assign(y=frame[[*"abc"]].min(axis=1))) == {TARGET: {*"abc"}}
    assert named(frame.assign(y=frame[[*"abc"]].idxmax(axis=1))) == {TARGET: {*"abc"}}
    assert not suspects(frame.assign(y=(frame[[*"abc"]] + random(8).gumbel(size=(ROWS, 3))).idxmax(axis=1)))


def test_a_price_that_returns_to_its_lags_is_no_choice():
    regular = 100 + np.arange(1200) // 110
    y = pd.Series(np.where(np.arange(1200) % 7 == 0, regular - 50, regular))
    frame = pd.DataFrame({"a": y.shift(1), "b": y.shift(2), "c": y.shift(7), "y": y}).dropna()
    assert not suspects(frame, ordered=True)


def test_a_product_is_not_taken_for_an_encoding_by_one_of_its_factors():
    price, units = 100 + SHOP, random(8).integers(5, 900, ROWS)
    suspect = only(honest().assign(price=price, units=units, y=price * units * np.exp(0.01 * NOISE)), TARGET)
    assert set(suspect.columns) == {"price", "units"}


def test_a_column_that_divides_many_classes_in_two():
    frame = honest(classes=6)
    assert named(frame.assign(k=np.where(frame.y % 2, np.char.upper(LETTERS), LETTERS))) == {TARGET: {"k"}}
    assert named(frame.assign(k=np.where(frame.y % 2, NOISE, np.nan))) == {TARGET: {"k"}}


def test_two_texts_that_agree_for_one_class():
    frame = honest(classes=2)
    given = [f"room {room}" for room in (SHOP + frame.y * (1 + SHOP // 8 % 7)) % 8]
    assert named(frame.assign(booked=[f"room {room}" for room in SHOP % 8], given=given)) == {
        TARGET: {"booked", "given"}
    }


def test_one_more_cause_that_settles_a_class_is_no_leak():
    frame = honest(rows=2_000)
    seats = random().choice(["two", "four", "more"], len(frame))
    assert not suspects(frame.assign(seats=seats, y=(frame.a > frame.y / 9) & (seats != "two")))


def test_a_flag_that_is_mostly_right_is_no_formula():
    frame = honest()
    assert not suspects(frame.assign(k=(frame.a > 0) * 1, y=frame.a + 0.4 * NOISE > 0))


def test_lags_that_are_missing_at_first_are_no_leak():
    days = np.tile(np.arange(ROWS // 6), 6)
    frame = pd.DataFrame({"day": days, "shop": np.repeat([*"abcdef"], ROWS // 6), "y": days + 0.3 * NOISE})
    assert not suspects(frame.assign(k=frame.groupby("shop").y.shift(7)), time="day", entity="shop")


@pytest.mark.parametrize("subjects", [6, 15])
def test_a_few_subjects_prove_nothing_by_their_own_measurements(subjects):
    each = pd.DataFrame(random().normal(size=(subjects, 7)), columns=[*"abcdef", "y"])
    frame = each.take(np.arange(ROWS) % subjects).assign(reading=NOISE)
    assert not any(suspect.proof for suspect in suspects(frame).get(TARGET, []))


def test_a_feature_with_few_values_is_no_encoding_of_many_classes():
    frame = honest(classes=10)
    found = suspects(frame.assign(k=(frame.a * 0.7).round().clip(-2, 2) + 4.000001))
    assert not any(suspect.proof for suspect in found.get(TARGET, []))


# Duplicates


@pytest.mark.parametrize(("copies", "proof"), [(ROWS, True), (ROWS // 12, False)])
def test_copies_are_proof_from_a_fifth_of_the_test_rows(copies, proof):
    frame = pd.concat([honest(), honest()[:copies]])
    suspect = only(frame.assign(serial=random().permutation(len(frame))), COPIES)
    assert (suspect.proof, suspect.remedy) == (proof, "deduplicate")
    assert "apart from `serial`" in suspect.evidence


@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_copied_rows_are_those_whose_twin_is_in_training(jitter):
    frame = pd.concat([honest(), honest() + jitter * random().normal(size=(ROWS, 5))])
    table, folds = prepared(frame)
    fold_of = folds.numbers[np.argsort(folds.tested)]
    assert only(frame, COPIES).proof
    assert (copied_rows(table, folds) == (fold_of != np.roll(fold_of, ROWS))[folds.tested]).all()


def test_copies_that_the_folds_keep_together_are_harmless():
    frame = pd.concat([honest().assign(source=np.arange(ROWS))] * 2)
    assert not suspects(frame, group="source")


@pytest.mark.parametrize(
    "frame",
    [
        pd.concat([honest(), honest()[:3]]),
        pd.DataFrame(random().integers(0, 3, (ROWS, 6)), columns=[*"abcde", "y"]),
        pd.DataFrame({"power": SHOP, "y": SHOP // 10 + (3 * NOISE).round()}),
        pd.get_dummies(pd.DataFrame({"p": LETTERS, "q": (SHOP % 9).astype(str)})).assign(y=DRAW < 0.5),
    ],
    ids=["stray pairs", "few values", "one feature", "one-hot"],
)
def test_natural_repeats_are_not_copies(frame):
    assert COPIES not in suspects(frame)


def test_labels_are_met_as_by_listing_each_folds_training_rows():
    rng, order = random(), random().permutation(50)
    labels = rng.integers(-1, 20, 50)
    spans = [Fold(order[:5], 0, 50, order[:9]), Fold(order[40:], 10, 35), Fold(order[7:12], 0, 0, listed=order[20:30])]
    folds = Folds("custom", order, tuple(spans))
    expected = [labels[row] >= 0 and labels[row] in labels[folds.train(fold)] for fold in folds for row in fold.test]
    assert met_in_training(labels, folds).tolist() == expected


# Groups and time


def patients(count=60, visits=10):
    """Each has features and a level of their own, which say nothing about a new patient."""
    who = np.repeat(np.arange(count), visits)
    traits = random().normal(size=(count, 4))[who] + 0.2 * random(2).normal(size=(len(who), 4))
    return pd.DataFrame(traits, columns=[*"abc", "y"]).assign(who=who)


def drifting():
    frame = honest()
    return frame.assign(c=frame.c / 5 + np.arange(ROWS) / 100, y=frame.y + np.arange(ROWS) / 50)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f,
        lambda f: f.sample(frac=1, random_state=0),
        lambda f: f.assign(who="p" + f.who.astype(str), y=f.groupby("who").y.transform("mean") > 0),
        lambda f: f.assign(ward=f.who // 6),
    ],
    ids=["in runs", "shuffled", "one label each", "within wards"],
)
@pytest.mark.parametrize("drop", [[], ["who"]])
def test_a_hidden_subject_is_named_as_a_group_only(change, drop):
    suspect = only(change(patients()), GROUPS, drop=drop)
    assert (suspect.columns, suspect.proof, suspect.remedy) == (["who"], False, "group")
    assert "`group: who`" in suspect.fix


def siblings():
    """Nothing but the id says who is whose, so no model gains. Each family's effect is half of the noise's variance."""
    frame, family = honest(), np.arange(ROWS) // 4
    return frame.assign(family=family, y=frame.y + 1.5 * random(8).normal(size=ROWS)[family])


def test_subjects_whose_errors_go_together_are_named_though_no_model_gains():
    suspect = only(siblings(), GROUPS, drop=["family"])
    correlation = float(re.search(r"correlation ([\d.]+)\)", suspect.evidence)[1])
    assert suspect.whatever_the_model and suspect.observed is None and correlation == pytest.approx(0.5, abs=0.15)


def test_a_subjects_second_name_does_not_explain_its_errors():
    frame, county = honest(), np.arange(ROWS) // 50
    frame = frame.assign(
        code=county, label=[f"c{code}" for code in county], y=frame.y + random(9).normal(size=12)[county]
    )
    suspect = only(frame, GROUPS)
    assert suspect.columns == ["code", "label"] and suspect.whatever_the_model


def test_the_correlation_within_groups_is_the_published_one():
    """Shrout and Fleiss (1979), table 2: six targets, four judges, ICC(1, 1) = 0.17."""
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    assert round(Resemblance.within(np.arange(24) // 4, ratings.ravel()).correlation, 2) == 0.17


def test_a_dose_and_a_family_size_are_no_subjects():
    frame, dose, size = honest(), np.arange(ROWS) // 40, 1 + random(8).poisson(2, ROWS)
    assert GROUPS not in named(frame.assign(dose=dose, family=size, y=frame.y + dose / 4 + size))


def test_a_leak_does_not_hide_a_group():
    frame = patients()
    assert named(frame.assign(k=2 * frame.y)) == {TARGET: {"k"}, GROUPS: {"who"}}


@pytest.mark.parametrize("data", [{"group": "who"}, {"entity": "who"}])
def test_a_declared_subject_is_answered(data):
    assert not suspects(patients(), **data)


def test_subjects_that_the_folds_keep_apart_are_answered():
    frame = patients()
    assert not suspects(frame.assign(part=frame.who % 5), {"method": "column", "column": "part"})


def test_the_split_column_is_neither_group_nor_clock():
    part = np.arange(ROWS) // 60
    assert not suspects(drifting().assign(part=part), {"method": "column", "column": "part"})


def test_ids_and_dates_that_do_not_matter_are_left_alone():
    assert not suspects(honest().assign(patient=np.arange(ROWS) // 5, day=pd.date_range("2020", periods=ROWS)))


def test_a_category_that_matters_is_no_group():
    frame = honest()
    assert not suspects(frame.assign(kind=(SHOP % 8).astype(str), y=frame.y + SHOP % 8))


DAYS = pd.date_range("1984-01-01", periods=ROWS)


@pytest.mark.parametrize(
    "clock",
    [
        DAYS,
        DAYS.strftime("%d/%m/%Y"),
        pd.date_range("1950", periods=ROWS, freq="MS").strftime("%d/%m/%Y"),
        DAYS.strftime("%y%m%d").astype(int),
        1990 + np.arange(ROWS) // 30,
        70 + np.arange(ROWS) // 30,
        np.arange(ROWS) // 25,
        np.arange(ROWS),
    ],
    ids=["dates", "text", "day or month first", "YYMMDD", "years", "short years", "periods", "row numbers"],
)
def test_a_hidden_clock_is_named_as_time_only(clock):
    frame = drifting().assign(k=clock)
    suspect = only(frame, TIME)
    assert (suspect.columns, suspect.proof, suspect.remedy) == (["k"], False, "time")
    assert (np.diff(as_times(frame.k)) >= 0).all() and np.ptp(as_times(frame.k)) > 0


def test_a_clock_that_restarts_for_each_subject():
    visit = np.tile(np.arange(20), 30)
    frame = honest().assign(who=np.arange(ROWS) // 20, k=visit)
    assert named(frame.assign(y=frame.y + visit)) == {TIME: {"k"}}


@pytest.mark.parametrize("data", [{}, {"time": "day"}])
def test_a_proxy_in_a_dated_table_is_not_excused_as_its_own_history(data):
    frame = honest(classes=2).assign(day=DAYS)
    assert named(frame.assign(k=np.where(frame.y, np.char.upper(LETTERS), LETTERS)), **data) == {TARGET: {"k"}}


def test_in_a_smooth_series_a_mark_must_beat_the_past_at_its_own_cut():
    y = pd.Series(scipy.signal.lfilter([1], [1, -0.9], NOISE))
    frame = pd.DataFrame({"day": DAYS, "a": OTHER, "y": y})

    def flagged(source):
        return named(frame.assign(k=np.where((source > 0) & (DRAW < 0.6), 999, SHOP)), time="day")

    assert flagged(y) == {TARGET: {"k"}} and not flagged(y.shift(1))


def test_months_are_neither_groups_nor_the_clock():
    assert named(drifting().assign(day=DAYS, month=DAYS.month, name=DAYS.month_name())) == {TIME: {"day"}}


def test_a_declared_time_is_answered():
    assert not suspects(drifting().assign(day=DAYS, row=np.arange(ROWS)), time="day")


# All rules


@pytest.mark.parametrize(
    ("frame", "reason"), [(honest(12), "12 rows"), (honest().assign(y=1.5), "only one value")], ids=["few", "constant"]
)
def test_a_screen_that_cannot_apply_says_why(frame, reason):
    detections = screen(*prepared(frame), RULES)
    assert all(reason in detections[rule].skipped for rule in RULES)


def test_only_the_rules_asked_for_come_back_and_always_the_same():
    table, folds = prepared(patients())
    assert screen(table, folds, [GROUPS]) == {GROUPS: screen(table, folds, RULES)[GROUPS]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_columns_of_any_type_are_taken_in_stride(classes):
    frame = honest(classes=classes).assign(
        lists=[[value] for value in SHOP % 3],
        empty=np.nan,
        nothing=None,
        infinite=np.where(DRAW < 0.5, np.inf, NOISE),
        huge=NOISE * 1e300,
        tiny=OTHER * 1e-300,
        long_id=SHOP.astype("uint64") + 2**63,
        category=pd.Categorical(LETTERS, [*"abcdz"]),
        nullable=pd.array(np.where(DRAW < 0.1, None, SHOP), "Int64"),
        zoned=OPENED.dt.tz_localize("Europe/Paris"),
        dates=[datetime.date(2020, 1, 1 + value % 28) for value in SHOP],
        durations=pd.to_timedelta(SHOP, "D"),
        decimals=[decimal.Decimal(int(value)) for value in SHOP],
        mixed=[1, "a", 2.5, None, (1, 2), b"x"] * (ROWS // 6),
        prose=[f"note {value} é" for value in DRAW],
    )
    assert not suspects(frame)
    assert not copied_rows(*prepared(frame)).any()


def test_a_large_table_is_sampled_without_losing_rare_classes_copies_or_groups():
    frame = honest(60_000)
    detection = screen(*prepared(frame), [TARGET])[TARGET]
    assert not detection.suspects and "a seeded sample of 10,000 of the 60,000 rows" in detection.checked
    rare = np.arange(len(frame)) % 1_500 == 0
    assert named(frame.assign(y=rare, k=np.where(rare, frame.c, np.nan))) == {TARGET: {"k"}}
    assert only(frame.assign(k=frame.y.groupby(frame.index // 4).transform("mean")), TARGET).proof
    assert only(pd.concat([frame, frame]), COPIES, {"method": "leave_one_out"}).proof
    assert named(patients(12_000, 5).rename(columns={"who": "user_id"}), drop=["user_id"]) == {GROUPS: {"user_id"}}
