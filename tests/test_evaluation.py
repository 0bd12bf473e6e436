"""Evaluate and report on studies that are not the usual one."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from faceparity.errors import InputError
from faceparity.reporting.answers.leading import answer
from faceparity.reporting.views import views_of
from faceparity.study.folder import Study
from faceparity.study.results import read_results
from faceparity.study.runs.outputs import RunOutputs
from faceparity.study.stages.evaluate import evaluate
from faceparity.study.stages.report import report

RUN = "net-visual-unmasked"


def evaluated(study, page=False):
    """In this process, which spares two starts of Python."""
    folder = Study(study.root, study.root)
    evaluate(folder)
    if page:
        report(folder)
    return read_results(folder)[0][0]


def own_predictions(study):
    return RunOutputs(study / f"build/runs/{RUN}").predictions.query("condition == 'visual-unmasked'")


def test_a_study_without_labels_gives_accuracy_and_passes_no_gate(done, finished):
    done.set({"labels.attributes": []})
    result = evaluated(done, page=True)
    assert (result.overall.accuracy, result.attributes) == (finished.result(RUN)["overall"]["accuracy"], {})
    page = (done / "reports/index.html").read_text()
    assert "There are no labels" in page and "within tolerance" not in page and f"{result.overall.accuracy:.1%}" in page
    found = json.loads(done.run("faceparity", "results", "--json", "--fail-on", "disparity", status=1))
    assert found["verdict"] == "inconclusive" and "lack of labels" in found["failures"][0]


def test_a_manifests_column_slices_a_run_at_one_threshold(done, finished):
    manifest = pd.read_csv(done / "data/manifest.csv", dtype=str)
    camera = manifest["pose"].map(lambda pose: "left" if pose < "4" else "right").mask(manifest["trial"] == "1", "desk")
    manifest.assign(camera=camera).to_csv(done / "data/manifest.csv", index=False)
    done.set({"evaluate.by": ["camera"]})
    result, rows = evaluated(done, page=True), own_predictions(done)
    misses = (rows["subject"] != rows["predicted"]).groupby(np.where(rows["pose"] < "4", "left", "right")).mean()
    assert {part.slice["camera"]: 1 - part.overall.accuracy for part in result.slices} == pytest.approx(
        misses.to_dict()
    )
    whole = finished.result(RUN)["verification"]
    assert {part.verification.threshold for part in result.slices} == {
        result.verification.threshold,
        whole["threshold"],
    }
    assert sum(part.verification.overall.genuine_pairs for part in result.slices) == whole["overall"]["genuine_pairs"]
    assert "camera left" in (done / "reports/index.html").read_text()
    done.set({"evaluate.by": ["camra"]})
    with pytest.raises(InputError, match=r"evaluate\.by cannot hold 'camra'\. Did you mean 'camera'"):
        evaluated(done)


def test_a_run_names_its_trial_breaks_misses_down_by_pose_and_pictures_them_outside_the_report(finished):
    result, rows = finished.result(RUN), own_predictions(finished)
    (by_pose,) = (found["overall"] for found in result["errors_by_column"] if found["kind"] == "recall")
    expected = (rows["subject"] != rows["predicted"]).groupby(rows["pose"]).mean().to_dict()
    assert {pose: share["rate"] for pose, share in by_pose.items()} == pytest.approx(expected)
    assert result["enrolled_trials"] == ["1"] and "from trial 1" in (finished / "reports/index.html").read_text()
    for kind in ("misses", "false-matches"):
        assert np.array(Image.open(finished / f"build/errors/{RUN}-{kind}.jpg")).std() > 30
    assert not list((finished / "reports").rglob("*.jpg"))


def test_the_served_decision_is_in_the_verdict_where_a_model_refuses_strangers(done, monkeypatch):
    """The model refuses every woman, and names one of the four images of each stranger."""
    labels = pd.read_csv(done / "data/subjects.csv", dtype=str).set_index("subject")
    path = done / f"build/runs/{RUN}/seed-0/predictions.parquet"
    rows = pd.read_parquet(path)
    path.unlink()
    rows.assign(enrolled=rows["subject"].map(labels["gender"]) != "female").to_parquet(path)
    share_of_women = (labels["gender"] == "female").mean()

    monkeypatch.setattr(RunOutputs, "strangers", None)
    closed = evaluated(done)
    assert (closed.serving.strangers_named, closed.attributes["gender"].refusal_verdict) == (None, None)
    assert f"refuses {share_of_women:.1%} of enrolled" in " ".join(answer(views_of([closed])).how_good)

    tried = own_predictions(done).groupby("subject").head(4)[["subject", "path"]]
    monkeypatch.setattr(RunOutputs, "strangers", tried.assign(named=~tried["subject"].duplicated()))
    result = evaluated(done)
    gender = result.attributes["gender"]
    assert (result.serving.refused, result.serving.strangers_named) == pytest.approx((share_of_women, 0.25))
    assert [found.refused for found in result.serving.attributes["gender"].values()] == [1, 0]
    assert (gender.verdict, gender.refusal_verdict, gender.stranger_verdict) == (
        "disparity",
        "disparity",
        "inconclusive",
    )
    assert gender.errors["refusal"].p_value > gender.errors["refusal"].p_value_uncorrected
    assert any(reason.startswith("The served model refuses") for reason in result.attributes["age"].reasons)


def test_different_people_in_the_two_spectra(study):
    study.set({"conditions": ["visual-unmasked", "thermal-unmasked"]})
    study.set({"recipes": {"net": {"model": "cnn2", "split": "trial", "epochs": 1}}})
    study.run("faceparity", "demo", "--subjects", 12, "--frames", 1, "--no-run")
    manifest = pd.read_csv(study / "data/manifest.csv", dtype=str)
    manifest[(manifest["subject"].astype(int) <= 6) == (manifest["modality"] == "visual")].to_csv(
        study / "data/manifest.csv", index=False
    )
    study.repro("report")
    people = {name: set(result["subjects"]["id"]) for name, result in study.results().items()}
    assert people == {RUN: set("123456"), "net-thermal-unmasked": {str(number) for number in range(7, 13)}}
    assert json.loads((study / "reports/study.json").read_text())["comparisons"] == []
    assert "net-thermal-unmasked" in (study / "reports/index.html").read_text()
