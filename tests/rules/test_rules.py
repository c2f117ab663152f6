import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.model_selection import KFold, cross_validate
from sklearn.tree import DecisionTreeRegressor
from workbench import ACCURACY, MSE, NO_SCREENS, dates, finding, noisy, statuses

ZERO = "DummyRegressor(strategy='constant', constant=0)"


@pytest.fixture
def steps(bench):
    """Four successive windows, on which predicting zero has absolute errors 1, 1, 2 and 4."""
    frame = noisy(200).assign(y=np.repeat([9.0, 1, 1, 2, 4], 40), region=np.repeat(["a", "b", "b", "c", "d"], 40))

    def check(rule):
        rule = {"metric": "mae", **rule}
        gate = bench.setup(
            frame, ZERO, rule, *NO_SCREENS, data={"ordered": True, "drop": ["region"]}, split={"folds": 4}
        ).check()
        return finding(gate, rule["rule"])

    return check


@pytest.mark.parametrize(
    "rule, observed",
    [
        ({"rule": "max_cv_loss"}, 2),
        ({"rule": "max_cv_loss", "metric": "rmse"}, 5.5**0.5),
        ({"rule": "max_cv_loss", "metric": "rmse", "aggregate": "mean"}, 2),
        ({"rule": "max_fold_std"}, 2**0.5),
        ({"rule": "worst_fold"}, 4),
        ({"rule": "worst_slice", "by": "region"}, 4),
        ({"rule": "worst_slice", "by": "region", "min_rows": 41}, 1),
        ({"rule": "max_degradation"}, 4 - 4 / 3),
        ({"rule": "max_degradation", "recent": 2}, 2),
    ],
)
def test_limits_are_inclusive_and_observe_what_arithmetic_gives(steps, rule, observed):
    at, under = steps(rule | {"limit": observed}), steps(rule | {"limit": observed - 1e-6})
    assert (at.status, under.status, at.observed) == ("pass", "fail", approx(observed))


def test_a_warning_fails_only_when_strict(bench):
    bench.setup(noisy(), "Ridge()", MSE | {"limit": 0, "severity": "warn"})
    assert (bench.check().verdict, bench.check(strict=True).verdict) == ("pass", "fail")


@pytest.mark.parametrize(
    "rule, split, words",
    [
        ({"rule": "max_fold_std", "metric": "accuracy", "limit": 1}, {"method": "holdout"}, "One fold"),
        ({"rule": "worst_slice", "metric": "accuracy", "limit": 0, "by": "u"}, {}, "Lower `min_rows`"),
        (ACCURACY | {"metric": "precision"}, {}, "never predicted"),
    ],
)
def test_a_rule_that_cannot_run_is_an_error_even_as_a_warning(bench, rule, split, words):
    gate = bench.setup(
        noisy(classes=2), "DummyClassifier(strategy='constant', constant=0)", rule | {"severity": "warn"}, split=split
    ).check()
    assert gate.verdict == "error" and words in finding(gate, rule["rule"]).message


def test_a_ranking_metric_on_single_rows_must_be_pooled_on_purpose(bench):
    auc, split = ACCURACY | {"metric": "roc_auc"}, {"method": "leave_one_out"}
    assert (
        "aggregate: pooled" in bench.setup(noisy(30, classes=2), "LogisticRegression()", auc, split=split).check().error
    )
    bench.policy(auc | {"aggregate": "pooled"}, split=split)
    assert 0.5 < bench.check().metrics["roc_auc"].value < 1


