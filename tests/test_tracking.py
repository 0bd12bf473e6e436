"""MLflow matches the study, whatever happens to either."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from helpers import Study, free_port, gender_labels, predictions_with_recall, run, server, write

from faceparity import audit_predictions
from faceparity.reporting.summaries import model_card, model_page, run_description
from faceparity.reporting.verdicts import audit_sentences
from faceparity.results.studies import RunResult
from faceparity.serving.card import ModelCard
from faceparity.tracking.runs.audits import log_audit
from faceparity.tracking.runs.measures import metrics_of

RUN = "net-visual-masked"
MODEL = f"models:/faceparity-{RUN}/latest"


def assert_answers_as_evaluated(study, model=MODEL, **environment):
    """The model in MLflow names a test image of each subject as the stored run did, and as surely."""
    predictions = pd.read_parquet(study / f"build/runs/{RUN}/seed-0/predictions.parquet")
    rows = predictions.query("condition == 'visual-masked'").drop_duplicates("subject")
    images = [write(study / f"face-{row.subject}.png", study.image(row.subject, row.path)) for row in rows.itertuples()]
    answers = json.loads(study.run("faceparity", "predict", model, *images, "--json", **environment))["predictions"]
    firsts = pd.DataFrame(answer["candidates"][0] for answer in answers)
    assert firsts["subject"].tolist() == rows["predicted"].tolist() and len(rows) == 14
    assert firsts["confidence"].tolist() == pytest.approx(rows["confidence"].tolist(), abs=0.02)


def logged_run(study, name=RUN):
    (found,) = (found for found in study.runs() if found.info.run_name == name)
    return found


def logged_model(study, run_id):
    (output,) = study.mlflow().get_run(run_id).outputs.model_outputs
    return study.mlflow().get_logged_model(output.model_id)


def test_a_run_has_its_params_metrics_curve_dataset_and_model(finished):
    found = logged_run(finished)
    result, client = finished.result(RUN), finished.mlflow()
    assert found.info.status == "FINISHED"
    assert {"recipe": "net", "modality": "visual", "mask": "masked", "epochs": "6"}.items() <= found.data.params.items()
    assert found.data.metrics["accuracy"] == result["overall"]["accuracy"]
    assert found.data.metrics["dpd.gender"] == result["attributes"]["gender"]["dpd"]
    assert [point.step for point in client.get_metric_history(found.info.run_id, "train.loss")] == [1, 2, 3, 4, 5, 6]
    assert found.inputs.dataset_inputs[0].dataset.digest in (finished / "data.dvc").read_text()
    assert "Rendered demo faces" in found.data.tags["mlflow.note.content"]
    assert json.loads(Path(found.info.artifact_uri, "result.json").read_text()) == result
    assert "biometric data" in Path(found.info.artifact_uri, "model_card.md").read_text()
    assert found.data.metrics["refused"] == result["serving"]["refused"]

    model, version = logged_model(finished, found.info.run_id), finished.latest(RUN)
    assert (model.status, model.source_run_id) == ("READY", found.info.run_id)
    assert (version.run_id, version.source) == (found.info.run_id, model.artifact_location)
    assert f"-m models:/{model.model_id}\n" in model.tags["mlflow.note.content"]
    assert f"-m models:/faceparity-{RUN}/1\n" in version.description
    assert "visual face crops" in version.description and "Rendered demo faces" in version.description


def test_runs_have_artifacts_of_equal_names_for_compare(finished):
    folders = [Path(found.info.artifact_uri) for found in finished.runs()]
    first, second = ({path.relative_to(folder).as_posix() for path in folder.rglob("*.*")} for folder in folders)
    assert first == second and "recall.svg" in first
    drawn = (finished / f"reports/figures/recall-{RUN}.svg").read_bytes()
    assert Path(logged_run(finished).info.artifact_uri, "recall.svg").read_bytes() == drawn


def test_a_description_names_no_subject_and_keeps_labels_as_text():
    misses = predictions_with_recall([0.0] + [1.0] * 17, frames=200)
    few = pd.concat([misses.query("subject == 1"), misses.query("subject != 1").groupby("subject").head(20)])
    names = {number: f"person{number}" for number in range(1, 19)}
    labels = gender_labels(9, 9).replace({"subject": names, "gender": {"male": "@a :cat: $1 www.b.org"}})
    result = audit_predictions(few.replace(names), labels).result
    assert "person1" in " ".join(audit_sentences(result))
    description = run_description(result)
    assert not re.search(r"person\d", description)
    assert "| &#64;a &#58;cat: &#36;1 www&#46;b.org&emsp; |" in description


def test_a_description_of_many_groups_fits_mlflow_and_says_what_is_left_out():
    labels = pd.DataFrame({"subject": range(1, 101), "town": [f"{'long name ' * 9}{number}" for number in range(100)]})
    result = audit_predictions(predictions_with_recall([0.9] * 100), labels, attributes=["town"]).result
    description = run_description(result)
    assert len(description) <= 8000 and "Accuracy is 90.0%" in description and "does not fit" in description


def test_an_audit_is_logged_once_inside_or_outside_a_study(done, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    result = audit_predictions(predictions_with_recall([0.4] * 9 + [0.9] * 9), gender_labels(9, 9)).result
    outside = Study(tmp_path / "outside")
    for name in ("index.html", "figures/recall-audit.svg", "figures/det-an-audit.svg", "faces.jpg"):
        write(outside / f"out/{name}", name)
    for home, start in ((outside, outside.root), (done, done / "reports")):
        monkeypatch.chdir(start)
        said = [log_audit(result, "it's mine", outside / "out") for _ in range(2)]
        assert said[0].startswith("Logged it's mine") and said[1].startswith("MLflow already has")
        found = logged_run(home, "it's mine")
        assert {"faceparity.kind": "audit", "verdict.gender": "disparity"}.items() <= found.data.tags.items()
        assert found.data.metrics["recall_gap.gender"] == pytest.approx(0.5)
        artifacts = Path(found.info.artifact_uri)
        assert artifacts.is_relative_to(home.root)
        assert {path.name for path in artifacts.rglob("*.*")} == {"result.json", "report.html", "recall.svg"}
    assert {path.name for path in outside.root.iterdir()} == {"out", "mlflow.db", "mlartifacts"}


def test_nothing_stored_is_a_pickle(finished):
    stored = [
        path
        for folder in ("build", "mlartifacts", "reports")
        for path in (finished / folder).rglob("*")
        if path.is_file()
    ]
    assert not [
        path
        for path in stored
        if path.suffix in (".pkl", ".pt", ".pth")
        or (path.read_bytes()[:2] in (b"\x80\x04", b"\x80\x05") and path.suffix != ".safetensors")
    ]


def test_a_deleted_store_is_rebuilt_once_by_two_commands_at_once(done):
    (done / "mlflow.db").unlink()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: done.run("faceparity", "publish"), range(2)))
    assert len(done.runs()) == 2 and int(done.latest(RUN).version) == 1
    assert_answers_as_evaluated(done)


def test_a_moved_study_serves_from_its_new_folder(done, tmp_path):
    done.run("faceparity", "publish")
    moved = Study(done.root.rename(tmp_path / "renamed é"))
    assert "0 of them changed" in moved.repro()
    assert Path(moved.latest(RUN).source).is_relative_to(moved.root)
    assert_answers_as_evaluated(moved, logged_model(moved, moved.latest(RUN).run_id).model_uri)
    assert not done.root.exists()


def test_latest_follows_a_result_that_comes_back_from_dvcs_cache(done):
    first = done.latest(RUN).run_id
    done.set({"recipes.net.epochs": 1})
    done.repro()
    assert done.latest(RUN).run_id != first
    done.set({"recipes.net.epochs": 6})
    assert "Trained" not in done.repro()
    assert done.latest(RUN).run_id == first and len(done.runs()) == 4


@pytest.mark.parametrize("mode", ["--temp", "--queue"])
def test_temporary_experiments_log_runs_but_change_no_model(done, mode):
    served = done.latest(RUN).run_id
    done.run("git", "add", "--all")
    done.run("git", "commit", "--message=Baseline")
    done.run("dvc", "exp", "run", mode, "--name", "short", "-S", "recipes.net.epochs=1")
    if mode == "--queue":
        done.run("dvc", "exp", "run", "--run-all")
    new = [found for found in done.runs() if found.data.params["epochs"] == "1"]
    assert [found.info.status for found in new] == ["FINISHED"] * 2
    assert {found.info.run_name for found in new} == {f"[short] {name}" for name in done.results()}
    assert all(Path(logged_model(done, found.info.run_id).artifact_location, "MLmodel").exists() for found in new)
    assert done.latest(RUN).run_id == served


def test_mlflow_run_runs_the_study(done):
    (done / "mlflow.db").unlink()
    done.run("mlflow", "run", ".", "--env-manager", "local")
    assert {found.info.run_name for found in done.runs()} == {RUN, "net-visual-unmasked"}


def test_mlflow_run_tries_its_parameters_and_leaves_the_study_alone(done):
    before = done.results(), (done / "params.yaml").read_text(), done.latest(RUN).run_id
    done.run("mlflow", "run", ".", "--env-manager", "local", "-P", "seed=1", "-P", "recipes.net.epochs=1")
    assert (done.results(), (done / "params.yaml").read_text(), done.latest(RUN).run_id) == before
    new = [found for found in done.runs() if found.info.run_name.startswith("[seed=1,epochs=1-")]
    assert [(found.data.params["seed"], found.data.params["epochs"]) for found in new] == [("1", "1")] * 2
    (launched,) = done.mlflow().search_runs(["0"])
    assert all(found.info.run_id in launched.data.tags["mlflow.note.content"] for found in new)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["--sed", "1"], "Did you mean 'seed'?"),
        (["--seed", "$(one)"], "seed cannot be '$(one)'"),
        (["--seed.first", "1"], "cannot take '1' as seed.first"),
        (["--seed"], "as in --seed 1"),
    ],
)
def test_a_wrong_setting_is_named_before_an_experiment_starts(finished, settings, message):
    assert message in finished.run("faceparity", "try", *settings, status=2)


def test_a_real_server_is_a_store_and_its_absence_loses_nothing(done, tmp_path):
    done.set({"recipes.net.epochs": 1})
    output = done.repro(status=None, MLFLOW_TRACKING_URI=f"http://127.0.0.1:{free_port()}")
    assert "Every result is kept" in output
    (tmp_path / "server").mkdir()
    with server("mlflow", "server", "--workers", 1, cwd=tmp_path / "server") as address:
        assert "Trained" not in done.repro(MLFLOW_TRACKING_URI=address)
        assert [found.data.params["epochs"] for found in done.runs(address)] == ["1", "1"]
        assert_answers_as_evaluated(done, MLFLOW_TRACKING_URI=address)


def test_a_pushed_study_is_up_to_date_in_a_fresh_clone(done, tmp_path):
    done.run("dvc", "remote", "add", "--default", "shelf", tmp_path / "remote")
    done.run("dvc", "push")
    done.run("git", "add", "--all")
    done.run("git", "commit", "--message=Share")
    run("git", "clone", done.root, tmp_path / "clone")
    expected = done.results()
    shutil.rmtree(done.root)
    clone = Study(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert clone.repro().count("Running stage") == 2  # plan and publish
    assert clone.results() == expected
    assert_answers_as_evaluated(clone)


def test_what_the_served_model_refuses_and_names_is_given_overall_and_by_group(finished):
    women = {"refused": 0.25, "strangers_named": 0.5, "strangers_named_interval": (0.4, 0.6)}
    stored = finished.result(RUN)
    stored["serving"] |= {"refused": 0.125, "strangers_named": 0.375, "attributes": {"gender": {"female": women}}}
    result = RunResult.model_validate(stored)
    assert (metrics_of(result)["refused"], metrics_of(result)["strangers_named"]) == (0.125, 0.375)
    card = ModelCard.read(finished / f"build/runs/{RUN}/seed-0/model")
    for text in (run_description(result), model_card(result, card, "demo"), model_page(result, card, "demo", MODEL)):
        assert "refuses 12.5% of enrolled people's" in text and "names 37.5% of strangers'" in text
        assert "| gender | female | 25.0 | 50.0 \\[40.0, 60.0\\] |" in text.replace("&emsp;", "")
