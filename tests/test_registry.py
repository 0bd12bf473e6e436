"""Registered models stay their study's, and stay as they were registered."""

import json
import math
import shutil
from collections import OrderedDict
from pathlib import Path

import pytest
from helpers import Study, write
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from faceparity.errors import InputError
from faceparity.study import folder
from faceparity.study.stages.publish import publish as publish_stage
from faceparity.tracking.store import open_store

RUN, OTHER_RUN = "net-visual-masked", "net-visual-unmasked"
NAME = f"faceparity-{RUN}"


def publish(study):
    """In this process, as loading MLflow is most of the command's time."""
    return "\n".join(publish_stage(folder.Study(study.root, study.root)))


def own_runs(study):
    with open_store(study.root) as store:
        return {found.info.run_id for found in store.own_runs()}


def leave_out(study, run):
    summary = json.loads((study / "reports/study.json").read_text())
    summary["runs"].remove(run)
    write(study / "reports/study.json", json.dumps(summary))


def copy_of(study, target, is_new_study=False):
    ignored = [".cache", "mlflow.db", "mlartifacts"] + [".study-id"] * is_new_study
    return Study(shutil.copytree(study.root, target, ignore=shutil.ignore_patterns(*ignored)))


def registered(client):
    """Each registered model's runs, oldest version first."""
    versions = sorted(client.search_model_versions(), key=lambda version: int(version.version))
    return {name: [found.run_id for found in versions if found.name == name] for name in {v.name for v in versions}}


