import pytest
from pytest import approx
from workbench import MSE, NO_SCREENS, dates, finding, noisy, statuses

import gatekeeper

NO_REGRESSION = {"rule": "no_regression", "metric": "mse"}


def committed(bench, *rules, frame=None, model="Ridge()", **more):
    return bench.setup(noisy(800) if frame is None else frame, model, *(rules or [MSE, NO_REGRESSION]), **more).commit()


def test_the_difference_is_between_the_two_commits_own_results(bench):
    before = committed(bench).check().metrics["mse"].value
    bench.model("Ridge(alpha=3000)")
    index, gate = (bench.root / ".git/index").read_bytes(), bench.check(base="main")
    paired = gate.metrics["mse"].baseline
    assert (paired.value, paired.difference) == approx((before, gate.metrics["mse"].value - before))
    assert statuses(gate, "no_regression") == ["fail"] and paired.folds_lost == 5 and gate.work.reused == 5
    assert [(c.name, c.before, c.after) for c in gate.comparison.parameters] == [("alpha", "1.0", "3000")]
    assert (bench.root / ".git/index").read_bytes() == index and bench.git("status", "--porcelain") == " M model.py\n"


@pytest.mark.parametrize(
    "alpha, mode, status",
    [
        (1, "not_shown_worse", "pass"),
        (1, "shown_within", "pass"),
        (1, "shown_better", "fail"),
        (130, "not_shown_worse", "warn"),
        (130, "shown_within", "fail"),
    ],
)
def test_the_modes(bench, alpha, mode, status):
    bench.setup(noisy(800), f"Ridge({alpha})", NO_REGRESSION | {"mode": mode}, baseline="sklearn.linear_model:Ridge")
    assert statuses(bench.check(), "no_regression") == [status]


def test_a_better_model_is_shown_better(bench):
    bench.setup(noisy(), "Ridge()", NO_REGRESSION | {"mode": "shown_better"}, baseline="sklearn.dummy:DummyRegressor")
    assert bench.check().verdict == "pass"


@pytest.mark.parametrize("file", ["before.csv", "before.parquet"])
def test_an_earlier_runs_predictions_serve_as_the_baseline(bench, file):
    frame, rule = noisy(classes=2), NO_REGRESSION | {"metric": "log_loss"}
    bench.setup(frame.assign(y=frame.y.map({0: "=1+1", 1: "NA"})), "LogisticRegression()", rule)
    assert bench.command("check", "gate.yaml", "--predictions", file).returncode == 0
    assert file != "before.csv" or ",=1+1" not in (bench.root / file).read_text()
    bench.policy(rule, baseline={"predictions": file})
    gate = bench.check()
    assert gate.metrics["log_loss"].baseline.difference == 0 and gate.comparison.identical_predictions
    bench.policy(rule, baseline={"predictions": file}, split={"seed": 1})
    assert "other rows or folds" in finding(bench.check(), "no_regression").message


def test_a_moved_module_that_is_not_yet_added_does_not_hide_the_bases(bench):
    bench.write("settings.py", "ALPHA = 1")
    committed(bench, model="Ridge(ALPHA)", preamble="from settings import ALPHA")
    (bench.root / "settings.py").unlink()
    bench.write("settings/__init__.py", "ALPHA = 9000")
    assert statuses(bench.check(base="main"), "no_regression") == ["fail"]


def test_a_base_that_reaches_into_the_change_is_an_error(bench):
    bench.write("alpha.txt", "1")
    committed(bench, model=f"Ridge(float(open({str(bench.root / 'alpha.txt')!r}).read()))")
    bench.write("alpha.txt", "9000")
    assert "as the change has it" in finding(bench.check(base="main"), "no_regression").message


def test_data_outside_git_is_shared_and_features_are_each_sides_own(bench):
    bench.write(".gitignore", "rows.csv")
    committed(bench, data={"features": ["u", "v"]}).policy(MSE, NO_REGRESSION, data={"features": ["u", "w"]})
    gate = bench.check(base="main")
    assert (gate.comparison.features_added, gate.comparison.features_removed) == (["w"], ["v"])
    assert (statuses(gate, "no_regression"), statuses(gate, "policy_weakened")) == (["fail"], ["pass"])


