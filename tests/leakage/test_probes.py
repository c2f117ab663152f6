"""Leaks in code, each kind beside honest code that looks like it."""

import numpy as np
import pandas as pd
import pytest
from workbench import ACCURACY, MSE, NO_SCREENS, dates, finding, flagged, noisy, statuses

NUMBERS = (
    "make_pipeline(make_column_transformer((SimpleImputer(), make_column_selector(dtype_include=['number', "
    "'bool']))), Ridge())"
)
RNG = np.random.default_rng(4)
PLAIN = noisy(300).assign(
    town=RNG.choice(list("abcdefg"), 300),
    age=np.where(RNG.random(300) < 0.1, np.nan, RNG.integers(20, 30, 300)),
    key=RNG.permutation(300),
    unit=np.arange(300) % 50,
)
PANEL = noisy(360).assign(
    store=np.tile([1, 2, 3], 120),
    day=np.repeat(dates(120), 3),
    promo=RNG.integers(0, 2, 360),
    price=np.where(RNG.random(360) < 0.03, np.nan, RNG.random(360)),
)
BY_STORE = {"time": "day", "entity": "store"}


def probed(bench, frame, body, rule=MSE, model=NUMBERS, **data):
    return bench.setup(
        frame, model, rule, *NO_SCREENS, data={"prepare": bench.features(body), **data}, split={"folds": 2}
    ).check()


@pytest.mark.parametrize(
    "body, columns",
    [
        ("df['f'] = df.town.map(df.groupby('town').y.median())", {"f"}),
        ("df['f'] = df.town.map(df.groupby('town').y.mean().rank() - 1).astype(int)", {"f"}),
        (
            "df['f'] = df.groupby('town').y.transform('mean') + np.random.default_rng().normal(size=len(df)) / 1e3",
            {"f"},
        ),
        ("df['f'] = df.y * 0.1 + df.u", {"f"}),
        ("df['u'] = df.u - df.u.min()", {"u"}),
        ("df['u'] = df.u / df.u.max()", {"u"}),
        ("df['u'] = df.u.clip(upper=df.u.quantile(0.99))", {"u"}),
        ("df['age'] = df.age.fillna(df.age.median())", {"age"}),
        ("df['age'] = df.age.fillna(df.age.mode()[0])", {"age"}),
        ("df['f'] = pd.qcut(df.u, 4, labels=False)", {"f"}),
        ("df['f'] = pd.cut(df.u, 3, labels=False)", {"f"}),
        ("df['f'] = df.u.rank()", {"f"}),
        ("df['f'] = df.town.map(df.town.value_counts())", {"f"}),
        (
            "df = "
            "df.merge(df.groupby('town').u.mean().rename('f').reset_index()).sort_values('v').reset_index(drop=True)",
            {"f"},
        ),
        (
            "df = df.dropna(); df = pd.DataFrame(StandardScaler().fit_transform(df[['u', 'v']]), columns=['f', "
            "'g']).assign(y=df.y.values)",
            {"f", "g"},
        ),
        ("df = df[(df.u - df.u.mean()).abs() < 2 * df.u.std()]", set()),
        ("df = df[df.y < df.y.quantile(0.9)]", set()),
        ("df = pd.concat([df, df.head(30)], ignore_index=True)", set()),
    ],
)
def test_code_that_learns_from_held_out_rows_fails(bench, body, columns):
    gate = probed(bench, PLAIN, body)
    assert "fail" in statuses(gate, "preprocessing_leakage") and flagged(gate, "preprocessing_leakage") == columns


