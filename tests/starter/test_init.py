from pathlib import Path

import numpy as np
from workbench import dates, noisy

from gatekeeper.policy.loading import load


def initialised(bench, frame, *options):
    frame.to_csv("My rows.csv", index=False)
    done = bench.command("init", "My rows.csv", "--target", "y", *options)
    assert done.returncode == 0, done.stderr
    gate = bench.check("policies/my-rows.yaml")
    assert gate.verdict == "pass", (gate.error, gate.blocking)
    return done.stdout, load(Path("policies/my-rows.yaml")).document, gate


def test_it_leaves_out_a_leak_and_sets_a_limit_near_the_measured_value(bench):
    frame = noisy()
    said, policy, gate = initialised(bench, frame.assign(**{"twice: #y": frame.y * 2, "row id": range(240)}))
    assert set(policy.data.drop) == {"twice: #y", "row id"} and "leak" in said
    assert 1.02 < policy.rules[0].limit / gate.metrics["rmse"].value < 1.3


def test_it_finds_the_time_and_the_stores_that_recur(bench):
    frame = noisy(600).assign(date=np.repeat(dates(50), 12), store=np.tile(list("abcdefghijkl"), 50))
    _, policy, gate = initialised(bench, frame, "--workflow")
    assert (policy.data.time, policy.data.entity, gate.split.method) == ("date", "store", "forward_chaining")
    assert "policies: policies" in Path(".github/workflows/gatekeeper.yml").read_text()


def test_it_keeps_patients_apart_for_a_given_model_without_probabilities(bench):
    bench.model("RidgeClassifier()")
    _, policy, gate = initialised(
        bench, noisy(classes=3).assign(patient_id=np.arange(240) // 4), "--model", "model.py:build"
    )
    assert (policy.data.group, list(gate.metrics)) == ("patient_id", ["error_rate"])


def test_it_never_overwrites(bench):
    bench.write("policies/rows_model.py", "mine")
    done = bench.command("init", "rows.csv", "--target", "y")
    assert done.returncode == 2 and "never overwrites" in done.stderr
    assert [file.read_text() for file in Path("policies").iterdir()] == ["mine"]


def test_it_leaves_out_text_that_a_given_model_cannot_take(bench):
    bench.model("Ridge()")
    said, policy, _ = initialised(bench, noisy().assign(town=["a", "b", "c"] * 80), "--model", "model.py:build")
    assert policy.data.drop == ("town",) and "takes only numbers" in said


def test_it_mentions_set_only_where_a_setting_would_help(bench):
    bench.write("rows.csv", "y,price\n1,2\n")
    Path("latin.csv").write_bytes("y,pr\u00e9\n1,2\n".encode("cp1252"))
    assert "--set" not in bench.command("init", "rows.csv", "--target", "prize").stderr
    assert "--set" in bench.command("init", "latin.csv", "--target", "y").stderr