def test_the_overfit_gap(bench):
    frame, rule = noisy(), {"rule": "max_overfit_gap", "metric": "mse", "limit": 0.5}
    tree = DecisionTreeRegressor(max_depth=5, random_state=0)
    scores = cross_validate(
        tree,
        frame.drop(columns="y"),
        frame.y,
        cv=KFold(5, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error",
        return_train_score=True,
    )
    found = finding(bench.check({"data": {"target": "y"}, "rules": [rule]}, data=frame, model=tree), "max_overfit_gap")
    assert (found.status, found.observed) == (
        "fail",
        approx(scores["train_score"].mean() - scores["test_score"].mean()),
    )


def test_a_tie_with_the_naive_forecast_fails(bench):
    bench.setup(noisy(), "DummyRegressor()", {"rule": "beats_naive", "metric": "mse"})
    assert statuses(bench.check(), "beats_naive") == ["fail"]


@pytest.mark.parametrize("season, status", [({}, "pass"), ({"season": "1w"}, "fail")])
def test_a_season_makes_a_harder_rival(bench, season, status):
    frame = noisy(210).assign(day=dates(210), y=np.tile([0.0, 9, 1, 7, 3, 8, 2], 30))
    bench.setup(
        frame.assign(u=frame.y + frame.u),
        "Ridge()",
        {"rule": "beats_naive", "metric": "mae", **season},
        *NO_SCREENS,
        data={"time": "day"},
    )
    assert statuses(bench.check(), "beats_naive") == [status]


def test_a_custom_metric_gets_labels_and_rows(bench):
    frame = noisy(classes=2).assign(y=lambda f: f.y.map({0: "keep", 1: "lose"}))
    bench.write(
        "cost.py", "def cost(y, p, rows):\n    return float((rows.w.abs() * (y == 'lose') * (p == 'keep')).sum())"
    )
    metrics = [{"name": "cost", "function": "cost.py:cost", "direction": "lower"}]
    bench.setup(
        frame, "DummyClassifier(strategy='constant', constant='keep')", MSE | {"metric": "cost"}, metrics=metrics
    )
    assert bench.check().metrics["cost"].value == approx(frame.w[frame.y == "lose"].abs().sum())


def test_a_custom_metric_may_be_undefined_on_folds_that_no_rule_needs(bench):
    bench.write("cost.py", "from sklearn.metrics import log_loss\ndef cost(y, p, rows): return log_loss(y, p)")
    metrics = [{"name": "own", "function": "cost.py:cost", "direction": "lower", "needs": "probabilities"}, "log_loss"]
    bench.setup(
        noisy(30, classes=2),
        "LogisticRegression()",
        MSE | {"metric": "own"},
        metrics=metrics,
        split={"method": "leave_one_out"},
    )
    gate = bench.check()
    assert gate.metrics["own"].value == approx(gate.metrics["log_loss"].value) and gate.metrics["own"].mean is None


def test_forbidden_features_are_matched_by_glob_in_any_case(bench):
    gate = bench.setup(
        noisy().rename(columns={"w": "Paid_After"}), "Ridge()", {"rule": "forbidden_features", "columns": "*_after"}
    ).check()
    assert finding(gate, "forbidden_features").columns == ["Paid_After"] and gate.verdict == "fail"


@pytest.mark.parametrize("allowed, status", [(False, "fail"), (True, "pass")])
def test_blocked_folds_need_permission(bench, allowed, status):
    rule = {"rule": "require_temporal_split", "allow_purged": allowed}
    bench.setup(noisy(), "Ridge()", rule, data={"ordered": True}, split={"method": "blocked", "gap": 3})
    assert statuses(bench.check(), "require_temporal_split") == [status]


def test_a_hidden_group_is_named_with_the_score_under_the_right_split(bench):
    rng, person = np.random.default_rng(0), np.arange(400) // 10
    traits = rng.normal(size=(40, 3))[person]
    frame = pd.DataFrame(traits + rng.normal(size=(400, 3)) / 8, columns=["u", "v", "y"]).assign(person=person)
    r2 = {"rule": "min_cv_score", "metric": "r2", "limit": -9}
    warned = finding(
        bench.setup(frame, "KNeighborsRegressor()", r2, data={"drop": ["person"]}).check(), "undeclared_groups"
    )
    bench.policy(r2, data={"group": "person"})
    assert (warned.status, warned.columns) == ("warn", ["person"])
    assert f"{bench.check().metrics['r2'].value:.3g} on unseen" in warned.message


def test_dependent_rows_warn_even_where_the_model_does_not_gain_by_them(bench):
    frame, family = noisy(400), np.arange(400) // 4
    frame = frame.assign(family_id=family, y=frame.y + 2 * np.random.default_rng(1).normal(size=100)[family])
    warned = finding(bench.setup(frame, "Ridge()", data={"drop": ["family_id"]}).check(), "undeclared_groups")
    assert (warned.status, warned.columns) == ("warn", ["family_id"]) and "on unseen values" in warned.message


def test_a_clock_that_costs_the_model_nothing_passes_with_both_scores(bench):
    frame = noisy(1500).assign(day=dates(1500))
    frame["y"] += 2 * np.sin(np.arange(1500) / 6)
    passed = finding(bench.setup(frame, "Ridge()", data={"drop": ["day"]}).check(), "undeclared_time")
    assert passed.status == "pass" and "on later values of `day`" in passed.message


def test_a_forbidden_name_matches_however_its_accents_are_encoded(bench):
    rule = {"rule": "forbidden_features", "columns": ["r\u00e9sili*"]}
    gate = bench.setup(noisy().rename(columns={"w": "re\u0301siliation"}), "Ridge()", rule).check()
    assert statuses(gate, "forbidden_features") == ["fail"]


def test_a_macro_score_of_two_classes_is_not_taken_for_the_positive_class(bench):
    def check(scoring):
        search = f"GridSearchCV(KNeighborsClassifier(), dict(n_neighbors=[5, 15]), scoring='{scoring}')"
        return bench.setup(noisy(classes=2), search, {"rule": "max_selection_optimism", "limit": 1}).check()

    assert finding(check("recall_macro"), "max_selection_optimism").metric == "balanced_accuracy"
    assert "no built-in metric equals" in check("f1_macro").error


def test_a_collapsed_fold_is_explained(bench):
    frame = noisy(300)
    frame.loc[250:, ["w", "y"]] += 8
    collapse = bench.setup(frame, "Ridge()", data={"ordered": True}).check().diagnosis.collapse
    assert collapse.startswith("Fold 4") and "target has shifted" in collapse and "columns are `w`" in collapse


@pytest.mark.parametrize(
    "frame, model, rule, data, words",
    [
        (noisy().assign(y="x"), "Ridge()", MSE, {}, "holds text"),
        (noisy(), "LogisticRegression()", ACCURACY, {}, "fractional"),
        (noisy().assign(y=["cat", "Cat", "dog"] * 80), "DummyClassifier()", ACCURACY, {}, "both `Cat` and `cat`"),
        (noisy(), "Ridge()", ACCURACY, {}, "a metric for classification"),
        (noisy(), "Ridge()", MSE, {"drop": ["ww"]}, "Did you mean `w`"),
        (noisy().assign(unit=[None, 1] * 120), "Ridge()", MSE, {"group": "unit"}, "`unit` is missing in 120 rows"),
        (noisy().assign(heft=-1), "Ridge()", MSE, {"weight": "heft"}, "finite numbers from 0"),
        (noisy(5001).assign(y=range(5001)), "DummyClassifier()", ACCURACY, {}, "limit is 5,000"),
    ],
)
def test_data_that_does_not_fit_the_policy_is_refused(bench, frame, model, rule, data, words):
    assert words in bench.setup(frame, model, rule, data=data).check().error