def test_a_suspect_column_fails_only_in_the_change_that_brings_it(bench):
    frame = noisy(800)
    committed(bench, frame=frame)
    frame.assign(hint=frame.y + noisy(800, 1).u / 10).to_csv("rows.csv", index=False)
    assert statuses(bench.check(base="main"), "target_leakage") == ["fail"]
    assert statuses(bench.commit().check(base="main"), "target_leakage") == ["warn"]


@pytest.mark.parametrize(
    "body, status",
    [
        ("df = df[['u', 'v', 'w', 'y', 'heft', 'unit']].sort_values('u', ignore_index=True)", "pass"),
        ("df['unit'] = df.unit + 1000", "pass"),
        ("df = df[df.y.abs() < 2]", "fail"),
        ("df['y'] = df.y / 2", "fail"),
        ("df['heft'] = 1.0 * (df.y.abs() < 2)", "fail"),
        ("df['unit'] = df.index", "fail"),
    ],
)
def test_feature_code_may_not_move_the_goalposts(bench, body, status):
    frame = noisy(400).assign(heft=1.0, unit=lambda f: f.index // 4)
    committed(bench, frame=frame, data={"prepare": bench.features("pass"), "weight": "heft", "group": "unit"})
    bench.features(body)
    gate = bench.check(base="main")
    assert statuses(gate, "policy_weakened") == [status] and gate.verdict == status
    assert bench.check(base="main", accept=True, strict=True).verdict == "pass"


def test_a_dropped_column_may_already_be_gone_after_feature_code(bench):
    data = {"drop": ["w"], "prepare": bench.features("df = df.rename(columns={'w': 'w2'})")}
    assert bench.setup(noisy(), "Ridge()", data=data).check().data.features == ["u", "v", "w2"]


def test_the_files_order_stays_the_time_order_when_feature_code_sorts(bench):
    before = bench.setup(noisy(), "Ridge()", data={"ordered": True}).check()
    bench.policy(data={"ordered": True, "prepare": bench.features("df = df.sort_values('u', ignore_index=True)")})
    assert bench.check().metrics["mse"].per_fold == approx(before.metrics["mse"].per_fold)


@pytest.mark.parametrize("edit, status", [("# a comment\nSCALE = 2", "pass"), ("SCALE = 1", "fail")])
def test_a_custom_metrics_code_is_part_of_the_policy(bench, edit, status):
    bench.write("scale.py", "SCALE = 2")
    bench.write("cost.py", "def cost(y, p, rows):\n    from scale import SCALE\n    return SCALE * abs(y - p).mean()")
    committed(
        bench, MSE | {"metric": "cost"}, metrics=[{"name": "cost", "function": "cost.py:cost", "direction": "lower"}]
    )
    bench.write("scale.py", edit)
    assert statuses(bench.check(base="main"), "policy_weakened") == [status]


def test_the_guard_cannot_be_turned_off_by_the_change(bench):
    committed(bench).policy(MSE, NO_REGRESSION, {"rule": "policy_weakened", "severity": "off"})
    assert statuses(bench.check(base="main"), "policy_weakened") == ["fail"]


def test_a_renamed_policy_keeps_its_base_and_a_removed_one_fails(bench):
    bench.policy(MSE, *NO_SCREENS, file="other.yaml", data={"target": "u"})
    committed(bench, frame=noisy().assign(day=dates(240)), data={"drop": ["day"]})
    for file in ("gate.yaml", "other.yaml"):
        (bench.root / file).unlink()
    bench.policy(MSE, file="renamed.yaml", data={"drop": ["day"]})
    gates = gatekeeper.check(".", base="main").gates
    assert [(gate.name, statuses(gate, "policy_weakened")) for gate in gates] == [
        ("renamed", ["fail"]),
        ("other", ["fail"]),
    ]


@pytest.mark.parametrize(
    "base, words", [("origin/main", "Did you mean `main`?"), ("topic", "fetch-depth"), ("", "is empty")]
)
def test_a_missing_base_is_an_error(bench, base, words):
    assert words in committed(bench).check(base=base).error