@pytest.mark.parametrize(
    "body",
    [
        "df['f'] = pd.cut(df.u, [-9, 0, 1, 9], labels=False).astype(int)",
        "df['town'] = LabelEncoder().fit_transform(df.town)",
        "df['town'] = df.town.astype('category').cat.codes",
        "df['town'] = df.town.astype('category')",
        "df = pd.get_dummies(df, columns=['town'], drop_first=True)",
        "df = df.merge(pd.DataFrame({'town': list('gfedcb'), 'size': "
        "range(6)})).sort_values(['size', 'u'], ignore_index=True)",
        "df = df.set_index('key').sort_index()",
        "df = df.drop_duplicates()",
        "df['town'] = pd.factorize(df.town)[0]; df = df[df.u > 1.2]",
        "df = df.groupby('unit', as_index=False).max()",
        "df = df.groupby(['town', 'unit'], as_index=False).agg(f=('u', 'mean'), y=('y', 'last'))",
        "df = pd.DataFrame({'f': df.u + df.v, 'y': df.y.round()}).query('f < 2').reset_index(drop=True)",
        "df = df[['u', 'v', 'y']].astype('float32').sort_values('u', ignore_index=True)",
        "df = df.drop_duplicates('unit')",
        "df = df[df.y.abs() < 3].reset_index(drop=True); df['y'] = np.exp(df.y)",
        "df = df.sample(frac=0.8, random_state=1)",
        "df = df.sample(frac=0.8).reset_index(drop=True)",
        "df['f'] = np.random.normal(size=len(df))",
        "df['f'] = np.random.default_rng(1).normal(size=len(df))",
        "df['f'] = np.arange(len(df))",
        "df['f'] = df[['u', 'v']].max(axis=1); df = df.fillna(0)",
        "assert df.u.abs().max() < 9; df['f'] = df.u ** 2",
        "df = pd.DataFrame({'f': df.u * 2, 'y': df.y + 1}).sort_values('f', ignore_index=True)",
    ],
)
def test_ordinary_code_passes(bench, body):
    assert statuses(probed(bench, PLAIN, body), "preprocessing_leakage") == ["pass"]


def test_random_code_is_named_not_accused(bench):
    gate = probed(bench, PLAIN, "df['f'] = np.random.default_rng().normal(size=len(df))")
    assert "random in `f`" in finding(gate, "preprocessing_leakage").message and gate.verdict == "pass"


@pytest.mark.parametrize("data, status", [({"group": "unit"}, "pass"), ({}, "fail")])
def test_a_groups_own_statistics_are_fine_once_it_is_declared(bench, data, status):
    gate = probed(bench, PLAIN, "df['f'] = df.u - df.groupby('unit').u.transform('mean')", **data)
    assert statuses(gate, "preprocessing_leakage") == [status]


@pytest.mark.parametrize(
    "body",
    [
        "df = pd.concat([df[df.y == 1], df[df.y == 0].sample(60, random_state=0)])",
        "df = pd.concat([df[df.y == 1], df[df.y == 0].sample(60)])",
        "new = df[df.y == 1].assign(u=lambda d: d.u + 0.01, v=lambda d: "
        "d.v + 0.01); df = pd.concat([df, new], ignore_index=True)[['u', 'v', 'y']]",
    ],
)
def test_resampling_before_the_split_fails(bench, body):
    frame = PLAIN.assign(y=(PLAIN.y > 1.5).astype(int))
    gate = probed(bench, frame, body, ACCURACY, "LogisticRegression()", features=["u", "v"])
    assert "fail" in statuses(gate, "preprocessing_leakage"), gate.error


@pytest.mark.parametrize(
    "body, data, words",
    [
        ("df['f'] = df.groupby('store').price.bfill()", {}, "future"),
        ("df['f'] = df.groupby('store').price.transform(lambda s: s.interpolate())", {}, "future"),
        ("df['f'] = df.groupby('store').promo.shift(-1); df = df.dropna(subset='f')", {}, "future"),
        ("df['f'] = df.groupby(df.day.dt.month).u.transform('mean')", {}, "future"),
        ("df['f'] = df.groupby('store').u.rank(pct=True)", {}, "future"),
        ("df['f'] = df.groupby('store').u.transform('size')", {}, "future"),
        ("df['f'] = (df.day.max() - df.day).dt.days", {}, "future"),
        ("df['f'] = (df.u - df.u.mean()) / df.u.std()", {}, "future"),
        ("df = df.sort_values(['store', 'day']); df['f'] = df.y.shift(1)", {}, "first rows of one `store`"),
        ("df['f'] = df.y.shift(1)", {}, "not yet known"),
        ("df['f'] = df.groupby('store').y.cumsum()", {}, "not yet known"),
        ("df['f'] = df.groupby('store').y.shift(6)", {"horizon": "1w"}, "at least 7 time steps"),
        ("df['f'] = df.groupby('store').y.shift(3)", {"label_delay": "3d"}, "at least 4 time steps"),
    ],
)
def test_code_that_sees_the_future_fails(bench, body, data, words):
    gate = probed(bench, PANEL, body, **BY_STORE, **data)
    assert flagged(gate, "lookahead_leakage") == {"f"} and statuses(gate, "preprocessing_leakage") == ["pass"]
    said = finding(gate, "lookahead_leakage")
    assert said.status == "fail" and words in said.message + said.fix and "without `f`" in said.message


