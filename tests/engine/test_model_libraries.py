"""LightGBM, XGBoost, CatBoost, imbalanced-learn, skrub and polars: `make test-models`."""

import json
import shutil

import numpy as np
import pytest
from workbench import MSE, dates, noisy

pytestmark = pytest.mark.models
LOG_LOSS = MSE | {"metric": "log_loss", "limit": 0.68}
LIGHT, XGB = "from lightgbm import LGBMClassifier as Booster", "from xgboost import XGBClassifier as Booster"
CAT = "from catboost import CatBoostClassifier as Booster"


@pytest.fixture
def frame():
    frame = noisy(900, classes=2).assign(town=np.random.default_rng(0).choice(list("pqrs"), 900))
    return frame.assign(y=frame.y.map({0: "no", 1: "yes"}), day=dates(900))


@pytest.mark.parametrize("data", [{"drop": ["day"]}, {"time": "day", "types": {"town": "category"}}])
@pytest.mark.parametrize(
    "preamble, model",
    [
        (LIGHT, "Booster(n_estimators=15, max_depth=2, verbose=-1, n_jobs=2)"),
        (LIGHT, "Booster(n_estimators=500, max_depth=2, early_stopping_round=5, verbose=-1)"),
        (XGB, "Booster(n_estimators=8, max_depth=2)"),
        (XGB, "Booster(n_estimators=500, max_depth=2, early_stopping_rounds=5)"),
        (CAT, "Booster(iterations=30, depth=2, verbose=0)"),
        (CAT, "Booster(iterations=200, depth=2, early_stopping_rounds=5, verbose=0)"),
        (
            "from imblearn.pipeline import make_pipeline\nfrom imblearn.over_sampling import SMOTE",
            "make_pipeline(make_column_transformer(('passthrough', ['u', 'v'])), SMOTE(), LogisticRegression())",
        ),
        ("import skrub", "skrub.tabular_pipeline(LogisticRegression())"),
    ],
)
def test_an_honest_model_passes_is_cached_and_leaves_no_files(bench, frame, preamble, model, data):
    bench.setup(frame, model, LOG_LOSS, preamble=preamble, data=data, split={"folds": 2}, timeout="2m")
    files = set(bench.root.iterdir())
    gate = bench.check(strict=True)
    assert gate.verdict == "pass", (gate.error, gate.blocking)
    assert bench.check().work.reused == 2 and set(bench.root.iterdir()) == files


def test_a_model_that_imports_matplotlib_is_cached_from_one_fresh_machine_to_the_next(bench, monkeypatch):
    def reused_on_a_fresh_machine():
        shutil.rmtree("fonts", ignore_errors=True)
        run = bench.command("check", "gate.yaml", "--json", "-")  # a process that has not imported matplotlib
        return json.loads(run.stdout)["gates"][0]["work"]["reused"]

    monkeypatch.setenv("MPLCONFIGDIR", str(bench.root / "fonts"))
    preamble = "import matplotlib.pyplot as plt\nplt.style.use('./house.mplstyle')"
    bench.setup(noisy(), "Ridge()", preamble=preamble, split={"folds": 2})
    bench.write("house.mplstyle", "lines.linewidth: 1")
    assert [reused_on_a_fresh_machine(), reused_on_a_fresh_machine()] == [0, 2]
    bench.write("house.mplstyle", "lines.linewidth: 2")  # what the model reads through matplotlib still counts
    assert reused_on_a_fresh_machine() == 0


def test_a_polars_frame_gives_the_pandas_result(bench, frame):
    import polars

    bench.setup(frame, "LogisticRegression()", LOG_LOSS, data={"features": ["u", "v"], "time": "day"})
    assert bench.check(data=polars.from_pandas(frame)).metrics == bench.check().metrics != {}


def test_feature_code_may_use_polars(bench, frame):
    prepare = bench.features(
        "import polars as pl\ndf = pl.from_pandas(df).with_columns(f=pl.col('u') - pl.col('u').mean())"
    )
    gate = bench.setup(
        frame, "LogisticRegression()", LOG_LOSS, data={"features": ["f", "v"], "prepare": prepare}
    ).check()
    assert [(f.rule, f.columns) for f in gate.blocking] == [("preprocessing_leakage", ["f"])]