def files_of(version):
    return {path: path.read_bytes() for path in Path(version.source).rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def own_store(monkeypatch, tmp_path):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.chdir(tmp_path)
    # MLflow remembers where each run's files are, and copies of a study have the same runs.
    monkeypatch.setattr("mlflow.tracking._tracking_service.utils._artifact_repos_cache", OrderedDict())


@pytest.fixture
def team(finished, monkeypatch, tmp_path):
    """A store that several studies log to."""
    uri = f"sqlite:///{tmp_path / 'team.db'}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    return finished.mlflow(uri)


def test_studies_that_share_a_store_keep_their_own_latest(finished, team, tmp_path):
    first = copy_of(finished, tmp_path / "first")
    second = copy_of(finished, tmp_path / "second", is_new_study=True)  # Even its runs' keys are the same.
    assert "Another study" not in publish(first)
    before = registered(team)

    said = publish(second)
    apart = f"faceparity-{(second / '.study-id').read_text()[:6]}-{RUN}"
    assert f"models:/{apart}/latest" in said and "tracking.models" in said
    assert registered(team).items() > before.items()
    assert set(registered(team)[apart]) < own_runs(second) and set(before[NAME]) < own_runs(first)
    assert own_runs(first).isdisjoint(own_runs(second))

    # A clone, which has no .cache, is the same study.
    everything = registered(team)
    assert publish(copy_of(first, tmp_path / "clone")) == "MLflow is up to date: 2 runs, 0 of them changed."
    assert registered(team) == everything

    # A retired name stays its study's, and nobody else's model is retired with it.
    leave_out(first, RUN)
    publish(first)
    publish(copy_of(finished, tmp_path / "third", is_new_study=True))
    assert NAME not in registered(team) and registered(team)[f"{NAME}-retired"] == before[NAME]
    assert registered(team)[apart] == everything[apart]


def test_a_study_names_its_experiment_and_models(finished, team, tmp_path):
    original, copy = copy_of(finished, tmp_path / "original"), copy_of(finished, tmp_path / "copy")
    copy.set({"tracking": {"experiment": "door's lab", "models": "faceparity-door"}})
    for study in (original, copy, original):
        assert "no longer" not in publish(study)
    experiment = team.get_experiment_by_name("door's lab").experiment_id
    (run_id,) = registered(team)[f"faceparity-door-{RUN}"]
    assert team.get_run(run_id).info.experiment_id == experiment and len(registered(team)) == 4

    team.delete_run(run_id)
    team.delete_experiment(experiment)
    assert run_id in own_runs(copy) and len(own_runs(copy)) == 4


def test_a_clone_keeps_the_runs_and_names_that_format_1_gave_it(finished, team, tmp_path):
    study = copy_of(finished, tmp_path / "study")
    experiment = team.create_experiment("faceparity")
    key = json.loads((study / f"build/runs/{RUN}/run.json").read_text())["key"]

    def old_run(key, identity, name):
        found = team.create_run(experiment, tags={"faceparity.key": key, "faceparity.study": identity}).info
        team.create_registered_model(name)
        team.create_model_version(name, f"{found.artifact_uri}/model", found.run_id, {"faceparity.key": key})
        return found.run_id

    current, dropped = old_run(key, "old", NAME), old_run("1", "old", "faceparity-dropped")
    foreign = old_run("2", "foreign", f"faceparity-{OTHER_RUN}")
    publish(study)
    models = registered(team)
    assert models[NAME] == [current, current]  # The second version has files.
    assert models["faceparity-dropped-retired"] == [dropped] and models[f"faceparity-{OTHER_RUN}"] == [foreign]
    assert own_runs(study) > {current, dropped} and foreign not in own_runs(study)


def test_a_run_that_goes_is_retired_with_its_versions_and_comes_back_with_them(done):
    publish(done)
    client, before, summary = done.mlflow(), done.latest(RUN), (done / "reports/study.json").read_text()
    client.set_registered_model_alias(NAME, "champion", before.version)
    client.copy_model_version(f"models:/{NAME}/1", "faceparity-mine")

    leave_out(done, RUN)
    assert f"kept as {NAME}-retired" in publish(done)
    with pytest.raises(MlflowException, match="not found"):
        download_artifacts(f"models:/{NAME}/latest")
    assert client.get_model_version_by_alias(f"{NAME}-retired", "champion").source == before.source
    assert set(registered(client)) == {f"{NAME}-retired", f"faceparity-{OTHER_RUN}", "faceparity-mine"}
    assert len(done.runs()) == 2 and "no longer" not in publish(done)

    write(done / "reports/study.json", summary)
    publish(done)
    back = client.get_model_version_by_alias(NAME, "champion")
    assert (back.version, back.source) == (done.latest(RUN).version, before.source)
    assert f"models:/{NAME}/latest" in client.get_registered_model(NAME).description


def test_a_changed_or_lost_model_becomes_a_new_version_and_the_old_stays(done):
    publish(done)
    first, extra = done.latest(RUN), done / f"build/runs/{RUN}/seed-0/model/extra.txt"
    as_registered = files_of(first)
    write(extra, "new")
    assert "1 of them changed" in publish(done)
    second = done.latest(RUN)
    assert (int(second.version), second.run_id) == (2, first.run_id)
    assert Path(second.source, "data/model/extra.txt").exists() and files_of(first) == as_registered
    assert "0 of them changed" in publish(done)

    extra.unlink()
    publish(done)
    assert (int(done.latest(RUN).version), done.latest(RUN).source) == (3, first.source)

    shutil.rmtree(done / "mlartifacts")
    publish(done)
    assert int(done.latest(RUN).version) == 4 and Path(done.latest(RUN).source, "MLmodel").exists()
    assert not Path(first.source).exists()


@pytest.mark.parametrize("call", ["log_outputs", "finalize_logged_model", "log_text", "update_model_version"])
def test_a_publication_that_stops_halfway_is_finished_by_the_next(done, monkeypatch, call):
    publish(done)
    write(done / f"build/runs/{RUN}/seed-0/model/extra.txt", "new")

    def fail(*arguments):
        raise MlflowException("gone")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="Every result is kept"):
        patch.setattr(f"mlflow.MlflowClient.{call}", fail)
        publish(done)
    assert "1 of them changed" in publish(done)
    client, latest = done.mlflow(), done.latest(RUN)
    models = [
        client.get_logged_model(output.model_id) for output in client.get_run(latest.run_id).outputs.model_outputs
    ]
    assert [model.status for model in models] == ["READY"] * 2
    assert int(latest.version) == 2 and f"models:/{NAME}/2" in latest.description


def test_an_experiment_gets_runs_of_its_own_only_where_its_results_differ(done, monkeypatch):
    publish(done)
    path = done / f"reports/runs/{RUN}.json"
    write(path, json.dumps(done.result(RUN) | {"tolerance": 0.2}))
    monkeypatch.setenv("DVC_EXP_NAME", "lax")
    publish(done)
    tolerances = {found.info.run_name: found.data.tags["tolerance"] for found in done.runs()}
    assert tolerances == {RUN: "0.05", OTHER_RUN: "0.05", f"[lax] {RUN}": "0.2"}


def test_a_study_without_labels_says_why_it_has_no_verdicts_and_keeps_no_old_ones(done):
    publish(done)
    for name, result in done.results().items():
        unlabelled = result | {"attributes": {}, "intersections": {}, "confounding": []}
        write(done / f"reports/runs/{name}.json", json.dumps(unlabelled))
    shutil.rmtree(done / "reports/figures")
    assert "2 of them changed" in publish(done)
    found = done.mlflow().get_run(done.latest(RUN).run_id)
    assert "There are no labels" in found.data.tags["mlflow.note.content"]
    assert [name for name in found.data.tags if name.startswith("verdict")] == ["verdict"]
    assert found.data.tags["verdict"] == "none: no labels" and math.isnan(found.data.metrics["eod.gender"])
    assert {path.name for path in Path(found.info.artifact_uri).iterdir()} == {"result.json", "model_card.md"}