@pytest.mark.parametrize(
    "body, data",
    [
        ("df = df.sort_values(['store', 'day'], ignore_index=True); df['f'] = df.groupby('store').y.shift(1)", {}),
        ("df['f'] = df.groupby('store').y.transform(lambda s: s.shift(7).rolling(5).std())", {"horizon": "7d"}),
        ("df['f'] = df.groupby('store').y.cumsum() - df.y", {}),
        ("df['f'] = df.groupby('store').price.ffill()", {}),
        ("df = df.sort_values('u').sort_values('day'); df['f'] = df.groupby('store').v.cumsum()", {}),
        ("df['f'] = df.groupby('day').u.transform('mean')", {}),
        (
            "df['f'] = (df.day - df.day.min()).dt.days; df = pd.get_dummies(df.assign(m=df.day.dt.month), "
            "columns=['m'])",
            {},
        ),
        (
            "df = df.merge(df[['store', 'day', 'y']].assign(day=df.day + pd.Timedelta(days=7)), on=['store', "
            "'day'], suffixes=('', '_lag'))",
            {},
        ),
        ("df = df.groupby(['store', df.day.dt.floor('2D')])[['u', 'y']].sum().reset_index()", {}),
        ("df = df[df.y < 3].copy(); df['f'] = df.groupby('store').y.shift(3)", {"horizon": "3d"}),
        ("df['f'] = df.y; df['y'] = df.groupby('store').y.shift(-5)", {"horizon": "5d"}),
        ("df = df.set_index(['store', 'day']).sort_index(); df['f'] = df.groupby('store').u.diff()", {}),
        ("df = df.sort_values('day', ascending=False); df['f'] = df.groupby('store').y.shift(-1)", {}),
    ],
)
def test_code_that_uses_the_past_passes(bench, body, data):
    gate = probed(bench, PANEL, body, **BY_STORE, **data)
    assert statuses(gate, "lookahead_leakage") == ["pass"], (gate.error, gate.blocking)


def test_an_unstable_sort_of_tied_times_is_not_accused(bench):
    events = noisy(500).assign(day=dates(150)[RNG.integers(0, 150, 500)])
    gate = probed(bench, events, "df = df.sort_values('day'); df['f'] = df.u.cumsum()", time="day")
    assert statuses(gate, "lookahead_leakage") == ["pass"]


def test_a_label_from_further_ahead_than_the_gap_fails(bench):
    gate = probed(bench, PANEL, "df['y'] = df.groupby('store').y.shift(-5)", **BY_STORE)
    assert "5 time steps" in finding(gate, "lookahead_leakage").message and gate.verdict == "fail"


@pytest.mark.parametrize("lag, status", [(1, "pass"), (-1, "fail")])
@pytest.mark.parametrize("data", [{"time": "when"}, {"ordered": True}])
def test_a_time_that_the_code_makes_or_that_is_the_row_order(bench, data, lag, status):
    days = dates(300)
    frame = noisy(300).assign(year=days.year, month=days.month, day=days.day)
    body = (
        "df['when'] = pd.to_datetime(df[['year', 'month', 'day']]); df = df.sort_values('when'); df['f'] = "
        f"df.u.shift({lag})"
    )
    assert statuses(probed(bench, frame, body, **data), "lookahead_leakage") == [status]


FITTED = (
    "data = pd.read_csv('other.csv'); y = data.pop('y'); scaler = StandardScaler().fit(data); ridge = "
    "Ridge().fit(data, y)\n"
)
KEPT = """
class Kept:
    def __init__(self, inner): self.inner = inner
    def fit(self, X, y): return self
    def predict(self, X): return self.inner.predict(X)
"""


