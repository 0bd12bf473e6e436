"""After Ctrl-C, kill -9 or a full disk, `dvc repro` ends where an undisturbed run does."""

import os
import shutil
import signal
import subprocess

import pytest
from helpers import Study, started, wait_until


def start_over(study):
    """Keep the data and params, and forget all work."""
    for folder in ("build", ".cache", "reports", ".dvc/cache", "mlartifacts"):
        shutil.rmtree(study / folder)
    for name in ("dvc.lock", "mlflow.db"):
        (study / name).unlink()


def assert_undisturbed(study, finished):
    assert study.results() == finished.results()
    assert [run.info.status for run in study.runs()] == ["FINISHED"] * 2
    assert [int(study.latest(name).version) for name in study.results()] == [1, 1]
    assert not [path for folder in ("build", "reports") for path in (study / folder).rglob(".partial-*")]


def announced(log, stage):
    return lambda: f"Running stage '{stage}" in log.read_text()


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_an_interruption_in_each_stage_changes_nothing(done, finished, tmp_path, blow):
    start_over(done)
    log = tmp_path / "log"

    def made(pattern):
        return lambda: any(done.root.glob(pattern))

    moments = [
        announced(log, "validate"),
        made(".cache/crops/[0-9a-f]*"),
        made(".cache/training/*/*/training.safetensors"),
        announced(log, "evaluate"),
        made("reports/figures/*.svg"),
        made(".partial-mlflow.db"),
        made("mlartifacts/*/artifacts/result.json"),
    ]
    for moment in moments:
        with (
            log.open("w") as output,
            started("dvc", "repro", cwd=done.root, output=output, PYTHONUNBUFFERED="1") as process,
        ):
            wait_until(moment, process)
            os.killpg(process.pid, blow)
            assert process.wait(60) != 0
    done.repro()
    assert_undisturbed(done, finished)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("filling a real disk takes the right to mount a small one")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_in_each_stage_changes_nothing(finished, small_disk):
    study = Study(shutil.copytree(finished.root, small_disk / "study"))
    start_over(study)
    stages = {
        "validate": 8,
        "plan": 0,
        "prepare": 400,
        "train@net-visual-unmasked": 900,
        "evaluate": 16,
        "report": 200,
        "publish": 1500,
    }
    for stage, kilobytes_free in stages.items():
        with (small_disk / "filler").open("wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(small_disk).free - 1024 * kilobytes_free)
        assert "space" in study.run("faceparity", *stage.split("@"), status=2)
        (small_disk / "filler").unlink()
        study.repro(*(["train"] if "@" in stage else [stage]))
    assert_undisturbed(study, finished)


def test_a_long_training_shows_its_curve_and_is_not_left_running(done):
    done.run("faceparity", "publish")
    done.set({"recipes.net.epochs": 5000})

    def live():
        return [run for run in done.runs() if run.info.status == "RUNNING" and "train.loss" in run.data.metrics]

    with started("faceparity", "train", "net-visual-masked", cwd=done.root) as process:
        wait_until(live, process, pause=1)
        done.run("faceparity", "publish")
        assert len(live()) == 1
    done.set({"recipes.net.epochs": 6})
    done.repro()
    assert sorted(run.info.status for run in done.runs()) == ["FINISHED", "FINISHED", "KILLED"]
