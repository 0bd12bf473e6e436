"""MLflow matches the study, whatever happens to either."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import Study, free_port, run, server, write

RUN = "net-visual-masked"
MODEL = f"models:/faceparity-{RUN}/latest"


def model_answers(study, **environment):
    image = write(study / "face.png", study.image(1, "1_2_1_0_visual_masked.png"))
    answer = study.run("faceparity", "predict", MODEL, image, "--json", **environment)
    return '"candidates"' in answer


def test_a_run_has_its_params_metrics_curve_dataset_and_model(finished):
    (found,) = (found for found in finished.runs() if found.info.run_name == RUN)
    result, client = finished.result(RUN), finished.mlflow()
    assert found.info.status == "FINISHED"
    assert {"recipe": "net", "modality": "visual", "mask": "masked", "epochs": "6"}.items() <= found.data.params.items()
    assert found.data.metrics["accuracy"] == result["overall"]["accuracy"]
    assert found.data.metrics["dpd.gender"] == result["attributes"]["gender"]["dpd"]
    assert [point.step for point in client.get_metric_history(found.info.run_id, "train.loss")] == [1, 2, 3, 4, 5, 6]
    assert found.inputs.dataset_inputs[0].dataset.digest in (finished / "data.dvc").read_text()
    assert "Rendered demo faces" in found.data.tags["mlflow.note.content"]
    assert {"figures", "model", "model_card.md"} <= {item.path for item in client.list_artifacts(found.info.run_id)}
    assert finished.latest(RUN).run_id == found.info.run_id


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
    assert model_answers(done)


def test_a_moved_study_serves_from_its_new_folder(done, tmp_path):
    done.run("faceparity", "publish")
    moved = Study(done.root.rename(tmp_path / "renamed é"))
    assert "0 of them changed" in moved.repro()
    assert Path(moved.latest(RUN).source).is_relative_to(moved.root)
    assert model_answers(moved) and not done.root.exists()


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
    done.run("dvc", "exp", "run", mode, "-S", "recipes.net.epochs=1")
    if mode == "--queue":
        done.run("dvc", "exp", "run", "--run-all")
    new = [found for found in done.runs() if found.data.params["epochs"] == "1"]
    assert [found.info.status for found in new] == ["FINISHED"] * 2
    assert all(Path(found.info.artifact_uri, "model/MLmodel").exists() for found in new)
    assert done.latest(RUN).run_id == served


def test_mlflow_run_runs_the_study(done):
    (done / "mlflow.db").unlink()
    done.run("mlflow", "run", ".", "--env-manager", "local")
    assert {found.info.run_name for found in done.runs()} == {RUN, "net-visual-unmasked"}


def test_a_real_server_is_a_store_and_its_absence_loses_nothing(done, tmp_path):
    done.set({"recipes.net.epochs": 1})
    output = done.repro(status=None, MLFLOW_TRACKING_URI=f"http://127.0.0.1:{free_port()}")
    assert "Every result is kept" in output
    (tmp_path / "server").mkdir()
    with server("mlflow", "server", "--workers", 1, cwd=tmp_path / "server") as address:
        assert "Trained" not in done.repro(MLFLOW_TRACKING_URI=address)
        assert [found.data.params["epochs"] for found in done.runs(address)] == ["1", "1"]
        assert model_answers(done, MLFLOW_TRACKING_URI=address)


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
    assert clone.results() == expected and model_answers(clone)