@pytest.mark.parametrize(
    "model, status",
    [
        ("make_pipeline(FunctionTransformer(lambda X: scaler.transform(X)), Ridge())", "fail"),
        ("make_pipeline(FunctionTransformer(lambda X: X - scaler.mean_), Ridge())", "fail"),
        (
            "make_pipeline(make_column_transformer((FunctionTransformer(scaler.transform), ['u', 'v', 'w'])), Ridge())",
            "fail",
        ),
        ("Kept(ridge)", "fail"),
        ("ridge", "pass"),
        ("make_pipeline(scaler, ridge)", "pass"),
        (
            "make_pipeline(make_column_transformer((scaler, ['u', 'v', 'w'])), GridSearchCV(ridge, {'alpha': "
            "[1]}, cv=2))",
            "pass",
        ),
    ],
)
def test_a_step_that_arrives_fitted_fails_only_if_it_survives(bench, model, status):
    noisy(seed=1).to_csv("other.csv", index=False)
    gate = bench.setup(noisy(), model, preamble=FITTED + KEPT).check()
    assert statuses(gate, "preprocessing_leakage") == [status], gate.error


@pytest.mark.parametrize(
    "step, status",
    [
        ("X[[data.corr().y.drop('y').abs().idxmax()]] * data.y.mean()", "fail"),
        ("X / data.u.std()", "fail"),
        ("X[[name for name in data.columns if name != 'y']]", "pass"),
    ],
)
def test_a_model_that_learns_from_the_data_file_fails(bench, step, status):
    bench.setup(
        noisy(),
        f"make_pipeline(FunctionTransformer(lambda X: {step}), Ridge(50))",
        preamble="data = pd.read_csv('rows.csv')",
    )
    assert statuses(bench.check(), "preprocessing_leakage") == [status]


@pytest.mark.parametrize(
    "step, status", [("X - X.mean()", "fail"), ("X.shift(-1).fillna(0)", "fail"), ("X.cumsum()", "pass")]
)
def test_a_model_that_reads_later_test_rows_fails(bench, step, status):
    bench.setup(noisy(), f"make_pipeline(FunctionTransformer(lambda X: {step}), Ridge())", data={"ordered": True})
    assert statuses(bench.check(), "lookahead_leakage") == [status]


def test_clean_data_costs_no_extra_fit_on_the_full_table(bench):
    preamble = (
        "class Counted(Ridge):\n    def fit(self, X, y): "
        "print(len(X), file=open('fits', 'a')); return super().fit(X, y)"
    )
    bench.setup(noisy(2000), "Counted()", preamble=preamble).check()
    assert (pd.read_csv("fits", header=None)[0] > 250).sum() == 5


ENCODED = "df['f'] = df.groupby('unit').y.transform('mean')"


def with_screens(bench, body, *rules, **more):
    data = {"prepare": bench.features(body), "drop": ["town"]}
    return bench.setup(PLAIN, NUMBERS, MSE, *rules, data=data, **more).check()


def test_an_encoding_that_the_code_makes_gets_one_diagnosis(bench):
    gate = with_screens(bench, ENCODED)
    assert (flagged(gate, "preprocessing_leakage"), flagged(gate, "target_leakage")) == ({"f"}, set())


@pytest.mark.parametrize(
    "rules, more",
    [
        ([{"rule": "preprocessing_leakage", "severity": "warn"}], {}),
        ([], {"waivers": [{"rule": "preprocessing_leakage", "reason": "a step was trained elsewhere"}]}),
    ],
)
def test_a_probe_that_cannot_block_does_not_silence_the_screens(bench, rules, more):
    gate = with_screens(bench, ENCODED, *rules, **more)
    assert statuses(gate, "target_leakage") == ["fail"]


def test_of_a_formula_only_the_column_that_the_code_makes_from_the_label_is_blamed(bench):
    gate = with_screens(bench, "df['f'] = df.y - df.u")
    assert flagged(gate, "target_leakage") == {"f"} and "`drop: [f]`" in finding(gate, "target_leakage").fix
    assert "the row's own label" in finding(gate, "preprocessing_leakage").message
